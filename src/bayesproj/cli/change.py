"""`bayesproj change`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli import printing
from bayesproj.cli.describe import print_notes, skipped_record
from bayesproj.cli.opening import given_options
from bayesproj.cli.options import JSON, MASKING, NODATA, Command
from bayesproj.runtime.wording import percent


@click.command(cls=Command, params=[NODATA, *MASKING, JSON])
@click.argument("before")
@click.argument("after")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write the map of change.")
def change(before: str, after: str, output: Path | None, as_json: bool, **reading: Any) -> None:
    """Compare two class maps by class name, and map the transitions between them.

    The areas carry the mistakes of both maps. `sample` and `assess`, on the map of change, give
    true areas with intervals.

    \b
    Example:
      bayesproj change 2010.tif 2020.tif -o change.tif
    """
    from bayesproj import scenes

    first = scenes.open_scene(before, **given_options(reading))  # what it masks is not compared
    second = scenes.open_scene(after, **given_options({"nodata": reading["nodata"]}))
    with printing.progress("Comparing the maps"):
        found = scenes.change(first, second, output)
    if as_json:
        record = {"output": output and str(output), **vars(found)}
        printing.print_json(record | {"skipped": skipped_record(found.skipped)})
        return
    rows = []
    for each in found.transitions:
        area = f"{each['mapped_ha']:,.2f} ha" if each["mapped_ha"] else f"{each['pixels']:,} pixels"
        rows.append((each["name"], each["id"], area, percent(each["mapped_share"])))
    printing.table(("transition", "id", "mapped", "share"), rows)
    printing.say()
    printing.say(
        f"The maps differ on {percent(found.changed_share)} of the area, by change or by mistake. "
        "For true areas, label points from `bayesproj sample` on the map of change, and run "
        "`bayesproj assess`."
    )
    print_notes(found.notes, found.skipped, "left empty")
    printing.say(f"Wrote {output}" if output else "No map is written. Add -o change.tif for one.")
