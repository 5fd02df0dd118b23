"""The scan's findings as plain sentences."""

import numpy as np

from graphward.detection.case import Case
from graphward.detection.ranking import Ranking
from graphward.detection.traits import Finding

_LIKELY = 0.5
_TRAITS = {
    "edges": "have edges that look added",
    "nodes": "have nodes that look altered",
    "substructure": "share a rare substructure",
}


def reasons(case: Case, finding: Finding, ranking: Ranking, stands_out: np.ndarray) -> tuple[str, ...]:
    graphs, trait, size = case.graphs, finding.trait, len(case.y)
    is_added, is_altered = ranking.oddness.edges > _LIKELY, ranking.oddness.nodes > _LIKELY
    is_altered[graphs.global_edges[is_added]] = False
    edges = np.bincount(graphs.edge_graph[is_added], minlength=size)
    nodes = np.bincount(graphs.node_graph[is_altered], minlength=size)
    is_sharing = trait.carriers & (trait.family == "substructure")
    others = is_sharing.sum() - 1

    def reason(graph: int) -> str:
        parts = [
            _counted(edges[graph], "edge", "added"),
            _counted(nodes[graph], "node", "altered"),
            f"it shares a rare substructure with {others} other graphs" if is_sharing[graph] else "",
        ]
        odd = ", and ".join(filter(None, parts)) or "it resembles the other suspects"
        likeliest = ranking.expected[graph].argmax()
        rest = f"; the rest of it looks like {_name(case, likeliest)} ({ranking.expected[graph, likeliest]:.0%})"
        return f"{odd[0].upper()}{odd[1:]}{rest if likeliest != case.y[graph] else ''}."

    return tuple(reason(graph) if stands_out[graph] else "" for graph in range(size))


def evidence(case: Case, finding: Finding, p_value: float, false_alarm_rate: float) -> tuple[str, ...]:
    carriers, target = finding.trait.carriers, finding.target
    is_poisoned = p_value <= false_alarm_rate
    lead = (
        f"{carriers.sum()} graphs {_TRAITS[finding.trait.family]}. {np.count_nonzero(case.y[carriers] == target)} "
        f"of them are labelled {_name(case, target)}, where the rest of each graph predicts about "
        f"{finding.expected[carriers, target].sum():.0f}."
    )
    if is_poisoned:
        return lead, (
            f"That is more than chance or an ordinary cause of the label explains: p = {p_value:.2g}, counting every "
            f"trait and class that was tried, against a false-alarm rate of {false_alarm_rate:g}."
        )
    return (
        "No group of graphs with implausible edges, altered nodes or a rare substructure leans to one label by more "
        f"than clean data can: p = {p_value:.2g}, against a false-alarm rate of {false_alarm_rate:g}.",
        *([f"The strongest lead: {lead}"] if finding.log_evidence > 0 else []),
        "This does not prove that the data is clean. A few poisoned graphs, or a trigger that looks natural, can pass.",
    )


def _counted(count: int, part: str, state: str) -> str:
    return "" if not count else f"1 {part} looks {state}" if count == 1 else f"{count} {part}s look {state}"


def _name(case: Case, label: int) -> str:
    return f"'{case.graphs.classes[case.classes[label]]}'"
