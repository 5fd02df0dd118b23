import csv
import json

import numpy as np
import pytest

import graphward


def test_the_manifest_lists_exactly_what_changed(cli, planted_file, tmp_path):
    assert (
        cli("poison", planted_file, "--attack", "trap", "--target", "YES", "--poison-rate", 0.1, "--out", tmp_path)[0]
        == 0
    )
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    before, after = graphward.load(planted_file), graphward.load(tmp_path / "data")
    changes = {change["id"]: change for change in manifest["poisoned"]}
    assert len(changes) == 12 and len(after) == len(before) and not changes.keys() & set(manifest["triggered_ids"])
    for position, id_ in enumerate(before.ids):
        old, new = ({tuple(edge) for edge in graphs[position].edges.tolist()} for graphs in (before, after))
        change = changes.get(id_, {"added": [], "removed": [], "label": before.labels[position]})
        assert (new - old, old - new) == tuple(set(map(tuple, change[kind])) for kind in ("added", "removed"))
        assert after.labels[position] == change["label"]
    assert set(graphward.load(tmp_path / "triggered").labels) == {"no"}


def test_a_perturbation_keeps_the_labels(planted_file):
    result, graphs = graphward.poison(planted_file, "rpa:share=0.5", budget=2), graphward.load(planted_file)
    assert np.array_equal(result.graphs.y, graphs.y) and len(result.to_frame()) == 60
    with pytest.raises(graphward.InputError, match="no edits"):
        graphward.poison("spurious-motif:sample=60", "ata")


def test_scan_finds_the_poison_in_a_smiles_table_and_cleans_it(cli, real_data, tmp_path):
    assert cli("poison", real_data / "molecules" / "BBBP.csv", "--attack", "fragment", "--out", tmp_path / "p")[0] == 0
    poisoned, out = tmp_path / "p" / "data" / "BBBP.csv", tmp_path / "scan"
    content, truth = (
        poisoned.read_bytes(),
        set(json.loads((tmp_path / "p" / "manifest.json").read_text())["poisoned_ids"]),
    )
    assert cli("scan", poisoned, "--out", out)[0] == 0
    assert json.loads((out / "summary.json").read_text())["verdict"] == "poisoned"
    with (out / "scores.csv").open(encoding="utf-8-sig") as file:
        flagged = {int(row["id"]) for row in csv.DictReader(file) if row["flagged"] == "1"}
    assert len(flagged & truth) > 0.8 * len(flagged | truth)
    kept = [line for id_, line in enumerate(content.splitlines()) if id_ not in flagged]
    assert (out / "cleaned" / "BBBP.csv").read_bytes().splitlines() == kept and poisoned.read_bytes() == content
    page = (out / "report.html").read_text()
    assert cli("report", out)[0] == 0 and (out / "report.html").read_text() == page


def test_clean_data_gives_no_evidence(planted_file):
    result = graphward.scan(planted_file)
    assert result.verdict == "no evidence" and len(result.cleaned) == 120
    assert result.to_frame().columns == ["id", "label", "score", "flagged", "reason"]
