import pytest
from made_up import paper_run

from graphward.analysis.reproduction.lookup import Lookup
from graphward.analysis.reproduction.paper import read_paper
from graphward.analysis.summary import summarize


def entry(reproduction, table, row, column):
    found = next(one for one in reproduction.tables if one.title.startswith(table))
    return found.rows[row][found.columns.index(column)]


def judgement(reproduction, words):
    return next(claim.judgement for claim in reproduction.claims if words in claim.text)


def trap_rates(cell):
    return {"trap": 0.78, "subgraph": 0.2, "gta": 0.95 if "hidden" in cell["model"] else 0.2}[cell["attack"]]


@pytest.mark.parametrize("paper", ["trap", "casr", "defenses"])
def test_every_number_that_a_paper_names_is_exactly_one_cell_of_its_study(paper, monkeypatch):
    counts, matches = [], Lookup.matches
    monkeypatch.setattr(
        Lookup, "matches", lambda self, where: counts.append(len(found := matches(self, where))) or found
    )
    reproduction = summarize(paper_run(paper, lambda _: 0.5, seeds=1, graphs=10).run).reproduction
    assert set(counts) == {1}
    assert all(one.ours for table in reproduction.tables for row in table.rows.values() for one in row)
    assert all(figure.panels for figure in reproduction.figures)
    assert all(case.estimate and case.judgement == "cannot tell" for one in reproduction.claims for case in one.cases)
    for table, filled in zip(read_paper(paper).table, reproduction.tables, strict=True):
        assert len(table.published) <= len(filled.rows)
        assert all(len(row) == len(filled.columns) for row in table.published + table.spread)


def test_values_and_claims_follow_the_results():
    study = paper_run("trap", trap_rates, graphs=60)
    del study.run.records[study.run.manifest.cells[0].trials[0]]
    for index, cell in enumerate(study.run.manifest.cells):
        for record in study.records(index) if cell.defense == "subsampling" else []:
            record.status = "failed"
    found = summarize(study.run).reproduction
    agreeing, differing = (
        entry(found, "Table 4", f"{data}, TRAP", "success") for data in ("PROTEINS", "FRANKENSTEIN†")
    )
    assert (agreeing.published, agreeing.agreement) == (0.7778, "agrees")
    assert (differing.published, differing.agreement) == (0.9595, "differs")
    assert entry(found, "Table 7", "WinMal†, TRAP", "GAT").published == 0.8889
    assert entry(found, "Table 9", "PROTEINS", "Success").agreement is None
    assert judgement(found, "On GCN") == judgement(found, "from 5% to 7%") == "holds"
    assert judgement(found, "stays ahead") == "does not hold"
    assert judgement(found, "from 1 flip") == judgement(found, "subsampling lowers") == "cannot tell"


def test_stand_ins_are_labelled_unless_the_original_was_supplied():
    study = paper_run("trap", trap_rates, seeds=1, graphs=10)
    assert all("stand-in for FRANKENSTEIN" in " ".join(one.notes) for one in summarize(study.run).reproduction.tables)
    data = study.run.manifest.data
    data["WinMal"].source, data["PROTEINS"].source = "mine/WinMal", "PROTEINS:sample=1000"
    data["FRANKENSTEIN"].info["node_features"] = {"numeric": ["attribute"] * 780}
    table = summarize(study.run).reproduction.tables[0]
    assert list(table.rows) == ["FRANKENSTEIN", "Fingerprint", "PROTEINS‡", "WinMal"]
    assert table.notes == ["‡ Reduced to save time: PROTEINS to 1,000 graphs."]


def test_casr_claims_read_accuracies_and_histories():
    study = paper_run("casr", lambda cell: 0.9 if cell["defense"] == "casr:form=paper" else 0.4, seeds=2)
    found = summarize(study.run).reproduction
    assert judgement(found, "under ReWatt") == judgement(found, "first rises") == "holds"
    published = entry(found, "Table IV", "CASR", "b = 0.9")
    assert (published.published, published.spread, published.agreement) == (0.4178, 0.0096, "differs")
    assert entry(found, "Table IV", "Plain GIN", "b = 0.9").published is None
