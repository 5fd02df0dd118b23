"""The command line: argument parsing alone. Commands import their work when called, so that help is instant."""

import os
import sys

from graphward.core.errors import GraphwardError, InputError

_INTERRUPTED = 130


def main() -> None:
    # Every model runs on one thread, and idle thread pools only slow the start.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    sys.exit(invoke(sys.argv[1:]))


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    import typer

    from graphward.cli.commands import app

    try:
        return app(arguments or ["--help"], prog_name="graphward", standalone_mode=False, obj=arguments) or 0
    except GraphwardError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("Interrupted. An audit or a study resumes when it is run again.", _INTERRUPTED)
    except MemoryError:
        return _fail("Out of memory.", 1)
    except OSError as error:
        return _fail(f"{error.filename or 'A file'}: {error.strerror or error}.", 1)
    except Exception as error:
        # typer has no public name for its usage errors.
        if hasattr(error, "format_message"):
            return _fail(f"{error.format_message()} See --help.", 2)
        raise


def _fail(message: str, status: int) -> int:
    print(f"graphward: {' '.join(message.splitlines())}", file=sys.stderr)
    return status
