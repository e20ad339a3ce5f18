"""`--report`: what a command found, as an HTML page."""

from pathlib import Path

from bayesproj.cli.outcome import Outcome
from bayesproj.cli.printing import progress
from bayesproj.report.findings import Findings
from bayesproj.report.page import render
from bayesproj.runtime.files import atomic_output
from bayesproj.tuning.fit import dimension_curve


def write_report(path: Path, outcome: Outcome) -> None:
    with progress("Writing the report"):
        page = render(_findings(outcome))
    with atomic_output(path, outcome.source.paths) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _findings(outcome: Outcome) -> Findings:
    curve = outcome.model.record.error_by_dimension
    if not curve and outcome.settings is not None:
        curve = dimension_curve(outcome.dataset.summary, outcome.settings)
    quick_look = getattr(outcome.source, "quick_look", None)
    class_map, picture = quick_look(outcome.model) if quick_look else (None, None)
    return Findings(
        _title(outcome),
        outcome.model,
        outcome.dataset,
        outcome.confusion,
        outcome.lda,
        outcome.scored_on,
        curve,
        outcome.losses,
        outcome.notes,
        outcome.trained,
        class_map,
        picture,
    )


def _title(outcome: Outcome) -> str:
    """The input's name without its folder, which would say too much in a page that is shared."""
    first, *rest = outcome.source.paths
    others = sum(path.suffix == first.suffix for path in rest)
    if outcome.dataset.unit == "pixel":  # its other files are further bands, or else the labels
        others = min(others, outcome.model.n_features_in_ - 1) if others > 1 else 0
    return f"{first.name} and {others} more" if others else first.name
