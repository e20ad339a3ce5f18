"""Read, hold out, fit, save, report and print: the flow that `fit` and `select` share."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from bayesproj.cli import printing, verdict
from bayesproj.cli.describe import print_losses, print_notes
from bayesproj.cli.outcome import Outcome
from bayesproj.runtime.files import check_output
from bayesproj.runtime.wording import FitNote
from bayesproj.tables.formats import PARQUET, TEXT, WORKBOOK, suffix
from bayesproj.workflow.source import Source

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel
    from bayesproj.runtime.arrays import Floats
    from bayesproj.statistics.dataset import Dataset
    from bayesproj.statistics.summary import Summary

Fit: TypeAlias = "Callable[[Summary, Floats], FittedModel]"


@dataclass(frozen=True)
class Training:
    priors: str | None
    test: tuple[Path, ...]
    seed: int
    output: Path | None
    report: Path | None
    as_json: bool


def read_training(source: Source, training: Training) -> Dataset:
    """The labelled rows, once it is certain that the outputs can be written."""
    inputs = source.paths
    if training.test:
        inputs += source.for_testing(training.test).paths
    check_outputs(inputs, training.report, training.output)
    return source.dataset(training.seed)


def check_outputs(inputs: tuple[Path, ...], report: Path | None, model: Path | None = None) -> None:
    """Refuse, before any long work, outputs that would replace an input or another kind of file."""
    for path in filter(None, (model, report)):
        check_output(path, inputs)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so {report} must end in .html.")
    if model and suffix(model) in (*TEXT, *PARQUET, *WORKBOOK, ".tif", ".tiff"):
        raise ValueError(
            f"-o saves the model, as JSON, so {model} is the wrong name for it. "
            "`bayesproj predict` then writes tables and maps."
        )
    if model and report and model.resolve() == report.resolve():
        raise ValueError(f"the model and the report would both be {model}. Give two names.")


def train(source: Source, training: Training, fit: Fit, dataset: Dataset | None = None) -> Outcome:
    """Fit to all rows, and score beside LDA on rows that neither was fitted to.

    `fit(summary, priors)` is called for each fold, if there are any, and last on all rows.
    """
    from bayesproj.cli.priors import resolve_priors
    from bayesproj.cli.scoring import cross_validate, score_on

    rows = dataset or read_training(source, training)
    priors = resolve_priors(training.priors, rows)
    scores = None if training.test else cross_validate(rows, fit, priors)
    with printing.progress("Fitting"), warnings.catch_warnings():
        warnings.simplefilter("ignore", FitNote)  # they are printed with the result
        model = fit(rows.summary, priors)
    model = replace(model, features=replace(model.features, wavelengths=rows.wavelengths))
    scores = scores or score_on(source, training.test, model, rows)
    error = scores.model.error if scores.model else None
    return Outcome(
        replace(model, record=replace(model.record, held_out_error=error)),
        source,
        lambda: rows,
        scores.model,
        scores.lda,
        scores.scored_on,
        rows.losses + scores.losses,
        rows.notes + model.record.notes + scores.notes,
    )


def finish(
    outcome: Outcome,
    training: Training,
    details: Callable[[], None] | None = None,
    record: dict[str, Any] | None = None,
) -> None:
    """Save the model and present it. `details` prints more text, and `record` adds to the JSON."""
    if training.output is not None:
        outcome.model.save(training.output)
    saved = training.output and str(training.output)
    present(
        outcome, training.report, training.as_json, details, {"output": saved, **(record or {})}
    )
    if not training.as_json:
        printing.say(
            f"Saved the model, fitted to all {outcome.dataset.unit}s, as {saved}"
            if saved
            else "The model is not saved. Add -o model.json to keep it."
        )


def present(
    outcome: Outcome,
    path: Path | None,
    as_json: bool,
    details: Callable[[], None] | None = None,
    record: dict[str, Any] | None = None,
) -> None:
    """Write the report, if one is asked for, and print the outcome."""
    report = path and str(path)
    if path is not None:
        from bayesproj.cli.report import write_report

        write_report(path, outcome)
    if as_json:
        printing.print_json({**verdict.as_record(outcome), "report": report, **(record or {})})
        return
    verdict.print_scores(outcome)
    if details is not None:
        details()
        printing.say()
    print_losses(outcome.losses)
    print_notes(outcome.notes)
    if report:
        printing.say(f"Wrote the report to {report}")
