"""Running a plan: what is not yet stored, in the order of its needs."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from graphward.analysis.records import Record
from graphward.study.executors import Executor, available_cores, open_executor
from graphward.study.jobs import FloorsJob, Job
from graphward.study.plan import Plan
from graphward.study.store import Store

Progress = Callable[[float, float], None]
"""Told the effort done and the effort in all."""


def unfinished(plan: Plan, store: Store) -> dict[str, Job]:
    """The jobs still to run, seed by seed, so that an interrupted study has whole comparisons."""
    jobs: dict[str, Job] = {}
    for job in sorted(plan.jobs.values(), key=lambda job: job.setting.seed):
        if not store.has(job):
            jobs |= {need.key: need for need in job.needs if need.key not in jobs and not store.has(need)}
            jobs[job.key] = job
    return jobs


def execute(plan: Plan, folder: Path, jobs: int | None, cluster: str | None, progress: Progress) -> None:
    store = Store(folder)
    with store.claim(plan.manifest):
        for key, reason in plan.skipped.items():
            store.put_record(key, Record(status="skipped", reason=reason))
        if waiting := unfinished(plan, store):
            workers = min(jobs or available_cores(), sum(not isinstance(job, FloorsJob) for job in waiting.values()))
            with open_executor(plan.materials, max(workers, 1), cluster) as executor:
                efforts = {key: job.effort(plan.materials) for key, job in waiting.items()}
                _Schedule(waiting, efforts, store).run(executor, progress)


class _Schedule:
    def __init__(self, jobs: dict[str, Job], efforts: dict[str, float], store: Store) -> None:
        self._jobs, self._efforts, self._store = list(jobs.values()), efforts, store
        self._unmet = [sum(need.key in jobs for need in job.needs) for job in self._jobs]
        self._dependants = defaultdict(list)
        for index, job in enumerate(self._jobs):
            for need in job.needs:
                self._dependants[need.key].append(index)
        self._ready = [index for index, unmet in enumerate(self._unmet) if not unmet]
        self._done = 0.0

    def run(self, executor: Executor, progress: Progress) -> None:
        running: dict[Future, Job] = {}
        total = sum(self._efforts.values())
        while self._ready or running:
            progress(self._done, total)
            capacity = executor.capacity()
            while self._ready and len(running) < capacity:
                job = self._jobs[heapq.heappop(self._ready)]
                running[executor.submit(job, [self._store.path(need).read_bytes() for need in job.needs])] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._finish(running.pop(future), future.result())
        progress(total, total)

    def _finish(self, job: Job, result: bytes | Record) -> None:
        self._done += self._efforts[job.key]
        if isinstance(result, bytes):
            self._store.put(job, result)
        elif job.is_record and not isinstance(job, FloorsJob):
            self._store.put_record(job.key, result)
        for index in self._dependants[job.key]:
            if isinstance(result, Record) and self._unmet[index] > 0:
                self._unmet[index] = -1
                self._finish(self._jobs[index], result)
            self._unmet[index] -= 1
            if self._unmet[index] == 0:
                heapq.heappush(self._ready, index)
