"""`bayesproj predict`."""

from pathlib import Path
from typing import Any, Literal

import click
from click import FloatRange, Option

from bayesproj.cli.opening import open_source
from bayesproj.cli.options import ANY_UNITS, DECISIONS, DESTINATION, JSON, MODEL, READING, Command
from bayesproj.cli.scene_options import MAP_PREDICTIONS
from bayesproj.cli.table_options import TABLE_PREDICTIONS
from bayesproj.cli.types import NumberOr
from bayesproj.cli.written import print_written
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
_OWN = [DESTINATION, *_EXTRAS, *DECISIONS, ANY_UNITS, JSON]


@click.command(cls=Command, params=[MODEL, *_OWN, *TABLE_PREDICTIONS, *MAP_PREDICTIONS, *READING])
def predict(
    model_file: Path,
    output: Path,
    probabilities: bool,
    confidence: bool,
    typicality: bool,
    reject: float | Literal["none"] | None,
    priors: str | None,
    costs: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Label every row of a table, or map a scene.

    A table keeps its rows, their order and its columns, and gains the column `predicted`.

    \b
    Examples:
      bayesproj predict model.json new.csv -o predicted.csv --probabilities
      bayesproj predict model.json B*.TIF -o map.tif
    """
    from bayesproj.cli.decisions import cost_files, with_decisions
    from bayesproj.model.fitted import load

    model, notes = with_decisions(load(model_file), priors, costs)
    source = open_source(**reading)
    check_output(output, (model_file, *cost_files(costs), *source.paths))
    extras = Extras(probabilities, confidence, typicality, reject)
    print_written(source.write_predictions(model, output, extras), output, as_json, notes)
