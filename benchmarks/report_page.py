"""What `--report` costs."""

import tempfile
from pathlib import Path

from harness import COMMAND, ROOT, Figure, process, show

TITLE = "The report"
METHOD = (
    "`bayesproj fit` runs on Landsat in a new process, with and without `--report`, and the faster "
    "of two runs counts. The difference includes importing Matplotlib and, for a fixed `-k`, "
    "validating the other dimensions."
)


def run():
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        for job, options in (("The classifier", ()), ("`-k 2`", ("-k", 2))):
            fit = "fit", ROOT / "examples" / "landsat.csv", "--label", "class", *options
            without = process(COMMAND, *fit, runs=2)[0]
            with_report = process(COMMAND, *fit, "--report", page, runs=2)[0]
            added = f"adds {with_report - without:.1f} s, for {page.stat().st_size / 1e6:.1f} MB"
            yield Figure(job, show(with_report), f"{show(without)} (no report)", added)
