"""The commands on tables: from a cold start, and on a file of 2 GB."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import COMMAND, ROOT, Figure, gaussian_rows, process, show

TITLE = "The command line on tables"
METHOD = (
    "Every job is a new process, start-up included, and small ones are the best of a few. The "
    "large CSV has 50 features and 8 classes and lies in the page cache. PyArrow reads it whole on "
    "all cores or as a stream, whichever is faster, and copies it as text, which spares it "
    "parsing and formatting the numbers. Memory is the process's peak resident size."
)

LARGE_BYTES = 2_000_000_000
LANDSAT = ROOT / "examples" / "landsat.csv"

_ARROW = "import sys; from pyarrow import csv\n"
_READ = {
    "PyArrow, whole": _ARROW + "csv.read_csv(sys.argv[1])",
    "PyArrow, streamed": _ARROW + "for batch in csv.open_csv(sys.argv[1]): pass",
}
_COPY = """import sys, pyarrow
from pyarrow import csv
texts = dict.fromkeys(csv.open_csv(sys.argv[1]).schema.names, pyarrow.string())
reader = csv.open_csv(sys.argv[1], convert_options=csv.ConvertOptions(column_types=texts))
bare = csv.WriteOptions(quoting_style="none")
with csv.CSVWriter(sys.argv[2], reader.schema, write_options=bare) as writer:
    for batch in reader: writer.write(batch)"""
_POLARS = """import sys, polars
for batch in polars.scan_csv(sys.argv[1]).collect_batches(): pass"""
_LDA_SCRIPT = """import sys, pandas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
X = pandas.read_csv(sys.argv[1])
y = X.pop("class")
cross_val_score(LinearDiscriminantAnalysis(), X, y)
LinearDiscriminantAnalysis(n_components=2).fit(X, y)"""


def write_large(path):
    X, y = gaussian_rows(100_000, 50, 8)
    labels = np.array([f"class {number}" for number in range(8)])[y]
    names = [*(f"band{number}" for number in range(50)), "class"]
    lines = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table([*X.round(6).T, labels], names=names), lines, options)
    block = lines.getvalue()
    with path.open("wb") as file:
        file.write(",".join(names).encode() + b"\n")
        while file.tell() < LARGE_BYTES:
            file.write(block)


def to_device(job, ours, theirs, peer):
    ratio = f"{ours / theirs:.2f}× the time"
    return Figure(job, show(ours), f"{show(theirs)} ({peer})", ratio)


def cold_start(folder):
    model = folder / "landsat.json"
    yield Figure("`--help`", show(process(COMMAND, "--help", runs=5)[0]))
    fit = process(COMMAND, "fit", LANDSAT, "--label", "class", "-k", 2, "-o", model, runs=3)[0]
    script = process(_LDA_SCRIPT, LANDSAT, runs=2)[0]
    peer = "pandas and scikit-learn's LDA, cross-validated"
    yield to_device("`fit` on Landsat, k = 2", fit, script, peer)
    fit = process(COMMAND, "fit", LANDSAT, "--label", "class", runs=3)[0]
    yield Figure("`fit` on Landsat, the classifier with its held-out figure", show(fit))
    predict = process(COMMAND, "predict", model, LANDSAT, "-o", folder / "out.csv", runs=3)[0]
    yield Figure("`predict` on Landsat", show(predict))


def large_file(folder):
    table, model, output = folder / "large.csv", folder / "large.json", folder / "large-out.csv"
    write_large(table)
    fit, memory = process(COMMAND, "fit", table, "--label", "class", "-o", model)
    read, peer = min((process(code, table)[0], name) for name, code in _READ.items())
    yield to_device("`fit` on a 2 GB CSV", fit, read, f"only reading it: {peer}")
    yield Figure("its memory", f"{memory:.0f} MB")
    if find_spec("polars"):
        yield to_device("the same", fit, process(_POLARS, table)[0], "only reading it: Polars")
    predict, memory = process(COMMAND, "predict", model, table, "-o", output)
    output.unlink()
    copy = process(_COPY, table, output)[0]
    peer = "only reading and writing it: PyArrow"
    yield to_device("`predict` on a 2 GB CSV", predict, copy, peer)
    yield Figure("its memory", f"{memory:.0f} MB")


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield from cold_start(Path(folder))
        yield from large_file(Path(folder))
