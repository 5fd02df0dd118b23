"""What a release stored must open whole in every later one."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphward

FOLDERS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
pytestmark = pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)


def means(folder):
    results = json.loads((folder / "summary.json").read_text())["results"]
    return {
        (result["attack"], result["defense"], name): value["mean"]
        for result in results
        for name, value in result["metrics"].items()
    }


def test_a_run_folder_gives_the_same_results(stored, cli, tmp_path):
    folder = shutil.copytree(stored / "run", tmp_path / "run")
    assert cli("report", folder)[0] == 0
    before, after = means(stored / "run"), means(folder)
    assert before and {key: after[key] for key in before} == pytest.approx(before)


def test_a_scan_is_drawn_again(stored, cli, tmp_path):
    folder = shutil.copytree(stored / "scan", tmp_path / "scan")
    assert cli("report", folder)[0] == 0 and "This data looks poisoned" in (folder / "report.html").read_text()


@pytest.mark.parametrize("defense", ["ward", "casr"])
def test_a_model_gives_the_same_answers(stored, defense):
    with (stored / f"{defense}.csv").open(encoding="utf-8-sig") as file:
        expected = [float(row["p_yes"]) for row in csv.DictReader(file)]
    model = graphward.open_model(stored / defense)
    np.testing.assert_allclose(model.predict_proba(stored / "graphs.jsonl")[:, 1], expected, atol=1e-4)
