"""What every format must do: read, and write back an edited or cleaned copy."""

import inputs
import numpy as np
import pytest

from graphward import io
from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.graphs import Edits


@pytest.mark.parametrize("name", inputs.FORMATS)
def test_reads_the_same_graphs(name, tmp_path):
    graphs = load(inputs.FORMATS[name](tmp_path))
    assert graphs.labels == inputs.LABELS
    assert graphs.ids.tolist() == [1, 2, 3, 4, 5]
    assert graphs.molecular == (name in inputs.MOLECULAR)
    if graphs.molecular:
        assert inputs.content(graphs) == inputs.content(load(inputs.SMILES, inputs.LABELS))
    else:
        assert [sorted(g.edges) for g in graphs.to_networkx()] == [sorted(g.edges) for g in inputs.GRAPHS]


@pytest.mark.parametrize("name", inputs.FORMATS)
def test_labels_are_not_needed_for_prediction(name, tmp_path):
    graphs = load(inputs.FORMATS[name](tmp_path), labelled=False)
    assert graphs.labels == [None] * 5
    assert graphs.classes == ()


@pytest.mark.parametrize("name", inputs.PLAIN)
@pytest.mark.parametrize("directed", [False, True])
def test_edited_copy_reads_back(name, directed, tmp_path):
    source = inputs.PLAIN[name](tmp_path)
    original = load(source, directed=directed)
    flips = [(0, 0, 1), (0, 0, 3), (0, 2, 4), (3, 0, 1), (3, 1, 2)]
    edited = original.apply(Edits(flips, [(0, 4), (1, 2)], original.node_features[np.array([1, 3])]))
    edited = edited.relabelled(np.array([1, 1, 1, 1, 0]))[[0, 1, 3, 4]]
    path = io.write(edited, original, tmp_path / "out")
    assert path == tmp_path / "out" / source.name
    assert inputs.content(load(path, directed=directed)) == inputs.content(edited)
    assert inputs.content(load(tmp_path / "out", directed=directed)) == inputs.content(edited)


@pytest.mark.parametrize("name", inputs.MOLECULAR)
def test_edited_molecules_read_back_with_their_stereo_marks(name, tmp_path):
    original = load(inputs.MOLECULAR[name](tmp_path))
    methyl = original.node_features[np.array([0, 0])]
    methane = type(methyl)(methyl.codes + np.array([0, 0, 1, -1, 0, 0]), methyl.values, methyl.categories)
    edited = original.apply(Edits([(0, 2, 6), (2, 5, 6), (3, 1, 2)], [(0, 6), (2, 6)], methane))
    edited = edited.relabelled(np.array([1, 1, 0, 1, 0]))[[0, 2, 3, 4]]
    copy = load(io.write(edited, original, tmp_path / "out"))
    expected = ["CN[C@@H](C)C(=O)O", "C/C=C/CCOC", "CC.CN"]
    assert copy.columns["smiles"][:3].tolist() == expected
    assert copy.labels == [1, -1, 1, -1]


@pytest.mark.parametrize("name", inputs.MOLECULAR)
def test_invalid_molecule_is_not_written(name, tmp_path):
    original = load(inputs.MOLECULAR[name](tmp_path))
    with pytest.raises(InputError, match=r"molecule 1 chemically invalid .*valence"):
        io.write(original.apply(Edits([(0, 0, 3)])), original, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["tu", "dgcnn", "csv", "jsonl-index", "gml-folder", "edgelist-table"])
def test_unchanged_copy_is_the_same_bytes(name, tmp_path):
    source = inputs.FORMATS[name](tmp_path)
    graphs = load(source)
    copy = io.write(graphs, graphs, tmp_path / "out")

    def files(path):
        return {file.relative_to(path): file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}

    assert files(copy) == files(source)


@pytest.mark.parametrize("name", ["tu", "tu-zip", "csv"])
def test_input_is_never_overwritten(name, tmp_path):
    graphs = load(inputs.FORMATS[name](tmp_path))
    with pytest.raises(InputError, match="would change the input"):
        io.write(graphs[:2], graphs, tmp_path)


def test_folder_replaces_only_an_earlier_copy(tmp_path):
    graphs = load(inputs.tu(tmp_path))
    io.write(graphs, graphs, tmp_path / "out")
    path = io.write(graphs[:2], graphs, tmp_path / "out")
    assert len(load(path)) == 2
    (path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        io.write(graphs, graphs, tmp_path / "out")


def test_ogb_split_follows_the_graphs_that_stay(tmp_path):
    graphs = load(inputs.ogb(tmp_path))
    assert graphs.columns["split"].tolist() == ["train", "train", "validation", "test", "train"]
    copy = load(io.write(graphs[1:], graphs, tmp_path / "out"))
    assert copy.columns["split"].tolist() == ["train", "validation", "test", "train"]
    assert copy.columns["smiles"].tolist() == inputs.SMILES[1:]


@pytest.mark.parametrize("name", ["tu-zip", "tu-tar", "tsv-gz", "xlsx", "parquet", "sdf", "dgcnn", "jsonl-pairs"])
def test_cut_off_file_is_refused(name, tmp_path):
    path = inputs.FORMATS[name](tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut off|not a readable|each node needs"):
        load(path)
