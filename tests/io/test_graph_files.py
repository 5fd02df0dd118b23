import inputs
import networkx as nx
import numpy as np
import pytest

from graphward import io
from graphward.core.errors import InputError
from graphward.datasets import load


def test_train_and_test_folders_are_the_split(tmp_path):
    names = ["train/benign/a", "train/trojan/family/b", "test/trojan/family/c"]
    graphs = load(inputs.save(tmp_path, {f"apps/{name}.edgelist": "# calls\nmain\trun\n" for name in names}))
    assert graphs.labels == ["benign", "trojan", "trojan"]
    assert graphs.columns["split"].tolist() == ["train", "train", "test"]


def test_relabelled_files_with_one_name_neither_collide_nor_change_places(tmp_path):
    files = {
        f"toy/{label}/{name}.el": "0 1\n" * 1 + "1 2\n" * name + "5 6\n" * (label == "b")
        for label in "ab"
        for name in (0, 1)
    }
    graphs = load(inputs.save(tmp_path, files))
    flipped = graphs.relabelled(np.array([1, 0, 0, 0]))
    assert inputs.content(load(io.write(flipped, graphs, tmp_path / "out"))) == inputs.content(flipped)


def test_table_of_labels_for_numbered_files(tmp_path):
    files = {f"toy/{number}.csv": "Source;Target;Weight\r\na;b;0,5\r\n" for number in range(4)}
    graphs = load(inputs.save(tmp_path, files | {"toy/labels.csv": "y,graph\n1,2\n0,0\n1,1\n0,9\n"}))
    assert (graphs.labels, graphs.origin.skipped[0].id) == ([0, 1, 1], 4)
    assert graphs.edge_features.values.ravel().tolist() == [0.5] * 3
    assert "1 rows of labels.csv name no graph file" in " ".join(graphs.origin.notes)


def test_folder_and_attribute_that_disagree(tmp_path):
    texts = [inputs.lines(nx.generate_graphml(graph)) for graph in inputs.attributed()]
    path = inputs.save(tmp_path, {f"toy/batch{i // 3}/{i}.graphml": text for i, text in enumerate(texts)})
    with pytest.raises(InputError, match="folder, label"):
        load(path)
    assert load(path, "label", columns=["folder"]).labels == inputs.LABELS


def test_gml_labels_are_features_only_where_they_repeat(tmp_path):
    text = 'graph [ y 1 node [ id 4 label "C" ] node [ id 2 label "{}" ] ]'
    assert load(inputs.save(tmp_path, {"a.gml": text.format("C")})).node_features.names == ("label",)
    assert load(inputs.save(tmp_path, {"a.gml": text.format("D")})).node_features.names == ()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"toy/a/1.graphml": "<graphml><gra", "toy/b/2.graphml": ""}, "Cannot read a/1.graphml"),
        ({"toy/1.el": "0 1", "toy/labels.csv": "file,y\n1.el,0\n1.el,1\n"}, "two different rows"),
        ({"toy/a.el": "0 1", "toy/labels.csv": "y\n0\n"}, "names each graph's file"),
        ({"toy/train.csv": "smiles,y\nC,1", "toy/test.csv": "smiles,y\nC,1"}, "Pass one of its files"),
        ({"a.jsonl": '\n{"num_nodes": 2, "edges": [[0, 2]]}'}, "line 2: an edge names node 2"),
        ({"a.jsonl": '{"x": [1], "num_nodes": 2, "edges": []}'}, "1 rows for 2 nodes"),
        ({"a.jsonl": '{"edges": [1, 2]}'}, "two ends"),
        ({"a.jsonl": '{"text": "hello"}'}, "not a graph"),
        ({"a.txt": "1\n2 0\n0 1 1\n0 1 7\n"}, "neighbors from 0 to 1"),
        ({"a.docx": "words"}, "Cannot tell the format"),
    ],
)
def test_bad_files_name_the_cause(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(inputs.save(tmp_path, files))
