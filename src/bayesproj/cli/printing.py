"""Results on stdout, and progress on stderr. Users' text stays text."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from bayesproj.runtime.wording import plain


def say(text: str = "") -> None:
    click.echo(plain(text))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "<") -> None:
    """Print aligned columns. `align` has "<" or ">" for the first columns; the rest go right."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths), ">"), strict=False):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        click.echo("  ".join(cells).rstrip())


def print_json(record: dict[str, Any]) -> None:
    """Print one object. NumPy values become plain ones, and NaN and infinity become null."""
    click.echo(json.dumps(_jsonable(record), indent=2))


def _jsonable(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {_jsonable(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float], None]]:
    """Show a bar on a terminal, and nothing elsewhere. Yields `update(done, total)`.

    Until `update` is first called, the bar only shows that work goes on.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(plain(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
