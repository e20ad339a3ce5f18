"""The list of commands, and the one place where failures become a line and an exit code."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import click

from bayesproj.cli import printing
from bayesproj.cli.assess import assess
from bayesproj.cli.evaluate import evaluate
from bayesproj.cli.fit import fit
from bayesproj.cli.inspect import inspect
from bayesproj.cli.predict import predict
from bayesproj.cli.sample import sample
from bayesproj.cli.select import select
from bayesproj.cli.separability import separability
from bayesproj.cli.transform import transform

FAILED, INTERRUPTED = 1, 130


@click.group(
    commands=[fit, predict, transform, evaluate, inspect, separability, select, sample, assess],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(package_name="bayesproj", prog_name="bayesproj")
def app() -> None:
    """Find the few axes, or bands, on which classes are least often confused.

    Every command takes a table (CSV, TSV, Parquet, xlsx) or a scene.

    \b
    Example:
      bayesproj fit samples.csv --label class -k 2 -o model.json
      bayesproj predict model.json new.csv -o predicted.csv
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. With no arguments given, it owns the process."""
    if arguments is not None:
        return _run(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the console lacks
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        return _run(None)
    except Exception as error:
        if os.environ.get("BAYESPROJ_DEBUG"):
            raise
        printing.fail(f"unexpected {type(error).__name__}: {error} (BAYESPROJ_DEBUG=1 shows where)")
        return FAILED
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    """Arrow and pyogrio import pandas wherever it is installed, which takes half a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does not use pandas.", name=name)


def _run(arguments: Sequence[str] | None) -> int:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: printing.warn(str(message))
        try:
            return app.main(arguments, "bayesproj", standalone_mode=False) or 0
        except click.exceptions.NoArgsIsHelpError as request:
            click.echo(request.format_message())
            return 0
        except click.ClickException as error:
            printing.fail(error.format_message())
            return error.exit_code
        except click.Abort:
            printing.fail("interrupted.")
            return INTERRUPTED
        except (ValueError, OSError, ImportError, MemoryError) as error:
            printing.fail(_explain(error))
            return FAILED


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
