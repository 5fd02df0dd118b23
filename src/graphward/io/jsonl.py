"""JSON Lines, one graph a line: networkx's node-link form, lists of pairs, or PyG's `edge_index`."""

import json
from collections.abc import Iterator
from typing import Any

from graphward.core.errors import InputError
from graphward.graphs import GraphSet, export
from graphward.io import limits, records
from graphward.io.attributes import natural, set_field
from graphward.io.bundle import Bundle
from graphward.io.changes import Changes
from graphward.io.parsed import Parsed, Request
from graphward.io.records import Record

_EDGE_LISTS = ("edges", "links", "edge_list", "edge_index")
_NODE_COLUMNS = ("x", "node_feat", "node_features", "node_attr", "node_attributes", "node_labels", "pos")
_EDGE_COLUMNS = ("edge_attr", "edge_feat", "edge_features", "edge_attributes", "edge_labels", "edge_weight")
_END_KEYS = (("source", "target"), ("from", "to"), ("src", "dst"), ("u", "v"))
_STRUCTURE = {*_EDGE_LISTS, *_NODE_COLUMNS, *_EDGE_COLUMNS, "nodes", "num_nodes", "num_edges"}
_STRUCTURE |= {"directed", "multigraph", "graph"}

Json = dict[str, Any]


def read(bundle: Bundle, request: Request) -> Parsed:
    lines, _ = _lines(bundle)
    return records.parse(record for _, record in _each(lines, bundle.main))


def write(bundle: Bundle, changes: Changes) -> dict[str, bytes | None]:
    lines, is_array = _lines(bundle)
    output: list[str] = []
    schema = None
    for place, ((graph, record), line) in enumerate(zip(_each(lines, bundle.main), lines.values(), strict=True)):
        schema = schema or graph.get(export.SCHEMA)
        if place in changes.dropped:
            continue
        change = changes.changed.get(place)
        inherits_schema = schema is not None and not output and export.SCHEMA not in graph
        if inherits_schema:
            graph[export.SCHEMA] = schema
        if change and change.is_edit:
            _store(graph, records.edited(record, change, changes), is_own=schema is not None)
        if change and change.label is not None and not set_field(graph, str(changes.label_column), change.label):
            set_field(graph["graph"], str(changes.label_column), change.label)
        ending = "\r" if line.endswith("\r") else ""
        output.append(_dumps(graph) + ending if change or inherits_schema else line)
    text = "[\n{}\n]\n".format(",\n".join(output)) if is_array else "".join(f"{line}\n" for line in output)
    return {bundle.main: text.encode()}


def dump(graphs: GraphSet, order: list[int | None]) -> bytes:
    """The graphs at these positions. None gives an empty graph, which holds the place of a skipped one."""
    lines: list[str] = []
    for position in order:
        nodes, edges, facts = ([], [], {}) if position is None else export.graph_parts(graphs, position)
        graph: Json = {"label": facts.pop("label", None), "graph": facts, "directed": graphs.directed}
        graph |= {"nodes": nodes, "edges": [edge if edge[2] else edge[:2] for edge in edges]}
        lines.append(_dumps(graph if lines else graph | {export.SCHEMA: export.schema(graphs)}) + "\n")
    return "".join(lines).encode()


def _dumps(graph: Json) -> str:
    return json.dumps(graph, separators=(",", ":"))


def _lines(bundle: Bundle) -> tuple[dict[int, str], bool]:
    """One graph's JSON by its line number, and whether the file is a single JSON array instead."""
    text = bundle.text(bundle.main)
    if text.lstrip().startswith("["):
        return dict(enumerate(map(_dumps, _loads(text, bundle.main)), 1)), True
    if text.lstrip().partition("\n")[0].strip() == "{":
        return {1: _dumps(_loads(text, bundle.main))}, False
    limits.check_graphs(text.count("\n"))
    return {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}, False


