"""Audit, scan and harden graph classifiers."""

import importlib
from typing import TYPE_CHECKING, Any

from graphward.core.version import VERSION

if TYPE_CHECKING:
    from graphward.api.audits import audit, reproduce, run
    from graphward.api.models import fit, harden
    from graphward.api.poisoning import poison
    from graphward.api.scans import scan
    from graphward.core.errors import GraphwardError, InputError
    from graphward.datasets import load
    from graphward.graphs import GraphSet
    from graphward.study.model_folder import open_model

__version__ = VERSION

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "GraphSet": "graphs",
    "GraphwardError": "core.errors",
    "InputError": "core.errors",
    "audit": "api.audits",
    "fit": "api.models",
    "harden": "api.models",
    "load": "datasets",
    "open_model": "study.model_folder",
    "poison": "api.poisoning",
    "reproduce": "api.audits",
    "run": "api.audits",
    "scan": "api.scans",
}
__all__ = [
    "GraphSet",
    "GraphwardError",
    "InputError",
    "audit",
    "fit",
    "harden",
    "load",
    "open_model",
    "poison",
    "reproduce",
    "run",
    "scan",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphward' has no attribute '{name}'")
    return getattr(importlib.import_module(f"graphward.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
