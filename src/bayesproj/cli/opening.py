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
    for option in ONLY_FOR[other]:
        if option.name in given:
            raise ValueError(
                f"{option.opts[-1]} is for {other}, but by its name {paths[0]} is a {kind}."
            )
    if kind == "table":
        from bayesproj.tables.source import TableSource

        return TableSource(tuple(map(Path, paths)), progress, **given)
    from bayesproj.scenes.source import SceneSource

    return SceneSource(paths, progress, **given)
