"""Which columns become features, labels, groups and weights."""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import NAMES, grid, read, save, trees

from bayesproj.tables import delimited
from bayesproj.tables.names import match_names

X, Y = trees()
ROWS = grid(X, Y)
SHUFFLED = np.random.default_rng(0).permutation(len(X))
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(int(n)) for n in SHUFFLED // 2]


def to_device(name, cells, rows=ROWS):
    return [[cell, *row] for cell, row in zip([name, *cells], rows, strict=True)]


NOT_FEATURES = {
    "text": ("site", [f"plot {n}" for n in SHUFFLED], "text such as"),
    "dates": ("taken", DAYS, "text such as '2024-"),
    "dates as digits": ("taken", [day.strftime("%Y%m%d") for day in DAYS], "dates"),
    "spreadsheet days": ("taken", (45300 + SHUFFLED // 2).tolist(), "dates"),
    "row numbers": ("n", range(1, 61), "row numbers"),
    "shuffled row numbers": ("sample", (SHUFFLED + 100).tolist(), "row numbers"),
    "row numbers with gaps": ("sample", (2 * SHUFFLED).tolist(), "row numbers"),
    "row numbers in steps": ("code", (1000 + 10 * SHUFFLED).tolist(), "row numbers"),
    "row numbers after a filter": ("x", (6 * np.arange(60) + SHUFFLED % 5).tolist(), "row numbers"),
    "sparse sample numbers": ("Sample", (SHUFFLED**3).tolist(), "row numbers"),
    "Unix times": ("created_at", (1_700_000_000 + SHUFFLED // 2).tolist(), "times"),
    "identifier": ("plot_id", (SHUFFLED // 9).tolist(), "an identifier"),
    "data frame index": ("", (SHUFFLED * 77).tolist(), "no name"),
    "earlier prediction": ("predicted", (SHUFFLED % 3).tolist(), "an earlier prediction"),
    "empty": ("remarks", [None] * 60, "empty"),
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("name", "cells", "reason"), NOT_FEATURES.values(), ids=NOT_FEATURES)
def test_what_is_no_measurement_is_left_out_aloud(tmp_path, suffix, name, cells, reason):
    dataset = read(save(tmp_path / f"a{suffix}", to_device(name, cells)))
    assert dataset.summary.sample.names == NAMES
    assert name in dataset.notes[0] and reason in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("seeds", np.sort(SHUFFLED // 2)),
        ("price", np.sort(SHUFFLED**2 * 7)),
        ("acid", SHUFFLED % 5),
        ("ID", SHUFFLED / 8),
    ],
    ids=["sorted", "sorted and distinct", "ends in id", "inner diameter"],
)
def test_measurements_are_kept(tmp_path, name, cells):
    dataset = read(save(tmp_path / "a.csv", to_device(name, cells.tolist())))
    assert dataset.summary.sample.names == (name, *NAMES) and not dataset.notes


def test_numbers_that_cannot_be_read_are_refused_rather_than_left_out(tmp_path):
    path = save(tmp_path / "a.csv", to_device("cover", [f"{n}%" for n in SHUFFLED]))
    with pytest.raises(ValueError, match=r"column 'cover'.*is not a number"):
        read(path)
    assert read(path, roles={"exclude": ("cover",)}).summary.sample.names == NAMES


def test_a_column_that_fills_only_far_down_is_not_dropped(tmp_path, monkeypatch):
    for constant in ("_BLOCK_BYTES", "_ROWS_PER_BLOCK", "BATCH_CELLS"):
        monkeypatch.setattr(delimited, constant, 8)
    with pytest.raises(ValueError, match="'late' is empty down to row"):
        read(save(tmp_path / "a.csv", to_device("late", [None] * 40 + [1.5] * 20)))


def test_listed_columns_are_used_whatever_they_look_like(tmp_path):
    path = save(tmp_path / "a.csv", to_device("id", range(60)))
    assert read(path, roles={"columns": ("id,t*",)}).summary.sample.names == ("id", "tilt")


def test_lists_of_names():
    names = ["b1", "b2", "b10", "a,b", "x*", "xy"]
    assert match_names(["b10:b2", "a,b"], names, "--columns") == ["b2", "b10", "a,b"]
    assert match_names(["b?, x*"], names, "--columns") == ["b1", "b2", "x*"]
    with pytest.raises(ValueError, match=r"--columns.*'B1'. Did you mean 'b1'"):
        match_names(["B1"], names, "--columns")


def test_wavelengths_are_a_header(tmp_path):
    dataset = read(save(tmp_path / "a.csv", grid(X, Y, ("400", "410", "420.5"))))
    assert dataset.wavelengths == (400, 410, 420.5)
    np.testing.assert_array_equal(dataset.summary.sample.X, X)
    assert read(save(tmp_path / "b.csv", grid(X, Y, ("0", "1", "2")))).wavelengths is None


def test_incomplete_rows_are_skipped_and_counted(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[1][0], rows[2][0], rows[3][1], rows[4][3] = "", "-3.40282e+38", "#DIV/0!", " "
    dataset = read(save(tmp_path / "a.csv", rows))
    np.testing.assert_array_equal(dataset.summary.sample.X, X[4:])
    assert [(loss.count, loss.cause) for loss in dataset.losses] == [
        (1, "no label"),
        (3, "an empty or missing value in 'length' (2), 'mass' (1)"),
    ]


def test_a_class_that_loses_every_row_stops_the_run(tmp_path):
    rows = [[*row[:2], "" if row[3] == "elm" else row[2], row[3]] for row in ROWS]
    with pytest.raises(ValueError, match=r"class 'elm' has no rows left.*'tilt'"):
        read(save(tmp_path / "a.csv", rows))


def test_labels_stay_text(tmp_path):
    labels = ("007", "7", "1.10", "1.1", "NA", "yes", "=1+1", "<b>", "a,b")
    dataset = read(save(tmp_path / "a.csv", grid(*trees(labels=labels))))
    assert dataset.summary.labels.tolist() == sorted(labels)


@pytest.mark.parametrize("labels", [(-1, 0, 70_000), (False, True)])
def test_parquet_labels_keep_their_type(tmp_path, labels):
    X, y = trees(labels=labels)
    pq.write_table(pa.table([*X.T, y, DAYS], names=[*ROWS[0], "taken"]), tmp_path / "a.parquet")
    found = read(tmp_path / "a.parquet").summary.labels.tolist()
    assert list(map(repr, found)) == list(map(repr, labels))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (X[:, 0].round(1), "a continuous target"),
        ([f"s{n}" for n in range(60)], "an ID column"),
        (["1", "2"] * 15 + ["1.0", "2.0"] * 15, r"'1', '2' are also written with '.0'"),
        (["Oak", *Y[1:]], r"'oak' \(19 of the rows\) and 'Oak' \(1\)"),
    ],
)
def test_labels_that_are_no_classes(tmp_path, labels, message):
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path / "a.csv", grid(X, np.array(labels))))


def test_groups_and_weights(tmp_path):
    plots, weights = np.arange(60) // 12, SHUFFLED % 4 + 0.5
    rows = to_device("plot", plots.tolist(), to_device("w", weights.tolist()))
    dataset = read(save(tmp_path / "a.csv", rows), roles={"group": "plot", "weight": "w"})
    sample = dataset.summary.sample
    assert sample.names == NAMES and sample.groups.tolist() == list(map(str, plots))
    np.testing.assert_array_equal(sample.weights, weights)
    assert dataset.group_counts == {"ash": 5, "elm": 5, "oak": 5}
    with pytest.raises(ValueError, match="every weight in 'w' is 0"):
        read(save(tmp_path / "a.csv", to_device("w", [0] * 60)), roles={"weight": "w"})
    rows[5][1] = -1
    with pytest.raises(ValueError, match="row 6: the weight -1 is negative"):
        read(save(tmp_path / "a.csv", rows), roles={"weight": "w"})


def test_several_tables_are_matched_by_name(tmp_path):
    first = save(tmp_path / "a.csv", ROWS[:31])
    second = save(tmp_path / "b.xlsx", [row[::-1] for row in [ROWS[0], *ROWS[31:]]])
    np.testing.assert_array_equal(read(first, second).summary.sample.X, X)
    with pytest.raises(ValueError, match=r"c.csv lacks.*'length'"):
        read(first, save(tmp_path / "c.csv", [row[1:] for row in ROWS]))
    with pytest.raises(ValueError, match=r"'length', which .*c.csv lacks"):
        read(tmp_path / "c.csv", first)
    with pytest.raises(ValueError, match="given twice"):
        read(first, first)


def test_true_and_false_are_numbers_when_asked_for(tmp_path):
    path = save(tmp_path / "a.csv", to_device("wet", ["True", "FALSE"] * 30))
    sample = read(path, roles={"columns": ("wet,mass",)}).summary.sample
    np.testing.assert_array_equal(sample.X, np.column_stack([[1, 0] * 30, X[:, 1]]))


def test_the_label_in_another_form_is_kept_but_named(tmp_path):
    dataset = read(save(tmp_path / "a.csv", to_device("target", [0, 1, 2] * 20)))
    assert dataset.summary.sample.names == ("target", *NAMES)
    assert "'target'" in dataset.notes[0] and "--exclude" in dataset.notes[0]
    assert not read(save(tmp_path / "b.csv", to_device("evergreen", [0, 0, 1] * 20))).notes
