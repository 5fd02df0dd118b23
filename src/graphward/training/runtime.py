"""The state of torch around our work: one thread, private random state, and a checked device."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  # loads the BLAS that kernels call, so that it can be limited too
import threadpoolctl
import torch

from graphward.core.errors import InputError

# Threads and random state belong to the process, so callers on several threads take turns.
_turn = threading.RLock()
_depth = 0


@cache
def _blas() -> threadpoolctl.ThreadpoolController:
    # Freeing one large block makes glibc keep later ones, instead of mapping fresh pages on every step.
    np.empty(30 << 20, np.uint8)
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Small models are faster on one thread, and their results then do not depend on the number of cores."""
    global _depth
    with _turn:
        if _depth:
            yield
            return
        threads, _depth = torch.get_num_threads(), 1
        torch.set_num_threads(1)
        try:
            with _blas().limit(limits=1):
                yield
        finally:
            _depth = 0
            torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """Run on one thread with torch's generators seeded, and put them back afterwards."""
    device = torch.device(device)
    gpus = [device] if device.type == "cuda" else []
    with one_thread(), torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise InputError(f"Cannot use device '{name}': {reason}. Use --device cpu.") from None
