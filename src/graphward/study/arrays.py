"""Shared work as bytes: safetensors, with a JSON description in its header."""

import json
from collections.abc import Callable
from typing import Any

import safetensors.numpy

from graphward.attacks.runner import Outcome
from graphward.graphs import Category, Edits, Features


def pack(arrays: dict[str, Any], description: Any, save: Callable[..., bytes]) -> bytes:
    return save(arrays, metadata={"description": json.dumps(description, default=lambda value: value.tolist())})


def unpack(packed: bytes, load: Callable[[bytes], dict[str, Any]]) -> tuple[dict[str, Any], Any]:
    # safetensors reads metadata from files alone. The format is a length, then a JSON header.
    header = json.loads(packed[8 : 8 + int.from_bytes(packed[:8], "little")])
    return load(packed), json.loads(header["__metadata__"]["description"])


def pack_outcome(outcome: Outcome) -> bytes:
    arrays, description = {"attacked": outcome.attacked}, {"facts": outcome.facts}
    for name, edits in (("edits", outcome.edits), ("triggers", outcome.triggers)):
        features = edits.node_features
        parts = {"flips": edits.flips, "nodes": edits.nodes, "codes": features.codes, "values": features.values}
        arrays |= {f"{name}.{part}": array for part, array in parts.items()}
        description[name] = {
            "categories": {c.name: c.vocabulary for c in features.categories},
            "numeric": features.numeric,
        }
    return pack(arrays, description, safetensors.numpy.save)


def unpack_outcome(packed: bytes) -> Outcome:
    arrays, description = unpack(packed, safetensors.numpy.load)

    def edits(name: str) -> Edits:
        categories = tuple(Category(key, tuple(words)) for key, words in description[name]["categories"].items())
        features = Features(
            arrays[f"{name}.codes"], arrays[f"{name}.values"], categories, tuple(description[name]["numeric"])
        )
        return Edits(arrays[f"{name}.flips"], arrays[f"{name}.nodes"], features)

    return Outcome(arrays["attacked"], edits("edits"), edits("triggers"), description["facts"])
