"""MNIST-75sp: digits as graphs of at most 75 superpixels."""

import struct
from dataclasses import replace
from importlib import metadata
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from graphward.core.errors import InputError, require
from graphward.core.seeds import stream
from graphward.datasets import catalog
from graphward.datasets.recipe import Recipe
from graphward.graphs import Features, GraphSet, Origin, pack
from graphward.io import cache
from graphward.io.bundle import Bundle

_SIDE = 28
_MOST_NODES = 75
_REACH = -np.log(0.1) * (0.1 * np.pi) ** 2
"""The distance at which an edge's weight, exp(-d / (0.1 pi)^2), falls to 0.1."""
_BLOCK = 500
"""Images are segmented and cached in blocks, which sets of any size then share."""
_NAMES = ("red", "green", "blue", "row", "column")


class Mnist75sp(Recipe):
    """MNIST digits as superpixel graphs, with noise on the test images.

    From Knyazev, Taylor and Amer, "Understanding Attention and Generalization in Graph Neural Networks"
    (2019), with the sparse edges of Wu et al. (2022), here unweighted. Training images are the first of
    MNIST's training file, and validation images its last.
    """

    variant: Literal["clean", "noise", "color", "noise-color"] = "clean"
    """Test noise: one draw a node (standard deviation 0.4), one a channel (0.6), or their sum."""
    train_graphs: NonNegativeInt = 20_000
    validation_graphs: NonNegativeInt = 5000
    test_graphs: NonNegativeInt = 10_000
    standardize: bool = True
    """Scale each feature by the training nodes' mean and deviation, before the noise is added."""
    seed: NonNegativeInt = 0

    def build(self) -> GraphSet:
        (images, digits), test = _read_idx("train"), _read_idx("t10k")
        if self.train_graphs + self.validation_graphs > len(images) or self.test_graphs > len(test[0]):
            raise InputError(
                f"MNIST has {len(images)} training and validation images here, and {len(test[0])} test images."
            )
        if not self.train_graphs:
            raise InputError("mnist-75sp needs at least one training graph.")
        splits = {
            "train": (images, digits, self.train_graphs),
            "validation": (images[::-1], digits[::-1], self.validation_graphs),
            "test": (*test, self.test_graphs),
        }
        graphs = GraphSet.concatenate([block for split in splits.values() for block in _blocks(*split)])
        split = np.repeat(np.array(list(splits), object), [count for *_, count in splits.values()])
        values = graphs.node_features.values.copy()
        if self.standardize:
            known = values[: graphs.node_ptr[self.train_graphs]].astype(np.float64)
            values = (values - known.mean(axis=0)) / known.std(axis=0).clip(1e-6)
        shifted = values[graphs.node_ptr[len(graphs) - self.test_graphs] :, :3]
        for kind, deviation, channels in (("noise", 0.4, 1), ("color", 0.6, 3)):
            if kind in self.variant:
                shifted += stream(self.seed, f"mnist {kind}").normal(0, deviation, (len(shifted), channels))
        note = f"Superpixels are from SLIC in scikit-image {_skimage_version()}."
        return replace(
            graphs,
            node_features=replace(graphs.node_features, values=values),
            ids=np.arange(1, len(graphs) + 1),
            columns={"split": split},
            origin=Origin("mnist-75sp", "derived", notes=(note,)),
        )


def _skimage_version() -> str:
    require("skimage", "images")
    return metadata.version("scikit-image")


def _read_idx(part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images and digits of `train` or `t10k`, from the whole files or from shorter ones such as train30k."""
    arrays = []
    for kind, shape in (("images-idx3", (_SIDE, _SIDE)), ("labels-idx1", ())):
        found = (path for root in catalog.roots() for path in sorted(root.glob(f"mnist/{part}*-{kind}-ubyte*")))
        path = next(found, None) or catalog.download("mnist", f"{part}-{kind}-ubyte.gz")
        data, start = Bundle(path).read(path.name), 8 + 4 * len(shape)
        count = (len(data) - start) // int(np.prod(shape))
        if count < 1 or data[:start] != struct.pack(f">{len(shape) + 2}I", 0x801 + len(shape), count, *shape):
            raise InputError(f"{path} is cut off, or is not an MNIST idx file.")
        arrays.append(np.frombuffer(data, np.uint8, count * int(np.prod(shape)), start).reshape(count, *shape))
    if len(arrays[0]) != len(arrays[1]):
        raise InputError(f"MNIST's {part} files hold {len(arrays[0])} images and {len(arrays[1])} labels.")
    return arrays[0], arrays[1]


def _blocks(images: np.ndarray, digits: np.ndarray, count: int) -> list[GraphSet]:
    def block(start: int) -> GraphSet:
        some, labels = images[start : start + _BLOCK], digits[start : start + _BLOCK]
        key = ("mnist-75sp", _skimage_version(), some.tobytes(), labels.tobytes())
        return cache.cached(key, lambda: _superpixel_graphs(some, labels))[: count - start]

    return [block(start) for start in range(0, count, _BLOCK)]


def _superpixel_graphs(images: np.ndarray, digits: np.ndarray) -> GraphSet:
    rng = stream(0, "mnist node order")
    nodes = [rng.permutation(_superpixels(image / 255)) for image in images]
    arcs, start = [], 0
    for rows in nodes:
        distances = np.linalg.norm(rows[:, None, 1:] - rows[None, :, 1:], axis=2)
        arcs.append(start + np.argwhere(np.triu(distances < _REACH, 1)))
        start += len(rows)
    values, pairs = np.vstack(nodes)[:, [0, 0, 0, 1, 2]], np.vstack(arcs)
    return pack(
        np.array([len(rows) for rows in nodes]),
        pairs,
        digits,
        range(10),
        node_features=Features(np.empty((len(values), 0)), values, (), _NAMES),
        arc_truth=(values[pairs, 0] > 0).all(axis=1),
    )


def _superpixels(image: np.ndarray) -> np.ndarray:
    """Each superpixel's mean intensity, row and column."""
    from skimage.segmentation import slic
    from skimage.util import regular_grid

    tried = None
    for wanted in range(95, 0, -1):
        # SLIC sees the request only through its grid of seeds, so a request with the same grid is not rerun.
        grid = regular_grid((1, _SIDE, _SIDE), wanted)
        if grid != tried:
            tried = grid
            segment = slic(image, wanted, compactness=0.25, channel_axis=None, start_label=0).ravel()
            if segment.max() < _MOST_NODES:
                break
    pixels = (image.ravel(), *np.indices(image.shape).reshape(2, -1) / _SIDE)
    return np.column_stack([np.bincount(segment, values) / np.bincount(segment) for values in pixels])
