"""Read, train, save and present: the steps that `fit` and `select` share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.cli.decisions import cost_files, parse_costs, parse_priors
from bayesproj.cli.opening import open_source
from bayesproj.cli.outputs import check_outputs, present
from bayesproj.cli.printing import progress
from bayesproj.model.context import ContextChoice
from bayesproj.statistics.dataset import Dataset
from bayesproj.workflow.fitting import AnySettings
from bayesproj.workflow.folds import lda_beside
from bayesproj.workflow.positive import place_of_positive
from bayesproj.workflow.scoring import file_names, score_on_test
from bayesproj.workflow.training import train


def train_and_present(
    settings_for: Callable[[Dataset], AnySettings],
    *,
    priors: str | None,
    costs: str | None,
    test: tuple[str, ...],
    seed: int,
    output: Path | None,
    report: Path | None,
    as_json: bool,
    context: ContextChoice,
    positive: str | None,
    preprocess: str | None,
    **reading: Any,
) -> None:
    """Fit a model with the settings that suit the input, score it, save it and print the result."""
    source = open_source(context=context, **reading)
    tested = source.for_testing(test) if test else None
    inputs = (*source.paths, *(tested.paths if tested else ()), *cost_files(costs))
    check_outputs(inputs, report, output)
    dataset = source.dataset(seed)
    summary = dataset.summary
    place_of_positive(summary.labels, positive)  # refuses a wrong name before the fit
    settings = replace(
        settings_for(dataset),
        priors=parse_priors(priors, summary.labels, summary.counts),
        costs=parse_costs(costs, summary.labels),
    )
    if preprocess is not None:
        settings = replace(settings, preprocess=preprocess)
    with progress("Fitting"):
        result = train(
            dataset, settings, score=not test, curve=bool(report), context=context or "auto"
        )
    if tested:
        result = score_on_test(result, lda_beside(result.model, summary), tested, file_names(test))
    if output:
        result.model.save(output)
    present(result, source, as_json, report, output, settings, positive)
