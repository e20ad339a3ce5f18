"""The text of --priors and --costs, as numbers for the classes."""

import csv
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from bayesproj.model.costs import costs_for
from bayesproj.model.fitted import FittedModel
from bayesproj.model.priors import priors_for
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.quoting import listing, quote

_FORMS = {
    "--priors": "balanced, proportional or numbers such as oak=0.7,ash=0.3",
    "--costs": "a CSV file, or a list of TRUE:GIVEN=COST such as bad:good=5",
}


def with_decisions(
    model: FittedModel, priors: str | None, costs: str | None
) -> tuple[FittedModel, tuple[str, ...]]:
    """The model under the priors and costs that are given, and notes on what stays as it was."""
    notes = []
    if priors is not None:
        counts = np.array(model.record.class_counts)
        model, bound = model.with_priors(parse_priors(priors, model.classes_, counts))
        notes.append(
            "The axes were chosen under other priors. For these Gaussians, the least error that "
            f"any axes can reach has moved by at most {min(bound, 1):.3g}."
        )
    if costs is not None:
        model = model.with_costs(parse_costs(costs, model.classes_))
        notes.append("The labels follow these costs, but the axes were not chosen for them.")
    return model, tuple(notes)


def parse_priors(text: str | None, labels: Labels, counts: Floats) -> Floats | None:
    if text is None:
        return None
    if text in ("balanced", "equal"):
        return priors_for(labels, text)
    if text == "proportional":
        if not counts.size:
            raise ValueError("--priors: the model does not record its class sizes. List them.")
        return np.asarray(counts / counts.sum())
    names = [str(label) for label in labels.tolist()]
    if "=" not in text:
        shares = [_number(item, "--priors") for item in text.split(",")]
        _check_order(names)
        return priors_for(labels, shares)
    given = _listed(text, "--priors", names, lambda name: name in names)
    if set(given) != set(names):
        odd = min(set(given) - set(names) or set(names) - set(given))
        raise ValueError(
            f"--priors must name just the classes, {listing(names)}, but differs at {quote(odd)}."
        )
    return priors_for(labels, [given[name] for name in names])


def parse_costs(text: str | None, labels: Labels) -> Floats | None:
    """From a list or a file. A mistake that is left out costs 1."""
    if text is None or text == "equal":
        return None
    by_name = {str(label): label for label in labels.tolist()}

    def pair(item: str) -> tuple[str, str] | None:
        """A label may hold colons, so each is tried."""
        colons = (found.start() for found in re.finditer(":", item))
        halves = ((item[:at].strip(), item[at + 1 :].strip()) for at in colons)
        return next((both for both in halves if set(both) <= set(by_name)), None)

    files = cost_files(text)
    items = _tabled(*files) if files else _listed(text, "--costs", list(by_name), pair)
    costs = {}
    for item, cost in items.items():
        if (names := pair(item)) is None:
            raise ValueError(
                f"--costs: {quote(item)} is not TRUE:GIVEN for two of the classes, "
                f"{listing(list(by_name))}."
            )
        costs[by_name[names[0]], by_name[names[1]]] = cost
    return costs_for(labels, costs)


def cost_files(text: str | None) -> tuple[Path, ...]:
    """The file that --costs names, if it names one."""
    return () if text is None or text == "equal" or "=" in text else (Path(text),)


def _listed(
    text: str, flag: str, names: list[str], is_key: Callable[[str], object]
) -> dict[str, float]:
    """KEY=NUMBER,... A label may hold commas and equals signs; a number holds neither."""
    given: dict[str, float] = {}
    pending, commas = "", any("," in name for name in names)
    for item in text.split(","):
        key, equals, number = (part.strip() for part in (pending + item).rpartition("="))
        if not equals or (commas and not is_key(key)):
            pending += item + ","
            continue
        if key in given:
            raise ValueError(f"{flag} names {quote(key)} twice.")
        given[key], pending = _number(number, flag), ""
    if pending:
        raise ValueError(
            f"{flag} takes {_FORMS[flag]}, not {quote(pending[:-1])}. "
            f"The classes are {listing(names)}."
        )
    return given


def _tabled(path: Path) -> dict[str, float]:
    """A row for each true class and a column for each label given, each headed by its name."""
    if not path.is_file():
        raise ValueError(f"--costs takes {_FORMS['--costs']}, and there is no file {path}.")
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() or [""]
    separator = max(",;\t", key=lines[0].count)
    rows = [row for row in csv.reader(lines, delimiter=separator) if any(row)]
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError(
            f"--costs: {path} must have a row for each true class and a column for each label "
            "given, with the labels in its first row and column, after a corner cell."
        )
    if len({row[0] for row in rows[1:]}) < len(rows) - 1 or len(set(rows[0])) < len(rows[0]):
        raise ValueError(f"--costs: {path} names a class in two rows, or in two columns.")
    return {
        f"{row[0]}:{given}": _number(
            cell.replace(",", ".") if separator == ";" else cell, "--costs"
        )
        for row in rows[1:]
        for given, cell in zip(rows[0][1:], row[1:], strict=True)
        if cell.strip()
    }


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


def _number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{flag} takes {_FORMS[flag]}, not {quote(text)}.") from None
