"""`bayesproj inspect`."""

from typing import Any

import click

from bayesproj.cli.options import JSON, LABELLED, Command


@click.command(cls=Command, params=[JSON, *LABELLED])
def inspect(as_json: bool, **reading: Any) -> None:
    """Check the labelled data before fitting to it.

    Lists the rows of each class, what was skipped and why, outliers, repeated rows, constant
    and redundant features, classes too small to trust, and groups that look like another class.
    Of a scene without --training, it lists the bands, the grid and the ranges.

    \b
    Examples:
      bayesproj inspect samples.csv --label class
      bayesproj inspect B*.TIF
      bayesproj inspect B*.TIF --training polygons.shp --label class
    """
    from bayesproj.cli.opening import open_source

    source = open_source(**reading)
    if hasattr(source, "overview") and not reading["label"] and (overview := source.overview()):
        from bayesproj.cli.overview import present_overview

        present_overview(overview, as_json)
    else:
        from bayesproj.cli.inspection import present_inspection

        present_inspection(source.dataset(seed=0), as_json)
