"""The one record of a model and its scores, which commands print and the report draws."""

from dataclasses import dataclass

from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint
from bayesproj.selection.fit import ChosenFeature
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.validation.confusion import Confusion
from bayesproj.validation.doubtful import Doubtful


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
        return self.model.features.selected is not None

    @property
    def feature(self) -> str:
        """What a feature is called."""
        spectral = self.unit == "pixel" or self.model.features.wavelengths is not None
        return "band" if spectral else "feature"

    @property
    def dimension(self) -> str:
        """What one of the model's dimensions is called."""
        return self.feature if self.selects else "axis"
