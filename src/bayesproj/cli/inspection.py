"""What `inspect` finds in labelled data, as text and as JSON."""

from typing import Any

from bayesproj.cli.describe import (
    class_counts,
    losses_record,
    print_doubtful,
    print_losses,
    print_notes,
)
from bayesproj.cli.features import feature_names, feature_noun, feature_title
from bayesproj.cli.printing import print_json, progress, say, table
from bayesproj.diagnostics.inspection import Inspection, group_noun, inspect_dataset
from bayesproj.runtime.wording import counted, percent
from bayesproj.statistics.dataset import Dataset
from bayesproj.workflow.folds import doubtful_labels

_MOST_LISTED, _MOST_SOURCES = 30, 5


def present_inspection(dataset: Dataset, as_json: bool) -> None:
    with progress("Checking"):
        found, doubtful = inspect_dataset(dataset), doubtful_labels(dataset)
    if as_json:
        print_json(_as_record(found, dataset) | {"doubtful": [each._asdict() for each in doubtful]})
        return
    _print_classes(found, dataset)
    say()
    print_doubtful(doubtful, dataset.grouping or dataset.unit)
    _print_features(found, dataset)
    print_losses(dataset.losses)
    if not dataset.losses:
        say("Nothing was skipped.")
    print_notes(dataset.notes + found.notes)


def _print_classes(found: Inspection, dataset: Dataset) -> None:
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
        "repeated_rows": found.repeated_rows,
        "flat_classes": {
            label: [names[column] for column in columns]
            for label, columns in found.flat_classes.items()
        },
        "skipped": losses_record(dataset.losses),
        "notes": dataset.notes + found.notes,
    }
