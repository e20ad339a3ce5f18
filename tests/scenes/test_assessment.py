"""Areas and accuracy from reference labels, and the points to label."""

import json
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from scene_support import TRANSFORM, box, landscape, model, write_raster, write_shapes

from bayesproj import scenes
from bayesproj.cli import main
from bayesproj.scenes import assess, sample
from bayesproj.scenes.assessment.accuracy import StratifiedSample
from bayesproj.scenes.labels import pixels as reading_pixels


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def centres(rows, columns, transform=TRANSFORM):
    return shapely.points(*rasterio.transform.xy(transform, rows, columns))


def test_the_worked_example_of_olofsson_and_others(tmp_path):
    """Their sample, on a map with a hundredth of the pixels, each 300 m wide."""
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    sizes, transform = (
        np.array([2_000, 1_500, 32_000, 64_500]),
        rasterio.Affine(300, 0, 4e5, 0, -300, 4e6),
    )
    classes = np.repeat([1, 2, 3, 4], sizes).reshape(250, 400).astype(np.uint8)
    places = np.concatenate([*map(np.add, sizes.cumsum() - sizes, map(np.arange, counts.sum(1)))])
    truth = np.repeat(np.tile([1, 2, 3, 4], 4), counts.ravel())
    write_shapes(tmp_path / "p.gpkg", centres(*np.divmod(places, 400), transform), truth)
    found = assess(write_raster(tmp_path / "m.tif", classes, transform=transform), "p.gpkg")
    areas = found.areas.values()
    assert [area.mapped_ha for area in areas] == pytest.approx(9 * sizes)
    assert [round(area.estimated_ha) for area in areas] == [21_158, 11_686, 285_770, 581_386]
    assert [round(area.margin_ha) for area in areas] == [6_158, 3_756, 15_510, 16_281]
    assert np.array_equal(found.counts, counts)
    matrix = sizes[:, None] / sizes.sum() * counts / counts.sum(axis=1, keepdims=True)
    assert found.matrix == pytest.approx(matrix)
    assert found.accuracy.value == pytest.approx(matrix.trace())
    for axis, estimates in enumerate((found.producers_accuracy, found.users_accuracy)):
        lows, values, highs = np.transpose([*estimates.values()])[[1, 0, 2]]
        assert values == pytest.approx(matrix.diagonal() / matrix.sum(axis))
        assert ((lows > 0) & (lows < values) & (values < highs) & (highs < 1)).all()
    wald = 1.96 * np.sqrt(values * (1 - values) / (counts.sum(axis=1) - 1))
    assert (highs - lows) / 2 == pytest.approx(wald, rel=0.05)


def test_the_worked_example_of_stehman_for_other_strata(tmp_path):
    """His 40 points, ten in each stratum, on maps with a hundredth of the pixels."""
    strata = np.repeat([1, 2, 3, 4], [400, 300, 200, 100]).astype(np.uint8)
    places = np.add.outer([0, 400, 700, 900], np.arange(10)).ravel()
    classes = strata.copy()
    classes[places] = [*map(int, "1111111222 1222222222 2233333322 4444444444".replace(" ", ""))]
    truth = [*map(int, "1111132123 1222221122 3333344221 4444444332".replace(" ", ""))]
    write_shapes(tmp_path / "p.gpkg", centres(*np.divmod(places, 50)), truth)
    paths = [
        write_raster(tmp_path / f"{at}.tif", a.reshape(20, 50))
        for at, a in enumerate((classes, strata))
    ]
    found = assess(paths[0], "p.gpkg", strata=paths[1])
    assert found.accuracy.value == pytest.approx(0.63)
    assert [area.estimated_share for area in found.areas.values()] == pytest.approx(
        [0.35, 0.34, 0.2, 0.11]
    )
    assert found.areas[1].margin_share / 1.96 == pytest.approx(0.082, abs=5e-4)
    assert found.users_accuracy[2].value == pytest.approx(0.574, abs=5e-4)
    assert found.producers_accuracy[2].value == pytest.approx(0.794, abs=5e-4)
    assert "1.tif" in found.design
    assert "--strata" in assess(paths[0], "p.gpkg").design


