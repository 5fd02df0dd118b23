"""Published data sets by name: under `$GRAPHWARD_DATA`, in the user's cache, or from their publisher."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from graphward.core.errors import InputError
from graphward.core.files import cache_folder, replacing
from graphward.io import limits
from graphward.io.bundle import Bundle, is_visible, stem, suffix

_PUBLISHERS = {
    "tu": "https://www.chrsmrrs.com/graphkerneldatasets",
    "molecules": "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets",
    "mnist": "https://ossci-datasets.s3.amazonaws.com/mnist",
}
_FOLDERS = ("tu", "molecules", "ogb", "dgcnn")
_TU_NAMES = """
    AIDS BZR COX2 DHFR FRANKENSTEIN MCF-7 MOLT-4 MUTAG Mutagenicity NCI1 NCI109 NCI-H23 OVCAR-8 P388 PC-3
    PTC_FM PTC_FR PTC_MM PTC_MR SF-295 SN12C SW-620 UACC257 Yeast DD ENZYMES KKI OHSU Peking_1 PROTEINS
    PROTEINS_full COIL-DEL COIL-RAG Cuneiform Fingerprint Letter-high Letter-low Letter-med MSRC_9 MSRC_21
    MSRC_21C COLLAB DBLP_v1 deezer_ego_nets github_stargazers IMDB-BINARY IMDB-MULTI REDDIT-BINARY
    REDDIT-MULTI-5K REDDIT-MULTI-12K reddit_threads COLORS-3 SYNTHETIC SYNTHETICnew Synthie TRIANGLES
"""


class Published(NamedTuple):
    folder: str
    file: str
    label: str | None = None
    """The task that the name stands for, where the file has other columns that could be labels."""


PUBLISHED = {
    **{name: Published("tu", f"{name}.zip") for name in _TU_NAMES.split()},
    "BBBP": Published("molecules", "BBBP.csv", "p_np"),
    "bace": Published("molecules", "bace.csv", "Class"),
    "HIV": Published("molecules", "HIV.csv", "HIV_active"),
    "clintox": Published("molecules", "clintox.csv.gz"),
    "sider": Published("molecules", "sider.csv.gz"),
    "tox21": Published("molecules", "tox21.csv.gz"),
}


def canonical(name: str) -> str:
    return name.lower().replace("-", "_")


def published(name: str) -> Published | None:
    return next((entry for known, entry in PUBLISHED.items() if canonical(known) == canonical(name)), None)


def roots() -> list[Path]:
    own = os.environ.get("GRAPHWARD_DATA")
    return [*([Path(own).expanduser()] if own else []), cache_folder() / "datasets"]


def local_sets() -> Iterator[tuple[str, Path]]:
    for root in roots():
        for path in (path for folder in _FOLDERS for path in sorted((root / folder).glob("*"))):
            if is_visible(path.name):
                yield path.name if path.is_dir() else stem(path.name), path


def find(name: str) -> Path | None:
    return next((path for known, path in local_sets() if canonical(known) == canonical(name)), None)


def locate(name: str) -> Path:
    """The file of a set that is on this machine or in `PUBLISHED`."""
    if path := find(name):
        return path
    entry = published(name)
    assert entry is not None
    return download(entry.folder, entry.file)


def download(folder: str, file: str) -> Path:
    """Fetch a file into the cache, where it appears only once it is whole.

    `$GRAPHWARD_MIRROR`, laid out like `$GRAPHWARD_DATA`, takes the publishers' place.
    """
    import pooch

    mirror = os.environ.get("GRAPHWARD_MIRROR")
    url = f"{mirror.rstrip('/')}/{folder}/{file}" if mirror else f"{_PUBLISHERS[folder]}/{file}"
    path = roots()[-1] / folder / file
    with replacing(path) as partial, partial.open("wb") as output:
        try:
            pooch.HTTPDownloader(progressbar=_SizeGuard(file), chunk_size=2**16, timeout=30)(url, output, None)
        except OSError as error:
            if error.errno:  # The disk, not the network.
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"status {status}" if status else "no connection, or it broke off"
            raise InputError(
                f"Cannot download {url} ({cause}). Fetch it yourself and pass its path, "
                f"or put it in $GRAPHWARD_DATA/{folder}."
            ) from error
        output.flush()
        _check_download(partial, file, url)
    return path


def _check_download(partial: Path, file: str, url: str) -> None:
    """Publishers give no checksums, so at least keep a proxy's error page out of the cache."""
    import zipfile

    content = Bundle(partial).read(partial.name)
    is_wrong = not zipfile.is_zipfile(partial) if suffix(file) == ".zip" else content.lstrip()[:1] in (b"", b"<")
    if is_wrong:
        raise InputError(f"What {url} sent is not {file}. Try again, or fetch it yourself and pass its path.")


class _SizeGuard:
    """Stands where pooch takes a progress bar, to stop a download that passes the limit."""

    def __init__(self, name: str) -> None:
        self.name, self.total, self.received = name, 0, 0

    def update(self, size: int) -> None:
        self.received += size
        limits.check_bytes(max(self.total, self.received), self.name)

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        """There is nothing to release."""
