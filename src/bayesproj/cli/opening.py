"""From a command's arguments to the table or scene that they name."""

from pathlib import Path
from typing import Any

from bayesproj.cli.options import ONLY_FOR
from bayesproj.cli.printing import progress
from bayesproj.tables.formats import is_table
from bayesproj.workflow.source import DataSource, extract_header


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }


def open_source(paths: tuple[str, ...], **options: Any) -> DataSource:
    """Only the options that were given are passed on. One that would be ignored is an error."""
    given = given_options(options)
    kind, other = ("a table", "scenes") if is_table(Path(paths[0])) else ("a scene", "tables")
    if "label" in options and extract_header(paths[0]):  # to `predict`, it is a table like any
        kind, other = "an extract of a scene", "tables"
    misplaced = [
        option for option in ONLY_FOR[other] if given.pop(str(option.name), None) is not None
    ]
    source: DataSource
    if kind == "a table":
        from bayesproj.tables.source import TableSource

        source = TableSource(tuple(map(Path, paths)), progress, **given)
    else:
        from bayesproj.scenes.source import SceneSource

        source = SceneSource(paths, progress, **given)
    if misplaced:  # only now, since a file of an unknown format is no scene either
        raise ValueError(f"{misplaced[0].opts[-1]} is for {other}, but {paths[0]} is {kind}.")
    return source