@pytest.mark.parametrize("size", [10, 60])
def test_strata_may_lie_on_another_grid_and_cover_part_of_the_map(tmp_path, capsys, size):
    """The map is wrong in the small stratum, and its last fifth lies in no stratum."""
    write_raster(tmp_path / "map.tif", np.ones((50, 20), np.uint8))
    transform = rasterio.Affine(size, 0, 400_000, 0, -size, 5_800_000)
    strata = np.ones((1200 // size, 600 // size), np.uint8)
    strata[: 120 // size] = 2
    points = sample(write_raster(tmp_path / "strata.tif", strata, transform=transform), 20)
    write_shapes(tmp_path / "p.gpkg", shapely.points(points.x, points.y), points.mapped)
    assert (
        main(["assess", "map.tif", "--reference", "p.gpkg", "--strata", "strata.tif", "--json"])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert found["accuracy"] == pytest.approx(0.9)
    assert found["areas"]["2"]["estimated_ha"] == pytest.approx(7.2)
    assert "20.0% of the map" in found["notes"][0]


@pytest.mark.parametrize(("size", "shares"), [(1, [0.9, 0.09, 0.01]), (25, [0.5, 0.3, 0.2])])
def test_intervals_cover_the_true_areas(size, shares):
    """Units of `size` pixels are right or wrong together."""
    rng, shares = np.random.default_rng(0), np.array(shares)
    chances = np.array([[0.93, 0.065, 0.005], [0.2, 0.78, 0.02], [0.2, 0.1, 0.7]])
    mapped, covered = np.repeat([0, 1, 2], [100, 40, 40]), []
    for _ in range(200):
        truth = (rng.random((len(mapped), 1)) > chances.cumsum(axis=1)[mapped]).sum(axis=1)
        pixels = rng.integers(1, size + 1, len(mapped))
        cells = (np.arange(len(mapped)), mapped, mapped, truth, pixels)
        drawn = StratifiedSample(np.diag(shares), *cells, size > 1)
        estimates, margins = np.transpose([drawn.share(code) for code in range(3)])
        covered.append(abs(estimates - shares @ chances) <= margins)
    assert np.mean(covered, axis=0).min() >= 0.92


def test_a_polygon_is_worth_one_point_however_stripes_cut_it(tmp_path, monkeypatch):
    monkeypatch.setattr(reading_pixels, "_STRIPE_PIXELS", 500)
    _, classes = landscape(120, 120)
    rows, columns = np.indices((10, 10)).reshape(2, -1) * 12 + 2
    truth = np.where(np.arange(100) % 7, classes[rows, columns], 1)
    write_shapes(tmp_path / "points.gpkg", centres(rows, columns), truth)
    write_shapes(
        tmp_path / "plots.gpkg", [box(*at, 8, 8) for at in zip(rows, columns, strict=True)], truth
    )
    path = write_raster(tmp_path / "m.tif", classes)
    points, plots = assess(path, "points.gpkg"), assess(path, "plots.gpkg")
    assert (plots.n_units, plots.unit, plots.counts.sum()) == (100, "polygon", 6_400)
    assert plots.accuracy == pytest.approx(points.accuracy)
    assert plots.areas[1].margin_ha == pytest.approx(points.areas[1].margin_ha, rel=0.1)


def between_parallels(south, north, degrees):
    """The hectares of a zone of the WGS 84 ellipsoid, in closed form."""
    a, e = 6_378_137, 0.0818191908426
    s = np.sin(np.radians([south, north]))
    q = (1 - e**2) * (s / (1 - (e * s) ** 2) + np.arctanh(e * s) / e)
    return a**2 * np.radians(degrees) * (q[1] - q[0]) / 2 / 1e4


MERCATOR_60 = 8_399_737.89


@pytest.mark.parametrize(
    ("crs", "transform", "zones"),
    [
        ("EPSG:4326", (0.25, 0, 178, 0, -0.25, 90), [(40, 90, 5), (-10, 40, 5)]),
        (
            "EPSG:3857",
            (5_565.97454, 0, 0, 0, -MERCATOR_60 / 400, MERCATOR_60),
            [(35.2643897, 60, 1), (0, 35.2643897, 1)],
        ),
    ],
)
def test_areas_are_those_on_the_ellipsoid(tmp_path, crs, transform, zones):
    transform, classes = rasterio.Affine(*transform), np.repeat([1, 2], 4_000).reshape(400, 20)
    path = write_raster(tmp_path / "m.tif", classes.astype("u1"), crs=crs, transform=transform)
    write_shapes(tmp_path / "p.gpkg", centres([50, 300], [3, 3], transform), [1, 2], crs=crs)
    mapped = [area.mapped_ha for area in assess(path, "p.gpkg").areas.values()]
    assert mapped == pytest.approx([between_parallels(*zone) for zone in zones], rel=1e-4)


def test_feet_are_converted_and_a_map_without_a_crs_has_only_shares(tmp_path):
    classes, feet = landscape()[1], rasterio.Affine(100, 0, 984_000, 0, -100, 200_000)
    path = write_raster(tmp_path / "m.tif", classes, crs="EPSG:2263", transform=feet)
    write_shapes(tmp_path / "p.gpkg", centres([1], [1], feet), [1], crs="EPSG:2263")
    hectares = (classes == 1).sum() * (100 * 1200 / 3937) ** 2 / 1e4
    assert assess(path, "p.gpkg").areas[1].mapped_ha == pytest.approx(hectares)
    write_shapes(tmp_path / "bare.gpkg", shapely.points([[1, 1]]), [1], crs=None)
    area = assess(classes, "bare.gpkg").areas[1]
    assert (area.mapped_ha, area.mapped_share) == (None, pytest.approx((classes == 1).mean()))


def test_a_sample_without_mistakes_or_without_a_class_claims_no_certainty(tmp_path):
    classes = np.repeat([1, 2, 3, 0], [60, 30, 10, 20]).reshape(12, 10).astype(np.uint8)
    rows, columns = np.divmod([*range(20), *range(60, 70), 110], 10)
    write_shapes(tmp_path / "p.gpkg", centres(rows, columns), [1] * 20 + [2] * 11)
    found = assess(write_raster(tmp_path / "m.tif", classes, nodata=0), "p.gpkg")
    assert (found.accuracy.value, found.users_accuracy[3]) == (1, None)
    assert found.accuracy.low < 0.9
    unseen = 0.6 * (1 - 0.05 ** (1 / 20))
    assert found.areas[2].margin_share == pytest.approx(unseen + 0.1)
    assert "10.0% of the map, where it has '3'" in found.notes[0]
    assert [(loss.count, loss.unit) for loss in found.skipped] == [
        *((20, "pixel"), (1, "reference pixel"))
    ]


@pytest.mark.parametrize("kept", ["tags", "categories"])
def test_labels_match_the_maps_names_or_ids(tmp_path, kept):
    cube, classes = landscape()
    named = replace(model(), classes_=np.array(["crop", "forest", "water"]))
    scenes.write_map(named, write_raster(tmp_path / "a.tif", cube), path := tmp_path / "m.tif")
    if kept == "tags":
        (tmp_path / "m.tif.aux.xml").unlink()
    elif kept == "categories":
        path = write_raster(tmp_path / "other.tif", classes)
        (tmp_path / "m.tif.aux.xml").rename(tmp_path / "other.tif.aux.xml")
    points = centres([0, 0, 0, 1], [0, 12, 24, 0])
    found = assess(
        path, write_shapes(tmp_path / "p.gpkg", points, ["Crop ", "3.0", "forest", "ice"])
    )
    assert found.labels == ("crop", "forest", "water", "ice")
    assert found.counts.tolist() == [[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]
    with pytest.raises(ValueError, match="none is a class of the map"):
        assess(path, write_shapes(tmp_path / "q.gpkg", points, list("wxyz")))


def test_a_map_of_text_labels_can_be_sampled():
    labels = np.ma.MaskedArray(np.repeat(["crop", "water", "ice"], 20), np.arange(60) >= 40)
    assert sample(labels.reshape(6, 10), 10).counts == {"crop": 5, "water": 5}


def test_what_is_no_class_map_is_refused():
    for values, complaint in (
        (np.full((4, 4), 0.5), "holds measurements"),
        (np.ones((4, 4, 2)), "has 2 bands"),
        (np.full((4, 4), np.nan), "all are nodata"),
    ):
        with pytest.raises(ValueError, match=complaint):
            sample(values, 4)


def test_small_classes_get_enough_points_and_no_pixel_two(monkeypatch):
    classes = np.repeat([1, 2, 3, 4], [6_000, 3_000, 990, 10]).reshape(100, 100)
    points = sample(classes, 400, random_state=1)
    assert points.counts == {1: 227, 2: 113, 3: 50, 4: 10}
    rows, columns = (-points.y).astype(int), points.x.astype(int)
    assert tuple(classes[rows, columns]) == points.mapped
    assert len({*zip(rows, columns, strict=True)}) == 400
    monkeypatch.setattr(reading_pixels, "_STRIPE_PIXELS", 300)
    assert np.array_equal(sample(classes, 400, random_state=1).x, points.x)
    for n in (7, 10_001):
        with pytest.raises(ValueError, match="can't draw"):
            sample(classes, n)


def test_all_ground_is_equally_likely_on_a_geographic_grid(tmp_path):
    degrees = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.5, 0, 0, 0, -0.5, 90)}
    points = sample(write_raster(tmp_path / "m.tif", np.ones((180, 300), "u1"), **degrees), 1_000)
    assert (points.y < 30).mean() == pytest.approx(0.5, abs=0.05)  # a third of the pixels


def test_points_drawn_from_one_map_are_fair_to_a_later_one(tmp_path):
    """The later map lacks the rare class, which holds a quarter of the points."""
    truth = np.repeat([1, 2], [9_800, 200]).reshape(100, 100).astype(np.uint8)
    sample(write_raster(tmp_path / "first.tif", truth), 200).save("p.gpkg")
    later = write_raster(tmp_path / "later.tif", np.ones_like(truth))
    found = assess(later, "p.gpkg", "mapped")
    assert found.counts[0].tolist() == [150, 50]
    assert found.accuracy.value == pytest.approx(0.98)
    assert found.areas["2"].estimated_ha == pytest.approx(200 * 0.09)


@pytest.mark.parametrize("name", ["points.gpkg", "points.geojson"])
def test_from_a_map_to_points_to_a_report(tmp_path, capsys, name):
    cube, classes = landscape()
    named = replace(model(), classes_=np.array(["<b>", "forest", "water"]))
    scenes.write_map(named, write_raster(tmp_path / "a.tif", cube), "map.tif")
    assert main(["sample", "map.tif", "-n", "90", "-o", name]) == 0
    about, _, shapes, (numbers, blank, mapped, _) = pyogrio.raw.read(name)
    assert (numbers.tolist(), set(blank)) == ([*range(1, 91)], {None})
    (tmp_path / name).unlink()
    write_shapes(tmp_path / name, shapely.from_wkb(shapes), mapped, crs=about["crs"])
    assert main(["sample", "map.tif", "-n", "90", "-o", name]) == 1
    assert "holds labels" in capsys.readouterr().err
    command = ["assess", "map.tif", "--reference", name]
    assert main([*command, "--json", "--report", "page.html"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["accuracy"], found["count"]) == (1, 90)
    assert found["areas"]["water"]["estimated_ha"] == pytest.approx((classes == 3).sum() * 0.09)
    assert "&lt;b&gt;" in (tmp_path / "page.html").read_text()
    assert main(command) == 0
    assert "Overall accuracy 100.0%" in capsys.readouterr().out
    assert main([*command, "--report", name]) == 1


def write_points(path, **fields):
    points = centres([0] * 30, range(30))
    values = [
        np.array(each, object if isinstance(each[0], str) else int) for each in fields.values()
    ]
    pyogrio.raw.write(
        path, shapely.to_wkb(points), values, list(fields), crs="EPSG:32633", geometry_type="Point"
    )
    return path


def test_numbers_are_not_taken_for_the_maps_where_the_reference_shows_otherwise(tmp_path):
    cube, classes = landscape()
    names, ids = np.array(["crop", "forest", "water"]), classes[0, :30]
    named = replace(model(), classes_=names)
    scenes.write_map(named, write_raster(tmp_path / "a.tif", cube), "map.tif")
    found = assess("map.tif", write_points("same.gpkg", id=ids, name=names[ids - 1]), "id")
    assert found.accuracy.value == 1
    assert "1 = crop, 2 = forest, 3 = water" in found.notes[0]
    with pytest.raises(ValueError, match="--label name"):
        assess("map.tif", write_points("other.gpkg", id=4 - ids, name=names[ids - 1]), "id")


def test_points_replace_only_points_that_nobody_has_worked_on(tmp_path):
    points = sample(write_raster(tmp_path / "m.tif", landscape()[1]), 30)
    for _ in range(2):
        points.save("points.gpkg")
    write_shapes(tmp_path / "points.gpkg", [box(0, 0, 2, 2)], ["crop"], layer="plots")
    write_shapes(tmp_path / "fields.gpkg", [box(0, 0, 2, 2)], ["crop"], field="kind")
    for name in ("points.gpkg", "fields.gpkg"):
        with pytest.raises(ValueError, match="holds labels, or other work"):
            points.save(name)
