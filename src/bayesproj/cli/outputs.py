"""Check the names of a command's output files, write its report, and print its result."""

from collections.abc import Sequence
from pathlib import Path

from bayesproj.cli import choices
from bayesproj.cli.describe import print_notes, print_skipped
from bayesproj.cli.printing import print_json, progress, say
from bayesproj.cli.record import as_record
from bayesproj.cli.summary import print_summary
from bayesproj.runtime.files import check_output
from bayesproj.selection.settings import SelectionSettings
from bayesproj.tables.formats import PARQUET, TEXT, WORKBOOK, suffix
from bayesproj.workflow.positive import with_positive
from bayesproj.workflow.result import Result
from bayesproj.workflow.source import DataSource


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
        _write_report(report, result, source)
    objective = settings.objective if isinstance(settings, SelectionSettings) else None
    if as_json:
        record = as_record(result) | {"report": report and str(report)}
        record |= {"output": saved and str(saved)} if result.trained else {}
        print_json(record | (choices.as_record(result, objective) if objective else {}))
        return
    print_summary(result)
    if objective:
        choices.print_choices(result, objective)
    print_skipped(result.skipped)
    print_notes(result.notes)
    if report:
        say(f"Wrote the report to {report}")
    if saved:
        say(f"Saved the model, fitted to all {result.unit}s, as {saved}")
    elif result.trained:
        say("The model is not saved. Add -o model.json to keep it.")


def _write_report(path: Path, result: Result, source: DataSource) -> None:
    from bayesproj.report.page import write_page

    quick_look = getattr(source, "quick_look", None)
    preview = quick_look(result.model) if quick_look else None
    with progress("Writing the report"):
        # The title leaves out the input's folder, which would say too much in a shared page.
        write_page(path, result, source.paths[0].name, preview)
