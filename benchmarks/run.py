"""Time bayesproj beside its peers, and print the tables of docs/benchmarks.md.

python benchmarks/run.py [SUITE ...] [--write]
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

SUITES = (
    "classifier",
    "table_accuracy",
    "main_job",
    "streaming",
    "spectra",
    "missing_cells",
    "decisions",
    "selection",
    "separability",
    "command_line",
    "scene_accuracy",
    "scene_speed",
    "series_speed",
    "map_areas",
    "interval_coverage",
    "error_integrals",
    "optimal_axes",
)
#: These are long and time nothing, so they run only when they are named.
SIMULATIONS = ("map_areas", "interval_coverage")
PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
#: These pin OpenBLAS to an older kernel, for the peers as for us.
PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def section(name):
    """A suite's heading, method and table, without the columns that it leaves empty."""
    suite = import_module(name)
    figures = list(suite.run())
    heads = ("Job", "bayesproj", "Beside", "Result")
    used = [i for i in range(len(heads)) if any(figure[i] for figure in figures)]
    rows = [" | ".join(row[i] for i in used) for row in (heads, *figures)]
    head, *body = (f"| {row} |" for row in rows)
    table = "\n".join([head, "|---" * len(used) + "|", *body])
    return f"## {suite.TITLE}\n\nSuite `{name}`. {suite.METHOD}\n\n{table}\n"


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn"))
    return f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--write", action="store_true", help="replace those sections of the page")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    if options.child:
        print(section(options.suites[0]))
        return
    print(machine(), end="\n\n")
    environment = {name: value for name, value in os.environ.items() if name not in PINS}
    failed = []
    for name in options.suites or [name for name in SUITES if name not in SIMULATIONS]:
        # A process each, so that no suite inherits another's memory or threads.
        command = [sys.executable, __file__, "--child", name]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        print(done.stdout, end="", flush=True)
        if done.returncode:
            failed.append(name)
        elif options.write:
            write(name, done.stdout[done.stdout.index("## ") :])
    if failed:
        sys.exit(f"These suites did not finish: {', '.join(failed)}")


def write(name, text):
    opening, *sections = re.split(r"(?m)^(?=## .*\n\nSuite `)", PAGE.read_text("utf-8"))
    by_name = {old.split("`")[1]: old for old in sections} | {name: text}
    kept = [by_name[suite].strip() for suite in SUITES if suite in by_name]
    PAGE.write_text("\n\n".join([opening.strip(), *kept]) + "\n", "utf-8")


if __name__ == "__main__":
    main()
