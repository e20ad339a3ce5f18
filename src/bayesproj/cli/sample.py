"""`bayesproj sample`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli import printing
from bayesproj.cli.class_map import CLASS_MAP, open_class_map
from bayesproj.cli.describe import print_notes
from bayesproj.cli.options import JSON, SEED, Command
from bayesproj.runtime.files import check_output
from bayesproj.runtime.wording import counted

_POINTS = [
    click.Option(
        ["-n"], required=True, type=click.IntRange(1), metavar="N", help="How many points."
    ),
    click.Option(
        ["-o", "--output"],
        required=True,
        type=Path,
        metavar="FILE",
        help="A .gpkg or .geojson file.",
    ),
]


@click.command(cls=Command, params=[*_POINTS, *CLASS_MAP, SEED, JSON])
def sample(n: int, output: Path, seed: int, as_json: bool, **reading: Any) -> None:
    """Draw random points from each class of a map, to label for `assess`.

    \b
    Example:
      bayesproj sample map.tif -n 500 -o points.gpkg
    """
    from bayesproj.scenes.assessment import sampling

    class_map = open_class_map(**reading)
    check_output(output, class_map.files)
    sampling.check_points_output(output)
    with printing.progress("Drawing points"):
        points = sampling.sample(class_map, n, random_state=seed)
    points.save(output)
    if as_json:
        printing.print_json(
            {
                "output": str(output),
                "count": n,
                "class_counts": points.counts,
                "notes": points.notes,
            }
        )
        return
    printing.table(("mapped", "points"), [(name, f"{at:,}") for name, at in points.counts.items()])
    printing.say()
    print_notes(points.notes)
    printing.say(
        f"Wrote {counted(n, 'point')} to {output}. Fill in the field {sampling.FIELD!r}, and run"
    )
    printing.say(
        f"  bayesproj assess {reading['path']} --reference {output} --label {sampling.FIELD}"
    )
