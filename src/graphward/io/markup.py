"""One graph as GraphML or GML, read by networkx."""

import io
from collections.abc import Iterator
from typing import Any

import networkx as nx

from graphward.core.errors import InputError
from graphward.io.bundle import Bundle, suffix
from graphward.io.records import Record


def read(bundle: Bundle, name: str) -> Record:
    is_gml = suffix(name) == ".gml"
    content = bundle.text(name) if is_gml else bundle.read(name)
    try:
        graphs = [nx.parse_gml(content, label=None)] if is_gml else _graphml(content)
    except Exception as error:  # networkx lets through whatever its parsers raise.
        reason = " ".join(str(error).split())[:120]
        raise InputError(f"Cannot read {name} as {'GML' if is_gml else 'GraphML'}: {reason}.") from error
    if len(graphs) > 1:
        raise InputError(f"{name} holds {len(graphs)} graphs. Save one a file.")
    record = Record.from_networkx(graphs[0])
    on_nodes, on_edges = (record.fields.pop(f"{kind}_default", {}) for kind in ("node", "edge"))
    record.nodes = [on_nodes | row for row in record.nodes]
    record.edges = [(u, v, on_edges | row) for u, v, row in record.edges]
    return record


def _graphml(content: Any) -> list[Any]:
    # `read_graphml` mends a missing namespace, but returns only the first of several graphs.
    return list(nx.GraphMLReader()(path=io.BytesIO(content))) or [nx.read_graphml(io.BytesIO(content))]


def write(name: str, record: Record) -> bytes:
    pairs = [edge[:2] if record.directed else tuple(sorted(edge[:2])) for edge in record.edges]
    is_multigraph = len(set(pairs)) < len(pairs)
    nodes = list(zip(record.names, record.nodes, strict=True))
    edges = [(record.names[u], record.names[v], row) for u, v, row in record.edges]
    if suffix(name) == ".gml":
        content = {"directed": bool(record.directed), "multigraph": is_multigraph} | record.fields
        content["node"] = [{"id": node} | row for node, row in nodes]
        content["edge"] = [{"source": u, "target": v} | row for u, v, row in edges]
        return "".join(_gml_lines("graph", content, "")).encode()
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if is_multigraph else (nx.Graph, nx.DiGraph)
    graph = kinds[bool(record.directed)]()
    graph.graph.update(record.fields)
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    output = io.BytesIO()
    nx.write_graphml_xml(graph, output, infer_numeric_types=True)
    return output.getvalue()


def _gml_lines(key: str, value: Any, indent: str) -> Iterator[str]:
    """networkx's writer replaces each node's `label`, which may be a feature, with the node's name."""
    if isinstance(value, dict):
        yield f"{indent}{key} [\n"
        for inner, item in value.items():
            yield from _gml_lines(inner, item, indent + "  ")
        yield f"{indent}]\n"
    elif isinstance(value, list):
        # A list is a repeated key. networkx marks one of a single number, to tell it from that number.
        is_single = len(value) == 1 and not isinstance(value[0], dict)
        for item in [nx.readwrite.gml.LIST_START_VALUE, *value] if is_single else value:
            yield from _gml_lines(key, item, indent)
    elif isinstance(value, str):
        yield f'{indent}{key} "{nx.readwrite.gml.escape(value)}"\n'
    else:
        yield f"{indent}{key} {value:#.17G}\n" if isinstance(value, float) else f"{indent}{key} {int(value)}\n"
