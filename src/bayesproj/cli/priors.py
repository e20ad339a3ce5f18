"""The text of --priors, as one number for each class."""

import re
from itertools import pairwise

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import priors_for
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.quoting import listing, quote
from bayesproj.statistics.dataset import Dataset


def resolve_priors(text: str | None, dataset: Dataset) -> Floats:
    """The priors to fit with. Unless given, the dataset says whether its proportions count."""
    text = text or ("equal" if dataset.equal_priors else "proportional")
    return _parse(text, dataset.summary.labels, dataset.summary.counts)


def under_priors(model: FittedModel, text: str | None) -> tuple[FittedModel, tuple[str, ...]]:
    """The model under other priors, if any are given, and a note on what that costs."""
    if text is None:
        return model, ()
    changed, bound = model.with_priors(
        _parse(text, model.classes_, np.array(model.record.class_counts))
    )
    return changed, (
        "The axes were chosen under other priors. For these Gaussians, the least error that any "
        f"axes can reach has moved by at most {min(bound, 1):.3g}.",
    )


def _parse(text: str, labels: Labels, counts: Floats) -> Floats:
    if text == "equal":
        return priors_for(labels, text)
    if text == "proportional":
        if not counts.size:
            raise ValueError("--priors: the model does not record its class sizes. List them.")
        return np.asarray(counts / counts.sum())
    names = [str(label) for label in labels.tolist()]
    if "=" not in text:
        shares = [_number(item) for item in text.split(",")]
        _check_order(names)
        return priors_for(labels, shares)
    # A label may hold commas and equals signs; a number holds neither.
    given: dict[str, float] = {}
    pending = ""
    for item in text.split(","):
        name, equals, number = (pending + item).rpartition("=")
        if not equals or (name.strip() not in names and any("," in name for name in names)):
            pending += item + ","
            continue
        if name.strip() in given:
            raise ValueError(f"--priors names {quote(name.strip())} twice.")
        given[name.strip()], pending = _number(number), ""
    if pending or set(given) != set(names):
        odd = pending[:-1] or min(set(given) - set(names) or set(names) - set(given))
        raise ValueError(
            f"--priors must name just the classes, {listing(names)}, but differs at {quote(odd)}."
        )
    return priors_for(labels, [given[name] for name in names])


def _check_order(names: list[str]) -> None:
    """Bare numbers need an order of the classes, and as text, 10 comes before 2."""
    for first, second in pairwise(names):
        if _natural(first) > _natural(second):
            raise ValueError(
                f"--priors: {quote(first)} sorts before {quote(second)}, so bare numbers are "
                f"easily misplaced. Name each class, as in {first}=0.1,{second}=0.2,..."
            )


def _natural(name: str) -> list[str | float]:
    """A key that sorts as people do: numbers by their value, and words in any case."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", name.casefold())
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(
            f"--priors takes equal, proportional or numbers such as oak=0.7,ash=0.3, "
            f"not {quote(text)}."
        ) from None
