"""`bayesproj evaluate`."""

from pathlib import Path
from typing import Any

import click

from bayesproj.cli.opening import open_source
from bayesproj.cli.options import (
    ANY_UNITS,
    JSON,
    LABELLED,
    MODEL,
    PRIORS,
    REPORT,
    Command,
)
from bayesproj.cli.outcome import Outcome
from bayesproj.cli.training import check_outputs, present


@click.command(cls=Command, params=[MODEL, PRIORS, ANY_UNITS, REPORT, JSON, *LABELLED])
def evaluate(
    model_file: Path, priors: str | None, report: Path | None, as_json: bool, **reading: Any
) -> None:
    """Score a saved model on labelled rows.

    The scores are held-out ones only if the model was not fitted to these rows.

    \b
    Examples:
      bayesproj evaluate model.json test.csv --label class
      bayesproj evaluate model.json B*.TIF --training checkpoints.gpkg --label class
    """
    from bayesproj.cli.priors import under_priors
    from bayesproj.cli.scoring import unknown_classes
    from bayesproj.model.file import load
    from bayesproj.validation.evaluation import confusion_of

    model, notes = under_priors(load(model_file), priors)
    source = open_source(**reading)
    check_outputs((model_file, *source.paths), report)
    confusion = confusion_of(model.narrowed(), source.rows(model))
    labelled = [reading["training"]] if reading["training"] else reading["paths"]
    outcome = Outcome(
        model,
        source,
        lambda: source.dataset(0, model),
        confusion,
        lda=None,
        scored_on=", ".join(Path(path).name for path in labelled),
        losses=source.losses,
        notes=notes + unknown_classes(model, confusion),
        trained=False,
    )
    present(outcome, report, as_json)
