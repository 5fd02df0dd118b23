"""A study gives the same numbers however it is run, stopped and resumed."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import user_models

import graphward
from graphward.analysis.folder import read_run

DEADLINE = 180


@pytest.fixture(scope="module")
def study(planted_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "mine.py").write_text(Path(user_models.__file__).read_text())
    (folder / "study.toml").write_text(
        f"data = '{planted_file}'\nmodel = ['gcn', 'mine.py:gin']\nattack = ['trap', 'rpa']\nseeds = 4\n"
        "[options]\nepochs = 8\nhidden = 8\n"
    )
    return folder / "study.toml"


@pytest.fixture(scope="module")
def expected(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    graphward.run(study, out=folder, jobs=1)
    return records(folder)


def records(folder):
    return {path.name: path.read_bytes() for path in (folder / "records").glob("*.json")}


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(stack, *arguments, **settings):
    """A process in a group of its own, which is killed whole at the end."""
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], start_new_session=True, **settings)
    stack.callback(process.wait)
    stack.callback(kill, process)
    return process


def kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def test_local_workers_resume_after_a_kill(study, expected, tmp_path):
    with ExitStack() as stack:
        start(stack, "graphward", "run", study, "--jobs", 2, "--out", tmp_path)
        wait_until(lambda: len(records(tmp_path)) >= 3)
        with pytest.raises(graphward.InputError, match="Another graphward"):
            graphward.run(study, out=tmp_path)
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "records").glob("*.json")}
    graphward.run(study, out=tmp_path, jobs=1)
    assert records(tmp_path) == expected
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_a_cluster_survives_a_killed_worker_and_a_killed_driver(study, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    contact, out, loopback = tmp_path / "scheduler.json", tmp_path / "run", ("--host", "127.0.0.1", "--no-dashboard")
    quiet = {"stderr": subprocess.DEVNULL, "env": os.environ | {"GRAPHWARD_CACHE": str(tmp_path / "worker cache")}}
    loopback += ("--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        start(stack, "dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", contact, **quiet)
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        workers = [
            start(stack, "dask", "worker", address, *loopback, "--nthreads", 1, "--no-nanny", **quiet) for _ in range(2)
        ]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=DEADLINE)
        driver = start(stack, "graphward", "run", study, "--cluster", address, "--out", out)
        wait_until(lambda: len(records(out)) >= 2)
        kill(workers[0])
        wait_until(lambda: len(records(out)) >= 8)
        kill(driver)
        driver.wait()
        graphward.run(study, out=out, cluster=address)
    assert records(out) == expected


def test_a_worker_without_the_model_file_gets_its_text(tmp_path):
    from graphward.training.user_code import SourceFunction

    (tmp_path / "only_here.py").write_text("def build():\n    return 7\n")
    function = SourceFunction.read(tmp_path / "only_here.py", "build")
    (tmp_path / "only_here.py").unlink()
    assert function.function() == 7


def test_a_full_disk_leaves_finished_records_whole(study, expected, tmp_path, monkeypatch):
    def fill_up(descriptor):
        if len(records(tmp_path)) == 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(graphward.GraphwardError, match="No space left"):
        patch.setattr(os, "fsync", fill_up)
        graphward.run(study, out=tmp_path, jobs=1)
    assert len(records(tmp_path)) == 4 and records(tmp_path).items() <= expected.items()
    assert read_run(tmp_path).records and not list(tmp_path.rglob("*.partial"))


def test_extending_a_study_runs_only_what_is_new(cli, planted_file, tmp_path):
    path, out = tmp_path / "study.toml", tmp_path / "run"
    path.write_text(f"data = '{planted_file}'\nmodel = 'gcn:epochs=1'\nattack = 'subgraph'\nseeds = 2\n")
    assert cli("run", path, "--jobs", 1, "--out", out)[0] == 0
    before = {file: file.stat().st_mtime_ns for file in out.glob("*/*")}
    path.write_text(path.read_text() + "poison_rate = [0.05, 0.1]\nbudget = [1, 2]\n")
    assert "4 trials, 2 still to run" in cli("run", path, "--dry-run", "--out", out)[1]
    assert cli("run", path, "--jobs", 1, "--out", out)[0] == 0
    assert before == {file: file.stat().st_mtime_ns for file in before}
    assert len(list(out.glob("*/*"))) == len(before) + 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("data = 'x'\natack = 'trap'", "Did you mean 'attack'"),
        ("data = 'x'\n[[grid]]\nseds = 2", "Did you mean 'seeds'"),
        ("data = 'spurious-motif:sample=60'\n[options]\nepoch = 2", "Did you mean 'epochs'"),
        ("model = 'gin'", "data"),
        ("data = 'x'\nseeds = 'two'", "seeds"),
        ("data = 'x'\nsources = 3", "table"),
        ("data = ", "Cannot read the study file"),
    ],
)
def test_a_mistaken_study_file_is_explained(cli, tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    status, _, error = cli("run", tmp_path / "study.toml", "--dry-run")
    assert status == 2 and cause in error


def test_another_package_adds_a_method_by_entry_point(planted_file, tmp_path):
    import tomllib

    plugin = Path(__file__).parents[2] / "examples" / "plugin"
    groups = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {target}\n" for group, entries in groups.items() for name, target in entries.items()]
    (tmp_path / "plugin-1.dist-info").mkdir()
    (tmp_path / "plugin-1.dist-info" / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (tmp_path / "plugin-1.dist-info" / "entry_points.txt").write_text("".join(lines))
    command = [
        "audit",
        planted_file,
        "--attack",
        "cut-hubs",
        "--model",
        "gcn:epochs=1",
        "--seeds",
        "1",
        "--out",
        tmp_path / "run",
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(plugin)])}
    subprocess.run([sys.executable, "-m", "graphward", *command, "--jobs", "1"], env=environment, check=True)
    [record] = read_run(tmp_path / "run").records.values()
    assert set(record.attack.flips) == {5}
