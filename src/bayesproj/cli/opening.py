"""From a command's arguments to the table or scene that they name."""

from pathlib import Path
from typing import Any

from bayesproj.cli.options import ONLY_FOR
from bayesproj.cli.printing import progress
from bayesproj.tables.formats import is_table
from bayesproj.workflow.source import Source


def open_source(paths: tuple[str, ...], **options: Any) -> Source:
    """Only the options that were given are passed on. One that would be ignored is an error."""
    given = {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }
    kind, other = ("table", "scenes") if is_table(Path(paths[0])) else ("scene", "tables")
    misplaced = [
        option for option in ONLY_FOR[other] if given.pop(str(option.name), None) is not None
    ]
    source: Source
    if kind == "table":
        from bayesproj.tables.source import TableSource

        source = TableSource(tuple(map(Path, paths)), progress, **given)
    else:
        from bayesproj.scenes.source import SceneSource

        source = SceneSource(paths, progress, **given)
    if misplaced:  # only now, since a file of an unknown format is no scene either
        raise ValueError(f"{misplaced[0].opts[-1]} is for {other}, but {paths[0]} is a {kind}.")
    return source
