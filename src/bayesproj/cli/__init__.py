"""The command line. Commands import what they compute with only when they run."""

from bayesproj.cli.process import main

__all__ = ["main"]
