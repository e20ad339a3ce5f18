"""The list of commands."""

import click

from bayesproj.cli.assess import assess
from bayesproj.cli.change import change
from bayesproj.cli.evaluate import evaluate
from bayesproj.cli.extract import extract
from bayesproj.cli.fit import fit
from bayesproj.cli.inspect import inspect
from bayesproj.cli.predict import predict
from bayesproj.cli.sample import sample
from bayesproj.cli.select import select
from bayesproj.cli.separability import separability
from bayesproj.cli.transform import transform

_FOR_MODELS = [fit, predict, transform, evaluate, inspect, separability, select]
_FOR_MAPS = [extract, change, sample, assess]


@click.group(
    commands=_FOR_MODELS + _FOR_MAPS,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(package_name="bayesproj", prog_name="bayesproj")
def app() -> None:
    """Find the few axes, or bands, on which classes are least often confused.

    Every command takes a table (CSV, TSV, Parquet, xlsx) or a scene.

    \b
    Example:
      bayesproj fit samples.csv --label class -o model.json
      bayesproj predict model.json new.csv -o predicted.csv
    """
