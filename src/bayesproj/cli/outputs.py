"""Where a result goes: the checks of its files' names, the report, and the text or JSON."""

from collections.abc import Sequence
from pathlib import Path

from bayesproj.cli import choices
from bayesproj.cli.describe import print_losses, print_notes
from bayesproj.cli.printing import print_json, progress, say
from bayesproj.cli.record import as_record
from bayesproj.cli.verdict import print_verdict
from bayesproj.runtime.files import check_output
from bayesproj.selection.settings import SelectionSettings
from bayesproj.tables.formats import PARQUET, TEXT, WORKBOOK, suffix
from bayesproj.workflow.result import Result
from bayesproj.workflow.source import Source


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
    source: Source,
    as_json: bool,
    report: Path | None,
    saved: Path | None = None,
    settings: object = None,
) -> None:
    """Write the report, if one is asked for, and print the result."""
    if report:
        _write_report(report, result, source)
    objective = settings.objective if isinstance(settings, SelectionSettings) else None
    if as_json:
        record = as_record(result) | {"report": report and str(report)}
        record |= {"output": saved and str(saved)} if result.trained else {}
        print_json(record | (choices.as_record(result, objective) if objective else {}))
        return
    print_verdict(result)
    if objective:
        choices.print_choices(result, objective)
    print_losses(result.losses)
    print_notes(result.notes)
    if report:
        say(f"Wrote the report to {report}")
    if saved:
        say(f"Saved the model, fitted to all {result.unit}s, as {saved}")
    elif result.trained:
        say("The model is not saved. Add -o model.json to keep it.")


def _write_report(path: Path, result: Result, source: Source) -> None:
    from bayesproj.report.page import write_page

    quick_look = getattr(source, "quick_look", None)
    preview = quick_look(result.model) if quick_look else None
    with progress("Writing the report"):
        write_page(path, result, _title(result, source.paths), preview)


def _title(result: Result, paths: tuple[Path, ...]) -> str:
    """The input's name without its folder, which would say too much in a page that is shared."""
    first, *rest = paths
    others = sum(path.suffix == first.suffix for path in rest)
    if result.unit == "pixel":  # its other files are further bands, or else the labels
        others = min(others, result.model.n_features_in_ - 1) if others > 1 else 0
    return f"{first.name} and {others} more" if others else first.name
