"""Errors that users see as one line, with no traceback."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class GraphwardError(Exception):
    """Something failed (exit status 1). The message says what, and what to do."""


class InputError(GraphwardError, ValueError):
    """Bad usage or input (exit status 2). The message names the cause and the remedy."""


class UnsupportedError(InputError):
    """A method cannot run on this data or model. A study skips the trial and gives the reason."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one as a suggestion."""
    known = list(choices)
    nearest = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"Unknown {kind} '{name}'.{hint} Choices: {', '.join(known) or 'none'}.")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.split('.')[0]}. Install it with: pip install 'graphward[{extra}]'"
        ) from error
