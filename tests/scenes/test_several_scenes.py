"""Training on tiles that lie apart, and on extracts of several scenes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from rasterio import warp
from scene_support import (
    CRS,
    NAMES,
    QUICK,
    box,
    counts,
    landscape,
    losses,
    plot_shapes,
    plots,
    read,
    write_raster,
    write_shapes,
)

from bayesproj import load, scenes
from bayesproj.cli import main

CUBE, TRUTH = landscape(noise=400)
SHAPES, LABELS = plot_shapes(TRUTH)
BANDS = ["blue", "green", "red", "nir", "swir"]
LINEAR = "-k 2 --pooling 0 --ridge 0 --refinement 0 --criterion bhattacharyya"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command beside a scene and its polygons; give its JSON or, if it fails, its message."""
    monkeypatch.chdir(tmp_path)
    write_raster("a.tif", CUBE, BANDS)
    write_shapes(Path("p.gpkg"), SHAPES, LABELS, field="cover")

    def command(line, code=0):
        exit_code, printed = main([*line.split(), "--json"]), capsys.readouterr()
        assert exit_code == code, printed.err
        return printed.err if code else json.loads(printed.out)

    return command


def in_degrees(shapes, crs):
    return list(
        shapely.transform(shapes, lambda xy: np.transpose(warp.transform(crs, 4326, *xy.T)))
    )


def extract(name, scene, labels, label="class"):
    scenes.write_extract(scenes.training_pixels(scene, labels, label), name)
    return name


def test_tiles_in_two_zones_train_together_and_count_a_stray_shape_once(run):
    other = landscape(noise=400, seed=1)[0]
    tiles = ["a.tif", write_raster("b.tif", other, BANDS, crs="EPSG:32635")]
    shapes = in_degrees([*SHAPES, box(-99, 0, 2, 2)], CRS) + in_degrees(SHAPES, "EPSG:32635")
    path = write_shapes(Path("all.gpkg"), shapes, [*LABELS, "crop", *LABELS], "EPSG:4326")
    pixels = scenes.training_pixels(tiles, path, "class")
    X, _, groups = pixels.arrays()
    assert np.array_equal(X, np.vstack([CUBE[plots(TRUTH) > 0], other[plots(TRUTH) > 0]]))
    assert len(set(groups)) == 40
    assert losses(pixels.dataset()) == {(1, "polygon", "outside the scene", "crop")}
    rasters = [
        write_raster(f"ids{zone}.tif", plots(TRUTH), crs=f"EPSG:326{zone}") for zone in (33, 35)
    ]
    assert np.array_equal(scenes.training_pixels(tiles, rasters).arrays()[0], X)
    assert np.array_equal(scenes.training_pixels(extract("e.parquet", tiles, path)).arrays()[0], X)


def test_an_extract_gives_the_model_and_the_scores_of_its_scene(run):
    written = run("extract a.tif --training p.gpkg --label cover -o e.parquet")
    direct = run(f"fit a.tif --training p.gpkg --label cover {LINEAR} -o direct.json")
    later = run(f"fit e.parquet {LINEAR} -o later.json")
    assert written["class_counts"] == direct["class_counts"] == later["class_counts"]
    assert later["held_out"] == direct["held_out"]
    assert load("later.json").context == load("direct.json").context is not None
    for name in ("direct", "later"):
        run(f"predict {name}.json a.tif -o {name}.tif")
    assert np.array_equal(read("later.tif")[0], read("direct.tif")[0])
    scores = (
        run("evaluate direct.json e.parquet"),
        run("evaluate direct.json a.tif --training p.gpkg --label cover"),
    )
    assert scores[0]["held_out"] | {"on": "p.gpkg"} == scores[1]["held_out"]


