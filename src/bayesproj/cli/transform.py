"""`bayesproj transform`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli.describe import print_written
from bayesproj.cli.opening import open_source
from bayesproj.cli.options import ANY_UNITS, DESTINATION, JSON, MODEL, READING, Command
from bayesproj.runtime.files import check_output


@click.command(cls=Command, params=[MODEL, DESTINATION, ANY_UNITS, JSON, *READING])
def transform(model_file: Path, output: Path, as_json: bool, **reading: Any) -> None:
    """Put a table or a scene on the model's axes.

    In a table, the columns `axis1`, `axis2`, ... take the place of the features.

    \b
    Example:
      bayesproj transform model.json samples.csv -o axes.csv
    """
    from bayesproj.model.file import load

    model, source = load(model_file), open_source(**reading)
    check_output(output, (model_file, *source.paths))
    print_written(source.write_axes(model, output), output, as_json)
