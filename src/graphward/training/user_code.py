"""A user's functions, in a form that can be hashed, sent to workers, and blamed for their errors."""

from __future__ import annotations

import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from graphward.core.errors import GraphwardError, InputError, unknown
from graphward.core.files import cache_folder, write_atomically


@dataclass(frozen=True)
class SourceFunction:
    """A function in a file, with the text of that file and of the modules beside it that it imports."""

    path: Path
    name: str
    files: dict[str, bytes]

    @classmethod
    def read(cls, path: Path, name: str) -> SourceFunction:
        if not path.is_file():
            raise InputError(f"No such model file: {path}")
        path = path.resolve()
        module = _import(path, path.read_bytes())
        if not callable(getattr(module, name, None)):
            own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
            raise unknown(f"function in {path.name}:", name, own)
        files = {path.name: path.read_bytes()}
        for module_name, other in list(sys.modules.items()):
            file = Path(getattr(other, "__dict__", {}).get("__file__") or "")
            stem = path.parent.joinpath(*module_name.split("."))
            if file in (stem.with_suffix(".py"), stem / "__init__.py") and file.is_file():
                files[file.relative_to(path.parent).as_posix()] = file.read_bytes()
        return cls(path, name, files)

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.name, sorted(self.files.items()))).encode()).hexdigest()[:24]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    @property
    def function(self) -> Callable[..., Any]:
        path = self.path
        if not path.is_file() or path.read_bytes() != self.files[path.name]:
            # A worker on another machine, or a file that was edited since planning.
            folder = cache_folder() / "code" / self.digest
            for name, content in self.files.items():
                write_atomically(folder / name, content)
            path = folder / path.name
        return getattr(_import(path, self.files[path.name]), self.name)


def plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.function if isinstance(function, SourceFunction) else function


def digest_of(function: Callable[..., Any]) -> str:
    """It changes whenever the function's code may have."""
    if isinstance(function, SourceFunction):
        return function.digest
    # Pickling covers what a notebook or a closure defines, and only names what a module defines.
    file = Path(getattr(inspect.getmodule(function), "__file__", None) or "")
    return hashlib.sha256(cloudpickle.dumps(function) + (file.read_bytes() if file.is_file() else b"")).hexdigest()[:24]


@contextmanager
def blaming_user() -> Iterator[None]:
    """Turn an error in the user's code into one line that points at it."""
    try:
        yield
    except GraphwardError:
        raise
    except Exception as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        ours = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<frozen")
        theirs = [(file, line) for file, line in frames if not file.startswith(ours) and "_propagate" not in file]
        place = "{}, line {}".format(*theirs[-1]) if theirs else "your model"
        message = " ".join(str(error).split())[:400]
        raise InputError(f"Error in {place}: {type(error).__name__}: {message}") from error


def _import(path: Path, content: bytes) -> ModuleType:
    name = f"graphward_user_{hashlib.sha256(bytes(path) + content).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            with blaming_user():
                exec(compile(content, path, "exec"), vars(module))
        except GraphwardError:
            del sys.modules[name]
            raise
    return sys.modules[name]
