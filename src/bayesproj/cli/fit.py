"""`bayesproj fit`."""

from dataclasses import dataclass, field, replace
from typing import Literal

import click

from bayesproj.cli.declare import command, option
from bayesproj.cli.options import Input, Labelling, Shrinking, Training, auto_or
from bayesproj.cli.source import open_source
from bayesproj.cli.training import finish, train


@dataclass(frozen=True)
class Projecting:
    """Model"""

    n_components: int | Literal["auto"] = option(
        "-k", "--components", default="auto", help="How many axes.", **auto_or(int)
    )
    criterion: Literal["bayes", "bhattacharyya"] = option(
        "--criterion",
        default="bayes",
        type=click.Choice(["bayes", "bhattacharyya"]),
        help="Minimise the error itself, or its quicker bound.",
    )
    solver: Literal["auto", "perturbation"] = option(
        "--solver",
        default="auto",
        type=click.Choice(["auto", "perturbation"]),
        help="Descent, or a closed form for two classes.",
    )
    n_subclasses: int | Literal["auto"] = option(
        "--subclasses", default=1, help="Gaussians in each class.", **auto_or(int)
    )
    refinement: int | Literal["auto"] = option(
        "--refinement", default="auto", help="Steps of descent on the rows.", **auto_or(int)
    )
    shrinking: Shrinking = field(default_factory=Shrinking)


@command
def fit(inputs: Input, labelling: Labelling, projecting: Projecting, training: Training) -> None:
    """Find the axes, score them beside LDA, and save a model.

    The scores come from rows that were held out. The saved model is fitted to all rows.

    \b
    Examples:
      bayesproj fit samples.csv --label class -k 2 -o model.json --report report.html
      bayesproj fit B*.TIF --training polygons.shp --label class -o model.json
    """
    from bayesproj.projection.fit import fit_model
    from bayesproj.projection.settings import Settings

    settings = Settings(
        n_components=projecting.n_components,
        criterion=projecting.criterion,
        solver=projecting.solver,
        n_subclasses=projecting.n_subclasses,
        refinement=projecting.refinement,
        pooling=projecting.shrinking.pooling,
        ridge=projecting.shrinking.ridge,
    )
    outcome = train(
        open_source(inputs, labelling),
        training,
        lambda summary, priors: fit_model(summary, replace(settings, priors=priors)),
    )
    settings = replace(settings, priors=outcome.model.priors_)
    finish(replace(outcome, settings=settings), training)
