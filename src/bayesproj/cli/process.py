"""The entry point: signals, and failures as one line and an exit code.

Everything else is imported from within, so that an interruption while it loads is caught too.
"""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

FAILED, INTERRUPTED = 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. With no arguments given, it owns the process."""
    if arguments is not None:
        return _run(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the console lacks
    for stop in signal.Signals:
        # As an exception, so that scratch files are removed. One that nohup ignores stays ignored.
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        return _run(None)
    except KeyboardInterrupt:
        print("error: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("BAYESPROJ_DEBUG"):
            raise
        return _fail(f"unexpected {type(error).__name__}: {error} (BAYESPROJ_DEBUG=1 shows where)")
    finally:
        sys.meta_path.remove(finder)


class _NoPandas:
    """Arrow and pyogrio import pandas wherever it is installed, and have no switch for that.

    No command uses it, and loading it takes a small `predict` from 0.38 to 0.64 s.
    """

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does not use pandas.", name=name)


def _run(arguments: Sequence[str] | None) -> int:
    import click

    from bayesproj.cli.app import app

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", str(message))
        try:
            return app.main(arguments, "bayesproj", standalone_mode=False) or 0
        except click.exceptions.NoArgsIsHelpError as request:
            click.echo(request.format_message())
            return 0
        except click.ClickException as error:
            return _fail(error.format_message(), error.exit_code)
        except click.Abort:
            return _fail("interrupted.", INTERRUPTED)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            return _fail(_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _fail(message: str, code: int = FAILED) -> int:
    _say("error", message)
    return code


def _say(kind: str, message: str) -> None:
    from bayesproj.runtime.wording import plain

    print(f"{kind}: {plain(' '.join(message.splitlines()))}", file=sys.stderr)
