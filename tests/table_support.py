"""A small table, and ways to save it and to read it back."""

import csv
import io
import json

import numpy as np
import openpyxl

from bayesproj.cli import main
from bayesproj.tables.features import FeatureReader
from bayesproj.tables.labelled import LabelledRows
from bayesproj.tables.table import TableOptions

NAMES = ("length", "mass", "tilt")
#: Options that leave a fit nothing to tune.
QUICK = ("-k", "2", "--pooling", "0", "--ridge", "0.001", "--refinement", "0")


def trees(n_rows=60, seed=0, labels=("oak", "ash", "elm")):
    """X and y of overlapping classes."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % len(labels)
    X = rng.normal(size=(n_rows, 3)) * [0.5, 200, 1] + [5, 2000, 0]
    X += codes[:, None] * [1, 300, -0.3]
    return X.round(2), np.array(labels)[codes]


def grid(X, y, names=NAMES):
    """The header and the rows, as lists of cells."""
    return [
        [*names, "class"],
        *([*x, label] for x, label in zip(X.tolist(), y.tolist(), strict=True)),
    ]


def as_text(rows, **style):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **style}).writerows(rows)
    return text.getvalue()


def save(path, rows, **style):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        path.write_bytes((rows if isinstance(rows, str) else as_text(rows, **style)).encode())
    return path


def read(*paths, **options):
    """The dataset of some tables. While they are small, its sample holds every row, in order."""
    reader = FeatureReader(paths, TableOptions(**{"label": "class", **options}), None)
    return LabelledRows(reader).dataset(0, lambda done, total: None)


def records(path, **style):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **style))


class Shell:
    """Runs commands in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        code = main(list(map(str, arguments)))
        output, self.errors = self.capsys.readouterr()
        assert code == 0, self.errors
        return output

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def refusal(self, *arguments):
        """The message of a command that must fail with one line and print nothing else."""
        code = main(list(map(str, arguments)))
        output, errors = self.capsys.readouterr()
        assert code != 0 and output == ""
        assert errors.startswith("error: ") and errors.count("\n") == 1
        return errors
