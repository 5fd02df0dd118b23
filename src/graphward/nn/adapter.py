"""A user's PyG-style module as one of our networks."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from graphward.core.errors import InputError, require
from graphward.nn import ops
from graphward.nn.batch import Batch
from graphward.nn.networks import Network

_NAMED_INPUTS = ("x", "edge_index", "batch", "edge_attr", "edge_weight")


class UserNetwork(Network):
    """Calls `forward(x, edge_index, batch)`, with `edge_attr` where that is named, or `forward(data)`.

    Edge weights act as masks on the messages of PyG layers. A mask of 0 is not always a deletion, so attacks
    only rank flips by them, and are judged on the really edited graph.
    """

    def __init__(self, module: nn.Module, num_classes: int, blame: Callable[[], AbstractContextManager]) -> None:
        super().__init__()
        self.module, self._num_classes, self._blame = module, num_classes, blame
        self._inputs = _match_inputs(module)
        self.outputs_probabilities: bool | None = None

    def forward(self, batch: Batch) -> Tensor:
        arguments = {parameter: _input(name, batch) for parameter, name in self._inputs.items()}
        sigmoids = _Sigmoids()
        with self._blame(), _masked(self.module, batch):
            with sigmoids if self.outputs_probabilities is None else nullcontext():
                out = self.module(**arguments)
            return self._as_logits(out, len(batch), sigmoids.last)

    def embed_and_classify(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The embedding is the input of the last layer with weights that saw one row a graph."""
        seen: list[Tensor] = []
        with ExitStack() as hooks:
            for layer in self.module.modules():
                if hasattr(layer, "weight"):
                    hooks.enter_context(layer.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[:1])))
            logits = self(batch)
        return next((rows for rows in reversed(seen) if rows.ndim == 2 and len(rows) == len(batch)), logits), logits

    def _as_logits(self, out: Any, num_graphs: int, last_sigmoid: Tensor | None) -> Tensor:
        out = out[0] if isinstance(out, tuple) else out
        if isinstance(out, Tensor) and self._num_classes == 2 and out.numel() == num_graphs:
            out = out.reshape(-1)
            if self.outputs_probabilities is None:
                self.outputs_probabilities = last_sigmoid is not None and torch.equal(out, last_sigmoid.reshape(-1))
            return torch.stack([out.new_zeros(num_graphs), out.logit(1e-7) if self.outputs_probabilities else out], 1)
        if not isinstance(out, Tensor) or out.shape != (num_graphs, self._num_classes):
            got = f"shape {list(out.shape)}" if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise InputError(
                f"The model must return one row of logits a graph, [{num_graphs}, {self._num_classes}], "
                f"and returned {got}. Does it pool its nodes with `batch`?"
            )
        if self.outputs_probabilities is None:
            self.outputs_probabilities = bool((out >= 0).all() and ((out.sum(dim=1) - 1).abs() < 1e-5).all())
        return out.clamp(min=1e-30).log() if self.outputs_probabilities else out


class _Sigmoids(TorchFunctionMode):
    """Notes the last sigmoid's result. A lone logit can lie between 0 and 1 too, so values alone do not tell."""

    last: Tensor | None = None

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if getattr(function, "__name__", "") == "sigmoid":
            self.last = result
        return result


def as_pyg(batch: Batch) -> Any:
    """The batch as a PyG `Data`, without labels."""
    data = require("torch_geometric.data", "pyg").Data
    return data(**{name: _input(name, batch) for name in ("x", "edge_index", "edge_attr")})


def _match_inputs(module: nn.Module) -> dict[str, str]:
    """What each parameter of `forward` gets."""
    parameters = [
        parameter
        for parameter in inspect.signature(module.forward).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    if len(required) == 1 and not any(parameter.name == "edge_index" for parameter in parameters):
        return {required[0]: "data"}
    inputs = {parameter.name: parameter.name for parameter in parameters if parameter.name in _NAMED_INPUTS}
    unclaimed = [name for name in _NAMED_INPUTS[:3] if name not in inputs]
    inputs |= zip((p.name for p in parameters if p.name not in inputs), unclaimed, strict=False)
    if set(required) - inputs.keys() or not required:
        raise InputError(
            f"Cannot call {type(module).__name__}.forward({', '.join(required)}). "
            "Write it as forward(x, edge_index, batch), with edge_attr if it needs that, or as forward(data)."
        )
    return inputs


def _input(name: str, batch: Batch) -> Any:
    structure, encoder = batch.structure, batch.source.encoder
    if name == "data":
        data = as_pyg(batch)
        data.batch, data.ptr, data.num_graphs = structure.node_graph, batch.tensor(structure.node_ptr), len(batch)
        return data
    if name == "x":
        return batch.dense_x.long() if encoder.nodes.is_integer else batch.dense_x
    if name == "edge_attr":
        rows = batch.edge_attr.index_select(0, structure.arcs[2])
        return rows.long() if encoder.edges.is_integer else rows
    if name == "edge_weight":
        return torch.ones(structure.arcs.shape[1], device=structure.device)
    return structure.arcs[:2] if name == "edge_index" else structure.node_graph


@contextmanager
def _masked(module: nn.Module, batch: Batch) -> Iterator[None]:
    layers: list[Any] = [] if batch.edge_weight is None else list(module.modules())
    with ExitStack() as hooks:
        for layer in layers:
            if hasattr(type(layer), "register_message_forward_hook"):
                mask = _MessageMask(batch)
                hooks.enter_context(layer.register_propagate_forward_pre_hook(mask.align))
                hooks.enter_context(layer.register_message_forward_hook(mask.weigh))
                hooks.enter_context(layer.register_aggregate_forward_hook(mask.record))
        yield


class _MessageMask:
    """Hooks for one PyG layer. A layer that runs on other edges, as after pooling, is left alone."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._arcs = batch, batch.structure.arcs
        self._is_aligned = False
        self._sent: Tensor | None = None

    def align(self, layer: Any, inputs: tuple) -> None:
        # Layers append their self-loops after our arcs.
        edges, count = inputs[0], self._arcs.shape[1]
        is_list = isinstance(edges, Tensor) and edges.layout == torch.strided and layer.flow == "source_to_target"
        self._is_aligned, self._sent = is_list and torch.equal(edges[:, :count], self._arcs[:2]), None

    def weigh(self, layer: Any, inputs: tuple, messages: Any) -> Any:
        sender, _, edge = self._arcs
        if not self._is_aligned or not isinstance(messages, Tensor) or len(messages) < len(edge):
            return messages
        assert self._batch.edge_weight is not None
        weight = torch.cat([self._batch.edge_weight[edge], messages.new_ones(len(messages) - len(edge))])
        if self._batch.tape is not None:
            # What a node would send along a new edge is taken to be the mean of what it sends now.
            rows = messages.detach()[: len(edge)].flatten(1)
            sums = rows.new_zeros(len(self._batch.node_rows), rows.shape[1]).index_add_(0, sender, rows)
            self._sent = sums / torch.bincount(sender, minlength=len(sums)).clamp(min=1)[:, None]
        return messages * weight.view(-1, *[1] * (messages.ndim - 1))

    def record(self, layer: Any, inputs: tuple, out: Any) -> Any:
        if self._sent is None or not isinstance(out, Tensor) or out.flatten(1).shape != self._sent.shape:
            return out
        assert self._batch.tape is not None
        rows = out.flatten(1)
        if layer.aggr == "mean":
            return (rows + ops.new_neighbor_probe(self._sent, rows.detach(), self._batch)).view_as(out)
        self._batch.tape.append((rows, self._sent))
        return rows.view_as(out)
