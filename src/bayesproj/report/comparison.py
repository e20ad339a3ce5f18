"""The model's error beside that of LDA and of a constant label, and what to try if it is weak."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.model.decision import costs_or_plain
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.wording import counted, listing
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow.phrases import risk_name, risk_text
from bayesproj.workflow.result import Result

_WIDE_INTERVAL = 0.12


class Bar(NamedTuple):
    """One bar of the comparison, in the unit of `Confusion.risk`."""

    name: str
    meaning: str
    risk: float
    interval: tuple[float, ...] | None
    kind: str  # "ours", "peer" or "own"


def bars(result: Result) -> Iterator[Bar]:
    """The bars that the result allows, the model's own first."""
    model, ours, lda, blocked = result.model, result.confusion, result.lda, result.blocked
    if ours is not None:
        yield Bar("This model", "", ours.risk.value, ours.risk[1:], "ours")
        if blocked is not None:
            meaning = f"whole blocks of {result.unit}s held out"
            yield Bar("On new sources", meaning, blocked.risk.value, blocked.risk[1:], "ours")
        if lda is not None:
            meaning = f"on {counted(lda_size(result), result.dimension)}, all that it has"
            yield Bar("LDA", meaning, lda.risk.value, lda.risk[1:], "peer")
        label, risk = best_constant(model, ours)
        yield Bar("One label for all", f"always “{label}”", risk, None, "peer")
    # A classifier's Gaussians are tuned to predict, so their Bayes error says nothing of the data.
    if not model.record.classifier and not (ours and ours.mean_cost):
        yield Bar("The model’s own estimate", "its Bayes error", model.bayes_error_, None, "own")


def best_constant(model: FittedModel, confusion: Confusion) -> tuple[object, float]:
    """The best label to give to every row, and its risk: the majority class, for plain error."""
    known = np.isin(confusion.labels, model.classes_)
    shares = confusion.counts.sum(axis=1) / confusion.counts.sum()
    if confusion.prior_error:
        weights = scored_priors(model, confusion) * (shares > 0)
        shares = np.where(known, weights / weights.sum() * shares[known].sum(), shares)
    costs = costs_or_plain(model.costs_, len(model.classes_))
    risks = shares[known] @ costs + shares[~known].sum() * costs.max()
    return model.classes_[risks.argmin()], float(risks.min())


def scored_priors(model: FittedModel, confusion: Confusion) -> Floats:
    """The model's prior for each label of the confusion matrix; 0 for one it never learnt."""
    priors = dict(zip(model.classes_.tolist(), model.priors_, strict=True))
    return np.array([priors.get(label, 0.0) for label in confusion.labels.tolist()])


def beside_lda(ours: Confusion, lda: Confusion) -> str:
    """A sentence that compares the model with LDA, by the figure that the model minimises."""
    name, mine, theirs = risk_name(ours), ours.risk, lda.risk
    figures = f"The {name} is {risk_text(ours, mine.value)}"
    rival = risk_text(lda, theirs.value)
    if theirs.beats(mine):
        return f"{figures}, and LDA does better, at {rival}."
    if not mine.beats(theirs):
        return f"{figures}, and LDA’s is {rival}: too close to call."
    return f"{figures}: {1 - mine.value / theirs.value:.0%} less than LDA’s {rival}."


def lda_size(result: Result) -> int:
    """LDA's counterpart of the model's size: the features that it reads, or its axes."""
    n_features = result.model.n_features_in_
    return n_features if result.selects else min(n_features, len(result.model.classes_) - 1)


class Advice(NamedTuple):
    """A finding, and what to do about it. `option` is one to try, as it is typed."""

    finding: str
    remedy: str
    option: str = ""


def advice(result: Result) -> Iterator[Advice]:
    """What to try, with the most serious finding first."""
    model, scores, size = result.model, result.confusion, lda_size(result)
    if scores is None:
        yield Advice("Nothing could be held out.", "Label more before you rely on this model.")
        return
    if scores.error and scores.risk.high >= best_constant(model, scores)[1]:
        yield Advice(
            "The model is not clearly better than one label for all.",
            "If one class is much the largest, read each class’s recall below. Otherwise check "
            f"the labels, or add {result.feature}s.",
        )
    if result.lda and result.lda.risk.beats(scores.risk):
        if model.record.classifier or model.n_components_ >= size:
            yield Advice("LDA wins.", "The classes may share one covariance. Try", "--pooling 1e6")
        else:
            finding = f"LDA wins, but with {counted(size, result.dimension)}."
            option = "bayesproj fit" if result.selects else f"-k {size}"
            yield Advice(finding, "To use as many, try", option)
    if weak := [at for at in np.argsort(scores.recall) if scores.recall[at] < 0.5]:
        finding = f"It finds less than half of {listing(scores.labels[weak].tolist())}."
        priors = scored_priors(model, scores)[weak]
        rare = (priors > 0) & (priors < 0.75 / len(model.classes_))
        if result.trained and not scores.mean_cost and rare.mean() > 0.5:
            remedy = "Small classes give way to large ones. If all matter equally, try"
            yield Advice(finding, remedy, "--priors balanced")
        else:
            yield Advice(finding, f"The confusion matrix shows where those {result.unit}s go.")
    if (width := np.ptp(scores.interval)) > _WIDE_INTERVAL:
        remedy = f"It takes more {'groups' if result.grouping else 'rows'} to narrow it."
        yield Advice(f"The interval is {100 * width:.0f} points wide.", remedy)
