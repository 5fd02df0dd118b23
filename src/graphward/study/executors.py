"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
from joblib.externals import loky

from graphward.core.errors import GraphwardError, InputError, require
from graphward.study import worker
from graphward.study.jobs import Job, Materials

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_IDLE_SECONDS = 60
"""After this, a local worker with no job exits, so none outlives a driver that was killed."""
_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Job, Sequence[bytes]], Future]
    capacity: Callable[[], int]
    """How many jobs to keep in flight."""


def open_executor(materials: Materials, jobs: int, cluster: str | None) -> AbstractContextManager[Executor]:
    if cluster:
        return _on_cluster(materials, cluster)
    return _in_process(materials) if jobs == 1 else _in_processes(materials, jobs)


def available_cores() -> int:
    return loky.cpu_count()


@contextmanager
def _in_process(materials: Materials) -> Iterator[Executor]:
    def submit(job: Job, inputs: Sequence[bytes]) -> Future:
        future: Future = Future()
        future.set_result(worker.attempt(job, materials, inputs))
        return future

    yield Executor(submit, lambda: 1)


@contextmanager
def _in_processes(materials: Materials, jobs: int) -> Iterator[Executor]:
    arguments = ("local", cloudpickle.dumps(materials))
    pool = loky.ProcessPoolExecutor(
        jobs, timeout=_IDLE_SECONDS, initializer=worker.receive, initargs=arguments, env=_ONE_THREAD
    )
    try:
        yield Executor(partial(pool.submit, worker.work, "local"), lambda: jobs + 1)
    except BrokenExecutor as error:
        raise GraphwardError(
            "A worker process died, perhaps for lack of memory. Run the same command with fewer --jobs to resume."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _on_cluster(materials: Materials, address: str) -> Iterator[Executor]:
    distributed, study = require("distributed", "cluster"), f"graphward-{secrets.token_hex(8)}"
    pickled = cloudpickle.dumps(materials)

    class SendMaterials(distributed.WorkerPlugin):  # type: ignore[name-defined]
        """The scheduler gives it to each worker once, also to those that join later."""

        def setup(self, **_: Any) -> None:
            worker.receive(study, pickled)

        def teardown(self, **_: Any) -> None:
            worker.forget(study)

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        try:
            client.register_plugin(SendMaterials(), name=study)
        except ImportError as error:
            raise GraphwardError(f"A worker lacks a package. Install graphward there too: {error}") from error
        try:
            submit = partial(client.get_executor(pure=False).submit, worker.work, study)
            yield Executor(submit, lambda: 2 * max(len(client.nthreads()), 1))
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise GraphwardError(f"The cluster lost a job: {error}. Run the same command to resume.") from error
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(study)
