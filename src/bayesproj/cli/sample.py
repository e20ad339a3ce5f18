"""`bayesproj sample`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli import printing
from bayesproj.cli.describe import print_notes
from bayesproj.cli.opening import given_options
from bayesproj.cli.options import JSON, MASKING, NODATA, SEED, Command
from bayesproj.runtime.files import check_output
from bayesproj.runtime.wording import counted


@click.command(cls=Command, params=[NODATA, *MASKING, SEED, JSON])
@click.argument("path", metavar="MAP")
@click.option("-n", required=True, type=click.IntRange(1), metavar="N", help="How many points.")
@click.option(
    "-o", "--output", required=True, type=Path, metavar="FILE", help="A .gpkg or .geojson."
)
def sample(path: str, n: int, output: Path, seed: int, as_json: bool, **reading: Any) -> None:
    """Draw random points from each class of a map, to label for `assess`.

    \b
    Example:
      bayesproj sample map.tif -n 500 -o points.gpkg
    """
    from bayesproj import scenes

    class_map = scenes.open_scene(path, **given_options(reading))
    check_output(output, class_map.files)
    with printing.progress("Drawing points"):
        points = scenes.sample(class_map, n, random_state=seed)
    points.save(output)
    if as_json:
        record = {"output": str(output), "count": n, "class_counts": points.counts}
        printing.print_json(record | {"notes": points.notes})
        return
    printing.table(("mapped", "points"), [(name, f"{at:,}") for name, at in points.counts.items()])
    printing.say()
    print_notes(points.notes)
    printing.say(f"Wrote {counted(n, 'point')} to {output}. Fill in the field 'class', and run")
    printing.say(f"  bayesproj assess {path} --reference {output} --label class")
