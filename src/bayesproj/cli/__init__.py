"""The command line. Commands import what they compute with only when they run."""

from bayesproj.cli.app import main

__all__ = ["main"]
