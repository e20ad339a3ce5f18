"""Class counts, skipped rows, doubtful labels and notes, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bayesproj.cli.printing import say, table
from bayesproj.runtime.wording import MOST_LISTED, describe_skipped, percent

if TYPE_CHECKING:
    from bayesproj.statistics.dataset import Dataset, Skipped
    from bayesproj.validation.evaluation import Doubtful


def class_counts(dataset: Dataset) -> dict[Any, int]:
    """The rows of each class, by label."""
    summary = dataset.summary
    return dict(zip(summary.labels.tolist(), summary.class_rows.tolist(), strict=True))


def print_skipped(skipped: Iterable[Skipped], fate: str = "skipped") -> None:
    for item in skipped:
        say(describe_skipped(item, fate))


def skipped_record(skipped: Iterable[Skipped]) -> list[dict[str, Any]]:
    return [asdict(item) for item in skipped]


def print_notes(notes: Iterable[str]) -> None:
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
