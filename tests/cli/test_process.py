"""Signals end a command with one line, and leave nothing behind."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")

WRITING = """
import signal, sys
from bayesproj.cli import main
from bayesproj.cli.app import app
from bayesproj.runtime.files import atomic_output

@app.command()
def write():
    with atomic_output("out.txt") as scratch:
        scratch.write_text("half")
        signal.raise_signal(signal.{name})

signal.signal(signal.{name}, signal.{inherited})
sys.exit(main())
"""
IMPORTING = """
import sys
from bayesproj.cli import main

class Interrupt:
    def find_spec(self, name, *_):
        if name == "{module}":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupt())
sys.exit(main())
"""


def run(script, folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=folder, capture_output=True, text=True
    )
    return done.returncode, done.stderr.strip(), [path.name for path in folder.iterdir()]


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_scratch_file(tmp_path, name):
    script = WRITING.format(name=name, inherited="SIG_DFL")
    assert run(script, tmp_path, "write") == (130, "error: interrupted.", [])


def test_under_nohup_a_hangup_is_ignored(tmp_path):
    script = WRITING.format(name="SIGHUP", inherited="SIG_IGN")
    assert run(script, tmp_path, "write") == (0, "", ["out.txt"])


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_an_interruption_during_imports_shows_no_traceback(tmp_path, module):
    script = IMPORTING.format(module=module)
    assert run(script, tmp_path, "fit", "a.csv") == (130, "error: interrupted.", [])
