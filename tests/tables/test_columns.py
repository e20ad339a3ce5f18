"""Which columns become features, labels, groups and weights."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_support import NAMES, grid, read, save, trees

from bayesproj.tables import delimited
from bayesproj.tables.columns import match_names

X, Y = trees()
ROWS = grid(X, Y)
SHUFFLED = np.random.default_rng(0).permutation(len(X))
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(int(n)) for n in SHUFFLED // 2]


def with_column(name, cells, rows=ROWS):
    return [[cell, *row] for cell, row in zip([name, *cells], rows, strict=True)]


NOT_FEATURES = {
    "text": ("site", [f"plot {n}" for n in SHUFFLED], "text that seldom repeats"),
    "dates": ("taken", DAYS, "dates or times"),
    "dates as digits": ("taken", [day.strftime("%Y%m%d") for day in DAYS], "dates"),
    "spreadsheet days": ("date taken", (45300 + SHUFFLED // 2).tolist(), "dates"),
    "row numbers": ("n", range(1, 61), "row numbers"),
    "shuffled row numbers": ("k", (SHUFFLED + 100).tolist(), "row numbers"),
    "row numbers with gaps": ("obs", (2 * SHUFFLED).tolist(), "row numbers"),
    "row numbers in steps": ("code", (1000 + 10 * SHUFFLED).tolist(), "row numbers"),
    "row numbers after a filter": ("x", (2 * np.arange(60) + SHUFFLED % 2).tolist(), "row numbers"),
    "sparse sample numbers": ("No.", (SHUFFLED**3).tolist(), "row numbers"),
    "Unix times": ("created_at", (1_700_000_000 + SHUFFLED // 2).tolist(), "or times"),
    "identifier": ("plot_id", (SHUFFLED // 3).tolist(), "an identifier"),
    "data frame index": ("", (SHUFFLED * 77).tolist(), "no name"),
    "earlier prediction": ("predicted", (SHUFFLED % 3).tolist(), "an earlier prediction"),
    "the label's code": ("target", [10, 20, 30] * 20, "the label in another form"),
    "the label's name": ("latin", ["Quercus", "Fraxinus", "Ulmus"] * 20, "the label in another"),
    "a coarser class": ("winged", ["no", "yes", "yes"] * 20, "the label in another form"),
    "longitude": ("Longitude", (SHUFFLED / 7).tolist(), "coordinates"),
    "folds": ("cv_fold", (SHUFFLED % 5).tolist(), "folds"),
    "folds by any name": ("spatialFold", (SHUFFLED % 5 + 1).tolist(), "folds"),
    "named folds": ("resample_fold", [f"Fold{n % 5 + 1}" for n in SHUFFLED], "folds"),
    "unequal folds": ("kfold", (SHUFFLED**2 // 900).tolist(), "folds"),
    "the label with a typo": ("latin", ["Qercus", "F", "U"] + ["Q", "F", "U"] * 19, "the label in"),
    "a record number": ("MRN", (SHUFFLED // 2 * 7919).tolist(), "an identifier"),
    "a split": ("use", np.where(SHUFFLED % 4, "train", "test").tolist(), "a split into"),
    "random numbers": ("random_1", (SHUFFLED / 61).tolist(), "random numbers"),
    "empty": ("remarks", [None] * 60, "empty"),
}


@pytest.mark.parametrize(("name", "cells", "reason"), NOT_FEATURES.values(), ids=NOT_FEATURES)
def test_what_is_no_measurement_is_left_out_aloud(tmp_path, name, cells, reason):
    suffix = ".xlsx" if cells is DAYS else ".csv"
    dataset = read(save(tmp_path / f"a{suffix}", with_column(name, cells)))
    assert dataset.summary.sample.names == NAMES
    assert name in dataset.notes[0] and reason in dataset.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("seeds", np.sort(SHUFFLED // 2)),
        ("price", np.sort(SHUFFLED**2 * 7)),
        ("acid", SHUFFLED % 5),
        ("ID", SHUFFLED / 8),
        ("random_glucose", SHUFFLED / 8 + 4),
        ("x", SHUFFLED / 8),
        ("skin_fold", SHUFFLED % 7),
        ("up_to_date", SHUFFLED % 2),
        ("sample", np.where(SHUFFLED % 2, "blood", "urine")),
        ("doors", np.array(["2", "3", "4", "more"])[SHUFFLED % 4]),
        ("girth", (X[:, 0] * 4).round() + 100 * (np.arange(60) % 3)),
        ("has_id", np.where(SHUFFLED % 2, "yes", "no")),
        ("region_id", SHUFFLED % 4),
        ("date_diff", SHUFFLED % 17),
        ("latitude", 100 + SHUFFLED / 8),
        ("fold_change", SHUFFLED % 5),
        ("odour", np.array(list("abcdef"))[np.arange(60) % 3 * 2 + SHUFFLED % 2]),
        ("remark", np.where(SHUFFLED < 45, "", np.array(["late", "wet", "dry"])[SHUFFLED % 3])),
    ],
    ids=[
        "sorted",
        "sorted and distinct",
        "ends in id",
        "inner diameter",
        "glucose",
        "x alone",
        "skin",
        "no date",
        "fluid",
        "ordinal",
        "separating",
        "yes or no",
        "few regions",
        "a difference of dates",
        "beyond the poles",
        "no folds",
        "a category that parts the classes",
        "mostly blank",
    ],
)
def test_measurements_are_kept(tmp_path, name, cells):
    dataset = read(save(tmp_path / "a.csv", with_column(name, cells.tolist())))
    assert dataset.summary.sample.names == (name, *NAMES) and not dataset.notes


def test_numbers_that_cannot_be_read_are_refused_rather_than_left_out(tmp_path):
    path = save(tmp_path / "a.csv", with_column("cover", [f"{n}-" for n in SHUFFLED]))
    with pytest.raises(ValueError, match=r"column 'cover'"):
        read(path)
    assert read(path, exclude=("cover",)).summary.sample.names == NAMES


def test_a_column_that_fills_only_far_down_is_not_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    late = [None] * 40 + X[40:, 0].tolist()
    rows = with_column("no", [None] * 60, with_column("late", late))
    found = read(save(tmp_path / "a.csv", rows))
    assert found.summary.sample.names == ("late", *NAMES) and "'no' (empty)" in found.notes[0]
    np.testing.assert_array_equal(found.summary.sample.X[:, 0], np.array(late, float))


def test_listed_columns_are_used_whatever_they_look_like(tmp_path):
    path = save(tmp_path / "a.csv", with_column("id", range(60)))
    assert read(path, columns=("id,t*",)).summary.sample.names == ("id", "tilt")


def test_lists_of_names():
    names = ["b1", "b2", "b10", "a,b", "x*", "xy"]
    assert match_names(["b10:b2", "a,b"], names, "--columns") == ["b2", "b10", "a,b"]
    assert match_names(["b?, x*"], names, "--columns") == ["b1", "b2", "x*"]
    with pytest.raises(ValueError, match=r"--columns.*'B1'. Did you mean 'b1'"):
        match_names(["B1"], names, "--columns")


def test_wavelengths_are_a_header(tmp_path):
    dataset = read(save(tmp_path / "a.csv", grid(X, Y, ("400nm", "410 nm", "420.5 nm"))))
    assert dataset.wavelengths == (400, 410, 420.5)
    np.testing.assert_array_equal(dataset.summary.sample.X, X)
    assert read(save(tmp_path / "b.csv", grid(X, Y, ("400", "410", "420")))).wavelengths is None
    for path in (tmp_path / "a.csv", tmp_path / "b.csv"):
        assert read(path, columns=("405-430nm",)).summary.n_features == 2
    with pytest.raises(ValueError, match=r"no band lies at 500-600\. They run from 400 to 420"):
        read(path, columns=("500-600",))


def test_rows_with_missing_values_stay_unless_nothing_is_left(tmp_path):
    rows = [list(row) for row in ROWS]
    rows[1][3], rows[2][:3], rows[3][0], rows[4][1], rows[5][2] = " ", "?-.", "", "#DIV/0!", -77
    dataset = read(save(tmp_path / "a.csv", rows), nodata=(-77,))
    expected = X[2:].copy()
    expected[[0, 1, 2], [0, 1, 2]] = np.nan
    np.testing.assert_array_equal(dataset.summary.sample.X, expected)
    assert dataset.summary.row_numbers.tolist() == list(range(4, 62))
    assert [(loss.count, loss.cause) for loss in dataset.skipped] == [
        (1, "no label"),
        (1, "too many missing values"),
    ]


def test_a_class_that_loses_every_row_stops_the_run(tmp_path):
    rows = [["", "", "", "elm"] if row[3] == "elm" else row for row in ROWS]
    with pytest.raises(ValueError, match=r"class 'elm' has no rows left: 20 have too many"):
        read(save(tmp_path / "a.csv", rows))


def test_one_class_needs_no_label_column(tmp_path):
    path = save(tmp_path / "a.csv", [row[:3] for row in ROWS])
    sample = read(path, label=None, one_class=True).summary.sample
    assert sample.names == NAMES and sample.y.tolist() == ["genuine"] * 60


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
    rows = with_column("plot", plots.tolist(), with_column("w", weights.tolist()))
    dataset = read(save(tmp_path / "a.csv", rows), group="plot", weight="w")
    sample = dataset.summary.sample
    assert sample.names == NAMES and sample.groups.tolist() == list(map(str, plots))
    np.testing.assert_array_equal(sample.weights, weights)
    assert dataset.group_counts == {"ash": 5, "elm": 5, "oak": 5}
    with pytest.raises(ValueError, match="every weight in 'w' is 0"):
        read(save(tmp_path / "a.csv", with_column("w", [0] * 60)), weight="w")
    rows[5][1] = -1
    with pytest.raises(ValueError, match="row 6: the weight -1 is negative"):
        read(save(tmp_path / "a.csv", rows), weight="w")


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
    path = save(tmp_path / "a.csv", with_column("wet", ["True", "FALSE"] * 30))
    sample = read(path, columns=("wet,mass",)).summary.sample
    np.testing.assert_array_equal(sample.X, np.column_stack([[1, 0] * 30, X[:, 1]]))


def fields(tmp_path, name, spelling=int, shuffled=False, spread=3):
    """Twelve fields of ten pixels, numbered class by class."""
    rng, field = np.random.default_rng(0), np.arange(120) // 10
    pixels = rng.normal(size=(120, 3)) + spread * rng.normal(size=(12, 3))[field]
    order = rng.permutation(120) if shuffled else np.arange(120)
    rows = grid(pixels[order], field[order] // 4)
    return save(tmp_path / "a.csv", with_column(name, map(spelling, field[order] + 1), rows))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("originfid", {"shuffled": True, "spread": 0}),
        ("Patient", {"spelling": "P{}".format}),
        ("farm", {"spelling": lambda number: "abcdefghijklm"[number] * 3}),
        ("lot", {}),
        ("lot", {"shuffled": True}),
    ],
)
def test_an_identifier_that_repeats_groups_the_rows(tmp_path, name, options):
    path = fields(tmp_path, name, **options)
    found, told = read(path), read(path, group=name)
    assert found.summary.sample.names == NAMES and found.grouping == name
    assert found.group_counts == told.group_counts == {"0": 4, "1": 4, "2": 4}
    assert found.summary.sample.groups.tolist() == told.summary.sample.groups.tolist()
    declined = read(path, group="none").summary.sample
    assert declined.names == NAMES and declined.groups is None
    listed = read(path, columns=("*",)).summary.sample
    assert listed.names == (name, *NAMES) and listed.groups is None


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_measurement_of_each_field_groups_the_rows_and_stays_a_feature(tmp_path, shuffled):
    found = read(fields(tmp_path, "area", lambda field: field * 5 % 13 + 0.25, shuffled))
    assert found.summary.sample.names == ("area", *NAMES) and found.grouping == "area"
    assert found.group_counts == {"0": 4, "1": 4, "2": 4}


def test_a_rounded_measurement_that_parts_the_classes_groups_nothing(tmp_path):
    rows = with_column("girth", (X[:, 0].round() / 10 + 5 * (np.arange(60) % 3)).tolist())
    assert read(save(tmp_path / "a.csv", [rows[0], *sorted(rows[1:])])).grouping is None


@pytest.mark.parametrize("seed", range(5))
def test_the_best_feature_stays_in_any_order_although_others_follow_it(tmp_path, seed):
    rng = np.random.default_rng(seed)
    score = np.sort(rng.integers(21, size=300))
    others = np.c_[score, np.sqrt(score), np.cos(score / 4)] + rng.normal(0, 0.2, (300, 3))
    rows = with_column("score", score.tolist(), grid(others, score // 7))
    found = read(save(tmp_path / "a.csv", rows))
    assert found.summary.sample.names == ("score", *NAMES) and found.grouping is None


def test_a_patients_age_is_no_identifier_although_it_decides_the_class(tmp_path):
    rng, patient = np.random.default_rng(0), np.arange(240) // 4
    age = 20 + patient // 3
    visits = rng.normal(size=(60, 3))[patient] + rng.normal(0, 0.1, (240, 3))
    rows = with_column("id", patient, with_column("age", age, grid(visits, age >= 30)))
    found = read(save(tmp_path / "a.csv", rows))
    assert found.summary.sample.names == ("age", *NAMES) and found.grouping == "id"


@pytest.mark.parametrize("form", ["{}_{}", "M{:03d}-r{}", "oil {} scan {}.spc"])
@pytest.mark.parametrize("spread", [0, 1])
def test_replicates_share_a_stem_if_the_features_cluster_by_it(tmp_path, form, spread):
    rng, source = np.random.default_rng(0), np.arange(168) // 12
    scans = rng.normal(size=(168, 3)) + spread * rng.normal(size=(14, 3))[source]
    names = [form.format(number, at % 12) for at, number in enumerate(source)]
    found = read(save(tmp_path / "a.csv", with_column("name", names, grid(scans, source // 7))))
    assert found.summary.sample.names == NAMES
    assert found.group_counts == ({"0": 7, "1": 7} if spread else {})


def test_every_pass_gives_the_same_columns_levels_and_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 2**11)
    monkeypatch.setattr("bayesproj.statistics.summary.SAMPLE_ROWS", 200)
    rng = np.random.default_rng(0)
    plot, soil = rng.integers(20, size=2000), rng.choice(["clay", "sand"], 2000)
    pixels = rng.normal(size=(2000, 3)).round(3)
    rows = with_column("code", plot % 2, with_column("soil", soil, grid(pixels, plot % 2)))
    summary = read(save(tmp_path / "a.csv", with_column("plot_id", plot, rows))).summary
    assert len(summary.sample) == 200
    for _ in range(2):
        parts = list(summary.batches())
        assert {part.names for part in parts} == {("soil", *NAMES)}
        whole = sum(parts[1:], parts[0])
        whole = whole.take(np.argsort(whole.numbers))
        np.testing.assert_array_equal(whole.X[:, 1:], pixels)
        assert [whole.levels[0][code] for code in whole.X[:, 0]] == soil.tolist()
        assert whole.groups.tolist() == list(map(str, plot))


def test_short_names_of_coordinates_need_values_on_the_globe(tmp_path):
    rows = with_column("LAT", (SHUFFLED / 7).tolist(), with_column("LON", X[:, 1].tolist()))
    assert read(save(tmp_path / "a.csv", rows)).summary.sample.names == ("LAT", "LON", *NAMES)


@pytest.mark.parametrize("pair", [("gps_lat", "gps_lon"), ("LatDD", "LongDD"), ("east", "north")])
def test_coordinates_are_known_by_their_partner(tmp_path, pair):
    one = with_column(pair[0], (50 + SHUFFLED / 70).tolist())
    both = with_column(pair[1], (8 + X[:, 0] / 70).tolist(), one)
    assert read(save(tmp_path / "a.csv", one)).summary.sample.names == (pair[0], *NAMES)
    assert read(save(tmp_path / "b.csv", both)).summary.sample.names == NAMES


def test_an_identifier_groups_although_excluded_but_not_if_it_is_the_label(tmp_path):
    assert read(fields(tmp_path, "id"), exclude=("id",)).grouping == "id"
    assert read(fields(tmp_path, "class_id", lambda field: (field - 1) // 4)).grouping is None


def test_the_label_in_another_form_is_found_in_a_file_sorted_by_class(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 16)
    path = fields(tmp_path, "crop", lambda field: ["rye", "oats", "peas"][(field - 1) // 4])
    assert read(path).summary.sample.names == NAMES


def test_places_on_a_map_and_a_saved_index_are_left_out(tmp_path):
    frame = pd.DataFrame(X, np.sort(X[:, 0]), NAMES).assign(x=5e5 + X[:, 1], y=4e6 + X[:, 0])
    frame.assign(**{"class": Y}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").summary.sample.names == NAMES


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("label_first", [True, False])
def test_one_sample_to_a_column(tmp_path, suffix, label_first):
    rows = [row[::-1] for row in ROWS] if label_first else ROWS
    rows = with_column("Sample", [f"s{n}" for n in range(60)], rows)
    path = save(tmp_path / f"a{suffix}", list(zip(*rows, strict=True)))
    with pytest.raises(ValueError, match="--transpose"):
        read(path)
    sample = read(path, transpose=True).summary.sample
    np.testing.assert_array_equal(sample.X, X[:, ::-1] if label_first else X)
    np.testing.assert_array_equal(sample.y, Y)