def test_an_extract_is_a_table_that_survives_pandas(run):
    table = pd.read_parquet(extract("e.parquet", "a.tif", "p.gpkg", "cover"))
    assert np.array_equal(table[BANDS], CUBE[plots(TRUTH) > 0])
    assert (table.pixel_x[0], table.pixel_y[0], table.group_id[0]) == (400_075, 5_799_925, 1)
    table["wet"] = np.where(table.cover == "water", "yes", "no")
    table[table.group_id > 1][::-1].to_parquet("edited.parquet")
    fitted = run("fit edited.parquet --label wet --bands red,nir -k 1 -o m.json")
    assert (fitted["class_counts"], fitted["features"]) == ({"no": 768, "yes": 448}, ["red", "nir"])
    assert run("predict m.json e.parquet -o out.csv")["count"] == len(table)
    pd.concat([table, table]).to_parquet("twice.parquet")
    assert "a pixel twice" in run("fit twice.parquet", code=1)


def test_the_same_ground_in_two_extracts_is_one_group(run):
    """The second has finer pixels, and its polygons are moved, renumbered and relabelled."""
    transform = rasterio.Affine(15, 0, 400_000, 0, -15, 5_800_000)
    finer = write_raster("b.tif", CUBE.repeat(2, 0).repeat(2, 1), BANDS, transform=transform)
    moved = [*shapely.transform(SHAPES[:9:-1], lambda xy: xy + 30), box(0, 0, 1, 9)]
    path = write_shapes(Path("q.gpkg"), moved, [*LABELS[:10], "crop"])
    files = extract("a.parquet", "a.tif", "p.gpkg", "cover"), extract("b.parquet", finer, path)
    _, _, groups = scenes.training_pixels(files).arrays()
    assert (len(set(groups[:1280])), len(set(groups[1280:])), len(set(groups))) == (20, 11, 21)


def test_two_years_are_put_on_one_calendar(run):
    """The second year lacks the first date."""
    for year, days in ((2021, [5, 35, 65, 95, 125]), (2022, [35, 65, 95, 125])):
        dates = [np.datetime64(f"{year}-01-01") + day for day in days]
        cube = landscape(seed=year)[0][:, :, -len(days) :]
        paths = [write_raster(f"ndvi_{date}.tif", cube[:, :, at]) for at, date in enumerate(dates)]
        extract(f"{year}.parquet", paths, "p.gpkg", "cover")
    X, _, _ = scenes.training_pixels(["2022.parquet", "2021.parquet"]).arrays()
    assert np.isnan(X).sum(axis=0).tolist() == [1280, 0, 0, 0, 0]
    assert np.array_equal(X[1280:, 1:], cube[plots(TRUTH) > 0])
    model = scenes.fit(["2021.parquet", "2022.parquet"], **QUICK)
    assert np.array_equal(scenes.predict(model, paths), np.array(NAMES)[TRUTH - 1])


def test_missing_values_and_patches_are_kept(run):
    cube = CUBE.astype(np.float32)
    cube[::5, ::3, 1] = np.nan
    pixels = scenes.training_pixels(scenes.open_scene(cube, gaps=True), plots(TRUTH))
    scenes.write_extract(pixels, "e.parquet")
    before, after = pixels.dataset(), scenes.training_pixels("e.parquet").dataset()
    assert np.array_equal(after.summary.sample.X, before.summary.sample.X, equal_nan=True)
    assert (after.grouping, after.group_counts, counts(after)) == (
        "patch",
        before.group_counts,
        counts(before),
    )


def test_mistakes_with_extracts_are_named(run):
    assert "must end in .parquet" in run(
        "extract a.tif --training p.gpkg --label cover -o e.csv", 1
    )
    assert "--training" in run("extract a.tif -o e.parquet", 1)
    pd.read_parquet(extract("e.parquet", "a.tif", "p.gpkg", "cover"))[BANDS].to_csv("t.csv")
    for arguments, complaint in {
        "--label clas": "no column is named 'clas'",
        "t.csv": "t.csv is not a file from `bayesproj extract`",
        "--test e.parquet": "a training pixel too",
        "--mask a.tif": "takes only --bands",
        "--group none": "--group is for tables",
    }.items():
        assert complaint in run(f"fit e.parquet {arguments}", code=1)
