"""The options of a fit, checked once for the estimator and the command line alike."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.projection.problem import ORIGINS, Origin
from bayesproj.runtime.options import Auto, check_number


@dataclass(frozen=True)
class Settings:
    """See `BayesProjection` for each option. The seed travels with the rows' `Summary`."""

    n_components: int | Auto = "auto"
    criterion: Literal["bayes", "bhattacharyya"] = "bayes"
    solver: Literal["auto", "perturbation"] = "auto"
    priors: Any = None
    n_subclasses: int | Auto = 1
    pooling: float | Auto = "auto"
    ridge: float | Auto = "auto"
    refinement: int | Auto = "auto"
    costs: Any = None
    warp: bool | Auto = False
    #: Whether the axes are the aim. If not, only the error is, and "auto" takes a generous number.
    linear: bool = True

    def __post_init__(self) -> None:
        for name, allowed in (
            ("criterion", ("bayes", "bhattacharyya")),
            ("solver", ("auto", "perturbation")),
        ):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        check_number("n_components", self.n_components, Integral, 1)
        check_number("n_subclasses", self.n_subclasses, Integral, 1)
        check_number("refinement", self.refinement, Integral, 0)
        check_number("pooling", self.pooling, Real, 0)
        check_number("ridge", self.ridge, Real, 0)
        if self.solver == "perturbation" and self.n_subclasses not in (1, "auto"):
            raise ValueError(
                f"n_subclasses={self.n_subclasses} makes more than the two Gaussians that "
                'solver="perturbation" is for. Use solver="auto".'
            )

        if self.warp not in (True, False, "auto"):
            raise ValueError(f'warp must be "auto", True or False, not {self.warp!r}.')

    @staticmethod
    def classifier(**options: Any) -> "Settings":
        """The defaults of `BayesClassifier`, overridden by the options."""
        defaults: dict[str, Any] = {"n_subclasses": "auto", "warp": "auto", "linear": False}
        return Settings(**defaults | options)

    @staticmethod
    def of(estimator: Any) -> "Settings":
        """From an estimator's parameters of the same names. One with `warp` is a classifier."""
        names = (field.name for field in fields(Settings))
        options = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
        return Settings.classifier(**options) if "warp" in options else Settings(**options)

    @property
    def validates(self) -> bool:
        """Whether anything is left for validation to choose."""
        choices = self.n_components, self.n_subclasses, self.pooling, self.ridge, self.refinement
        return "auto" in choices

    @property
    def origins(self) -> tuple[Origin, ...]:
        """Where the search starts from."""
        return ORIGINS if self.solver == "auto" else ("perturbation",)

    def shrinkage(self, proposed: Shrinkage) -> Shrinkage:
        """The proposed shrinkage, overridden by whatever was given explicitly."""
        return Shrinkage(
            proposed.pooling if self.pooling == "auto" else self.pooling,
            proposed.ridge if self.ridge == "auto" else self.ridge,
        )

    def least_width(self, n_features: int) -> int:
        """Directions that a frame must keep. Dropping any is shrinkage, so with no ridge, all."""
        if self.ridge == 0:
            return n_features
        return 0 if self.n_components == "auto" else self.n_components

    def check_without_rows(self) -> None:
        """Refuse the options that statistics alone can't serve."""
        for name, allowed in (("n_subclasses", 1), ("refinement", 0)):
            if getattr(self, name) not in (allowed, "auto"):
                raise ValueError(
                    f"{name}={getattr(self, name)} needs rows, and here there are only "
                    f"statistics. Use fit, or set {name}={allowed}."
                )
