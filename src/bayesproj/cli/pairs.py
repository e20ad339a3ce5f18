"""The pairs of classes that `separability` compares, as text, as JSON and as a file."""

import math
from pathlib import Path

import pyarrow as pa

from bayesproj.cli.describe import class_counts, print_notes, skipped_record
from bayesproj.cli.printing import print_json, say, table
from bayesproj.diagnostics.separability import ClassPair
from bayesproj.runtime.wording import counted, percent
from bayesproj.statistics.dataset import Dataset
from bayesproj.tables.writing import write_table

_HEADER: tuple[str, ...] = (
    *("class a", "class b", "verdict", "held-out error", "±"),
    *("JM (0-2)", "TD (0-2)", "B", "B mean", "B cov", "Bayes error"),
)
_LEGEND = (
    "Trust the held-out error: it is of the two classes alone, so 50% is guessing.",
    "The rest take the sample covariances for the truth, and flatter small classes:",
    "JM is Jeffries-Matusita, TD transformed divergence, and B the Bhattacharyya distance.",
)


def present_pairs(
    pairs: list[ClassPair], dataset: Dataset, worst: int | None, output: Path | None, as_json: bool
) -> None:
    shown, notes = pairs[:worst], (*dataset.notes, *_notes(pairs, dataset))
    if as_json:
        print_json(
            {
                "pairs": [pair._asdict() for pair in shown],
                "n_features": dataset.summary.n_features,
                "class_counts": class_counts(dataset),
                "grouping": dataset.grouping,
                "skipped": skipped_record(dataset.skipped),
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
    table(_HEADER, [_cells(pair) for pair in shown], "<<<")
    say()
    for line in _LEGEND:
        say(line)
    print_notes(notes, dataset.skipped)
    if output is not None:
        say(f"Wrote every pair to {output}")


def _cells(pair: ClassPair) -> tuple[object, ...]:
    a, b, error, spread, verdict, distance, mean_part, covariance_part, jm, td, exact = pair
    values = jm, td, distance, mean_part, covariance_part
    shown = ("-" if math.isnan(value) else f"{value:.3f}" for value in values)
    return a, b, verdict, percent(error), percent(spread), *shown, percent(exact)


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


def save_pairs(pairs: list[ClassPair], path: Path, inputs: tuple[Path, ...]) -> None:
    columns = [pa.array(values, from_pandas=True) for values in zip(*pairs, strict=True)]
    write_table(path, [pa.table(columns, names=pairs[0]._fields)], (), inputs)
