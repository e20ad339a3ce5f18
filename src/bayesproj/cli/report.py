"""`--report`: what a command found, as an HTML page."""

import warnings
from contextlib import suppress
from pathlib import Path

from bayesproj.cli.outcome import Outcome
from bayesproj.cli.printing import progress
from bayesproj.model.record import CurvePoint
from bayesproj.projection.fit import dimension_curve
from bayesproj.report.findings import Findings
from bayesproj.report.page import render
from bayesproj.runtime.files import atomic_output


def write_report(path: Path, outcome: Outcome) -> None:
    with progress("Writing the report"):
        page = render(_findings(outcome))
    with atomic_output(path, outcome.source.paths) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _findings(outcome: Outcome) -> Findings:
    quick_look = getattr(outcome.source, "quick_look", None)
    class_map, picture = quick_look(outcome.model) if quick_look else (None, None)
    return Findings(
        _title(outcome),
        outcome.model,
        outcome.dataset,
        outcome.confusion,
        outcome.lda,
        outcome.scored_on,
        _curve(outcome),
        outcome.losses,
        outcome.notes,
        outcome.trained,
        class_map,
        picture,
    )


def _curve(outcome: Outcome) -> tuple[CurvePoint, ...]:
    """The model's own error by dimension or, where its dimension was fixed, a fresh one."""
    curve, summary = outcome.model.record.error_by_dimension, outcome.dataset.summary
    if curve or outcome.settings is None:
        return curve
    # What a fold warns of or refuses is about that fold, and no reason to lose the report.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        curve = dimension_curve(summary, outcome.settings)
    return curve


def _title(outcome: Outcome) -> str:
    """The input's name without its folder, which would say too much in a page that is shared."""
    first, *rest = outcome.source.paths
    others = sum(path.suffix == first.suffix for path in rest)
    if outcome.dataset.unit == "pixel":  # its other files are further bands, or else the labels
        others = min(others, outcome.model.n_features_in_ - 1) if others > 1 else 0
    return f"{first.name} and {others} more" if others else first.name
