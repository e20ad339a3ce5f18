"""What `inspect` finds in labelled data, as text and as JSON."""

from bayesproj.cli.describe import class_counts, print_doubtful, print_notes, skipped_record
from bayesproj.cli.features import feature_names, feature_noun, feature_title
from bayesproj.cli.printing import print_json, progress, say, table
from bayesproj.diagnostics.inspection import inspect_dataset
from bayesproj.runtime.wording import counted, percent
from bayesproj.statistics.dataset import Dataset
from bayesproj.workflow.training import doubtful_labels

_MOST_LISTED, _MOST_SOURCES = 30, 5


def present_inspection(dataset: Dataset, as_json: bool) -> None:
    names, counts = feature_names(dataset), class_counts(dataset)
    with progress("Checking"):
        found, doubtful = inspect_dataset(dataset, names), doubtful_labels(dataset)
    if as_json:
        record = {
            "unit": dataset.unit,
            "class_counts": counts,
            "grouping": dataset.grouping,
            "n_features": len(names),
            "features": names,
            "wavelengths": dataset.wavelengths,
            "skipped": skipped_record(dataset.skipped),
            "doubtful": [each._asdict() for each in doubtful],
        }
        print_json(record | found._asdict())
        return

    counts |= {label: 0 for label in found.small_classes if label not in counts}
    total, features = sum(counts.values()), counted(len(names), feature_noun(dataset))
    ends = feature_title(dataset, 0, len(names))
    say(f"{counted(total, dataset.unit)}, {counted(len(counts), 'class')}, {features}: {ends}")
    say()
    columns = {
        "class": list(counts),
        f"{dataset.unit}s": [f"{count:,}" for count in counts.values()],
        "share": [percent(count / total) for count in counts.values()],
        "groups": [found.group_counts.get(label, "") for label in counts],
        "too small to trust": ["; ".join(found.small_classes.get(label, ())) for label in counts],
    }
    columns = {title: cells for title, cells in columns.items() if set(cells) != {""}}
    table(
        list(columns),
        zip(*columns.values(), strict=True),
        "<>>><" if "groups" in columns else "<>><",
    )
    say()
    print_doubtful(doubtful, dataset.grouping or dataset.unit)

    useless = [(name, "constant") for name in found.constant]
    for name, sources in found.redundant.items():
        shown = ", ".join(sources[:_MOST_SOURCES]) + ", ..." * (len(sources) > _MOST_SOURCES)
        useless.append((name, f"a {'copy' if len(sources) == 1 else 'combination'} of {shown}"))
    if useless:
        table(("adds nothing", "because it is"), useless[:_MOST_LISTED], "<<")
        say(f"They do no harm to a fit. --json lists all {len(useless):,}.")
    else:
        say("No feature is constant or redundant.")
    if not dataset.skipped:
        say("Nothing was skipped.")
    print_notes(found.notes, dataset.skipped)
