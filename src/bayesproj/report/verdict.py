"""The verdict: the model's accuracy beside LDA's, chance and its own estimate."""

from collections.abc import Iterator
from typing import NamedTuple

from bayesproj.report.findings import Findings
from bayesproj.runtime.wording import counted, percent
from bayesproj.validation.evaluation import Confusion


class Score(NamedTuple):
    """One bar of the verdict."""

    name: str
    meaning: str
    accuracy: float
    interval: tuple[float, float] | None
    kind: str  # "ours", "peer" or "own"


def scores(findings: Findings) -> Iterator[Score]:
    ours, lda = findings.confusion, findings.lda
    if ours is not None:
        size = counted(findings.model.n_components_, findings.dimension)
        yield Score("This model", f"on {size}", ours.accuracy, ours.interval, "ours")
        if lda is not None:
            meaning = f"on {counted(lda_size(findings), findings.dimension)}, all that it has"
            yield Score("LDA", meaning, lda.accuracy, lda.interval, "peer")
        largest = ours.labels[ours.counts.sum(axis=1).argmax()]
        yield Score("Majority class", f"always “{largest}”", ours.majority_accuracy, None, "peer")
    error = findings.model.bayes_error_
    meaning = f"a Bayes error of {percent(error)}"
    meaning += ", under its priors" if findings.priors_differ else ""
    yield Score("The model’s own estimate", meaning, 1 - error, None, "own")


def beside_lda(ours: Confusion, lda: Confusion) -> str:
    if ours.accuracy == lda.accuracy:
        return "LDA scores the same."
    if beats(lda, ours):
        return f"LDA does better, at {percent(lda.accuracy)}."
    if not beats(ours, lda):
        return f"LDA scores {percent(lda.accuracy)}: too close to call."
    fewer = 1 - ours.error / lda.error
    return f"That is {fewer:.0%} fewer mistakes than LDA, which scores {percent(lda.accuracy)}."


def beats(winner: Confusion, loser: Confusion) -> bool:
    """Whether each one's accuracy lies beyond the other's interval."""
    return winner.accuracy > loser.interval[1] and winner.interval[0] > loser.accuracy


def lda_size(findings: Findings) -> int:
    """LDA's counterpart of the model's size: the features that it reads, or its axes."""
    n_features = findings.model.n_features_in_
    return n_features if findings.selects else min(n_features, len(findings.model.classes_) - 1)
