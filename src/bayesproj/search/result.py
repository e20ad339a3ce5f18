"""What a search returns, and the checks that every search makes first."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, get_args

from bayesproj.criteria.prepare import present
from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats
from bayesproj.search.curve import CriterionName

Reason: TypeAlias = Literal["global optimum", "converged", "step limit", "plateau", "expansion"]


@dataclass(frozen=True, eq=False)
class Projection:
    """The axes that a search found.

    Attributes
    ----------
    components : (k, n), in the canonical basis: white, in order of how much they separate
    value : the criterion on these axes, under the true priors
    stop : why the search ended
        "global optimum": no axes do better;
        "converged": the best of the local optima that were reached;
        "step limit": the value was still falling slowly;
        "plateau": no axes were found that beat always guessing the likeliest class;
        "expansion": a closed-form approximation, with no search.
    criterion : "bayes" or "bhattacharyya"
    standard_error : of a sampled value, which is taken on points that the search never saw
    n_steps : of the last descent
    """

    components: Floats
    value: float
    stop: Reason
    criterion: CriterionName
    standard_error: float = 0.0
    n_steps: int = 0


def check_criterion(criterion: object) -> None:
    if criterion not in get_args(CriterionName):
        raise ValueError(f'criterion must be "bayes" or "bhattacharyya", not {criterion!r}.')


def checked_problem(classes: GaussianClasses, k: object) -> GaussianClasses:
    """The classes that are `present`, once k is known to suit them."""
    classes = present(classes)
    if isinstance(k, bool) or not (isinstance(k, Integral) and 1 <= int(k) <= classes.n_features):
        raise ValueError(
            f"the number of axes must be an integer from 1 to the {classes.n_features} features, "
            f"but is {k!r}."
        )
    if classes.n_classes < 2:
        raise ValueError(
            "only 1 class has a positive prior, so all axes are equally good. "
            "Give at least 2 classes a prior."
        )
    return classes


def require_two_gaussians(classes: GaussianClasses, method: str, remedy: str) -> None:
    if len(classes.means) > 2:
        found = f"{classes.n_classes} classes made of {len(classes.means)} Gaussians"
        raise ValueError(
            f"{method} is for two classes of one Gaussian each, but there are {found}. {remedy}"
        )
