"""`bayesproj select`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from click import Choice, IntRange, Option

from bayesproj.cli.opening import open_source
from bayesproj.cli.options import LABELLED, TRAINING, Command
from bayesproj.cli.printing import percent, say, table
from bayesproj.cli.training import Training, finish, read_training, train
from bayesproj.cli.types import NumberOr

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel
    from bayesproj.runtime.arrays import Floats
    from bayesproj.selection.fit import Selection
    from bayesproj.statistics.dataset import Dataset
    from bayesproj.statistics.summary import Summary


_MODEL = [
    Option(
        ["-k", "--count", "size"],
        default="auto",
        type=NumberOr(IntRange(1), "auto"),
        help="How many features or bands.",
    ),
    Option(
        ["--objective"],
        default="error",
        type=Choice(["error", "worst-pair"]),
        help="Lower the overall error, or that of the two classes that are hardest to tell apart.",
    ),
    Option(
        ["--require"],
        multiple=True,
        metavar="LIST",
        help="Must be chosen: names, patterns (B8*), ranges (b1:b9) or wavelengths (660-670nm).",
    ),
    Option(["--forbid"], multiple=True, metavar="LIST", help="Must not be chosen."),
    Option(
        ["--subclasses", "n_subclasses"],
        default="auto",
        type=NumberOr(IntRange(1), "auto"),
        help="Gaussians in each class.",
    ),
]


@click.command(cls=Command, params=[*_MODEL, *TRAINING, *LABELLED])
def select(
    size: int | Literal["auto"],
    objective: str,
    require: tuple[str, ...],
    forbid: tuple[str, ...],
    n_subclasses: int | Literal["auto"],
    priors: str | None,
    test: tuple[Path, ...],
    seed: int,
    output: Path | None,
    report: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Find the best few of the original features or bands.

    The scores come from rows that took no part in the choice. The saved model predicts and
    evaluates like any other, and reads only the chosen features.

    \b
    Examples:
      bayesproj select samples.csv --label class -k 5 -o model.json
      bayesproj select cube.hdr --training polygons.shp --label class --forbid 1340-1460nm
    """
    from bayesproj.cli.select_features import feature_numbers
    from bayesproj.selection import fit as selection
    from bayesproj.selection.settings import SelectionSettings

    training = Training(priors, test, seed, output, report, as_json)
    worst_pair = objective == "worst-pair"
    settings = SelectionSettings(
        size, "worst_pair" if worst_pair else "error", n_subclasses=n_subclasses
    )
    source = open_source(**reading)
    dataset = read_training(source, training)
    settings = replace(
        settings,
        include=feature_numbers(dataset, require, "--require"),
        exclude=feature_numbers(dataset, forbid, "--forbid"),
    )
    settings.sizes(dataset.summary)
    found: list[Selection] = []

    def fit(summary: Summary, priors: Floats) -> FittedModel:
        whole = summary is dataset.summary
        found[:] = [selection.select(summary, replace(settings, priors=priors), final=whole)]
        return found[0].model

    outcome = train(source, training, fit, dataset)
    finish(
        outcome,
        training,
        lambda: _print_selection(found[0], dataset, worst_pair),
        {"objective": objective, **_as_record(found[0], dataset)},
    )


def _print_selection(found: Selection, dataset: Dataset, worst_pair: bool) -> None:
    from bayesproj.cli.select_features import feature_noun, feature_title

    noun = feature_noun(dataset)
    table(
        (f"chosen {noun}", "worth", "near-equivalents"),
        [
            (
                feature_title(dataset, choice.column),
                f"{choice.worth:.3f}",
                ", ".join(feature_title(dataset, other) for other in choice.equivalents) or "-",
            )
            for choice in found.choices
        ],
        "<><",
    )
    say(f"Worth is how much the smoothed error rises without the {noun}.")
    if curve := found.model.record.error_by_dimension:
        say()
        table(
            (f"{noun}s", "worst pair's error" if worst_pair else "error", "standard error"),
            [(point.size, percent(point.error), percent(point.standard_error)) for point in curve],
            ">",
        )
        say("These are held-out errors of adding one at a time, before any swaps or subclasses.")


def _as_record(found: Selection, dataset: Dataset) -> dict[str, Any]:
    from bayesproj.cli.select_features import feature_names, feature_record

    names = feature_names(dataset)
    return {
        "selected": [names[column] for column in found.model.features.selected or ()],
        "choices": [
            {
                **feature_record(dataset, choice.column),
                "worth": choice.worth,
                "equivalents": [feature_record(dataset, other) for other in choice.equivalents],
            }
            for choice in found.choices
        ],
    }
