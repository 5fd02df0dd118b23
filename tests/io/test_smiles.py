import inputs
import openpyxl
import pytest

from graphward import io
from graphward.core.errors import InputError
from graphward.datasets import load

CLEAN = inputs.lines(inputs.ROWS)


def table(folder, text, name="toy.csv", **options):
    return load(inputs.save(folder, {name: text}), **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("smiles", name) for name in ("Smiles", "Canonical_SMILES", "SMILES (parent)", "mol", "x")),
        "\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "SMILES and results\n\n" + CLEAN,
        "Exported,2 May,\nRows,5,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("m1", '"two\nlines, and a comma"'),
        inputs.lines([f'"{cell}"' for cell in row] for row in inputs.ROWS),
        inputs.lines(row[1:] for row in inputs.ROWS[1:]),
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    assert table(tmp_path, text).fingerprint == load(inputs.SMILES, inputs.LABELS).fingerprint


def test_smi_file_without_header(tmp_path):
    assert table(tmp_path, "CCO ethanol\nCC ethane\n", "toy.smi", labelled=False).num_nodes.tolist() == [3, 2]


def test_labels_line_up_after_skipped_rows(tmp_path):
    rows = "not_a_smiles,0\nCC,1\nC(C)(C)(C)(C)C,0\nCCC,\n,1\nCCO ethanol,1\nCCé,1\nCO,1,0\nsmiles,y\nCCCC,0\n"
    graphs = table(tmp_path, "smiles,y\n" + rows)
    assert (graphs.ids.tolist(), graphs.num_nodes.tolist(), graphs.labels) == ([2, 10], [2, 4], [1, 0])
    words = ["not_a_smiles", "valence", "label is empty", "SMILES is empty", "parsed", "parsed", "3 cells", "header"]
    assert [entry.id for entry in graphs.origin.skipped] == [1, 3, 4, 5, 6, 7, 8, 9]
    assert all(word in entry.reason for word, entry in zip(words, graphs.origin.skipped, strict=True))
    assert load(tmp_path / "toy.csv", labelled=False).ids.tolist() == [2, 4, 10]


def test_unusual_molecules():
    texts = ["C", "[Na+].[Cl-]", "Cl[Pt](Cl)([NH3+])[NH3+]", "FS(F)(F)(F)(F)F", "[U+6]", "*C", "[H]O[H]", "[2H]C"]
    graphs = load(texts, labelled=False)
    assert graphs.num_nodes.tolist() == [1, 2, 5, 7, 1, 2, 1, 2]
    assert graphs.num_edges.tolist() == [0, 0, 4, 6, 0, 1, 0, 1]
    assert graphs[6].node_features.column("hydrogens").tolist() == [2]


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("-1 1 -1", [-1, 1, -1]),
        ("1.0 0.0 1.0", [1.0, 0.0, 1.0]),
        ("1 1.0 1 0", [1, 1, 1, 0]),
        ("+1 -1", ["+1", "-1"]),
        ("007 010", ["007", "010"]),
        ("yes no Yes yes", ["yes", "no", "yes", "yes"]),
        ("none mild NA", ["none", "mild"]),
        ("0 1 ? None NaN", [0, 1]),
        ("0 1 #DIV/0! #DIV/0! approx1", [0, 1]),
        ("0 1 2+ 2+", ["0", "1", "2+", "2+"]),
        ("<script> =1+1", ["<script>", "=1+1"]),
        ("a a", ["a", "a"]),
    ],
)
def test_labels_come_back_as_written(written, labels, tmp_path):
    graphs = table(tmp_path, "smiles,result\n" + "".join(f"CC,{word}\n" for word in written.split()))
    assert repr(graphs.labels) == repr(labels)


def test_label_column(tmp_path):
    text = "ID;smiles;logP;Toxic;Approved;Split\n" + "".join(
        f"{i};CC;{i},5;{i % 2};{i % 3 > 0};{('Train', 'val', 'test')[i % 3]}\n" for i in range(12)
    )
    with pytest.raises(InputError, match=r"Several columns could be the label: Toxic, Approved\."):
        table(tmp_path, text)
    with pytest.raises(InputError, match="'logP' is continuous"):
        table(tmp_path, text, label="logP")
    with pytest.raises(InputError, match="no column 'tox'"):
        table(tmp_path, text, label="tox")
    assert table(tmp_path, text, label="toxic").classes == (0, 1)
    graphs = table(tmp_path, text, columns=["toxic"])
    assert (graphs.origin.label, graphs.columns["toxic"][1]) == ("Approved", "1")
    assert io.describe(graphs)["split"] == {"train": 4, "validation": 4, "test": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("smiles,y\n", "no usable graph"),
        ("smiles,y\nxx,1\n", "no usable graph. Graph 1: invalid SMILES"),
        ("smiles\nCC\n", "Found no labels"),
        ("name,y\naspirin,1\n", "no column of SMILES"),
        ("smiles_a,smiles_b,y\nCC,CO,1\n", "several columns of SMILES"),
        ('smiles,y\nCC,"1\nCO,0\n', "line 2: a quote is never closed"),
        ("smiles,y\nCC,é\n".encode("cp1252"), r"not UTF-8 text \(line 2\)"),
        ("smiles,y\nCC,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text)


def test_copy_keeps_titles_other_columns_and_skipped_rows(tmp_path):
    text = '\ufeffTitle\r\nsmiles;y;note\r\nOCC;a;"x;y"\r\nbad;a;=1\r\n\r\nCC;b;z\r\nCN ; b;w'
    graphs = table(tmp_path, text)
    path = io.write(graphs.relabelled(1)[[0, 2]], graphs, tmp_path / "out")
    assert path.read_bytes().decode() == text.replace("OCC;a", "OCC;b").replace("CC;b;z\r\n", "")


def test_formula_label_stays_text_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["smiles", "y"], ["CC", "=1+1"], ["CO", "b"]):
        book.active.append(row)
    book.active["B2"].data_type = "s"
    book.save(tmp_path / "toy.xlsx")
    graphs = load(tmp_path / "toy.xlsx")
    sheet = openpyxl.load_workbook(io.write(graphs.relabelled(0), graphs, tmp_path / "out")).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [("=1+1", "s")] * 2


def test_sdf_keeps_invalid_molecules_and_skips_unreadable_records(tmp_path):
    first, *rest = inputs.sdf_text().split("$$$$\n")
    records = [first.replace(" C  ", " F  "), "\n\nnonsense\nM  END\n> <active>\n1\n\n", *rest]
    graphs = table(tmp_path, "$$$$\n\n".join(records).replace("\n", "\r\n"), "toy.sdf", columns=["code"])
    assert (graphs.ids.tolist(), graphs.labels, graphs.num_nodes[0]) == ([1, 3, 4, 5, 6], inputs.LABELS, 6)
    assert graphs.columns["code"].tolist() == ["m0", "m1", "m2", "m3", "m4"]
    assert "1 molecules fail" in graphs.origin.notes[0]
