"""The layout of a run folder, and reading one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from graphward.analysis.records import FORMAT, Floors, Manifest, Record
from graphward.core.errors import InputError

MANIFEST = "study.json"
RECORDS = "records"
StoredT = TypeVar("StoredT", bound=BaseModel)


class _Versioned(BaseModel):
    format: int


@dataclass(frozen=True)
class Run:
    """A run folder's contents. Records and floors are by key, and unfinished ones are absent."""

    manifest: Manifest
    records: dict[str, Record]
    floors: dict[str, Floors]


def read_run(folder: Path) -> Run:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}.")
    manifest = read_stored(Manifest, folder / MANIFEST)
    paths = {path.stem: path for path in (folder / RECORDS).glob("*.json")}
    trials = {key for cell in manifest.cells for key in cell.trials.values()} & paths.keys()
    floors = {key for cell in manifest.cells for key in cell.floors.values()} & paths.keys()
    return Run(
        manifest,
        {key: read_stored(Record, paths[key]) for key in trials},
        {key: read_stored(Floors, paths[key]) for key in floors},
    )


def read_stored(kind: type[StoredT], path: Path) -> StoredT:
    """One of our JSON files, all of which state their format."""
    try:
        content = path.read_bytes()
        if (found := _Versioned.model_validate_json(content).format) > FORMAT:
            raise InputError(f"{path} has format {found}, from a newer graphward. Upgrade to open it.")
        return kind.model_validate_json(content)
    except (OSError, ValidationError) as error:
        raise InputError(f"{path} is missing, damaged, or not a file of graphward's.") from error
