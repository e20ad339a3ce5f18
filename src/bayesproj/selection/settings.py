"""The options of a selection, checked once for the estimator and the command line alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

from bayesproj.runtime.options import Auto, check_number
from bayesproj.statistics.labels import check_learnable, show
from bayesproj.statistics.summary import Summary

#: Numbers of columns.
Subset: TypeAlias = tuple[int, ...]
#: "auto" tries at most this many columns beyond those that must be in.
MOST_AUTOMATIC = 40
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

    def __post_init__(self) -> None:
        check_number("the number of features to select", self.size, Integral, 1)
        check_number("n_subclasses", self.n_subclasses, Integral, 1)
        if self.objective not in _OBJECTIVES:
            raise ValueError(f"objective must be one of {_OBJECTIVES}, not {self.objective!r}.")

    def sizes(self, summary: Summary, strict: bool = True) -> range:
        """The sizes that a search passes through. Refuses options that the data can't meet.

        A training fold is not held `strict`ly to that: a feature may vary only outside it.
        """
        if strict:
            check_learnable(summary.labels, summary.sizes)
        if both := set(self.include) & set(self.exclude):
            names = summary.sample.names
            column = names[min(both)] if names else min(both)
            raise ValueError(f"the feature {column!r} is both required and ruled out.")
        low, high = summary.feature_range
        usable = high > low
        usable[list(self.include)], usable[list(self.exclude)] = True, False
        n_usable, n_required = int(usable.sum()), len(self.include)
        most = min(n_usable, n_required + MOST_AUTOMATIC) if self.size == "auto" else self.size
        if most < 1 or (strict and most > n_usable):
            raise ValueError(
                f"can't select {max(most, 1)} of n_features={summary.n_features}: "
                f"{n_usable} are neither constant nor ruled out."
            )
        if most < n_required:
            raise ValueError(
                f"{n_required} features are required, which is more than the {most} to select."
            )
        return range(max(n_required, 1), most + 1)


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
