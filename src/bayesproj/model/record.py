"""What a model remembers of its input columns and of how it was fitted."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.limits import check_feature_count

#: Where axes come from: descents from several starts, one eigenproblem on means and covariances,
#: the single features whose variances differ, the perturbation solver, or ridge regressions.
Start: TypeAlias = Literal["search", "spectral", "features", "perturbation", "penalised"]


class MemberParameters(NamedTuple):
    """With the rows, these determine a Gaussian member.

    Attributes
    ----------
    n_axes : k
    pooling, ridge : the shrinkage under which the axes are sought; see `BayesProjection`
    start : where the axes come from
    refinement_steps : steps of descent on the rows' loss, in the axes
    classifier_pooling, classifier_ridge : the shrinkage of the Gaussians on those axes
    n_subclasses : the most Gaussians to a class
    training_steps : steps of descent on the rows' loss, in the Gaussians and axes together
    warp : whether the features are warped first
    temperature : what log probabilities are divided by, to calibrate them
    criterion : what a search for axes minimises before any refinement
    moments_only : whether the axes are the best for the Gaussians themselves, as in the papers,
        with no descent on the rows at any stage
    """

    n_axes: int
    pooling: float = 0.0
    ridge: float = 0.0
    start: Start = "search"
    refinement_steps: int = 0
    classifier_pooling: float = 0.0
    classifier_ridge: float = 0.0
    n_subclasses: int = 1
    training_steps: int = 0
    warp: bool = False
    temperature: float = 1.0
    criterion: Literal["bayes", "bhattacharyya"] = "bayes"
    moments_only: bool = False

    @property
    def shrinkage(self) -> Shrinkage:
        return Shrinkage(self.pooling, self.ridge)

    @property
    def classifier_shrinkage(self) -> Shrinkage:
        return Shrinkage(self.classifier_pooling, self.classifier_ridge)

    @property
    def own_variances(self) -> bool:
        """Whether the axes are single features, in which each class keeps its own variance."""
        return self.start == "features" and not self.refinement_steps

    def with_shrinkage(self, shrinkage: Shrinkage) -> "MemberParameters":
        return self._replace(pooling=float(shrinkage.pooling), ridge=float(shrinkage.ridge))

    def with_classifier_shrinkage(self, shrinkage: Shrinkage) -> "MemberParameters":
        pooling, ridge = map(float, shrinkage)
        return self._replace(classifier_pooling=pooling, classifier_ridge=ridge)

    @staticmethod
    def from_fields(fields: Fields) -> "MemberParameters":
        """Any field that is absent has its default."""
        defaults = MemberParameters(0)._asdict()
        values: dict[str, Any] = {
            name: fields.scalar(name, type(default)) if fields.has(name) else default
            for name, default in defaults.items()
        }
        if values["temperature"] <= 0:
            raise ValueError('"temperature" must be above 0.')
        return MemberParameters(**values)


@dataclass(frozen=True)
class Features:
    """The n columns that a model was trained on.

    Attributes
    ----------
    count : n
    names : column or band names, where the input had them
    wavelengths : in nanometres, where the input had them
    categories : the numbers of the columns that hold levels rather than numbers
    """

    count: int
    names: tuple[str, ...] | None = None
    wavelengths: tuple[float, ...] | None = None
    categories: tuple[int, ...] = ()

    @staticmethod
    def from_fields(fields: Fields) -> "Features":
        check_feature_count(n := fields.scalar("count", int))
        return Features(
            n,
            fields.items("names", str, n) if fields.has("names") else None,
            _floats(fields, "wavelengths", n) if fields.has("wavelengths") else None,
            fields.positions("categories", n, least=0),
        )

    def narrowed(self, columns: tuple[int, ...]) -> "Features":
        """The given columns alone."""

        def pick(values: Any) -> Any:
            return values and tuple(values[column] for column in columns)

        categories = tuple(at for at, column in enumerate(columns) if column in self.categories)
        return Features(len(columns), pick(self.names), pick(self.wavelengths), categories)


@dataclass(frozen=True)
class CurvePoint:
    """The validation error with `size` axes or bands."""

    size: int
    error: float
    standard_error: float


@dataclass(frozen=True)
class FitRecord:
    """How a model came about. None of it affects predictions.

    Each of `parameters` can be read as an attribute of the record too, as in `record.ridge`.

    Attributes
    ----------
    parameters : those of the member whose axes are the model's
    class_counts : summed training weight of each class
    held_out_error : on rows that the model was not fitted to; None without validation
    error_by_dimension : the curve from which the number of axes or bands was chosen
    notes : what the user should know, each a sentence
    classifier : whether its only aim was a low error, as `BayesClassifier`'s is
    """

    parameters: MemberParameters
    class_counts: tuple[float, ...] = ()
    held_out_error: float | None = None
    error_by_dimension: tuple[CurvePoint, ...] = ()
    notes: tuple[str, ...] = ()
    classifier: bool = False

    def __getattr__(self, name: str) -> Any:
        if name not in MemberParameters._fields:
            raise AttributeError(f"a fit's record has no attribute {name!r}")
        return getattr(self.parameters, name)

    def fields(self) -> dict[str, Any]:
        """The parameters are left out, since their member saves them."""
        return {name: value for name, value in asdict(self).items() if name != "parameters"}

    @staticmethod
    def from_fields(fields: Fields, parameters: MemberParameters, n_classes: int) -> "FitRecord":
        counts = _floats(fields, "class_counts", None)
        if len(counts) not in (0, n_classes):
            raise ValueError('"class_counts" must have one number for each class.')
        curve = tuple(
            CurvePoint(int(point.number("size")), *map(point.number, ("error", "standard_error")))
            for point in fields.sections("error_by_dimension")
        )
        error = fields.number("held_out_error") if fields.has("held_out_error") else None
        notes, classifier = fields.items("notes", str), fields.scalar("classifier", bool)
        return FitRecord(parameters, counts, error, curve, notes, classifier)


def _floats(fields: Fields, name: str, length: int | None) -> tuple[float, ...]:
    return tuple(fields.array(name, (length,)).tolist())
