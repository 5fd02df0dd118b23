"""One small set in every format, as files that tests read, edit and write back."""

import gzip
import json
import shutil

import networkx as nx
import openpyxl
import polars
from rdkit import Chem

GRAPHS = [nx.path_graph(4), nx.cycle_graph(5), nx.star_graph(3), nx.path_graph(3), nx.complete_graph(4)]
LABELS = [-1, 1, -1, 1, 1]
SMILES = ["C[C@H](N)C(=O)O", "c1ccccc1CO", "C/C=C/CCO", "CCCN", "CC(C)CCl"]
ROWS = [["name", "smiles", "active"], *([f"m{i}", *row] for i, row in enumerate(zip(SMILES, LABELS, strict=True)))]


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / next(iter(files)).split("/")[0]


def lines(rows, separator=","):
    return "".join(
        (separator.join(map(str, row)) if isinstance(row, list | tuple) else str(row)) + "\n" for row in rows
    )


def tu(folder, **parts):
    """The shared graphs, unless `parts` replaces files or (None) removes them."""
    union = nx.disjoint_union_all(GRAPHS).to_directed()
    files = {
        "A": lines([(u + 1, v + 1) for u, v in union.edges], ", "),
        "graph_indicator": lines(i for i, graph in enumerate(GRAPHS, 1) for _ in graph),
        "graph_labels": lines(LABELS),
        "node_labels": lines(node % 3 for node in union),
        "node_attributes": lines([(node / 2, 1.5) for node in union], ", "),
        "edge_labels": lines((u + v) % 2 for u, v in union.edges),
    } | parts
    return save(folder, {f"TOY/TOY_{part}.txt": text for part, text in files.items() if text is not None})


def archive(folder, kind):
    return folder / shutil.make_archive(str(folder / "TOY"), kind, folder, tu(folder).name)


def ogb(folder):
    files = {
        "raw/num-node-list": map(len, GRAPHS),
        "raw/num-edge-list": [len(graph.edges) for graph in GRAPHS],
        "raw/edge": [edge for graph in GRAPHS for edge in graph.edges],
        "raw/node-feat": [(node % 3, 1) for graph in GRAPHS for node in graph],
        "raw/edge-feat": [(u + v) % 2 for graph in GRAPHS for u, v in graph.edges],
        "raw/graph-label": LABELS,
        "split/scaffold/train": [0, 1, 4],
        "split/scaffold/valid": [2],
        "split/scaffold/test": [3],
        "mapping/mol": [("active", "smiles"), *zip(LABELS, SMILES, strict=True)],
    }
    return save(folder, {f"ogbg_toy/{name}.csv.gz": lines(rows) for name, rows in files.items()})


def dgcnn(folder):
    rows = [len(GRAPHS)]
    for graph, label in zip(GRAPHS, LABELS, strict=True):
        rows += [(len(graph), label), *((node % 3, len(graph[node]), *graph[node], node / 2) for node in graph)]
    return save(folder, {"toy.txt": lines(rows, " ")})


def attributed():
    for source, label in zip(GRAPHS, LABELS, strict=True):
        graph = nx.Graph(label=label)
        graph.add_nodes_from((node, {"kind": "ab"[node % 2], "size": node / 2}) for node in source)
        graph.add_edges_from(source.edges, weight=2.0)
        yield graph


def jsonl(folder, dialect):
    def row(graph):
        if dialect == "node-link":
            return nx.node_link_data(graph, edges="links")
        if dialect == "pairs":
            return {"edges": list(graph.edges), "label": graph.graph["label"], "note": "kept"}
        index = list(zip(*graph.to_directed().edges, strict=True))
        columns = {"x": [[node, 0.5] for node in graph], "edge_attr": [[1]] * len(index[0])}
        return {"edge_index": index, "num_nodes": len(graph), "y": [graph.graph["label"]], **columns}

    return save(folder, {"toy.jsonl": lines(json.dumps(row(graph)) for graph in attributed())})


def graph_files(folder, suffix, labelled_by):
    generate = {"graphml": nx.generate_graphml, "gml": nx.generate_gml}.get(suffix, nx.generate_edgelist)
    files = {}
    for number, graph in enumerate(attributed(), 8):
        label = graph.graph["label"] if labelled_by == "attribute" else graph.graph.pop("label")
        files[f"toy/{label if labelled_by == 'folder' else 'graphs'}/g{number}.{suffix}"] = lines(generate(graph))
    if labelled_by == "table":
        rows = [(f"g{number}", label) for number, label in enumerate(LABELS, 8)]
        files["toy/labels.csv"] = lines([("graph", "malicious"), *rows[::-1]])
    return save(folder, files)


def xlsx(folder):
    book = openpyxl.Workbook()
    for row in [["Assay results"], [], *ROWS]:
        book.active.append(row)
    book.save(folder / "toy.xlsx")
    return folder / "toy.xlsx"


def parquet(folder):
    polars.DataFrame(ROWS[1:], ROWS[0], orient="row").write_parquet(folder / "toy.parquet")
    return folder / "toy.parquet"


def sdf_text():
    blocks = (Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(text))) for text in SMILES)
    rows = enumerate(zip(blocks, LABELS, strict=True))
    return "".join(f"{block}> <code>\nm{i}\n\n> <active>\n{label}\n\n$$$$\n" for i, (block, label) in rows)


PLAIN = {
    "tu": tu,
    "tu-zip": lambda folder: archive(folder, "zip"),
    "tu-tar": lambda folder: archive(folder, "gztar"),
    "ogb": ogb,
    "dgcnn": dgcnn,
    **{f"jsonl-{name}": lambda folder, name=name: jsonl(folder, name) for name in ("node-link", "pairs", "index")},
    **{
        f"{suffix}-{by}": lambda folder, suffix=suffix, by=by: graph_files(folder, suffix, by)
        for suffix in ("graphml", "gml", "edgelist", "txt")
        for by in ("folder", "table", "attribute")
        if by != "attribute" or suffix.endswith("ml")
    },
}
MOLECULAR = {
    "csv": lambda folder: save(folder, {"toy.csv": lines(ROWS)}),
    "tsv-gz": lambda folder: save(folder, {"toy.tsv.gz": lines(ROWS, "\t")}),
    "xlsx": xlsx,
    "parquet": parquet,
    "sdf": lambda folder: save(folder, {"toy.sdf.gz": sdf_text()}),
}
FORMATS = PLAIN | MOLECULAR


def content(graphs):
    """What two sets share if they hold the same graphs, whatever their ids and vocabularies."""
    return [(dict(g.nodes(data=True)), list(g.edges(data=True)), g.graph.get("label")) for g in graphs.to_networkx()]
