"""What `predict` and `transform` say of the file that they wrote."""

from pathlib import Path

from bayesproj.cli import printing
from bayesproj.cli.describe import print_notes, print_skipped, skipped_record
from bayesproj.runtime.wording import counted, percent
from bayesproj.workflow.source import Written


def print_written(
    written: Written, output: Path, as_json: bool, notes: tuple[str, ...] = ()
) -> None:
    notes += written.notes
    if as_json:
        printing.print_json(
            {
                "output": str(output),
                "count": written.count,
                "unit": written.unit,
                "class_counts": written.classes,
                "left_empty": skipped_record(written.skipped),
                "notes": notes,
            }
        )
        return
    if written.classes:
        total = max(sum(written.classes.values()), 1)
        printing.table(
            ("predicted", f"{written.unit}s", "share"),
            [
                (label, f"{count:,}", percent(count / total))
                for label, count in written.classes.items()
            ],
        )
        printing.say()
    print_skipped(written.skipped, "left empty")
    print_notes(notes)
    printing.say(f"Wrote {counted(written.count, written.unit)} to {output}")
