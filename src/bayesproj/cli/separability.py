"""`bayesproj separability`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import IntRange, Option

from bayesproj.cli.describe import class_counts, losses_record, print_losses, print_notes
from bayesproj.cli.opening import open_source
from bayesproj.cli.options import JSON, LABELLED, SEED, Command
from bayesproj.cli.printing import counted, percent, print_json, progress, say, table
from bayesproj.runtime.files import check_output

if TYPE_CHECKING:
    from bayesproj.diagnostics.separability import ClassPair
    from bayesproj.statistics.dataset import Dataset

_HEADER = (
    *("class a", "class b", "verdict", "held-out error", "±"),
    *("JM (0-2)", "TD (0-2)", "B", "B mean", "B cov", "Bayes error"),
)
_LEGEND = (
    "Trust the held-out error: it is of the two classes alone, so 50% is guessing.",
    "The rest take the sample covariances for the truth, and flatter small classes:",
    "JM is Jeffries-Matusita, TD transformed divergence, and B the Bhattacharyya distance.",
)


_OWN = [
    Option(["--worst"], type=IntRange(1), metavar="N", help="Print only the N worst pairs."),
    Option(
        ["-o", "--output"],
        type=Path,
        metavar="FILE",
        help="Save every pair (.csv, .tsv, .parquet).",
    ),
]


@click.command(cls=Command, params=[*_OWN, SEED, JSON, *LABELLED])
def separability(
    worst: int | None, output: Path | None, seed: int, as_json: bool, **reading: Any
) -> None:
    """List how well each pair of classes separates, worst first.

    \b
    Examples:
      bayesproj separability samples.csv --label class -o pairs.csv
      bayesproj separability B*.TIF --training polygons.shp --label class --worst 10
    """
    from bayesproj.diagnostics.separability import class_pairs

    source = open_source(**reading)
    if output is not None:
        from bayesproj.tables.writing import check_format

        check_output(output, source.paths)
        check_format(output)
    dataset = source.dataset(seed)
    with progress("Comparing classes"):
        pairs = class_pairs(dataset.summary)
    if output is not None:
        _save(pairs, output, source.paths)
    shown, notes = pairs[:worst], (*dataset.notes, *_notes(pairs, dataset))
    if as_json:
        print_json(
            {
                "pairs": [pair._asdict() for pair in shown],
                "n_features": dataset.summary.n_features,
                "class_counts": class_counts(dataset),
                "grouping": dataset.grouping,
                "skipped": losses_record(dataset.losses),
                "notes": notes,
                "output": output and str(output),
            }
        )
        return
    part = f"The worst {len(shown):,} of " if len(shown) < len(pairs) else ""
    features = counted(dataset.summary.n_features, "feature")
    by = f", held out by {dataset.grouping}" if dataset.grouping else ""
    say(f"{part}{counted(len(pairs), 'pair')} of classes on {features}{by}")
    say()
    table(_HEADER, map(_cells, shown), "<<<")
    say()
    for line in _LEGEND:
        say(line)
    print_losses(dataset.losses)
    print_notes(notes)
    if output is not None:
        say(f"Wrote every pair to {output}")


def _cells(pair: ClassPair) -> tuple[object, ...]:
    distances = (
        pair.jeffries_matusita,
        pair.transformed_divergence,
        pair.bhattacharyya,
        pair.mean_part,
        pair.covariance_part,
    )
    return (
        *(pair.class_a, pair.class_b, pair.verdict),
        *(percent(pair.held_out_error), percent(pair.standard_error)),
        *("-" if math.isnan(value) else f"{value:.3f}" for value in distances),
        percent(pair.bayes_error),
    )


def _notes(pairs: list[ClassPair], dataset: Dataset) -> list[str]:
    notes, unit = [], dataset.unit
    if singular := sum(math.isnan(pair.bhattacharyya) for pair in pairs):
        notes.append(
            f"The textbook values are empty for {counted(singular, 'pair')}, where a class has too "
            f"few {unit}s for its covariance, or does not vary in some direction."
        )
    if untested := sum(math.isnan(pair.held_out_error) for pair in pairs):
        notes.append(
            f"Nothing could be held out for {counted(untested, 'pair')}, listed last, where a "
            f"class has a single {dataset.grouping or unit}. `bayesproj inspect` names them."
        )
    return notes


def _save(pairs: list[ClassPair], path: Path, inputs: tuple[Path, ...]) -> None:
    import pyarrow as pa

    from bayesproj.tables.writing import write_table

    columns = [pa.array(values, from_pandas=True) for values in zip(*pairs, strict=True)]
    write_table(path, [pa.table(columns, names=pairs[0]._fields)], (), inputs)
