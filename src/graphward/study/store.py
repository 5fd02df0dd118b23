"""Writing a run folder. Only the driver does, and every file appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from graphward.analysis.folder import MANIFEST, RECORDS, read_stored
from graphward.analysis.records import Manifest, Record
from graphward.core.errors import GraphwardError, InputError
from graphward.core.files import PARTIAL_SUFFIX, check_unused, write_atomically
from graphward.study.jobs import Job

_SHARED, _LOCK = "shared", ".lock"
# Records begin with their format and their status, so the start of a file tells whether to run it again.
_HEAD_BYTES = 40


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, job: Job) -> Path:
        return self._record_path(job.key) if job.is_record else self.folder / _SHARED / f"{job.key}.safetensors"

    def has(self, job: Job) -> bool:
        """Whether the job is done. One that failed is tried again."""
        return self._has_result(job.key) if job.is_record else self.path(job).is_file()

    def put(self, job: Job, result: bytes) -> None:
        write_atomically(self.path(job), result)

    def put_record(self, key: str, record: Record) -> None:
        write_atomically(self._record_path(key), record.model_dump_json(exclude_none=True))

    def check(self, manifest: Manifest) -> None:
        """Accept an unused folder, or one whose results all belong to this study too."""
        if not (self.folder / MANIFEST).is_file():
            if not (self.folder / _LOCK).is_file():
                check_unused(self.folder)
            return
        earlier = read_stored(Manifest, self.folder / MANIFEST)
        wanted = {key for cell in manifest.cells for key in cell.trials.values()}
        for cell in earlier.cells:
            for seed, key in cell.trials.items():
                if key not in wanted and self._has_result(key):
                    raise InputError(
                        f"{self.folder} holds other work ({cell.attack} on {cell.model}, {cell.data}, seed {seed}), "
                        "and is never overwritten. Keep that in this study, or choose another --out."
                    )

    @contextmanager
    def claim(self, manifest: Manifest) -> Iterator[None]:
        """Hold the folder for this study, against other processes too."""
        self.check(manifest)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.folder / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another graphward is running in {self.folder}.") from None
        except OSError as error:
            raise GraphwardError(f"Cannot write {self.folder}: {error.strerror}.") from error
        with lock:
            for folder in (self.folder, self.folder / RECORDS, self.folder / _SHARED):
                for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
                    leftover.unlink()
            write_atomically(self.folder / MANIFEST, manifest.model_dump_json())
            yield

    def _record_path(self, key: str) -> Path:
        return self.folder / RECORDS / f"{key}.json"

    def _has_result(self, key: str) -> bool:
        try:
            with self._record_path(key).open("rb") as file:
                head = file.read(_HEAD_BYTES)
        except FileNotFoundError:
            return False
        return bool(head) and b'"status":"failed"' not in head and b'"status":"skipped"' not in head
