"""Telling formats apart, and reading or writing any of them."""

from pathlib import Path

from graphward.graphs import GraphSet, Origin
from graphward.io import tu
from graphward.io.bundle import Bundle, stem
from graphward.io.parsed import Request, assemble


def read(path: Path, request: Request) -> GraphSet:
    bundle = Bundle(path.resolve())
    return assemble(tu.read(bundle, request), request, Origin(stem(path.name), "tu", str(bundle.path)))
