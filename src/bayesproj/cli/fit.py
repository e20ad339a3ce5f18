"""`bayesproj fit`."""

from typing import Any

import click
from click import Choice, FloatRange, IntRange, Option

from bayesproj.cli.options import LABELLED, TRAINING, Command, NumberOr

#: Any of these asks for linear axes in place of the classifier.
_AXES = [
    Option(
        ["-k", "--components", "n_components"],
        type=NumberOr(IntRange(1), "auto"),
        help="Find this many linear axes.  [default: fit the classifier, for the least error]",
    ),
    Option(
        ["--criterion"],
        type=Choice(["bayes", "bhattacharyya"]),
        help="Axes minimise the error itself, or its quicker bound.  [default: bayes]",
    ),
    Option(
        ["--solver"],
        type=Choice(["auto", "perturbation"]),
        help="Axes come from descent, or from a closed form for two classes.  [default: auto]",
    ),
]
_MODEL = [
    *_AXES,
    Option(
        ["--subclasses", "n_subclasses"],
        type=NumberOr(IntRange(1), "auto"),
        help="Gaussians in each class.  [default: auto; with -k, 1]",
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
_ONE_CLASS = Option(
    ["--one-class"],
    is_flag=True,
    help="Learn a single genuine class, to tell outliers from it. Of several, --positive names it.",
)


@click.command(cls=Command, params=[*_MODEL, _ONE_CLASS, *TRAINING, *LABELLED])
def fit(one_class: bool, **options: Any) -> None:
    """Fit a classifier, or with -k linear axes, score it beside LDA, and save it.

    The scores come from rows that were held out. The saved model is fitted to all rows.

    \b
    Examples:
      bayesproj fit samples.csv --label class -o model.json --report report.html
      bayesproj fit samples.csv --label class -k 2 --costs bad:good=5
      bayesproj fit B*.TIF --training polygons.shp --label class -o model.json
    """
    from bayesproj.cli.training import learn_one_class, train_and_present
    from bayesproj.projection.settings import ClassifierSettings, Settings

    values = {str(option.name): options.pop(str(option.name)) for option in _MODEL}
    given = {name: value for name, value in values.items() if value is not None}
    if one_class:
        unused = [options.pop(name) for name in ("priors", "costs", "test", "report", "context")]
        if any(unused) or set(given.values()) - {"auto"}:
            raise click.UsageError("--one-class takes no option that tunes or scores a classifier.")
        return learn_one_class(**options)
    linear = any(option.name in given for option in _AXES)
    settings = (Settings if linear else ClassifierSettings)(**given)
    return train_and_present(lambda dataset: settings, **options)
