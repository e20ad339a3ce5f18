"""Class counts, losses and notes, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bayesproj.cli.printing import say
from bayesproj.runtime.wording import describe_skipped

if TYPE_CHECKING:
    from bayesproj.statistics.dataset import Dataset, Skipped


def class_counts(dataset: Dataset) -> dict[Any, int]:
    """The rows of each class, by label."""
    summary = dataset.summary
    return dict(zip(summary.labels.tolist(), summary.class_rows.tolist(), strict=True))


def print_losses(losses: Iterable[Skipped], fate: str = "skipped") -> None:
    for loss in losses:
        say(describe_skipped(loss, fate))


def losses_record(losses: Iterable[Skipped]) -> list[dict[str, Any]]:
    return [asdict(loss) for loss in losses]


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")
