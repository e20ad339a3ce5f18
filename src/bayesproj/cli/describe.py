"""Class counts, skipped rows, doubtful labels, notes and written files, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesproj.cli.printing import print_json, say, table
from bayesproj.runtime.wording import MOST_LISTED, counted, describe_skipped, percent
from bayesproj.workflow.source import Written

if TYPE_CHECKING:
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.validation.evaluation import Doubtful


def class_counts(dataset: Dataset) -> dict[Any, int]:
    """The rows of each class, by label."""
    summary = dataset.summary
    return dict(zip(summary.labels.tolist(), summary.class_rows.tolist(), strict=True))


def skipped_record(skipped: Iterable[Skipped]) -> list[dict[str, Any]]:
    return [asdict(item) for item in skipped]


def file_names(paths: Sequence[str | Path]) -> str:
    """Without their folders, which would say too much in a page that is shared."""
    return ", ".join(Path(path).name for path in paths)


def print_notes(
    notes: Iterable[str], skipped: Iterable[Skipped] = (), fate: str = "skipped"
) -> None:
    """Print what was skipped, with its `fate`, and then the notes."""
    for item in skipped:
        say(describe_skipped(item, fate))
    for note in notes:
        say(f"Note: {note}")


def print_doubtful(doubtful: Sequence[Doubtful], noun: str) -> None:
    if not doubtful:
        return
    table(
        (f"doubtful {noun}", "labelled", "resembles", "probability"),
        [(*found[:3], percent(found.probability)) for found in doubtful[:MOST_LISTED]],
        "<<<",
    )
    more = f" --json lists all {len(doubtful):,}." if len(doubtful) > MOST_LISTED else ""
    say(f"Held out, each looks like another class. Check its label.{more}")
    say()


def print_written(
    written: Written,
    output: Path,
    as_json: bool,
    notes: tuple[str, ...] = (),
    heading: str = "predicted",
    fate: str = "left empty",
) -> None:
    notes += written.notes
    if as_json:
        record = {"output": str(output), "count": written.count, "unit": written.unit}
        skipped = {fate.replace(" ", "_"): skipped_record(written.skipped)}
        print_json(record | {"class_counts": written.classes, **skipped, "notes": notes})
        return
    if written.classes:
        total = max(sum(written.classes.values()), 1)
        rows = [(label, f"{n:,}", percent(n / total)) for label, n in written.classes.items()]
        table((heading, f"{written.unit}s", "share"), rows)
        say()
    print_notes(notes, written.skipped, fate)
    say(f"Wrote {counted(written.count, written.unit)} to {output}")
