"""`bayesproj inspect`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from bayesproj.cli.describe import class_counts, losses_record, print_losses, print_notes
from bayesproj.cli.opening import open_source
from bayesproj.cli.options import (
    JSON,
    LABELLED,
    Command,
)
from bayesproj.cli.printing import counted, percent, print_json, say, table

if TYPE_CHECKING:
    from bayesproj.diagnostics.inspection import Inspection
    from bayesproj.statistics.dataset import Dataset

_MOST_LISTED, _MOST_SOURCES = 30, 5


@click.command(cls=Command, params=[JSON, *LABELLED])
def inspect(as_json: bool, **reading: Any) -> None:
    """Check the labelled data before fitting to it.

    Lists the rows of each class, what was skipped and why, constant and redundant features, and
    classes too small to trust.

    \b
    Examples:
      bayesproj inspect samples.csv --label class
      bayesproj inspect B*.TIF --training polygons.shp --label class
    """
    from bayesproj.diagnostics.inspection import inspect_dataset

    dataset = open_source(**reading).dataset(seed=0)
    found = inspect_dataset(dataset)
    if as_json:
        print_json(_as_record(found, dataset))
        return
    _print_classes(found, dataset)
    say()
    _print_features(found, dataset)
    print_losses(dataset.losses)
    if not dataset.losses:
        say("Nothing was skipped.")
    print_notes(dataset.notes + found.notes)


def _print_classes(found: Inspection, dataset: Dataset) -> None:
    from bayesproj.cli.features import feature_noun, feature_title
    from bayesproj.diagnostics.inspection import group_noun

    checks, n = found.classes, dataset.summary.n_features
    total = sum(check.rows for check in checks)
    ends = " to ".join(feature_title(dataset, column) for column in sorted({0, n - 1}))
    features = counted(n, feature_noun(dataset))
    say(f"{counted(total, dataset.unit)}, {counted(len(checks), 'class')}, {features}: {ends}")
    say()
    columns: dict[str, list[Any]] = {
        "class": [check.label for check in checks],
        f"{dataset.unit}s": [f"{check.rows:,}" for check in checks],
        "share": [percent(check.rows / total) for check in checks],
    }
    if dataset.grouping:
        plural = counted(2, group_noun(dataset)).removeprefix("2 ")
        columns[plural] = [f"{check.groups or 0:,}" for check in checks]
    align = "<".ljust(len(columns), ">") + "<"
    if any(check.doubts for check in checks):
        columns["too small to trust"] = ["; ".join(check.doubts) for check in checks]
    table(list(columns), zip(*columns.values(), strict=True), align)


def _print_features(found: Inspection, dataset: Dataset) -> None:
    from bayesproj.cli.features import feature_title

    if not found.redundant:
        say("No feature is constant or redundant.")
        return
    rows = []
    for column, kind, sources in found.redundant[:_MOST_LISTED]:
        titles = [feature_title(dataset, source) for source in sources[:_MOST_SOURCES]]
        if len(sources) > _MOST_SOURCES:
            titles.append(f"{len(sources) - _MOST_SOURCES:,} more")
        why = f"a {kind} of {', '.join(titles)}" if sources else kind
        rows.append((feature_title(dataset, column), why))
    table(("adds nothing", "because it is"), rows, "<<")
    if (more := len(found.redundant) - _MOST_LISTED) > 0:
        say(f"... and {more:,} more, which --json lists.")
    say("They do no harm to a fit.")
    say()


def _as_record(found: Inspection, dataset: Dataset) -> dict[str, Any]:
    from bayesproj.cli.features import feature_names

    names = feature_names(dataset)
    return {
        "unit": dataset.unit,
        "class_counts": class_counts(dataset),
        "grouping": dataset.grouping,
        "group_counts": {c.label: c.groups for c in found.classes if c.groups is not None},
        "small_classes": {check.label: check.doubts for check in found.classes if check.doubts},
        "n_features": len(names),
        "features": names,
        "wavelengths": dataset.wavelengths,
        "constant": [names[item.column] for item in found.redundant if item.kind == "constant"],
        "redundant": {
            names[item.column]: [names[source] for source in item.sources]
            for item in found.redundant
            if item.kind != "constant"
        },
        "skipped": losses_record(dataset.losses),
        "notes": dataset.notes + found.notes,
    }
