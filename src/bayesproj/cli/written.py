"""What `predict`, `transform` and `extract` say of the file that they wrote."""

from pathlib import Path

from bayesproj.cli import printing
from bayesproj.cli.describe import print_notes, print_skipped, skipped_record
from bayesproj.runtime.wording import counted, percent
from bayesproj.workflow.source import Written


def print_written(
    written: Written,
    output: Path,
    as_json: bool,
    notes: tuple[str, ...] = (),
    heading: str = "predicted",
    fate: str = "left empty",
) -> None:
    notes += written.notes
    if as_json:
        record = {"output": str(output), "count": written.count, "unit": written.unit}
        skipped = {fate.replace(" ", "_"): skipped_record(written.skipped)}
        printing.print_json(record | {"class_counts": written.classes, **skipped, "notes": notes})
        return
    if written.classes:
        total = max(sum(written.classes.values()), 1)
        rows = [(label, f"{n:,}", percent(n / total)) for label, n in written.classes.items()]
        printing.table((heading, f"{written.unit}s", "share"), rows)
        printing.say()
    print_skipped(written.skipped, fate)
    print_notes(notes)
    printing.say(f"Wrote {counted(written.count, written.unit)} to {output}")
