"""What a report is about: a model, its rows, and how it scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.validation.evaluation import Confusion

_SAME_PRIORS = 0.1  # in the sum of absolute differences


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that one page shows.

    Attributes
    ----------
    title : the input's name
    dataset : the training rows; unless `trained`, the scored rows, with the features of
        `model.narrowed()`
    confusion, lda : the model's and LDA's, on the same held-out rows, where there are any
    scored_on : how those rows were held out, such as "cross-validation by polygon"
    curve : validation error by dimension, where known
    losses, notes : what was left out, and what else the reader should know
    trained : whether the model was fitted to `dataset`, rather than only scored on it
    class_map : for a scene, a small (height, width) map of places in `classes_`; -1 is nodata
    scene_picture : the same view of the scene itself, (height, width, 3) in uint8
    """

    title: str
    model: FittedModel
    dataset: Dataset
    confusion: Confusion | None = None
    lda: Confusion | None = None
    scored_on: str = ""
    curve: tuple[CurvePoint, ...] = ()
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    trained: bool = True
    class_map: Indices | None = None
    scene_picture: Indices | None = None

    @property
    def selects(self) -> bool:
        return self.model.features.selected is not None

    @property
    def feature(self) -> str:
        """What a feature is called."""
        spectral = self.dataset.unit == "pixel" or self.model.features.wavelengths is not None
        return "band" if spectral else "feature"

    @property
    def dimension(self) -> str:
        """What one of the model's dimensions is called."""
        return self.feature if self.selects else "axis"

    @cached_property
    def scored_priors(self) -> Floats:
        """The model's prior for each label of the confusion matrix; 0 for one it never learnt."""
        assert self.confusion is not None
        priors = dict(zip(self.model.classes_.tolist(), self.model.priors_, strict=True))
        return np.array([priors.get(label, 0.0) for label in self.confusion.labels.tolist()])

    @property
    def priors_differ(self) -> bool:
        """Whether the model's priors are not the proportions of the scored rows."""
        if self.confusion is None:
            return False
        totals = self.confusion.counts.sum(axis=1)
        return bool(abs(self.scored_priors - totals / totals.sum()).sum() > _SAME_PRIORS)
