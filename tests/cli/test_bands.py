"""`inspect`, `separability` and `select`, on tables and on scenes."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scene_support import box, landscape, plot_shapes, read, write_envi, write_raster, write_shapes
from table_support import NAMES, grid, records, save, trees

from bayesproj import BayesSelector, separability

TABLE = ("trees.csv", "--label", "class")
CUBE = ("cube.img", "--training", "labels.tif")


@pytest.fixture
def table(shell):
    X, y = trees(120, labels=("oak", "=1+1", "007"))
    save(Path("trees.csv"), grid(X, y))
    return X, y


@pytest.fixture
def cube(shell):
    pixels, truth = landscape(noise=300)
    header = "wavelength units = Nanometers\nwavelength = {450, 560, 665, 842, 1610}\n"
    write_envi(Path("cube.img"), pixels, header)
    write_raster(Path("labels.tif"), truth, crs=None, transform=None)
    return truth


def test_inspect_lists_classes_losses_and_useless_columns(shell):
    X, y = trees(90)
    y[:2] = "yew"
    X = np.column_stack([X, np.ones(90), X[:, 0] * 2, (X[:, 0] + X[:, 2]).round(2)])
    rows = grid(X, y, (*NAMES, "one", "double", "sum"))
    rows[3][-1] = ""
    save(Path("trees.csv"), rows)
    found = shell.json("inspect", *TABLE)
    assert found["class_counts"] == {"ash": 29, "elm": 29, "oak": 29, "yew": 2}
    assert found["constant"] == ["one"]
    assert found["redundant"] == {"double": ["length"], "sum": ["length", "tilt"]}
    assert sum(loss["count"] for loss in found["skipped"]) == 1
    assert len(found["small_classes"]["yew"]) == 2
    text = shell("inspect", *TABLE)
    assert "a combination of length, tilt" in text and "too small to trust" in text


def test_inspect_counts_polygons_and_names_each_loss(shell):
    pixels, truth = landscape()
    shapes, names = plot_shapes(truth)
    write_raster(Path("scene.tif"), pixels)
    write_shapes(Path("plots.gpkg"), [*shapes, box(500, 500, 4, 4)], [*names, "crop"])
    arguments = ("inspect", "scene.tif", "--training", "plots.gpkg", "--label", "class")
    found = shell.json(*arguments)
    assert found["group_counts"] == {name: names.count(name) for name in names}
    assert found["class_counts"] == {name: 64 * names.count(name) for name in names}
    assert "1 polygon of class 'crop' skipped: outside" in shell(*arguments)


def test_separability_prints_what_the_function_returns(shell, table):
    expected = separability(*table)
    pairs = shell.json("separability", *TABLE)["pairs"]
    assert pairs == [pytest.approx(pair._asdict()) for pair in expected]
    text = shell("separability", *TABLE, "--worst", 1)
    assert "The worst 1 of 3 pairs" in text and "JM (0-2)" in text and expected[0].verdict in text


def test_separability_saves_a_table_that_is_safe_to_open(shell, table):
    save(Path("trees.csv"), [*grid(*table), [5, 2000, 0, "yew"]])
    assert "Nothing could be held out for 3 pairs" in shell("separability", *TABLE, "-o", "p.csv")
    rows = records(Path("p.csv"))
    assert {row["class_a"] for row in rows} == {"007", "'=1+1", "oak"}
    assert (rows[-1]["verdict"], rows[-1]["bhattacharyya"]) == ("untested", "")
    assert shell.json("separability", *TABLE)["pairs"][-1]["held_out_error"] is None
    assert "also an input" in shell.refusal("separability", *TABLE, "-o", "trees.csv")


def test_separability_of_a_scene_holds_out_patches(shell, cube):
    assert "3 pairs of classes on 5 features, held out by" in shell("separability", *CUBE)


def test_a_selection_is_saved_and_needs_only_its_own_columns(shell, table):
    X, y = table
    found = shell.json("select", *TABLE, "-k", 2, "-o", "model.json")
    expected = BayesSelector(2).fit(X, y)
    assert found["selected"] == np.array(NAMES)[expected.support_].tolist()
    assert [point["size"] for point in found["error_by_dimension"]] == [1, 2]
    assert 0 < found["held_out_error"] < 0.4
    save(Path("new.csv"), grid(expected.transform(X), y, found["selected"]))
    error = shell.json("evaluate", "model.json", "new.csv", "--label", "class")["held_out_error"]
    assert error == pytest.approx(1 - expected.score(X, y))


def test_select_takes_constraints_and_the_worst_pair(shell, table):
    options = ("--require", "tilt", "--forbid", "len*", "--objective", "worst-pair")
    assert shell.json("select", *TABLE, *options)["selected"] == ["mass", "tilt"]
    assert "worst pair's error" in shell("select", *TABLE, *options)
    assert "--require" in shell.refusal("select", *TABLE, "--require", "height")
    assert "can't select 4" in shell.refusal("select", *TABLE, "-k", 4)


def test_select_copes_with_a_feature_that_varies_in_one_row(shell, table):
    X, y = table
    save(Path("trees.csv"), grid(np.column_stack([X, np.arange(120) == 0]), y, (*NAMES, "rare")))
    assert len(shell.json("select", *TABLE, "-k", 4)["selected"]) == 4


def test_select_speaks_of_bands_by_wavelength(shell, cube):
    options = ("-k", 2, "--require", "660-670nm", "--forbid", "400-600nm,842 nm")
    found = shell.json("select", *CUBE, *options, "-o", "model.json")
    assert sorted(choice["wavelength"] for choice in found["choices"]) == [665, 1610]
    assert all(0 <= choice["frequency"] <= 1 for choice in found["choices"])
    assert "1610 nm" in shell("select", *CUBE, *options)
    assert "450 to 1610 nm" in shell.refusal("select", *CUBE, "--forbid", "2000-2100nm")
    shell("predict", "model.json", "cube.img", "-o", "map.tif")
    assert (read(Path("map.tif"))[0].squeeze() == cube).mean() > 0.5


def test_select_reports_intervals_by_wavelength(shell):
    y, X = np.arange(120) % 2, np.random.default_rng(0).normal(size=(120, 30))
    X[:, 10:15] += 1.5 * y[:, None]
    save(Path("trees.csv"), grid(X, y, [f"{400 + 10 * band} nm" for band in range(30)]))
    found = shell.json("select", *TABLE, "-k", 1, "--width", 5)
    (run,) = found["choices"]
    assert (run["wavelength"], run["last"]["wavelength"], len(found["selected"])) == (500, 540, 5)
    assert "500 nm to 540 nm" in shell("select", *TABLE, "-k", 1, "--width", 5)


def test_a_tables_wavelengths_need_no_raster_extra(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "bayesproj.scenes.reading.bands", None)
    save(Path("trees.csv"), grid(*trees(), names=("400 nm", "410 nm", "420 nm")))
    text = shell("select", *TABLE, "-k", 1, "--forbid", "400-410nm")
    assert "\n420 nm " in text and "(420 nm)" not in text


def test_inspect_describes_a_scene_without_labels(shell):
    pixels, _ = landscape()
    write_raster(Path("scene.tif"), pixels)
    found = shell.json("inspect", "scene.tif")
    assert (found["height"], found["width"], len(found["bands"])) == pixels.shape
    assert [band["maximum"] for band in found["bands"]] == pixels.max(axis=(0, 1)).tolist()
    assert found["crs"] in shell("inspect", "scene.tif")


def test_a_selection_scores_on_test_rows_with_gaps_as_its_saved_model_does(shell):
    save(Path("trees.csv"), grid(*trees(90)))
    rows = grid(*trees(90, seed=1))
    for row in rows[1::2]:
        row[0] = ""
    save(Path("new.csv"), rows)
    options = "-k", 2, "--require", "length", "--subclasses", 1, "--test", "new.csv", "-o", "m.json"
    claimed = shell.json("select", *TABLE, *options)["held_out"]
    assert claimed == shell.json("evaluate", "m.json", "new.csv", "--label", "class")["held_out"]
