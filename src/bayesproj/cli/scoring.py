"""A fit's held-out scores, from folds or from test labels, with the words that explain them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayesproj.cli.phrasing import explain
from bayesproj.cli.printing import counted, progress
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.summary import Summary
from bayesproj.validation.baseline import fit_lda
from bayesproj.validation.evaluation import Confusion, confusion_of, held_out
from bayesproj.workflow.source import Source


@dataclass(frozen=True)
class Scores:
    """The model and LDA on the same rows; None where no row could be held out."""

    model: Confusion | None
    lda: Confusion | None
    scored_on: str
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


def cross_validate(
    dataset: Dataset, fit: Callable[[Summary, Floats], FittedModel], priors: Floats
) -> Scores:
    """What a fold warns of or refuses is about that fold; the fit to all rows speaks for itself."""
    piece = dataset.grouping or dataset.unit
    with progress("Validating"), warnings.catch_warnings(action="ignore"):
        try:
            evaluation = held_out(dataset.summary, lambda part: fit(part, priors), priors)
            obstacle = f"each class lies in a single {piece}."
        except ValueError as error:
            evaluation, obstacle = None, f"with some held out, {explain(error)}"
    if evaluation is None:
        return Scores(None, None, "nothing", notes=(f"There is no held-out score: {obstacle}",))
    notes: tuple[str, ...] = ()
    if evaluation.untested:
        notes = (
            f"Learnt but not tested, for lack of a second {piece}: {listing(evaluation.untested)}.",
        )
    by = f" by {dataset.grouping}" if dataset.grouping else ""
    return Scores(evaluation.model, evaluation.lda, f"cross-validation{by}", notes=notes)


def score_on(
    source: Source, paths: tuple[Path, ...], model: FittedModel, dataset: Dataset
) -> Scores:
    """Score on independent labels."""
    test = source.for_testing(paths)
    lda = fit_lda(dataset.summary, model.priors_)
    lda = replace(lda, features=replace(model.features, selected=None))
    # Reading every feature for both leaves out the same rows, even if the model is a selection.
    ours, theirs = (confusion_of(scored, test.rows(lda)) for scored in (model, lda))
    return Scores(
        ours,
        theirs,
        ", ".join(path.name for path in paths),
        tuple(replace(loss, unit=f"test {loss.unit}") for loss in test.losses),
        unknown_classes(model, ours),
    )


def unknown_classes(model: FittedModel, confusion: Confusion) -> tuple[str, ...]:
    """A note on labels that the model never learnt. That it knows none is an error."""
    unknown = ~np.isin(confusion.labels, model.classes_)
    if not unknown.any():
        return ()
    strangers = listing(confusion.labels[unknown].tolist())
    if not confusion.counts[~unknown].any():
        raise ValueError(
            f"none of the labels ({strangers}) is a class of the model "
            f"({listing(model.classes_.tolist())}). Is --label right?"
        )
    rows = counted(confusion.counts[unknown].sum(), "sample")
    return (f"The model never learnt {strangers}, so it is wrong on all of that: {rows}.",)
