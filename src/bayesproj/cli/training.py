"""Read, hold out, fit, save, report and print: the flow that `fit` and `select` share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from bayesproj.cli import printing, verdict
from bayesproj.cli.options import Reporting, Training
from bayesproj.cli.outcome import Outcome
from bayesproj.cli.source import Source
from bayesproj.runtime.files import check_output

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel
    from bayesproj.runtime.arrays import Floats
    from bayesproj.statistics.dataset import Dataset
    from bayesproj.statistics.summary import Summary

Fit: TypeAlias = "Callable[[Summary, Floats], FittedModel]"


def read_training(source: Source, training: Training) -> Dataset:
    """The labelled rows, once it is certain that the outputs can be written."""
    inputs = source.paths
    if training.test.paths:
        inputs += source.for_testing(training.test.paths).paths
    check_outputs(inputs, training.output, training.reporting.report)
    return source.dataset(training.seed.value)


def check_outputs(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Refuse, before any long work, outputs that would replace an input or each other."""
    paths, inputs = [path for path in outputs if path is not None], tuple(inputs)
    for path in paths:
        check_output(path, inputs)
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"the model and the report would both be {paths[0]}. Give two names.")


def train(source: Source, training: Training, fit: Fit, dataset: Dataset | None = None) -> Outcome:
    """Fit to all rows, and score beside LDA on rows that neither was fitted to.

    `fit(summary, priors)` is called for each fold, if there are any, and last on all rows.
    """
    raise NotImplementedError


def finish(
    outcome: Outcome,
    training: Training,
    details: Callable[[], None] | None = None,
    record: dict[str, Any] | None = None,
) -> None:
    """Save the model and present it. `details` prints more text, and `record` adds to the JSON."""
