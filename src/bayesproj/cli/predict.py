"""`bayesproj predict`."""

from pathlib import Path
from typing import Any

import click
from click import FloatRange, Option

from bayesproj.cli import options
from bayesproj.cli.describe import print_written
from bayesproj.cli.opening import open_source
from bayesproj.cli.options import MAP_PREDICTIONS, NumberOr
from bayesproj.runtime.files import check_output
from bayesproj.workflow.source import Extras

_EXTRAS = [
    Option(["--probabilities"], is_flag=True, help="Add the probability of each class."),
    Option(["--confidence"], is_flag=True, help="Add the probability of the predicted class."),
    Option(
        ["--typicality"], is_flag=True, help="Add a p-value for coming from one of the classes."
    ),
    Option(
        ["--reject"],
        type=NumberOr(FloatRange(0, 0.5, min_open=True), "none"),
        help="Give no label below this typicality: 0.01 loses about 1% of genuine rows.  "
        "[default: only what is grossly unlike every class]",
    ),
]
_OWN = [options.DESTINATION, *_EXTRAS, *options.DECISIONS, options.ANY_UNITS, options.JSON]
_READING = [*options.TABLE_PREDICTIONS, *MAP_PREDICTIONS, *options.READING]


@click.command(cls=options.Command, params=[options.MODEL, *_OWN, *_READING])
def predict(
    model_file: Path,
    output: Path,
    priors: str | None,
    costs: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Label every row of a table, or map a scene.

    A table keeps its rows, their order and its columns, and gains the column `predicted`.

    \b
    Examples:
      bayesproj predict model.json new.csv -o predicted.csv --probabilities
      bayesproj predict model.json B*.TIF -o map.tif
    """
    from bayesproj.cli.decisions import cost_files, with_decisions
    from bayesproj.model.file import load

    model, notes = with_decisions(load(model_file), priors, costs)
    extras = Extras(**{str(option.name): given.pop(str(option.name)) for option in _EXTRAS})
    source = open_source(**given)
    check_output(output, (model_file, *cost_files(costs), *source.paths))
    print_written(source.write_predictions(model, output, extras), output, as_json, notes)
