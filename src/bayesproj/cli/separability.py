"""`bayesproj separability`."""

from pathlib import Path
from typing import Any

import click
from click import IntRange, Option

from bayesproj.cli.options import JSON, LABELLED, SEED, Command


@click.command(
    cls=Command,
    params=[
        Option(["--worst"], type=IntRange(1), metavar="N", help="Print only the N worst pairs."),
        Option(
            ["-o", "--output"],
            type=Path,
            metavar="FILE",
            help="Save every pair (.csv, .tsv, .parquet).",
        ),
        SEED,
        JSON,
        *LABELLED,
    ],
)
def separability(
    worst: int | None, output: Path | None, seed: int, as_json: bool, **reading: Any
) -> None:
    """List how well each pair of classes separates, worst first.

    \b
    Examples:
      bayesproj separability samples.csv --label class -o pairs.csv
      bayesproj separability B*.TIF --training polygons.shp --label class --worst 10
    """
    from bayesproj.cli.opening import open_source
    from bayesproj.cli.pairs import present_pairs, save_pairs
    from bayesproj.cli.printing import progress
    from bayesproj.diagnostics.separability import class_pairs
    from bayesproj.runtime.files import check_output
    from bayesproj.tables.writing import check_format

    source = open_source(**reading)
    if output:
        check_output(output, source.paths)
        check_format(output)
    dataset = source.dataset(seed)
    with progress("Comparing classes"):
        pairs = class_pairs(dataset.summary)
    if output:
        save_pairs(pairs, output, source.paths)
    present_pairs(pairs, dataset, worst, output, as_json)
