"""Limits, archives, pickles, the cache, and text in spreadsheets."""

import csv
import pickle
import zipfile

import inputs
import numpy as np
import pytest

from graphward import io
from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.io import bundle, limits, smiles


@pytest.mark.parametrize("name", ["tu", "tu-zip", "tu-tar", "csv", "tsv-gz", "xlsx", "sdf"])
def test_limit_on_unpacked_bytes(name, tmp_path, monkeypatch):
    path = inputs.FORMATS[name](tmp_path)
    monkeypatch.setattr(bundle, "_CHUNK", 16)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        io.read(path, io.Request(), use_cache=False)


@pytest.mark.parametrize("name", ["tu", "ogb", "dgcnn", "jsonl-pairs", "gml-folder", "csv", "sdf"])
@pytest.mark.parametrize("limit", ["MAX_GRAPHS", "MAX_NODES_A_GRAPH", "MAX_NODES"])
def test_limits_on_counts(name, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(InputError, match="limit"):
        io.read(inputs.FORMATS[name](tmp_path), io.Request(), use_cache=False)


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "1\n9000000000000 0\n0 0\n"},
        {"a.txt": "9000000000000\n1 0\n0 0\n"},
        {"a.jsonl": '{"num_nodes": 9000000000000, "edges": []}'},
        {"o/raw/num-node-list.csv": "9000000000000", "o/raw/num-edge-list.csv": "0", "o/raw/edge.csv": ""},
    ],
)
def test_huge_stated_counts_are_refused_before_allocation(files, tmp_path):
    with pytest.raises(InputError, match="limit"):
        load(inputs.save(tmp_path, files))


@pytest.mark.parametrize("member", ["../outside.txt", "TOY/../../outside.txt", "..\\outside.txt"])
def test_archive_cannot_point_outside_its_folder(member, tmp_path):
    path = inputs.archive(tmp_path / "in", "zip")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(member, "x")
    with pytest.raises(InputError, match="points outside"):
        load(path)
    assert not list(tmp_path.rglob("*outside*"))


@pytest.mark.parametrize("name", ["data.pkl", "data.pt", "data.csv", "data.pkl.gz", "set/processed/data.pt"])
def test_pickles_are_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"pickled.*graphward\.load"):
        load(inputs.save(tmp_path, {name: pickle.dumps(inputs.GRAPHS)}))


def test_processed_copy_does_not_follow_the_data(tmp_path):
    folder = inputs.tu(tmp_path)
    inputs.save(folder, {"processed/data.pt": b"stale", "README.md": "credit", ".DS_Store": b"\0"})
    graphs = load(folder)
    copy = io.write(graphs[:2], graphs, tmp_path / "out")
    assert (copy / "README.md").exists()
    assert not (copy / "processed").exists()


def test_cache_is_keyed_by_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHWARD_CACHE", str(tmp_path / "cache"))
    calls, read = [], smiles.read
    monkeypatch.setattr(smiles, "read", lambda *arguments: calls.append(1) or read(*arguments))
    text = "smiles,y\nCC,1.0\nbad,1.0\nCO,0.0\n"
    first, second = (load(inputs.save(tmp_path, {name: text})) for name in ("a.csv", "b.csv"))
    assert (len(calls), second.fingerprint, second.origin.skipped) == (1, first.fingerprint, first.origin.skipped)
    assert (second.origin.name, second.origin.path) == ("b", str(tmp_path / "b.csv"))
    next((tmp_path / "cache").rglob("*.npz")).write_bytes(b"PK\3\4 damaged")
    assert load(tmp_path / "a.csv").fingerprint == first.fingerprint
    assert load(tmp_path / "a.csv", labelled=False).classes == ()
    assert load(inputs.save(tmp_path, {"a.csv": text.replace("CC,", "CCC,")})).num_nodes[0] == 3


def test_cache_that_cannot_be_written_does_no_harm(tmp_path, monkeypatch):
    path = inputs.FORMATS["csv"](tmp_path)
    monkeypatch.setenv("GRAPHWARD_CACHE", str(path))
    assert len(load(path)) == 5


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+A1", "-1+1", " =1", "\tx"]
    safe = [-1, "-1", "+1", "-1.5e-3", "<script>", "-", 'a,"b"', np.float32(0.1)]
    io.write_csv(tmp_path / "a.csv", {"=label": [*risky, *safe, None], "id": range(15)})
    with (tmp_path / "a.csv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == [*(f"'{text}" for text in ["=label", *risky]), *map(str, safe), ""]
