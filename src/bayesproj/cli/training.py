"""Read, train, save and present: the steps of `fit`, `fit --one-class` and `select`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.cli.decisions import cost_files, parse_costs, parse_priors
from bayesproj.cli.describe import print_notes, print_skipped, skipped_record
from bayesproj.cli.opening import open_source
from bayesproj.cli.outputs import check_outputs, present
from bayesproj.cli.printing import print_json, progress, say
from bayesproj.model.context import ContextChoice
from bayesproj.runtime.quoting import listing, quote
from bayesproj.runtime.wording import counted
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.fitting import AnySettings
from bayesproj.workflow.folds import lda_beside
from bayesproj.workflow.one_class import fit_one_class
from bayesproj.workflow.positive import place_of_positive
from bayesproj.workflow.scoring import file_names, score_on_test
from bayesproj.workflow.training import train

_ONE_CLASS_LEVEL = 0.05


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


def learn_one_class(
    positive: str | None,
    preprocess: str | None,
    seed: int,
    output: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Fit to the rows of the only class, or of the `positive` one, and save the model."""
    source = open_source(**reading, one_class=not (reading["label"] or reading["training"]))
    check_outputs(source.paths, None, output)
    dataset = source.dataset(seed)
    rows, names = dataset.summary.sample, list(map(str, dataset.summary.labels.tolist()))
    if (name := names[0] if positive is None and len(names) == 1 else positive) not in names:
        raise ValueError(f"--one-class: name the genuine class with --positive: {listing(names)}.")
    rows = rows.take(np.flatnonzero(rows.codes == (code := names.index(name))))
    rows = replace(rows, labels=rows.labels[[code]], codes=0 * rows.codes)
    model = fit_one_class(Summary.of(rows, seed=seed), preprocess, _ONE_CLASS_LEVEL)
    model = replace(model, imagery=dataset.imagery)
    if output:
        model.save(output)
    if as_json:
        print_json(
            {
                "class_counts": {name: len(rows)},
                "n_features": model.n_features_in_,
                "skipped": skipped_record(dataset.skipped),
                "notes": dataset.notes + model.record.notes,
                "output": output and str(output),
            }
        )
        return
    say(f"Learnt the class {quote(name)} from {counted(len(rows), dataset.unit)}.")
    say(f"`predict` rejects about {_ONE_CLASS_LEVEL:.0%} of genuine ones, or what --reject says.")
    print_skipped(dataset.skipped)
    print_notes(dataset.notes)
    say(f"Saved the model as {output}" if output else "Add -o model.json to save the model.")
