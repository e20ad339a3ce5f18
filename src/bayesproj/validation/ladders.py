"""The search over a setting: along a ladder of values, for as long as validation improves.

A trial is whatever the caller makes of a value. `attempt(best, value)` may start from the best
trial so far, and `beats(challenger, holder)` compares two.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.validation.held_out import SLIGHT

Trial = TypeVar("Trial")
Value = TypeVar("Value")

RIDGES = (1e-8, 5e-4, 0.005, 0.03, 0.15, 0.6, 2.5, 10.0, 50.0)
SUBCLASS_COUNTS = (2, 4, 16, 64, 256)


def poolings(n_dimensions: int, class_size: float) -> tuple[float, ...]:
    """From almost none to one covariance for all, for classes of about this many rows."""
    heavy = max(4 * n_dimensions, class_size / 4)
    return n_dimensions / 64, n_dimensions / 4, heavy, 1000 * max(heavy, class_size)


def climb(
    best: Trial,
    value: Value,
    rungs: Iterable[Value],
    attempt: Callable[[Trial, Value], Trial],
    beats: Callable[[Trial, Trial], bool],
    patience: int = 1,
) -> tuple[Trial, Value]:
    """The best trial and its value, after trying rungs until `patience` in a row have failed."""
    failures = 0
    for rung in rungs:
        trial = attempt(best, rung)
        if beats(trial, best):
            best, value, failures = trial, rung, 0
        elif (failures := failures + 1) == patience:
            break
    return best, value


def search_shrinkage(
    best: Trial,
    shrinkage: Shrinkage,
    attempt: Callable[[Trial, Shrinkage], Trial],
    beats: Callable[[Trial, Trial, float], bool],
    ridges: Sequence[float],
    poolings: Sequence[float],
) -> tuple[Trial, Shrinkage]:
    """Move the ridge, then the pooling, and if that moved, the ridge again.

    More shrinkage need only win, and less must win slightly. A shrinkage with an empty ladder stays
    as it is.
    """
    for name, ladder in (("ridge", ridges), ("pooling", poolings), ("ridge", ridges)):
        before, now = shrinkage, getattr(shrinkage, name)
        more = [rung for rung in ladder if rung > 2 * now]
        less = [rung for rung in reversed(ladder) if rung < now / 2]
        for rungs, margin in ((more, 0.0), (less, SLIGHT)):
            if shrinkage == before:
                best, shrinkage = climb(
                    best,
                    shrinkage,
                    [before._replace(**{name: rung}) for rung in rungs],
                    attempt,
                    lambda one, other, margin=margin: beats(one, other, margin),  # type: ignore[misc]
                )
        if name == "pooling" and shrinkage == before:
            break
    return best, shrinkage