def _loads(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not valid JSON ({getattr(error, 'msg', error)}). Is it cut off?") from None


def _each(lines: dict[int, str], name: str) -> Iterator[tuple[Json, Record]]:
    is_own = False
    for graph_id, (number, line) in enumerate(lines.items(), 1):
        place = f"{name}, line {number}"
        graph = _loads(line, place)
        if not isinstance(graph, dict) or not any(key in graph for key in (*_EDGE_LISTS, "nodes")):
            raise InputError(f"{place} is not a graph: it needs 'edges', 'links' or 'edge_index'.")
        is_own |= export.SCHEMA in graph
        try:
            yield graph, _record(graph, graph_id, is_own)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        except (TypeError, ValueError, AttributeError):
            raise InputError(f"{place}: expected a list of nodes, and a list of edges with two ends each.") from None


def _edge_key(graph: Json) -> str:
    return next((key for key in _EDGE_LISTS if key in graph), "edges")


def _end_keys(edge: Json) -> tuple[str, str]:
    return next((keys for keys in _END_KEYS if keys[0] in edge), _END_KEYS[0])


def _split_edge(edge: Any) -> tuple[Any, Any, Json]:
    if isinstance(edge, dict):
        first, second = _end_keys(edge)
        return (
            edge.get(first),
            edge.get(second),
            {k: v for k, v in edge.items() if k not in (first, second, "key", "id")},
        )
    u, v, *rest = edge
    if len(rest) > 1 or isinstance(edge, str):
        raise ValueError
    return u, v, {} if not rest else rest[0] if isinstance(rest[0], dict) else {"weight": rest[0]}


def _name(name: Any) -> Any:
    """JSON has no tuples, and tools differ on whether node 1 is 1, 1.0 or "1"."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _record(graph: Json, graph_id: int, is_own: bool) -> Record:
    listed = graph.get(_edge_key(graph)) or []
    if _edge_key(graph) == "edge_index" and len(listed) == 2:
        listed = zip(*listed, strict=True)
    edges = [_split_edge(edge) for edge in listed]
    columns = {key: graph[key] for key in _NODE_COLUMNS if isinstance(graph.get(key), list)}
    given = graph.get("nodes")
    count = graph.get("num_nodes", given)
    if isinstance(given, list):
        nodes = [dict(node) if isinstance(node, dict) else {"id": node} for node in given]
        names = [i if is_own else node.pop("id", i) for i, node in enumerate(nodes)]
    else:
        if count is not None or columns:
            count = len(next(iter(columns.values()))) if count is None else int(count)
            limits.check_graph(count, graph_id)
            names = list(range(count))
        else:
            named = {_name(end): end for edge in edges for end in edge[:2]}
            names = [named[name] for name in sorted(named, key=natural)]
        nodes = [{} for _ in names]
    position = {_name(name): number for number, name in enumerate(names)}
    if len(position) < len(names):
        raise InputError("two nodes have the same id.")
    try:
        edges = [(position[_name(u)], position[_name(v)], row) for u, v, row in edges]
    except KeyError as error:
        raise InputError(f"an edge names node {error.args[0]}, which does not exist.") from None
    for keys, rows, kind in ((_NODE_COLUMNS, nodes, "nodes"), (_EDGE_COLUMNS, [e[2] for e in edges], "edges")):
        for key in (key for key in keys if isinstance(graph.get(key), list)):
            if len(graph[key]) != len(rows):
                raise InputError(f"'{key}' has {len(graph[key])} rows for {len(rows)} {kind}.")
            for row, value in zip(rows, graph[key], strict=True):
                row[key] = value
    fields = dict(graph["graph"]) if isinstance(graph.get("graph"), dict) else {}
    fields |= {key: value for key, value in graph.items() if key not in _STRUCTURE}
    directed = {"true": True, "1": True, "false": False, "0": False}.get(str(graph.get("directed")).lower())
    return Record(names, nodes, edges, None if "edge_index" in graph else directed, fields)


def _store(graph: Json, record: Record, is_own: bool) -> None:
    """Put the record's nodes and edges into the line, in the form that the line has."""
    nodes, rows = [dict(node) for node in record.nodes], [dict(edge[2]) for edge in record.edges]
    for keys, items in ((_NODE_COLUMNS, nodes), (_EDGE_COLUMNS, rows)):
        for key in keys:
            if isinstance(graph.get(key), list):
                graph[key] = [item.pop(key, None) for item in items]
    given = graph.get("nodes")
    if isinstance(given, list) and isinstance(given[0], dict):
        has_ids = "id" in given[0] and not is_own
        graph["nodes"] = (
            [{"id": name} | node for name, node in zip(record.names, nodes, strict=True)] if has_ids else nodes
        )
    elif isinstance(given, int):
        graph["nodes"] = len(nodes)
    elif given is not None or not any(key in graph for key in ("num_nodes", *_NODE_COLUMNS)):
        graph["nodes"] = record.names
    key = _edge_key(graph)
    example: Any = next(iter(graph.get(key) or []), {} if "multigraph" in graph else [])
    pairs = [[record.names[u], record.names[v]] for u, v, _ in record.edges]
    if key == "edge_index" and len(graph[key]) in (0, 2):
        graph[key] = [[pair[0] for pair in pairs], [pair[1] for pair in pairs]]
    elif isinstance(example, dict):
        graph[key] = [
            dict(zip(_end_keys(example), pair, strict=True)) | row for pair, row in zip(pairs, rows, strict=True)
        ]
    else:
        is_weighted = len(example) == 3 and not isinstance(example[2], dict)
        graph[key] = [
            [*pair, row.get("weight", row) if is_weighted else row] if row else pair
            for pair, row in zip(pairs, rows, strict=True)
        ]
    sizes = {"num_nodes": len(nodes), "num_edges": len(pairs), "directed": record.directed}
    graph |= {name: value for name, value in sizes.items() if name in graph and value is not None}
