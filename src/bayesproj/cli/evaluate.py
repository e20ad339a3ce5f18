"""`bayesproj evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bayesproj.cli import options

_OWN = [*options.DECISIONS, options.ANY_UNITS, options.POSITIVE, options.REPORT, options.JSON]


@click.command(cls=options.Command, params=[options.MODEL, *_OWN, *options.LABELLED])
def evaluate(
    model_file: Path,
    priors: str | None,
    costs: str | None,
    report: Path | None,
    as_json: bool,
    positive: str | None,
    **reading: Any,
) -> None:
    """Score a saved model on labelled rows.

    The scores are held-out ones only if the model was not fitted to these rows.

    \b
    Examples:
      bayesproj evaluate model.json test.csv --label class
      bayesproj evaluate model.json B*.TIF --training checkpoints.gpkg --label class
    """
    from bayesproj.cli.decisions import cost_files, with_decisions
    from bayesproj.cli.describe import file_names
    from bayesproj.cli.opening import open_source
    from bayesproj.cli.training import check_outputs, present
    from bayesproj.model.file import load
    from bayesproj.workflow.result import evaluate_model

    model, notes = with_decisions(load(model_file), priors, costs)
    source = open_source(**reading)
    check_outputs((model_file, *cost_files(costs), *source.paths), report)
    labelled = file_names(reading["training"] or reading["paths"])
    dataset = source.dataset(0, model) if report else None
    result = evaluate_model(model, source.rows(model), labelled, dataset)
    result = replace(result, skipped=source.skipped, notes=notes + result.notes)
    if hasattr(source, "overview"):
        result = replace(result, scored_unit="pixel")
    present(result, source, as_json, report, positive=positive)
