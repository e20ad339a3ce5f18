"""`bayesproj fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click import Choice, FloatRange, IntRange, Option

from bayesproj.cli.opening import open_source
from bayesproj.cli.options import LABELLED, TRAINING, Command
from bayesproj.cli.training import Training, finish, train
from bayesproj.cli.types import NumberOr

_MODEL = [
    Option(
        ["-k", "--components", "n_components"],
        default="auto",
        type=NumberOr(IntRange(1), "auto"),
        help="How many axes.",
    ),
    Option(
        ["--criterion"],
        default="bayes",
        type=Choice(["bayes", "bhattacharyya"]),
        help="Minimise the error itself, or its quicker bound.",
    ),
    Option(
        ["--solver"],
        default="auto",
        type=Choice(["auto", "perturbation"]),
        help="Descent, or a closed form for two classes.",
    ),
    Option(
        ["--subclasses", "n_subclasses"],
        default=1,
        type=NumberOr(IntRange(1), "auto"),
        help="Gaussians in each class.",
    ),
    Option(
        ["--refinement"],
        default="auto",
        type=NumberOr(IntRange(0), "auto"),
        help="Steps of descent on the rows.",
    ),
    Option(
        ["--pooling"],
        default="auto",
        type=NumberOr(FloatRange(0), "auto"),
        help="Rows' worth of the pooled covariance that each class borrows.",
    ),
    Option(
        ["--ridge"],
        default="auto",
        type=NumberOr(FloatRange(0), "auto"),
        help="Added to each variance, relative to their mean.",
    ),
]


@click.command(cls=Command, params=[*_MODEL, *TRAINING, *LABELLED])
def fit(
    priors: str | None,
    test: tuple[Path, ...],
    seed: int,
    output: Path | None,
    report: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Find the axes, score them beside LDA, and save a model.

    The scores come from rows that were held out. The saved model is fitted to all rows.

    \b
    Examples:
      bayesproj fit samples.csv --label class -k 2 -o model.json --report report.html
      bayesproj fit B*.TIF --training polygons.shp --label class -o model.json
    """
    from bayesproj.projection.fit import fit_model
    from bayesproj.projection.settings import Settings

    training = Training(priors, test, seed, output, report, as_json)
    settings = Settings(**{option.name: reading.pop(option.name) for option in _MODEL})
    outcome = train(
        open_source(**reading),
        training,
        lambda summary, priors: fit_model(summary, replace(settings, priors=priors)),
    )
    settings = replace(settings, priors=outcome.model.priors_)
    finish(replace(outcome, settings=settings), training)
