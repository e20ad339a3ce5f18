"""What to try when the figures of the verdict disagree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesproj.report.verdict import best_constant, lda_size, scored_priors
from bayesproj.runtime.wording import counted, percent
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow.phrases import risk_name, risk_text
from bayesproj.workflow.result import Result

_DISAGREEMENT = 1.25  # a ratio of errors, beyond what the interval allows
_NEGLIGIBLE = 0.01
_WIDE_INTERVAL = 0.12
_ROWS_PER_FEATURE = 5  # fewer in a typical class, and axes can fit noise
_MOST_NAMED = 4
_MOST_UNSCORED = 0.1  # of the priors
_SAME_PRIORS = 0.1  # in the sum of absolute differences


class Advice(NamedTuple):
    """A finding, and what to do about it. `option` is one to try, as it is typed."""

    finding: str
    remedy: str
    option: str = ""


def advice(result: Result) -> list[Advice]:
    """What to try, the gravest first."""
    confusion = result.confusion
    if confusion is None:
        remedy = "The model’s own estimate is optimistic. Label more before you rely on it."
        return [Advice("Nothing could be held out.", remedy)]
    checks = (_chance, _neighbours, _lda, _dimension, _own_estimate, _weak_classes, _certainty)
    found = [item for check in checks for item in check(result, confusion)]
    # One advice for each option: the later, which rests on validation.
    return list({item.option.partition(" ")[0] or item: item for item in found}.values())


def _chance(result: Result, confusion: Confusion) -> Iterator[Advice]:
    if confusion.risk.high < best_constant(result.model, confusion)[1] or not confusion.error:
        return
    chance = 1 / np.isfinite(confusion.recall).sum()
    if confusion.mean_class_accuracy > chance + (1 - chance) / 3:
        yield Advice(
            "One label for all would score about as well, or better.",
            f"With classes this unequal, the {risk_name(confusion)} says little: read each class’s "
            "recall below.",
        )
    else:
        yield Advice(
            "The model is not clearly better than one label for all.",
            f"These {result.feature}s may say little about these labels. Check the labels, or "
            f"add {result.feature}s.",
        )


def _neighbours(result: Result, confusion: Confusion) -> Iterator[Advice]:
    if result.blocked:
        yield Advice(
            f"Neighbouring {result.unit}s flatter the headline.",
            "If a column tells which source each comes from, name it, so that the fit is tuned "
            "for new sources too:",
            "--group NAME",
        )


def _lda(result: Result, confusion: Confusion) -> Iterator[Advice]:
    if result.lda is None or not result.lda.risk.beats(confusion.risk):
        return
    model, theirs = result.model, lda_size(result)
    if model.n_components_ < theirs:
        size = counted(theirs, result.dimension)
        finding = f"LDA wins with {size} to this model’s {model.n_components_}."
        if result.selects:
            yield Advice(
                finding,
                "That is the cost of so few. Select more, or combine all with",
                "bayesproj fit",
            )
        else:
            yield Advice(finding, "For a like-for-like comparison, try", f"-k {theirs}")
    else:
        yield Advice(
            "LDA wins.",
            "The classes may share one covariance, or be too small to show their own. "
            "Make them share it:",
            "--pooling 1e6",
        )


def _dimension(result: Result, confusion: Confusion) -> Iterator[Advice]:
    ours = [point for point in result.curve if point.size == result.model.n_components_]
    if not (ours and result.trained):
        return
    best = min(result.curve, key=lambda point: point.error)
    margin = 2 * np.hypot(best.standard_error, ours[0].standard_error)
    if ours[0].error - best.error > max(margin, _NEGLIGIBLE):
        before, after = (risk_text(confusion, point.error) for point in (ours[0], best))
        yield Advice(
            f"With {counted(best.size, result.dimension)}, the {risk_name(confusion)} in "
            f"validation falls from {before} to {after}.",
            f"Unless you need exactly {ours[0].size}, try",
            f"-k {best.size}",
        )


def _own_estimate(result: Result, confusion: Confusion) -> Iterator[Advice]:
    model = result.model
    priors = scored_priors(model, confusion)
    weights = np.where(np.isfinite(confusion.recall), priors, 0)
    if weights.sum() < 1 - _MOST_UNSCORED:
        missed = confusion.labels[(weights == 0) & (priors > 0)]
        yield Advice(
            f"The score leaves out {_listed([f'“{label}”' for label in missed])}.",
            "Until every class is tested, it can’t be compared with the model’s own estimate.",
        )
        return
    if confusion.mean_cost or model.context:  # its own estimate knows of neither
        return
    made, subject = confusion.error, "it made"
    shares = confusion.counts.sum(axis=1) / confusion.counts.sum()
    if abs(priors - shares).sum() > _SAME_PRIORS:
        made = 1 - float(np.average(np.nan_to_num(confusion.recall), weights=weights))
        subject = "with classes weighted by its priors it made"
    low, high = confusion.interval
    finding = (
        f"The model expects {percent(model.bayes_error_)} error, and {subject} {percent(made)}."
    )
    if model.bayes_error_ > _DISAGREEMENT * (made + confusion.accuracy - low) + _NEGLIGIBLE:
        yield Advice(
            finding,
            "Its Gaussians are wider than most of each class, because of outliers or shrinkage. "
            "Trust the measured figure.",
        )
    elif made - (high - confusion.accuracy) > _DISAGREEMENT * model.bayes_error_ + _NEGLIGIBLE:
        yield Advice(finding, *_cause_of_optimism(result))


def _cause_of_optimism(result: Result) -> tuple[str, str]:
    model, dataset = result.model, result.dataset
    if not (result.trained and dataset):
        earlier = model.held_out_error_
        then = "" if earlier is None else f" In validation it made {percent(earlier)}."
        return (
            f"Its classes are not quite Gaussian, or these {result.unit}s differ from those that "
            f"it was trained on.{then}",
            "",
        )
    if dataset.grouping:
        return (
            f"Each {dataset.grouping} differs from the others of its class, which the "
            "model’s own estimate can’t see. More of them will help more than larger ones.",
            "",
        )
    if np.median(dataset.summary.class_rows) < _ROWS_PER_FEATURE * model.n_features_in_:
        return (
            f"With so few {dataset.unit}s to a {result.feature}, it partly fits noise. "
            f"More {dataset.unit}s will help most.",
            "",
        )
    if result.selects or model.warp or len(model.gaussians.means) > len(model.classes_):
        return "The classes are probably not Gaussian, so trust the measured figure.", ""
    return (
        "The classes are probably not Gaussian. Unless validation has tried it, give each several:",
        "--subclasses auto",
    )


def _weak_classes(result: Result, confusion: Confusion) -> Iterator[Advice]:
    recall, labels = confusion.recall, confusion.labels
    weak = [at for at in np.argsort(recall) if recall[at] < 0.5]
    if weak:
        names = _listed([f"“{labels[at]}” ({recall[at]:.0%})" for at in weak])
        finding = f"It finds less than half of {names}."
        priors = scored_priors(result.model, confusion)[weak]
        rare = (priors > 0) & (priors < 0.75 / len(result.model.classes_))
        if result.trained and not confusion.mean_cost and rare.mean() > 0.5:
            remedy = "Small classes give way to large ones. If all matter equally, try"
            yield Advice(finding, remedy, "--priors balanced")
        else:
            yield Advice(finding, f"The confusion matrix shows where those {result.unit}s go.")


def _certainty(result: Result, confusion: Confusion) -> Iterator[Advice]:
    low, high = confusion.interval
    if high - low > _WIDE_INTERVAL:
        cause = (
            f"The {result.unit}s of one {result.grouping} err together, so it takes more groups"
            if result.grouping and confusion.n_groups
            else f"It takes more than {counted(confusion.n_rows, result.unit)}"
        )
        finding = f"The interval is {100 * (high - low):.0f} points wide."
        yield Advice(finding, f"{cause} to narrow it.")


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], counted(len(names) - _MOST_NAMED + 1, "other class")]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
