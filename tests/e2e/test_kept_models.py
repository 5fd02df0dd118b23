import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import user_models
from samples import planted

import graphward
from graphward import io

SMALL = "gin:hidden=16x16:epochs=10:batch_size=16"


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("defense", ["ward", "casr+subsampling:votes=3", "none"])
def test_a_folder_reopens_with_the_same_outputs(tmp_path, defense):
    graphs = planted(80, numbers=2)
    model = graphward.harden(graphs, "gin:hidden=8x8:epochs=3", defense=defense, out=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "model.json", "weights.safetensors"]
    np.testing.assert_array_equal(graphward.open_model(tmp_path).predict_proba(graphs), model.predict_proba(graphs))
    assert "accuracy" in model.to_frame()["metric"]


def test_harden_predict_explain_and_audit(cli, planted_file, tmp_path):
    folder, new = tmp_path / "model", planted(10, seed=5).relabelled(-1)
    assert cli("harden", planted_file, "--model", SMALL, "--defense", "none", "--out", folder)[0] == 0
    command = [sys.executable, "-m", "graphward", "predict", folder, io.write(new, new, tmp_path / "new"), "--explain"]
    subprocess.run([*command, "--out", tmp_path / "labels.csv"], check=True, capture_output=True)
    table = rows(tmp_path / "labels.csv")
    assert list(table[0]) == ["id", "label", "p_no", "p_yes"]
    assert [row["label"] for row in table] == ["no", "yes"] * 5
    expected = graphward.open_model(folder).predict_proba(new)[:, 1]
    np.testing.assert_allclose([float(row["p_yes"]) for row in table], expected, atol=1e-7)
    assert (
        len(rows(tmp_path / "labels.edges.csv")) == len(new.edges)
        and "data:image/svg" in (tmp_path / "labels.html").read_text()
    )

    assert cli("audit", planted_file, "--model", folder, "--seeds", 1, "--jobs", 1, "--out", tmp_path / "run")[0] == 0
    results = json.loads((tmp_path / "run" / "summary.json").read_text())["results"]
    stored = json.loads((folder / "model.json").read_text())["provenance"]
    assert [result["attack"] for result in results] == ["auto", "rpa"]
    assert results[0]["metrics"]["clean_accuracy"]["mean"] == pytest.approx(stored["measured"]["accuracy"], abs=1e-4)


def test_unseen_atoms_work_and_unreadable_rows_never_shift_answers(cli, tmp_path):
    smiles = [f"{'C' * size}{end}" for size in range(1, 21) for end in "ON"]
    model = graphward.fit(smiles, label=["alcohol", "amine"] * 20, hidden=16, epochs=30, batch_size=8)
    assert model.predict(["CC(C)O", "CC(C)N"]).tolist() == ["alcohol", "amine"]
    with pytest.raises(graphward.InputError, match="Input 2"):
        model.predict(["CCO", "not a molecule", "CCN"])
    model.save(tmp_path / "model")
    (tmp_path / "new.csv").write_text("smiles\nCCO\nC((\n[U]CCN\n")
    status, out, _ = cli("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert status == 0 and "Skipped 1" in out
    assert [row["id"] for row in rows(tmp_path / "out.csv")] == ["1", "3"]
    assert cli("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "new.csv")[0] == 2


def test_a_folder_never_runs_code_by_itself(cli, planted_file, tmp_path):
    name, folder = f"{user_models.__file__}:gin", tmp_path / "model"
    assert cli("harden", planted_file, "--model", f"{name}:epochs=2", "--out", folder)[0] == 0
    command = "predict", folder, planted_file, "--out", tmp_path / "out.csv"
    status, _, error = cli(*command)
    assert status == 2 and "--model" in error
    assert cli(*command, "--model", name)[0] == 0
    audit = "audit", planted_file, "--attack", "gradient", "--seeds", 1, "--jobs", 1, "--out", tmp_path / "run"
    assert cli(*audit, "--model", name, "--weights", folder)[0] == 0


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("weights.safetensors", "cut", "damaged"),
        ("model.json", "{", "damaged"),
        ("model.json", '{"format": 99}', "newer"),
    ],
)
def test_a_damaged_folder_is_named(tmp_path, file, content, cause):
    graphward.fit(planted(20), "gcn", epochs=1).save(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(graphward.InputError, match=cause):
        graphward.open_model(tmp_path)
