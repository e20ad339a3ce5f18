"""A fitted model's scores on independent labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted
from bayesproj.statistics.dataset import Dataset
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.evaluation import Batch, confusion_of
from bayesproj.workflow.result import Result
from bayesproj.workflow.source import DataSource


class Objective(NamedTuple):
    """What a model minimises, and so what it is judged by. None stands for plain error."""

    priors: Floats | None
    costs: Floats | None

    @staticmethod
    def of(model: FittedModel) -> "Objective":
        """Priors count only if they were chosen, rather than taken from the class sizes.

        Rows that a fit leaves out as outliers move the proportions a little.
        """
        counts = np.array(model.record.class_counts)
        proportional = not counts.size or np.allclose(model.priors_, counts / counts.sum(), 0.05)
        return Objective(None if proportional else model.priors_, model.costs_)


def evaluate(
    model: FittedModel, batches: Iterable[Batch], scored_on: str, dataset: Dataset | None = None
) -> Result:
    """Score a model on labelled rows that have the features of `model.narrowed()`."""
    confusion = confusion_of(model.narrowed(), batches, *Objective.of(model))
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
    theirs = confusion_of(lda, test.rows(lda), *Objective.of(model))
    ours = confusion_of(model.narrowed(), test.rows(model), *Objective.of(model))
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


def file_names(paths: Sequence[str | Path]) -> str:
    """Without their folders, which would say too much in a page that is shared."""
    return ", ".join(Path(path).name for path in paths)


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
