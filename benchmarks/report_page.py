"""What `--report` costs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import REAL_DATA, ROOT, Figure, show

TITLE = "The report"
METHOD = (
    "`bayesproj fit` runs in a new process with and without `--report`, and the faster of two runs "
    "of each counts. The difference includes importing Matplotlib and, for a fixed `-k`, "
    "validating the other dimensions."
)

_COMMAND = "import sys; from bayesproj.cli import main; sys.exit(main(sys.argv[1:]))"


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        landsat = ROOT / "examples" / "landsat.csv"
        for k in ("2", "auto"):
            yield from _figures(f"landsat, `-k {k}`", landsat, k, folder, "under 3 s", "under 3 MB")
        for table in ("letter", "wdbc", "coffee_origin"):
            if (source := REAL_DATA / "tables" / f"{table}.npz").exists():
                yield from _figures(f"{table}, `-k 2`", _as_csv(source, folder), "2", folder)


def _figures(job, table, k, folder, time_target="", size_target=""):
    page, arguments = folder / "report.html", ["fit", table, "--label", "class", "-k", k]
    without, with_report = _seconds(arguments), _seconds([*arguments, "--report", page])
    yield Figure(
        f"Time: {job}",
        show(with_report),
        f"{show(without)} (no report)",
        f"adds {with_report - without:.2f} s",
        time_target,
    )
    yield Figure(f"Size: {job}", f"{page.stat().st_size / 1e6:.2f} MB", target=size_target)


def _seconds(arguments):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", _COMMAND, *arguments], check=True, capture_output=True
        )
        times.append(time.perf_counter() - start)
    return min(times)


def _as_csv(source, folder):
    table, path = np.load(source), folder / f"{source.stem}.csv"
    header = ",".join([*(f"x{column}" for column in range(table["X"].shape[1])), "class"])
    np.savetxt(path, np.c_[table["X"], table["y"]], "%.9g", ",", header=header, comments="")
    return path
