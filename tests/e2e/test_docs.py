"""The snippets of the README and the docs."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from graphward.cli.commands import app
from graphward.study import driver
from graphward.training.protocols import PROTOCOLS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BRIEFER = {"audit": ["--seeds", "1"], "reproduce": ["--dry-run"]}


def snippets(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def commands(code):
    return [shlex.split(line.removeprefix("$ "), comments=True) for line in code.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page, "python", "bash")], ids=lambda p: p.name)
def test_snippets_run(page, cli, real_data, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PROTOCOLS["default"].model, "epochs", 3)
    monkeypatch.setattr(driver, "available_cores", lambda: 1)
    names = {"__name__": "snippet"}
    for language, code in snippets(page, "python", "bash"):
        if language == "python":
            exec(code, names)
            continue
        for program, *words in commands(code):
            status, _, errors = cli(*words, *BRIEFER.get(words[0], []))
            assert (program, status) == ("graphward", 0), errors


def test_long_commands_name_real_options_and_files():
    checked = [words for page in PAGES for _, code in snippets(page, "console") for words in commands(code)]
    assert checked
    for program, *words in checked:
        if program == "graphward":
            typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
        if program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        assert all((ROOT / word).exists() for word in words if word.startswith(("benchmarks/", "examples/")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[^):]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
