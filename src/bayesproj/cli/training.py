"""Read, train, save and present: the steps that `fit`, `select` and `evaluate` share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.cli.decisions import cost_files, parse_costs, parse_priors
from bayesproj.cli.describe import file_names, print_notes, skipped_record
from bayesproj.cli.features import choices_record, print_choices
from bayesproj.cli.opening import open_source
from bayesproj.cli.printing import print_json, progress, say
from bayesproj.cli.summary import as_record, print_summary
from bayesproj.model.context import ContextChoice
from bayesproj.runtime.files import check_output
from bayesproj.runtime.wording import counted, listing, quote
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.summary import Summary
from bayesproj.tables.formats import PARQUET, TEXT, WORKBOOK, suffix
from bayesproj.workflow.fitting import AnySettings, fit_one_class
from bayesproj.workflow.result import Result, place_of_positive, score_on_test, with_positive
from bayesproj.workflow.source import DataSource
from bayesproj.workflow.training import lda_beside, train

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
    print_notes(dataset.notes, dataset.skipped)
    say(f"Saved the model as {output}" if output else "Add -o model.json to save the model.")


def check_outputs(inputs: Sequence[Path], report: Path | None, model: Path | None = None) -> None:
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


def present(
    result: Result,
    source: DataSource,
    as_json: bool,
    report: Path | None,
    saved: Path | None = None,
    settings: object = None,
    positive: str | None = None,
) -> None:
    """Write the report, if one is asked for, and print the result."""
    result = with_positive(result, positive)
    if report:
        from bayesproj.report.page import write_page

        preview = source.quick_look(result.model) if hasattr(source, "quick_look") else None
        with progress("Writing the report"):
            # The title leaves out the input's folder, which would say too much in a shared page.
            write_page(report, result, source.paths[0].name, preview)
    objective = settings.objective if isinstance(settings, SelectionSettings) else None
    if as_json:
        record = as_record(result) | {"report": report and str(report)}
        record |= {"output": saved and str(saved)} if result.trained else {}
        print_json(record | (choices_record(result, objective) if objective else {}))
        return
    print_summary(result)
    if objective:
        print_choices(result, objective)
    print_notes(result.notes, result.skipped)
    if report:
        say(f"Wrote the report to {report}")
    if saved:
        say(f"Saved the model, fitted to all {result.unit}s, as {saved}")
    elif result.trained:
        say("The model is not saved. Add -o model.json to keep it.")
