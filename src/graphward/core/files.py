"""Writing files so that a crash or a full disk never damages finished work."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from graphward.core.errors import GraphwardError, InputError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file that takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise GraphwardError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def cache_folder() -> Path:
    """Where downloads and parsed data are kept: `$GRAPHWARD_CACHE`, or the user's cache."""
    return Path(os.environ.get("GRAPHWARD_CACHE") or platformdirs.user_cache_dir("graphward"))


def check_unused(folder: Path) -> None:
    """Refuse a folder that holds other work."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds other work, and is never overwritten. Choose another --out.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose contents move into the unused `folder` only once they are whole."""
    check_unused(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # An empty folder that exists may be a mount or someone's working directory, so it is filled, not replaced.
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", folder if folder.exists() else folder.parent) as draft:
            yield Path(draft)
            folder.mkdir(exist_ok=True)
            for entry in Path(draft).iterdir():
                entry.rename(folder / entry.name)
    except OSError as error:
        raise GraphwardError(f"Cannot write {folder}: {error.strerror or error}.") from error
