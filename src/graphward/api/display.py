"""Showing work and results in a terminal or a notebook."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

_ESTIMATE_WINDOW_SECONDS = 3600


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a function that takes the work done and the work in all. A log or a pipe gets no bar."""
    console = Console(stderr=True)
    columns = description, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), "left", TimeRemainingColumn()
    is_watched = console.is_terminal or console.is_jupyter
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not is_watched,
        speed_estimate_period=_ESTIMATE_WINDOW_SECONDS,
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def framed(page: str) -> str:
    """A whole page for a notebook cell, with its styles kept apart from the notebook's."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width:100%;height:720px;border:0"></iframe>'
