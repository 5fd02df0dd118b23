"""How long a plan will take, from a short trial of each model on each data set."""

import time
from collections.abc import Iterable
from functools import cache

from graphward.study.jobs import CleanModelJob, Job, Materials
from graphward.study.pipeline import Pipeline
from graphward.study.trials import Trial
from graphward.training.specs import GIN
from graphward.training.user_model import UserModel

_SAMPLE_NODES = 10_000
_TRAINING_SHARE = 0.75
_SECONDS_A_JOB = 0.005
"""To restore a model and store a record, which is most of a tiny trial."""


def estimate_seconds(jobs: Iterable[Job], materials: Materials) -> float:
    """Processor seconds, to within a factor of two or three."""

    @cache
    def plain_training(data: str, pipeline: str | None) -> float:
        graphs, spec = materials.data[data], materials.pipelines[pipeline].spec if pipeline else GIN()
        spec = GIN() if isinstance(spec, UserModel) and spec.has_own_loop else spec
        order = graphs.y.argsort(kind="stable")
        sample = graphs[[*order[:: max(graphs.node_ptr[-1] // _SAMPLE_NODES, 1)], order[-1]]]
        brief, seconds = Pipeline(spec.model_copy(update={"epochs": 1})), []
        for _ in range(2):
            start = time.process_time()
            brief.train(sample, None, 0, "cpu")
            seconds.append(time.process_time() - start)
        return min(seconds) * spec.epochs * _TRAINING_SHARE * graphs.node_ptr[-1] / sample.node_ptr[-1]

    def pipeline_of(job: Job) -> str | None:
        job = job.clean if isinstance(job, Trial) else job
        return job.pipeline if isinstance(job, CleanModelJob) else None

    work = (job.effort(materials) * plain_training(job.setting.data, pipeline_of(job)) for job in jobs)
    return sum(_SECONDS_A_JOB + seconds for seconds in work)
