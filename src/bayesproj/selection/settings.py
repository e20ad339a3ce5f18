"""The options of a selection, checked once for the estimator and the command line alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

from bayesproj.model.preprocessing import Spec
from bayesproj.runtime.limits import Auto, check_number
from bayesproj.statistics.labels import show
from bayesproj.statistics.summary import Summary

#: Numbers of columns.
Subset: TypeAlias = tuple[int, ...]
_OBJECTIVES = ("error", "worst_pair")


@dataclass(frozen=True)
class SelectionSettings:
    """See `BayesSelector` for each option. `include` and `exclude` come from `column_numbers`."""

    size: int | Auto = "auto"
    objective: Literal["error", "worst_pair"] = "error"
    include: Subset = ()
    exclude: Subset = ()
    priors: Any = None
    n_subclasses: int | Auto = "auto"
    costs: Any = None
    width: int = 1
    preprocess: Spec | None = None

    def __post_init__(self) -> None:
        check_number("the number of features to select", self.size, Integral, 1)
        check_number("n_subclasses", self.n_subclasses, Integral, 1)
        if isinstance(self.width, bool) or not isinstance(self.width, Integral) or self.width < 1:
            raise ValueError(f"width must be a whole number from 1 up, not {self.width!r}.")
        if self.objective not in _OBJECTIVES:
            raise ValueError(f"objective must be one of {_OBJECTIVES}, not {self.objective!r}.")


def column_numbers(given: Any, summary: Summary, option: str) -> Subset:
    """The numbers of features given by number or by name: none, one or several."""
    if given is None:
        return ()
    names, n_features = summary.sample.names or (), summary.n_features
    number_of = {name: number for number, name in enumerate(names)}
    numbers = set()
    for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        is_number = not isinstance(item, bool) and isinstance(item, Integral)
        if isinstance(item, str) and item in number_of:
            numbers.add(number_of[item])
        elif is_number and 0 <= int(item) < n_features:
            numbers.add(int(item))
        else:
            raise ValueError(
                f"{option} holds {show(item)}, which is not a feature. Give numbers from 0 to "
                f"{n_features - 1}{', or names of columns' if names else ''}."
            )
    return tuple(sorted(numbers))
