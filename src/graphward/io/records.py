"""Graphs with named nodes and free-form attributes: what networkx, JSON Lines and graph files share."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphward.graphs import Features, export
from graphward.io import limits
from graphward.io.attributes import Schema, graph_fields, to_features
from graphward.io.changes import Change, Changes
from graphward.io.parsed import Parsed

Attributes = dict[Any, Any]


@dataclass
class Record:
    names: list[Hashable]
    nodes: list[Attributes]
    edges: list[tuple[int, int, Attributes]]
    """Ends are positions in `names`."""
    directed: bool | None = None
    """None where the format does not say."""
    fields: Attributes = field(default_factory=dict)

    @classmethod
    def from_networkx(cls, graph: Any) -> "Record":
        position = {name: number for number, name in enumerate(graph)}
        edges = [(position[u], position[v], data) for u, v, data in graph.edges(data=True)]
        return cls(list(graph), [data for _, data in graph.nodes(data=True)], edges, graph.is_directed(), graph.graph)


def parse(records: Iterable[Record]) -> Parsed:
    sizes: list[int] = []
    nodes: list[Attributes] = []
    edges: list[Attributes] = []
    ends: list[int] = []
    fields, undirected_rows, has_direction = [], [], False
    for record in records:
        limits.check_graph(len(record.nodes), len(sizes) + 1)
        limits.check_nodes(len(nodes) + len(record.nodes))
        if record.directed is False:
            undirected_rows.append(range(len(edges), len(edges) + len(record.edges)))
        has_direction |= record.directed is not False and bool(record.nodes)
        ends += [len(nodes) + end for edge in record.edges for end in edge[:2]]
        edges += [edge[2] for edge in record.edges]
        nodes += record.nodes
        sizes.append(len(record.nodes))
        fields.append(record.fields)
    arcs = np.array(ends, np.int64).reshape(-1, 2)
    if has_direction:  # Among directed graphs, an undirected edge runs both ways.
        mirrored = [row for rows in undirected_rows for row in rows]
        arcs, edges = np.vstack([arcs, arcs[mirrored, ::-1]]), edges + [edges[row] for row in mirrored]
    schema = next(filter(None, map(Schema.of, fields)), Schema())
    truth = None
    if any(export.TRUTH in row for row in edges):
        truth = np.array([bool(row.get(export.TRUTH)) for row in edges])
        edges = [{key: value for key, value in row.items() if key != export.TRUTH} for row in edges]
    parsed = Parsed(np.array(sizes), arcs, graph_fields(fields), is_text=False, has_direction=has_direction)
    parsed.node_features = to_features(nodes, "node", schema.node, parsed.notes)
    parsed.arc_features, parsed.arc_truth = to_features(edges, "edge", schema.edge, parsed.notes), truth
    return with_schema(parsed, schema)


def with_schema(parsed: Parsed, schema: Schema) -> Parsed:
    """Restore what an exported set said about itself, as far as the graphs still bear it out."""
    parsed.classes = schema.classes
    parsed.columns |= {name: parsed.fields[name] for name in schema.columns if name in parsed.fields}
    if schema.molecular and parsed.node_features is not None and parsed.arc_features is not None:
        from graphward.graphs import chemistry

        atoms, bonds = parsed.node_features, parsed.arc_features
        parsed.molecular = (
            atoms.names[:2] == ("element", "charge")
            and (atoms.categories[2:], bonds.categories)
            == (chemistry.DERIVED_ATOM_CATEGORIES, chemistry.BOND_CATEGORIES)
            and not (atoms.numeric or bonds.numeric or (atoms.codes[:, 2:] < 0).any() or (bonds.codes < 0).any())
        )
    return parsed


def edited(record: Record, change: Change, changes: Changes) -> Record:
    """The record with the change's nodes and edges. Attributes that are not features stay as they are."""
    graphs = changes.graphs
    names, nodes, edges = list(record.names), list(record.nodes), list(record.edges)
    features = graphs.node_features
    for node, row in zip(change.nodes, _written_like(features, change.nodes.values(), nodes), strict=True):
        if node == len(nodes):
            names.append(_free_name(names))
            nodes.append({})
        nodes[node] = {key: value for key, value in nodes[node].items() if key not in features.names} | row
    directed = record.directed
    if graphs.directed and directed is False:
        edges, directed = edges + [(v, u, row) for u, v, row in edges if u != v], True
    pairs = {edge[:2] for edge in edges}
    lists_both = directed is None and all((v, u) in pairs for u, v in pairs)
    new_rows = _written_like(graphs.edge_features, change.added.values(), [edge[2] for edge in edges])
    edges = [edge for edge in edges if not changes.removes(change, *edge[:2])]
    for (u, v), row in zip(change.added, new_rows, strict=True):
        edges += [(u, v, row), (v, u, row)] if (directed or lists_both) and not graphs.directed else [(u, v, row)]
    return replace(record, names=names, nodes=nodes, edges=edges, directed=directed)


def _written_like(features: Features, rows: Iterable[int], others: list[Attributes]) -> list[Attributes]:
    """These rows of features as attributes, whole numbers and flags taking the type that the others have."""
    examples = {key: value for row in others for key, value in row.items()}

    def like(value: Any, example: Any) -> Any:
        if isinstance(value, list) and isinstance(example, list) and example:
            return [like(item, example[0]) for item in value]
        fits = isinstance(value, float) and isinstance(example, int) and type(example)(value) == value
        return type(example)(value) if fits else value

    written = export.attributes(features[np.array(list(rows), np.int64)])
    return [{key: like(value, examples.get(key)) for key, value in row.items()} for row in written]


def _free_name(names: list[Hashable]) -> Hashable:
    """A name like the others, which sorts after them."""
    if all(isinstance(name, int) or str(name).isdecimal() for name in names):
        number = max(int(str(name)) for name in names) + 1
        return number if isinstance(names[0], int) else str(number)
    name = f"{names[-1]}_"
    while name in names:
        name += "_"
    return name
