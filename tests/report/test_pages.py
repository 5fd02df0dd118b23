import base64
import csv
import io
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from made_up import HOSTILE, Study, full_study, paper_run, scan_summary
from rich.console import Console
from samples import from_networkx, random_graphs

from graphward import report
from graphward.analysis.charts import Chart, Panel, Point
from graphward.analysis.sketch import sketch
from graphward.analysis.summary import summarize
from graphward.datasets import load
from graphward.graphs import Edits
from graphward.report import drawings, figures, terminal


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.sections, self.text = set(), [], [], ""
        self.feed(html)
        images = (link.removeprefix("data:image/svg+xml;base64,") for link in self.links if "svg" in link[:20])
        self.images = [ElementTree.fromstring(base64.b64decode(image)) for image in images]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.sections += [dict(attributes)["id"]] if tag == "section" else []

    def handle_data(self, text):
        self.text += re.sub(r"\s+", " ", text)


def printed(function, summary):
    console = Console(file=io.StringIO(), width=80)
    function(summary, console)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = full_study().write(tmp_path_factory.mktemp("run"))
    report.write_run(folder)
    return folder


def test_the_page_goes_from_verdict_to_command_and_needs_nothing_else(folder):
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert page.sections == [
        "verdict",
        "backdoors",
        "perturbations",
        "accuracy",
        "sweeps",
        "defenses",
        "examples",
        "settings",
    ]
    for words in ("It can be backdoored", "given checkpoint", "Out of memory", "invalid SMILES", "graphward audit x"):
        assert words in page.text
    assert page.images and all(link.startswith("data:") for link in page.links)


def test_users_text_stays_text_in_the_page_and_the_spreadsheet(folder):
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and HOSTILE in page.text
    with (folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["data"] == "'=1+1" and float(rows[0]["asr"]) == pytest.approx(0.9)
    assert len(rows) == len(json.loads((folder / "summary.json").read_bytes())["results"])


def test_a_figure_draws_dollars_and_tags_as_they_are():
    label = r"<b>$\oops$ 分"
    svg = figures.chart_svg(Chart("", "", [Panel(label, "x", "y", {f"_{label}": [Point(0, 0.5)]})]))
    assert {label, f"_{label}"} <= set(ElementTree.fromstring(svg).itertext())


def test_redrawing_gives_the_same_bytes_and_imports_no_torch(tmp_path):
    report.write_run(Study().perturbation().write(tmp_path))
    before = (tmp_path / "report.html").read_bytes()
    (tmp_path / "report.html").unlink()
    code = (
        "import sys, pathlib, graphward.report.terminal; graphward.report.write_run(pathlib.Path(sys.argv[1])); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert (tmp_path / "report.html").read_bytes() == before


def test_a_run_with_no_finished_trial_says_so(tmp_path):
    study = Study().backdoor().perturbation(defense="ward").add("none", "none", {})
    study.run.records.clear()
    study.run.floors.clear()
    summary = report.write_run(study.write(tmp_path))
    assert "15 trials unfinished" in Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert "cannot tell" in printed(terminal.print_summary, summary)


def test_the_terminal_fits_80_columns_and_reads_no_markup():
    text = printed(terminal.print_summary, summarize(Study().backdoor(model="[/b]\x1b[2J").perturbation().run))
    assert "[/b]" in text and "\x1b" not in text and "…" not in text and "0.90 (0.85-0.93)" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("poisoned", [True, False])
def test_a_scan_shows_its_verdict_and_its_suspects(poisoned):
    summary = scan_summary(poisoned)
    page = Page(report.scan_page(summary))
    assert [suspect.id for suspect in summary.suspects[:2]] == [12, 11] and len(page.images) == 12
    assert (summary.target, summary.flagged) == (("yes", 2) if poisoned else (None, 0))
    assert ("does not prove" in page.text) != poisoned and "script" not in page.tags
    assert json.loads(summary.model_dump_json())["verdict"] in printed(terminal.print_scan, summary)


def test_an_explanation_says_how_many_graphs_it_draws():
    graphs = from_networkx([nx.path_graph(2)] * 70)
    page = Page(report.explanation_page(graphs, [HOSTILE] * 70, np.full((70, 2), 0.5), np.ones(70)))
    assert "The first 60 of 70 graphs" in page.text and len(page.images) == 60 and "script" not in page.tags


@pytest.mark.parametrize("directed", [True, False])
def test_every_node_is_drawn_inside_the_picture(directed):
    graphs = random_graphs(5, directed=directed)
    for position, size in enumerate(graphs.num_nodes):
        drawn = sketch(graphs, position).model_copy(update={"labels": ["<\x00&"] * size})
        circles = ElementTree.fromstring(drawings.sketch_svg(drawn)).findall("{*}circle")
        places = {(float(circle.get("cx")), float(circle.get("cy"))) for circle in circles}
        assert len(places) == size and all(0 < x < drawings.WIDTH and 0 < y < drawings.HEIGHT for x, y in places)


def test_a_molecule_is_drawn_by_rdkit_even_when_broken_and_as_a_graph_without_it(monkeypatch):
    pytest.importorskip("rdkit")
    molecules = load(["CC(C)(C)c1ccccc1[N+](=O)[O-]", "C"], [0, 1])
    drawn = sketch(molecules, 0, Edits(np.array([[0, 1, 7], [0, 5, 6]])))
    assert "rdkit" in drawings.sketch_svg(drawn) and "rdkit" in drawings.sketch_svg(sketch(molecules, 1))
    monkeypatch.setattr(drawings, "find_spec", lambda _: None)
    assert ">N</text>" in drawings.sketch_svg(drawn)


def test_a_reproduction_is_also_written_as_markdown_with_its_figures(tmp_path):
    study = paper_run("trap", lambda _: 0.5, seeds=1, graphs=10)
    study.run.manifest.cells[:] = [cell for cell in study.run.manifest.cells if cell.data == "WinMal"]
    summary = report.write_run(study.write(tmp_path))
    text = (tmp_path / "reproduction.md").read_text(encoding="utf-8")
    links = re.findall(r"!\[.*\]\((.*)\)", text)
    assert links == ["trap-figure-4.svg", "trap-figure-5.svg"] and all((tmp_path / link).is_file() for link in links)
    assert "| WinMal†, TRAP | 0.50 (0.24 to 0.76)<br>paper 0.759: cannot tell |" in text and "not measured" in text
    assert Page((tmp_path / "report.html").read_text(encoding="utf-8")).sections[:3] == ["claims", "tables", "figures"]
    assert "On GCN" in printed(terminal.print_summary, summary)
