"""One graph as lines of `u v`, with weights or a networkx dictionary after them. A lone `u` is a node."""

import ast
import re
from typing import Any, NamedTuple

from graphward.core.errors import InputError
from graphward.io.attributes import natural
from graphward.io.bundle import Bundle, suffix
from graphward.io.labels import simplified
from graphward.io.records import Record

TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
_HEADERS = re.compile(r"(source|src|from|u|caller|node|id)(node)?(id)?[1a]?")
_SECOND_HEADERS = re.compile(r"(target|dst|dest|destination|to|v|callee)(node)?(id)?|(node|id)[2b]")


class _Style(NamedTuple):
    preamble: list[str]
    """Comments and the header."""
    separator: str
    columns: list[str]
    has_dictionaries: bool


def is_edge_list(bundle: Bundle, name: str) -> bool:
    """For files whose suffix leaves it open."""
    if suffix(name) not in TEXT_SUFFIXES:
        return False
    lines = bundle.read(name)[:4096].decode("utf-8-sig", errors="replace").splitlines()
    words = next((re.split(r"[\s,;]+", line.strip()) for line in lines if line.strip()[:1] not in "#%"), [])
    is_pair = len(words) > 1 and words[0].isdecimal() and words[1].isdecimal()
    return is_pair or _is_header(words) or (suffix(name) == ".txt" and len(words) == 2 and "/" in name)


def read(bundle: Bundle, name: str) -> Record:
    return _parse(bundle, name)[0]


def write(bundle: Bundle, name: str, record: Record) -> bytes:
    style = _parse(bundle, name)[1]
    lines = list(style.preamble)
    for u, v, row in record.edges:
        has_other_keys = not row.keys() <= set(style.columns)
        rest = [row] if style.has_dictionaries or has_other_keys else [row.get(key, "") for key in style.columns]
        lines.append(style.separator.join(map(str, [record.names[u], record.names[v], *rest])))
    joined = {end for edge in record.edges for end in edge[:2]}
    lines += [str(node) for number, node in enumerate(record.names) if number not in joined]
    return "".join(f"{line}\n" for line in lines).encode()


def _is_header(words: list[str]) -> bool:
    names = [simplified(word) for word in words[:2]]
    return len(names) == 2 and bool(_HEADERS.fullmatch(names[0]) and _SECOND_HEADERS.fullmatch(names[1]))


def _parse(bundle: Bundle, name: str) -> tuple[Record, _Style]:
    lines = [line.strip() for line in bundle.lines(name)]
    preamble = [line for line in lines if line[0] in "#%"]
    lines = [line for line in lines if line[0] not in "#%" and line.strip(",;")]
    first = lines[0].partition("{")[0] if lines else ""
    separator = next((mark for mark in "\t;," if mark in first), " ")

    def split(text: str) -> list[str]:
        return [word.strip().strip('"') for word in text.split(separator.strip(" ") or None)]

    columns = []
    if _is_header(split(first)):
        preamble.append(lines.pop(0))
        columns = split(first)[2:]
    edges, nodes, has_dictionaries = [], set(), False
    for line in lines:
        start, brace, rest = line.partition("{")
        words = split(start.rstrip(" \t,;"))
        if not words or not all(words[:2]) or (len(words) == 1 and re.search(r"[\s,;]", words[0])):
            raise InputError(f"{name}: cannot read the edge {line[:40]!r}.")
        nodes.update(words[:2])
        columns += [f"value_{i + 1}" if i else "weight" for i in range(len(columns), len(words) - 2)]
        row = {key: _value(word) for key, word in zip(columns, words[2:], strict=False)}
        if brace:
            has_dictionaries = True
            try:
                row |= ast.literal_eval(brace + rest)
            except (ValueError, SyntaxError, TypeError, RecursionError):
                raise InputError(f"{name}: cannot read the attributes in {line[:40]!r}.") from None
        if len(words) > 1:
            edges.append((words[0], words[1], row))
    position = {node: number for number, node in enumerate(sorted(nodes, key=natural))}
    record = Record([*position], [{} for _ in nodes], [(position[u], position[v], row) for u, v, row in edges])
    return record, _Style(preamble, separator, columns, has_dictionaries)


def _value(word: str) -> Any:
    try:
        return int(word) if word.isdecimal() else float(word.replace(",", "."))
    except ValueError:
        return word
