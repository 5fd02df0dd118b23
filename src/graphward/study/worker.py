"""What runs in a worker process."""

import logging
import pickle
from collections.abc import Sequence

from graphward.analysis.records import Record
from graphward.core.errors import GraphwardError, UnsupportedError
from graphward.study.jobs import Job, Materials
from graphward.training.runtime import one_thread

_materials: dict[str, Materials] = {}


def receive(study: str, pickled: bytes) -> None:
    """Keep a study's materials. They come from our own driver, and never from a user's file."""
    _materials[study] = pickle.loads(pickled)


def forget(study: str) -> None:
    _materials.pop(study, None)


def work(study: str, job: Job, inputs: Sequence[bytes]) -> bytes | Record:
    return attempt(job, _materials[study], inputs)


def attempt(job: Job, materials: Materials, inputs: Sequence[bytes]) -> bytes | Record:
    """The job's result, or the record of why it has none."""
    try:
        with one_thread():
            return job.run(materials, inputs)
    except UnsupportedError as error:
        return Record(status="skipped", reason=str(error))
    except Exception as error:
        logging.getLogger("graphward").debug("A job failed", exc_info=True)
        reason = str(error) if isinstance(error, GraphwardError) else f"{type(error).__name__}: {error}"
        return Record(status="failed", reason=" ".join(reason.split()))
