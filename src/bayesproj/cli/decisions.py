"""The text of --priors and --costs, as numbers for the classes."""

import csv
import re
from collections.abc import Mapping
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.model.decision import costs_for, priors_for
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.wording import listing, quote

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
    if "=" in text:
        by_name = dict(zip(names, labels.tolist(), strict=True))
        return priors_for(labels, _listed(text, "--priors", by_name))
    shares = [_number(item, "--priors") for item in text.split(",")]
    for first, second in pairwise(names):  # as text, 10 comes before 2
        if _natural(first) > _natural(second):
            raise ValueError(
                f"--priors: {quote(first)} sorts before {quote(second)}, so bare numbers are "
                f"easily misplaced. Name each class, as in {first}=0.1,{second}=0.2,..."
            )
    return priors_for(labels, shares)


def parse_costs(text: str | None, labels: Labels) -> Floats | None:
    """From a list or a file. A mistake that is left out costs 1."""
    if text is None or text == "equal":
        return None
    pairs = {f"{true}:{given}": (true, given) for true, given in product(labels.tolist(), repeat=2)}
    for path in cost_files(text):
        text = _as_list(path)
    return costs_for(labels, _listed(text, "--costs", pairs))


def cost_files(text: str | None) -> tuple[Path, ...]:
    """The file that --costs names, if it names one."""
    return () if text is None or text == "equal" or "=" in text else (Path(text),)


def _listed(text: str, flag: str, keys: Mapping[str, Any]) -> dict[Any, float]:
    """KEY=NUMBER,... by what `keys` gives for each key, which may hold commas and equals signs."""
    given = {}
    for item, number in re.findall(r"(.+?)(?:=\s*([-+.\d][^=,]*)(?:,|$)|$)", text):
        if (key := keys.get(item.strip())) is None:
            raise ValueError(
                f"{flag} takes {_FORMS[flag]}, and {quote(item)} is none of {listing(list(keys))}."
            )
        if key in given:
            raise ValueError(f"{flag} names {quote(item)} twice.")
        given[key] = _number(number, flag)
    return given


def _as_list(path: Path) -> str:
    """A file with a row for each true class and a column for each label given, as a list."""
    if not path.is_file():
        raise ValueError(f"--costs takes {_FORMS['--costs']}, and there is no file {path}.")
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() or [""]
    rows = list(filter(any, csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))))
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError(
            f"--costs: {path} must have a row for each true class and a column for each label "
            "given, with the labels in its first row and column, after a corner cell."
        )
    return ",".join(
        f"{row[0].strip()}:{given.strip()}={cell.replace(',', '.')}"
        for row in rows[1:]
        for given, cell in zip(rows[0][1:], row[1:], strict=True)
        if cell.strip()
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
