"""A file, a folder or an archive as named bytes. Archives are read in memory and never extracted."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from graphward.core.errors import GraphwardError, InputError
from graphward.core.files import write_atomically
from graphward.io import limits

_CODECS: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
_SIGNATURES = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma, b"BZh": bz2}
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".gpickle", ".joblib", ".p", ".dill")
_CHUNK = 2**26


class Bundle:
    """The files of one input, by their relative POSIX names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unpacked: dict[str, int] = {}
        self._last: dict[str, bytes] = {}
        self._members: Mapping[str, bytes | Path]
        with _reading(path.name):
            if path.is_dir():
                self._members = _list_folder(path)
            elif path.suffix.lower() == ".zip":
                self._members = _read_zip(path)
            elif path.name.lower().endswith(_TAR_SUFFIXES):
                self._members = _read_tar(path)
            else:
                limits.check_bytes(path.stat().st_size, path.name)
                self._members = {path.name: path}
        self.names = sorted(self._members)
        self.data_names = [name for name in self.names if not _is_documentation(name)] or self.names

    @property
    def main(self) -> str:
        """The file of a format that has only one."""
        return self.data_names[0]

    def stored(self, name: str) -> bytes:
        member = self._members[name]
        with _reading(name):
            return member.read_bytes() if isinstance(member, Path) else member

    def read(self, name: str) -> bytes:
        """A file's content, decompressed."""
        if name in self._last:
            return self._last[name]
        data = self.stored(name)
        for signature, codec in _SIGNATURES.items():
            if data.startswith(signature):
                with _reading(name), codec.open(io.BytesIO(data)) as stream:
                    data = _read_within_limit(stream, name)
        self._unpacked[name] = len(data)
        if len(data) > 2**16:
            limits.check_bytes(sum(self._unpacked.values()), self.path.name)
        # Telling a lone file's format and reading it would otherwise each decompress it.
        self._last = {name: data} if len(self.names) == 1 else {}
        return data

    def text(self, name: str) -> str:
        try:
            return self.read(name).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{name} is not UTF-8 text (line {line}). Save it as UTF-8.") from None

    def lines(self, name: str) -> list[str]:
        """The lines that hold something, without their ends."""
        return [line for line in self.text(name).splitlines() if line.strip()]

    def save(self, folder: Path, changed: Mapping[str, bytes | None]) -> Path:
        """A copy in `folder`, packed as this input is, with some files replaced, added or (None) left out."""
        target = folder / self.path.name
        source, copy = self.path.resolve(), target.resolve()
        if source.is_relative_to(copy) or copy.is_relative_to(source):
            raise InputError(f"Writing to {target} would change the input. Choose another folder.")
        files = {name: self.stored(name) for name in self.names if name not in changed}
        files |= {name: _compressed(name, data) for name, data in changed.items() if data is not None}
        if self.path.is_dir():
            _write_folder(target, files, self.names)
        elif target.suffix.lower() == ".zip":
            write_atomically(target, _zipped(files))
        elif target.name.lower().endswith(_TAR_SUFFIXES):
            write_atomically(target, _compressed(target.name.replace(".tgz", ".gz"), _tarred(files)))
        else:
            write_atomically(target, b"".join(files.values()))
        return target


def plain_name(name: str) -> str:
    """`data/HIV.csv.gz` gives `HIV.csv`."""
    base = name.rpartition("/")[2]
    rest, dot, last = base.rpartition(".")
    return rest if dot + last.lower() in _CODECS else base


def suffix(name: str) -> str:
    return PurePosixPath(plain_name(name)).suffix.lower()


def stem(name: str) -> str:
    return PurePosixPath(plain_name(name)).stem


def refuse_pickles(bundle: Bundle) -> None:
    """Called once no format fits, so that pickles lying beside readable files do no harm."""
    for name in bundle.names or [file.name for file in bundle.path.rglob("*.pt")]:
        if suffix(name) in _PICKLE_SUFFIXES or (len(bundle.names) == 1 and bundle.read(name)[:1] == b"\x80"):
            raise InputError(
                f"{name} is pickled, and opening it could run code. If you trust it, open it yourself "
                "in Python and pass the graphs to graphward.load(...)."
            )


def is_visible(name: str) -> bool:
    """False for what operating systems and editors leave beside data."""
    parts = name.lower().split("/")
    return not any(p.startswith((".", "~$")) or p in ("__macosx", "thumbs.db", "desktop.ini") for p in parts)


def _is_documentation(name: str) -> bool:
    return suffix(name) in (".md", ".rst", ".pdf") or stem(name).lower() in ("readme", "license", "licence")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is cut off or damaged. Copy or download it again.") from error
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _read_within_limit(stream: IO[bytes], name: str) -> bytes:
    """Large content is measured before it is held, so that a refusal takes little memory."""
    data = stream.read(_CHUNK)
    if len(data) < _CHUNK:
        return data
    while stream.read(_CHUNK):
        limits.check_bytes(stream.tell(), name)
    stream.seek(0)
    return stream.read()


def _list_folder(path: Path) -> dict[str, Path]:
    files, size = {}, 0
    for file in path.rglob("*"):
        name = file.relative_to(path).as_posix()
        # PyG and OGB keep a pickled copy under processed/, which must not follow the data into an edited copy.
        is_derived = "/processed/" in f"/{name}" and file.suffix in ("", ".pt")
        if is_visible(name) and file.is_file() and not is_derived:
            files[name] = file
            size += file.stat().st_size
            limits.check_bytes(size, path.name)
    return files


def _member_name(name: str, archive: Path) -> str:
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise InputError(f"{archive.name} holds {name!r}, which points outside its folder.")
    return path.as_posix()


def _read_zip(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        entries = {_member_name(e.filename, path): e for e in archive.infolist() if not e.is_dir()}
        limits.check_bytes(sum(entry.file_size for entry in entries.values()), path.name)
        # Reading by the declared size stops at it, whatever the stream holds.
        return {n: archive.open(e).read(e.file_size + 1) for n, e in entries.items() if is_visible(n)}


def _read_tar(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        entries, size = {}, 0
        for entry in archive:
            size += entry.size
            limits.check_bytes(size, path.name)
            name = _member_name(entry.name, path)
            if entry.isfile() and is_visible(name):
                entries[name] = entry
        return {name: file.read() for name, entry in entries.items() if (file := archive.extractfile(entry))}


def _compressed(name: str, data: bytes) -> bytes:
    codec = _CODECS.get(PurePosixPath(name).suffix.lower())
    if codec is gzip:
        return gzip.compress(data, 4, mtime=0)
    if codec is lzma:
        return lzma.compress(data, preset=1)
    return codec.compress(data) if codec else data


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED, 3)
    return buffer.getvalue()


def _tarred(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in sorted(files):
            entry = tarfile.TarInfo(name)
            entry.size = len(files[name])
            archive.addfile(entry, io.BytesIO(files[name]))
    return buffer.getvalue()


def _write_folder(target: Path, files: Mapping[str, bytes], source_names: list[str]) -> None:
    """The folder appears whole. It takes the place of an earlier copy, and of nothing else."""
    known = {PurePosixPath(name).name for name in (*files, *source_names)}
    if target.is_file() or any(file.is_file() and file.name not in known for file in target.rglob("*")):
        raise InputError(f"{target} holds other files. Choose another folder.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
            copy = Path(staging, "copy")
            copy.mkdir()
            for name, data in files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(data)
            if target.exists():
                shutil.move(target, Path(staging, "earlier"))
            copy.rename(target)
    except OSError as error:
        raise GraphwardError(f"Cannot write {target}: {error.strerror or error}.") from error
