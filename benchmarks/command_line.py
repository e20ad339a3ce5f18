"""The commands: from a cold start, and on a file of 2 GB."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import COMMAND, ROOT, Figure, compared, gaussian_rows, process, show

TITLE = "The command line"
METHOD = (
    "Every job is a new process, and `fit` includes its held-out figure. Small jobs use the "
    "examples. The CSV of 2 GB has 50 features and 8 classes; Polars only reads it, and PyArrow "
    "only copies it as text. The Parquet file has 20 features, with 3% of their cells missing."
)

LARGE_ROWS, PARQUET_ROWS = 4_160_000, 5_000_000
LANDSAT, OLINDA = ROOT / "examples" / "landsat.csv", ROOT / "examples" / "olinda.tif"
PLOTS = ROOT / "examples" / "olinda_plots.geojson"

_COPY = """import sys, pyarrow
from pyarrow import csv
texts = dict.fromkeys(csv.open_csv(sys.argv[1]).schema.names, pyarrow.string())
reader = csv.open_csv(sys.argv[1], convert_options=csv.ConvertOptions(column_types=texts))
bare = csv.WriteOptions(quoting_style="none")
with csv.CSVWriter(sys.argv[2], reader.schema, write_options=bare) as writer:
    for batch in reader: writer.write(batch)"""
#: Whole, and as a stream. The faster counts.
_POLARS = (
    "import sys, polars; polars.read_csv(sys.argv[1])",
    "import sys, polars\nfor batch in polars.scan_csv(sys.argv[1]).collect_batches(): pass",
)
_LDA_SCRIPT = """import sys, pandas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
X = pandas.read_csv(sys.argv[1])
y = X.pop("class")
cross_val_score(LinearDiscriminantAnalysis(), X, y)
LinearDiscriminantAnalysis(n_components=2).fit(X, y)"""


def write_large(path):
    X, y = gaussian_rows(LARGE_ROWS, 50, 8)
    labels = np.array([f"class {number}" for number in range(8)])[y]
    names = [*(f"band{number}" for number in range(X.shape[1])), "class"]
    table = pa.table([*(column.round(6) for column in X.T), labels], names=names)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def cold(*arguments):
    return process(COMMAND, *arguments, runs=2)[0]


def in_turn(job, commands):
    """One row for several commands, each given as its name and arguments."""
    names = ", ".join(f"`{command[0]}`" for command in commands)
    return Figure(f"{job}: {names}", ", ".join(show(cold(*command)) for command in commands))


def cold_start(folder):
    model, labelled = folder / "model.json", (LANDSAT, "--label", "class")
    yield Figure("`--help`", show(cold("--help")))
    script = process(_LDA_SCRIPT, LANDSAT, runs=2)[0]
    yield compared("Landsat: `fit -k 2`", cold("fit", *labelled, "-k", 2), script, "an LDA script")
    yield Figure("Landsat: `fit`", show(cold("fit", *labelled, "-o", model)))
    report = cold("fit", *labelled, "--report", folder / "report.html")
    yield Figure("Landsat: `fit --report`", show(report))
    applied = model, LANDSAT, "-o", folder / "out.csv"
    yield in_turn(
        "Landsat", [("predict", *applied), ("transform", *applied), ("evaluate", model, *labelled)]
    )
    yield in_turn("Landsat", [(name, *labelled) for name in ("inspect", "separability", "select")])
    mapped = folder / "map.tif"
    yield in_turn(
        "Olinda",
        [
            ("fit", OLINDA, "--training", PLOTS, "--label", "class", "-o", model),
            ("predict", model, OLINDA, "-o", mapped),
            ("sample", mapped, "-n", 300, "-o", folder / "points.gpkg"),
            ("assess", mapped, "--reference", PLOTS),
        ],
    )


def large_file(folder):
    table, model, output = folder / "large.csv", folder / "large.json", folder / "large-out.csv"
    write_large(table)
    read = min(process(code, table)[0] for code in _POLARS)
    for options in ("-k", "4"), ():
        fit, memory = process(COMMAND, "fit", table, "--label", "class", *options, "-o", model)
        yield compared(f"2 GB: `{' '.join(['fit', *options])}`", fit, read, "Polars", memory)
    predict, memory = process(COMMAND, "predict", model, table, "-o", output)
    output.unlink()
    yield compared("2 GB: `predict`", predict, process(_COPY, table, output)[0], "PyArrow", memory)


def missing_values(folder):
    X, y = gaussian_rows(PARQUET_ROWS, 20, 4)
    rng, table = np.random.default_rng(0), folder / "missing.parquet"
    columns = {f"f{at}": pa.array(x, mask=rng.random(len(x)) < 0.03) for at, x in enumerate(X.T)}
    pyarrow.parquet.write_table(pa.table({**columns, "class": y}), table)
    for options in ("-k", "3"), ():
        fit, memory = process(COMMAND, "fit", table, "--label", "class", *options)
        job = f"5,000,000 rows of Parquet: `{' '.join(['fit', *options])}`"
        yield Figure(job, f"{show(fit)}, {memory:,.0f} MB")


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield from cold_start(Path(folder))
        yield from large_file(Path(folder))
        yield from missing_values(Path(folder))
