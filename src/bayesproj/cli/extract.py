"""`bayesproj extract`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli.describe import print_written
from bayesproj.cli.opening import given_options
from bayesproj.cli.options import INPUTS, JSON, LABEL, NODATA, SCENE_LABELS, SCENE_READING, Command
from bayesproj.cli.printing import progress


@click.command(cls=Command, params=[INPUTS, LABEL, *SCENE_LABELS, NODATA, *SCENE_READING, JSON])
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="A .parquet file.")
def extract(paths: tuple[str, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Save a scene's training pixels as a table that keeps their polygons, bands and dates.

    Extracts of several years or places fit one model, which maps scenes.

    \b
    Example:
      bayesproj extract 2021/*.tif --training fields.gpkg --label crop -o 2021.parquet
      bayesproj fit 2021.parquet 2022.parquet --label crop -o model.json
    """
    from bayesproj.scenes.source import SceneSource

    written = SceneSource(paths, progress, **given_options(options)).write_extract(output)
    print_written(written, output, as_json, heading="class", fate="skipped")
