"""The one rule for a whole input that is unlike the training data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from bayesproj.model.corrections import farthest_column, likely_cause
from bayesproj.model.passage import Passage
from bayesproj.model.stages import Stages
from bayesproj.model.typicality.gauge import Gauge
from bayesproj.model.typicality.stage import ATYPICAL
from bayesproj.runtime.arrays import Array, Floats, to_host
from bayesproj.runtime.wording import percent

Model = TypeVar("Model", bound=Stages)

#: Fewer rows than this say nothing about their input, unless they are gross.
_FEWEST_ROWS = 20
#: About how many rows `predict` looks at.
_GLANCE = 64


class UnlikeWarning(UserWarning):
    """Most rows given to `predict` are grossly unlike every class."""


def check_alike(
    model: Stages,
    X: Any,
    *,
    unit: str = "row",
    names: Sequence[str] | None = None,
    insist: bool = False,
) -> list[str]:
    """Refuse an input that is mostly unlike the training data, or return notes on it.

    It is refused if most of it is grossly unlike every class. So it is if most is atypical or
    huddles near 0, and a scale, an offset or another order of columns would cure that.
    X is a sample of the input, in the columns of `model.narrowed()`, which `names` names. If the
    user should `insist`, the refusal becomes a note.
    """
    gauge = Gauge(model.narrowed())
    X, distances = _measured(gauge, X)
    if not len(X):
        return []
    atypical, gross = _shares(gauge, X, distances)
    usual_atypical, usual_gross = gauge.usual_shares
    enough, mostly_gross = len(X) >= _FEWEST_ROWS, gross > _most(usual_gross)
    suspect = enough and (atypical > _most(usual_atypical) or gauge.collapsed(X))
    cause = likely_cause(gauge, X, unit, names) if mostly_gross or suspect else None
    if cause or mostly_gross:
        complaint = (
            f"Most {unit}s are unlike every class that the model knows. "
            f"{cause or farthest_column(gauge, X, names)}"
        )
        if insist:
            return [complaint]
        cloud = unit == "pixel" and not cause
        remedy = "Correct the input" + ", mask any cloud with --mask" * cloud
        raise ValueError(
            f"the input is unlike the training data. {complaint} {remedy}, or insist with "
            "--any-units."
        )
    if enough and atypical > min(2 * usual_atypical + 8 * ATYPICAL, _most(usual_atypical)):
        return [
            f"{percent(atypical)} of the {unit}s sampled are atypical of every class, against "
            f"about {percent(usual_atypical)} in the training input. If they come from another "
            "sensor, season or population, the model's accuracy may not hold for them."
        ]
    return []


def with_usual_shares(model: Model, X: Any) -> Model:
    """The model, knowing from a sample X how atypical its whole training input was.

    Most of a scene may be of kinds that nobody labelled, and the next scene is no worse for that.
    """
    gauge, stage = Gauge(model.narrowed()), model.typicality_stage
    X, distances = _measured(gauge, X)
    if stage is None or not len(X):
        return model
    atypical, gross = _shares(gauge, X, distances)
    stage = replace(stage, usual_atypical=max(atypical, ATYPICAL), usual_gross=gross)
    return replace(model, typicality_stage=stage)


def first_look(passage: Passage, X: Array) -> str | None:
    """A complaint if most of a few rows spread over X are gross. It takes microseconds if not."""
    step = X.shape[0] // _GLANCE | 1  # odd, in case two kinds of row alternate
    X, gauge = to_host(passage.narrowed(X[::step, :])), passage.gauge
    if gauge.plainly_near(X):
        return None
    X, distances = _measured(gauge, X)
    if not len(X) or _shares(gauge, X, distances)[1] <= _most(gauge.usual_shares[1]):
        return None
    return (
        "Most rows are grossly unlike every class, so their labels mean little. "
        f"{farthest_column(gauge, X, None)} Check the units and the order of the columns; "
        "`typicality` tells such rows from the rest."
    )


def _measured(gauge: Gauge, X: Any) -> tuple[Floats, Floats]:
    """The rows that have enough left to judge, and their squared distances as they stand."""
    X = gauge.judgeable(X)
    return X, gauge.raw_distances(X)


def _shares(gauge: Gauge, X: Floats, distances: Floats) -> tuple[float, float]:
    """The shares of atypical rows and of gross ones."""
    gross = (distances > gauge.gross_limit) & gauge.may_be_gross(X)
    return float(np.mean(distances > gauge.atypical_limit)), float(gross.mean())


def _most(usual: float) -> float:
    """Half of the rows, beyond those that are usually so."""
    return (1 + usual) / 2
