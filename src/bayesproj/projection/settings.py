"""The options of a fit, checked once for the estimator and the command line alike."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias, cast, get_args

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.preprocessing import Spec
from bayesproj.model.record import MemberParameters, Start
from bayesproj.projection.workspace import least_width
from bayesproj.runtime.limits import Auto, check_number

#: A shrinkage: one for both, or one for the search and one for the classifier.
Amount: TypeAlias = float | tuple[float, float] | Auto


@dataclass(frozen=True)
class Settings:
    """The options of `BayesProjection`, which describes each."""

    n_components: int | Auto = "auto"
    criterion: Literal["bayes", "bhattacharyya"] = "bayes"
    solver: Auto | Start = "auto"
    priors: Any = None
    n_subclasses: int | Auto = 1
    pooling: Amount = "auto"
    ridge: Amount = "auto"
    refinement: int | Auto = "auto"
    costs: Any = None
    warp: bool | Auto = False
    preprocess: Spec | None = None
    #: Whether the search for subclasses must be short, as it is after a selection of columns.
    quick: bool = False

    def __post_init__(self) -> None:
        for name, allowed in (
            ("criterion", ("bayes", "bhattacharyya")),
            ("solver", ("auto", *get_args(Start))),
        ):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        check_number("n_components", self.n_components, Integral, 1)
        check_number("n_subclasses", self.n_subclasses, Integral, 1)
        check_number("refinement", self.refinement, Integral, 0)
        for name, amount in (("pooling", self.pooling), ("ridge", self.ridge)):
            paired = isinstance(amount, tuple) and len(amount) == 2 and str not in map(type, amount)
            for value in cast(Any, amount) if paired else [amount]:
                check_number(name, value, Real, 0)
        if self.solver == "perturbation" and self.n_subclasses not in (1, "auto"):
            raise ValueError(
                f"{self.n_subclasses} subclasses make more than the two Gaussians that the "
                "perturbation solver is for. Use the default solver."
            )

        if self.warp not in (True, False, "auto"):
            raise ValueError(f'warp must be "auto", True or False, not {self.warp!r}.')

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """From those of an estimator's parameters that have the same names."""
        given = estimator.get_params(deep=False)
        return cls(
            **{field.name: given[field.name] for field in fields(cls) if field.name in given}
        )

    @property
    def validates(self) -> bool:
        """Whether anything is left for validation to choose."""
        choices = self.n_components, self.n_subclasses, self.pooling, self.ridge, self.refinement
        return "auto" in (*choices, self.warp)

    @property
    def moments_only(self) -> bool:
        """Whether the papers' method was asked for: no descent on the rows at all."""
        return self.refinement == 0 and self.solver == "auto"

    @property
    def start(self) -> Start:
        """Where the axes come from, unless validation finds better."""
        return "search" if self.solver == "auto" else self.solver

    def imposed_on(self, parameters: MemberParameters) -> MemberParameters:
        """The parameters, with the options that no trial varies."""
        if self.refinement != "auto":
            parameters = parameters._replace(refinement_steps=int(self.refinement))
        return parameters._replace(criterion=self.criterion, moments_only=self.moments_only)

    def shrinkage(self, proposed: Shrinkage, classifier: bool = False) -> Shrinkage:
        """The proposed shrinkage of the search, or of the classifier, unless one was given."""

        def amount(given: Amount, otherwise: float) -> float:
            if isinstance(given, tuple):
                return given[classifier]
            return otherwise if given == "auto" else given

        return Shrinkage(amount(self.pooling, proposed.pooling), amount(self.ridge, proposed.ridge))

    def ladders(
        self, ridges: Sequence[float], poolings: Sequence[float]
    ) -> tuple[Sequence[float], Sequence[float]]:
        """The ladders to search, empty for a shrinkage that was given."""
        return ridges if self.ridge == "auto" else (), poolings if self.pooling == "auto" else ()

    @property
    def least_width(self) -> int:
        return least_width(0 if self.n_components == "auto" else self.n_components, self.ridge)

    def check_without_rows(self) -> None:
        """Refuse the options that statistics alone can't serve."""
        if self.preprocess not in (None, "none", "auto"):
            raise ValueError("preprocess needs rows, and here there are only statistics. Use fit.")
        for name, allowed in (("n_subclasses", 1), ("refinement", 0)):
            if getattr(self, name) not in (allowed, "auto"):
                raise ValueError(
                    f"{name}={getattr(self, name)} needs rows, and here there are only "
                    f"statistics. Use fit, or set {name}={allowed}."
                )


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """The options of `BayesClassifier`, whose aim is the lowest error rather than few axes."""

    n_subclasses: int | Auto = "auto"
    warp: bool | Auto = "auto"
    preprocess: Spec | None = "auto"
