"""The one record of a model and its scores, and those scores on independent labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.wording import counted, listing, quote
from bayesproj.selection.fit import ChosenFeature
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.validation.confusion import Confusion, rarer_class
from bayesproj.validation.evaluation import Batch, Doubtful, confusion_of
from bayesproj.workflow.source import DataSource


@dataclass(frozen=True, eq=False)
class Result:
    """A model and how it scored.

    Attributes
    ----------
    model : FittedModel
    dataset : Dataset or None
        The training rows. Unless `trained`, the scored rows with the features of
        `model.narrowed()`, if they were kept.
    trained : bool
        Whether the model was fitted to `dataset`, rather than only scored.
    scored_on, scored_unit : str
        Which rows were scored, such as "cross-validation by polygon", and what one is called.
    confusion, lda : Confusion or None
        The model's scores, and LDA's on the same rows, where any could be held out.
    blocked : Confusion or None
        The model's scores with whole blocks of neighbouring rows held out, if those are worse.
    doubtful : tuple of Doubtful
        Groups, or rows, that resemble another class when held out, the worst first.
    curve : tuple of CurvePoint
        Validation error by the number of axes or bands, where known.
    choices : tuple of ChosenFeature
        For a selection, what is known of each chosen feature.
    skipped, notes : tuple
        What was left out, and sentences on whatever else the user should know.
    """

    model: FittedModel
    dataset: Dataset | None
    trained: bool = True
    scored_on: str = "nothing"
    scored_unit: str = "sample"
    confusion: Confusion | None = None
    lda: Confusion | None = None
    blocked: Confusion | None = None
    doubtful: tuple[Doubtful, ...] = ()
    curve: tuple[CurvePoint, ...] = ()
    choices: tuple[ChosenFeature, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        """What a row is called."""
        return self.dataset.unit if self.dataset else self.scored_unit

    @property
    def grouping(self) -> str | None:
        """What a group is called, if there are groups."""
        return self.dataset.grouping if self.dataset else None

    @property
    def selects(self) -> bool:
        return self.model.selected is not None

    @property
    def feature(self) -> str:
        """What a feature is called."""
        spectral = self.unit == "pixel" or self.model.features.wavelengths is not None
        return "band" if spectral else "feature"

    @property
    def dimension(self) -> str:
        """What one of the model's dimensions is called."""
        return self.feature if self.selects else "axis"


def evaluate_model(
    model: FittedModel, batches: Iterable[Batch], scored_on: str, dataset: Dataset | None = None
) -> Result:
    """Score a model on labelled rows that have the features of `model.narrowed()`."""
    confusion = confusion_of(model.narrowed(), batches)
    return Result(
        model,
        dataset,
        trained=False,
        scored_on=scored_on,
        confusion=confusion,
        curve=model.record.error_by_dimension,
        notes=_unknown_classes(model, confusion),
    )


def score_on_test(result: Result, lda: FittedModel, test: DataSource, scored_on: str) -> Result:
    """Score a model that was just trained, and LDA beside it, on test labels."""
    model = result.model
    theirs = confusion_of(lda, test.rows(lda))
    ours = confusion_of(model.narrowed(), test.rows(model))
    notes = _unknown_classes(model, ours)
    if theirs.n_rows != ours.n_rows:
        fewer = counted(theirs.n_rows, result.unit)
        notes += (f"LDA needs every {result.feature}, and so is scored on only {fewer}.",)
    skipped = tuple(replace(each, unit=f"test {each.unit}") for each in test.skipped)
    return replace(
        result,
        scored_on=scored_on,
        confusion=ours,
        lda=theirs,
        skipped=result.skipped + skipped,
        notes=result.notes + notes,
    )


def _unknown_classes(model: FittedModel, confusion: Confusion) -> tuple[str, ...]:
    """A note on labels that the model never learnt. That it knows none is an error."""
    unknown = ~np.isin(confusion.labels, model.classes_)
    if not unknown.any():
        return ()
    strangers = listing(confusion.labels[unknown].tolist())
    if not confusion.counts[~unknown].any():
        raise ValueError(
            f"none of the labels ({strangers}) is a class of the model "
            f"({listing(model.classes_.tolist())}). Are the right labels given?"
        )
    rows = counted(confusion.counts[unknown].sum(), "sample")
    return (f"The model never learnt {strangers}, so it is wrong on all of that: {rows}.",)


def place_of_positive(labels: Labels, positive: object) -> int | None:
    """The place among `labels` of the class that the user calls positive; None if none is named."""
    if positive is None:
        return None
    values = labels.tolist()
    if len(values) != 2:
        raise ValueError(f"a positive class is one of two, but there are {len(values)} classes.")
    for place, label in enumerate(values):
        if positive in (label, str(label)):
            return place
    raise ValueError(f"the positive class must be one of {listing(values)}, not {quote(positive)}.")


def scores_with_positive(scores: Confusion, model: FittedModel, positive: object) -> Confusion:
    """The scores with the named class as the positive one, or else the rarer in training."""
    place, counts = place_of_positive(model.classes_, positive), model.record.class_counts
    if place is None and len(counts) == 2:
        place = rarer_class(counts)
    return replace(scores, chosen_positive=place)


def with_positive(result: Result, positive: object) -> Result:
    """The result with the same positive class in all of its scores."""
    ours, lda, blocked = (
        scores and scores_with_positive(scores, result.model, positive)
        for scores in (result.confusion, result.lda, result.blocked)
    )
    return replace(result, confusion=ours, lda=lda, blocked=blocked)
