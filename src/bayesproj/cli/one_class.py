"""`bayesproj fit --one-class`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.cli.describe import print_notes, print_skipped, skipped_record
from bayesproj.cli.opening import open_source
from bayesproj.cli.outputs import check_outputs
from bayesproj.cli.printing import print_json, say
from bayesproj.runtime.quoting import listing, quote
from bayesproj.runtime.wording import counted
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.one_class import fit_one_class

_LEVEL = 0.05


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
    model = fit_one_class(Summary.of(rows, seed=seed), preprocess, _LEVEL)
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
    say(
        f"`bayesproj predict` will reject about {_LEVEL:.0%} of genuine ones. --reject changes that."
    )
    print_skipped(dataset.skipped)
    print_notes(dataset.notes)
    say(f"Saved the model as {output}" if output else "Add -o model.json to save the model.")
