"""What the report suggests when a model's scores show a weakness."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.report.comparison import best_constant, lda_size, scored_priors
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow.result import Result

_WIDE_INTERVAL = 0.12


class Advice(NamedTuple):
    """A finding, and what to do about it. `option` is one to try, as it is typed."""

    finding: str
    remedy: str
    option: str = ""


def advice(result: Result) -> list[Advice]:
    """What to try, with the most serious finding first."""
    confusion = result.confusion
    if confusion is None:
        return [Advice("Nothing could be held out.", "Label more before you rely on this model.")]
    checks = (_chance, _lda, _weak_classes, _wide_interval)
    return [item for check in checks for item in check(result, confusion)]


def _chance(result: Result, confusion: Confusion) -> Iterator[Advice]:
    if confusion.error and confusion.risk.high >= best_constant(result.model, confusion)[1]:
        yield Advice(
            "The model is not clearly better than one label for all.",
            "If one class is much the largest, read each class’s recall below. Otherwise check "
            f"the labels, or add {result.feature}s.",
        )


def _lda(result: Result, confusion: Confusion) -> Iterator[Advice]:
    if result.lda is None or not result.lda.risk.beats(confusion.risk):
        return
    ours, theirs = result.model.n_components_, lda_size(result)
    finding = f"LDA wins with {counted(theirs, result.dimension)} to this model’s {ours}."
    if ours >= theirs or result.model.record.classifier:
        remedy = "The classes may share one covariance, or be too small to show their own. Try"
        yield Advice("LDA wins.", remedy, "--pooling 1e6")
    elif result.selects:
        yield Advice(finding, "Select more, or combine them all with", "bayesproj fit")
    else:
        yield Advice(finding, "For a like-for-like comparison, try", f"-k {theirs}")


def _weak_classes(result: Result, confusion: Confusion) -> Iterator[Advice]:
    recall = confusion.recall
    weak = [at for at in np.argsort(recall) if recall[at] < 0.5]
    if not weak:
        return
    finding = f"It finds less than half of {listing(confusion.labels[weak].tolist())}."
    priors = scored_priors(result.model, confusion)[weak]
    rare = (priors > 0) & (priors < 0.75 / len(result.model.classes_))
    if result.trained and not confusion.mean_cost and rare.mean() > 0.5:
        remedy = "Small classes give way to large ones. If all matter equally, try"
        yield Advice(finding, remedy, "--priors balanced")
    else:
        yield Advice(finding, f"The confusion matrix shows where those {result.unit}s go.")


def _wide_interval(result: Result, confusion: Confusion) -> Iterator[Advice]:
    low, high = confusion.interval
    if high - low > _WIDE_INTERVAL:
        cause = (
            f"The {result.unit}s of one {result.grouping} err together, so it takes more groups"
            if result.grouping and confusion.n_groups
            else f"It takes more than {counted(confusion.n_rows, result.unit)}"
        )
        finding = f"The interval is {100 * (high - low):.0f} points wide."
        yield Advice(finding, f"{cause} to narrow it.")
