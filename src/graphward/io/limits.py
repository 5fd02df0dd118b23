"""The largest input that is read. Anything larger is refused before memory is spent on it."""

import numpy as np

from graphward.core.errors import InputError

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_GRAPHS = 2_000_000
MAX_NODES_A_GRAPH = 100_000
MAX_NODES = 30_000_000


def check_bytes(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB. Use a sample of it."
        )


def check_graphs(count: int) -> None:
    if count > MAX_GRAPHS:
        raise InputError(f"There are more graphs than the limit of {MAX_GRAPHS:,}. Use a sample of them.")


def check_graph(nodes: int, graph_id: int) -> None:
    if nodes < 0:
        raise InputError(f"Graph {graph_id} has a negative number of nodes.")
    if nodes > MAX_NODES_A_GRAPH:
        raise InputError(f"Graph {graph_id} has {nodes:,} nodes, and the limit is {MAX_NODES_A_GRAPH:,} a graph.")


def check_nodes(total: int) -> None:
    if total > MAX_NODES:
        raise InputError(f"There are more nodes than the limit of {MAX_NODES:,} in all. Use fewer graphs.")


def check_sizes(num_nodes: np.ndarray) -> None:
    check_graphs(len(num_nodes))
    for position in (num_nodes.argmin(), num_nodes.argmax()) if len(num_nodes) else ():
        check_graph(int(num_nodes[position]), int(position) + 1)
    check_nodes(int(num_nodes.sum()))
