import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHWARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("GRAPHWARD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set GRAPHWARD_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def planted_file(tmp_path_factory):
    """The planted task of `samples`, as a file."""
    from samples import planted

    from graphward import io

    graphs = planted(120)
    return io.write(graphs, graphs, tmp_path_factory.mktemp("planted"))


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its status, standard output and standard error."""
    from graphward.cli import invoke

    def run(*arguments):
        capsys.readouterr()
        status = invoke([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
