"""Maps, in memory and as files."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.env import get_gdal_config
from scene_support import CRS, QUICK, TRANSFORM, landscape, model, read, write_raster
from threadpoolctl import threadpool_limits

from bayesproj import scenes
from bayesproj.scenes.reading.gdal import open_dataset

CUBE, TRUTH = landscape()
NOISE = 400  # enough for the classes to overlap
NOISY = landscape(300, 530, noise=NOISE, seed=1)[0]


def labelled(*classes):
    return replace(model(), classes_=np.array(classes))


def row_by_row(method, cube):
    return method(cube.reshape(-1, cube.shape[2])).reshape(*cube.shape[:2], -1).squeeze()


def test_the_map_is_a_tiled_compressed_geotiff_on_the_scenes_grid(tmp_path):
    scene, path = write_raster(tmp_path / "a.tif", CUBE), tmp_path / "map.tif"
    counts = scenes.write_map(labelled("<b>&", "forêt", "water"), scene, path)
    assert counts.classes == dict(zip(counts.ids, np.bincount(TRUTH.ravel())[1:], strict=True))
    assert counts.ids == {"<b>&": 1, "forêt": 2, "water": 3}
    with rasterio.open(path) as written:
        assert np.array_equal(written.read(1), TRUTH)
        assert (written.crs, written.transform, written.nodata) == (CRS, TRANSFORM, 0)
        assert (written.block_shapes, written.compression.name) == ([(256, 256)], "deflate")
        assert written.colorinterp == (ColorInterp.palette,)
        assert written.tags(1)["CLASS_2"] == "forêt"
    assert categories_seen_by_gdal(path) == [None, "<b>&", "forêt", "water"]


def categories_seen_by_gdal(path):
    """rasterio has no call for names, but GDAL copies what it has read into a VRT."""
    rasterio.shutil.copy(path, path.with_suffix(".vrt"), driver="VRT")
    return [item.text for item in ElementTree.parse(path.with_suffix(".vrt")).iter("Category")]


@pytest.mark.parametrize(
    ("classes", "ids", "dtype", "nodata"),
    [
        ((0, 43, 65), None, "uint8", 255),
        ((0, 43, 40_000), None, "uint16", 65_535),
        ((0, 254, 255), None, "uint8", 253),
        ((-5, 1, 2), None, "int16", 0),
        ((0, 1, 70_000), None, "int32", 2**31 - 1),
        ((1, 2, 10**12), None, "int64", 0),
        ((1.0, 5.0, 9.0), (1, 5, 9), "uint8", 0),
        (("10", "20", "5"), (10, 20, 5), "uint8", 0),
        (("007", "7", "8"), (1, 2, 3), "uint8", 0),
    ],
)
def test_class_ids_are_kept_in_a_type_that_fits(tmp_path, classes, ids, dtype, nodata):
    cube = CUBE.astype(float)
    cube[0, 0, 0] = np.nan
    scenes.write_map(labelled(*classes), write_raster(tmp_path / "a.tif", cube), tmp_path / "m.tif")
    (values,), profile = read(tmp_path / "m.tif")
    expected = np.array(ids or classes)[TRUTH - 1]
    expected[0, 0] = nodata
    assert (profile["dtype"], profile["nodata"]) == (dtype, nodata)
    assert np.array_equal(values, expected)
    if dtype.startswith("uint"):
        assert categories_seen_by_gdal(tmp_path / "m.tif")[(ids or classes)[2]] == str(classes[2])


@pytest.mark.parametrize(
    ("dtype", "value", "declared"),
    [
        ("uint16", 0, 0),
        ("uint16", 2000, 2000),
        ("int16", -9999, -9999),
        ("float32", np.nan, None),
        ("float32", -np.inf, np.nan),
        ("float32", -3.4e38, -3.4e38),
    ],
)
def test_nodata_in_any_band_is_nodata_in_the_map(tmp_path, dtype, value, declared):
    cube = CUBE.astype(dtype)
    cube[cube == value] += 1
    cube[3, :7, 4] = cube[40:, 50, 0] = value
    missing = np.zeros(TRUTH.shape, bool)
    missing[3, :7] = missing[40:, 50] = True
    scene = write_raster(tmp_path / "a.tif", cube, nodata=declared)
    assert scenes.write_map(model(), scene, tmp_path / "m.tif").nodata == 15
    assert np.array_equal(read(tmp_path / "m.tif")[0][0], np.where(missing, 0, TRUTH))
    assert np.array_equal(np.isnan(scenes.transform(model(), scene)).all(axis=2), missing)


def test_many_classes_are_written_and_counted(tmp_path):
    truth = np.arange(40 * 30).reshape(40, 30) // 30 * 7 + 1
    cube = truth[:, :, None] + np.random.default_rng(0).normal(0, 0.1, (40, 30, 3))
    counts = scenes.write_map(scenes.fit(cube, truth, **QUICK), cube, tmp_path / "m.tif")
    assert np.array_equal(read(tmp_path / "m.tif")[0][0], truth)
    assert counts.classes == dict.fromkeys(range(1, 280, 7), 30)


def test_nodata_can_be_overridden(tmp_path):
    false, true = CUBE[0, 0, 0], CUBE[5, 5, 1]
    path = write_raster(tmp_path / "a.tif", CUBE, nodata=false)
    for nodata, value in (("declared", false), (true, true), (None, -1), (-7.5, -1)):
        labels = scenes.predict(model(), scenes.open_scene(path, nodata=nodata))
        assert np.array_equal(labels.mask, (value == CUBE.astype(int)).any(axis=2))


def test_masks_hide_pixels(tmp_path):
    hidden = TRUTH == 2
    masked = np.ma.MaskedArray(np.asfortranarray(CUBE), np.zeros(CUBE.shape, bool))
    masked[hidden, 3] = np.ma.masked
    for scene in (masked, write_raster(tmp_path / "a.tif", CUBE, mask=~hidden)):
        assert np.array_equal(scenes.predict(model(), scene).filled(2), TRUTH)
        assert np.array_equal(scenes.predict(model(), scene).mask, hidden)


@pytest.mark.parametrize(("classes", "blank"), [((1, 2, 3), 0), ((0, 1, 2), 255), ("abc", "")])
def test_no_class_lies_under_the_mask(classes, blank):
    labels = scenes.predict(labelled(*classes), np.where(TRUTH[:, :, None] == 1, np.nan, CUBE))
    assert np.array_equal(labels.data, np.array([blank, *classes[1:]])[TRUTH - 1])


def test_a_scene_of_nothing_but_nodata_gives_an_empty_map(tmp_path):
    counts = scenes.write_map(model(), np.full((9, 9, 5), np.nan), tmp_path / "m.tif")
    assert (counts.nodata, sum(counts.classes.values())) == (81, 0)


def test_confidence_probabilities_and_axes_are_the_models_own(tmp_path):
    cube, fitted = NOISY[:60, :300], model(NOISE)
    extras = {name: tmp_path / f"{name}.tif" for name in ("confidence", "probabilities")}
    scenes.write_map(fitted, cube, tmp_path / "m.tif", **extras)
    scenes.write_axes(fitted, cube, tmp_path / "axes.tif")
    probabilities = np.moveaxis(row_by_row(fitted.predict_proba, cube), 2, 0)
    assert np.array_equal(read(tmp_path / "m.tif")[0][0], row_by_row(fitted.predict, cube))
    assert np.allclose(read(extras["probabilities"])[0], probabilities, atol=1e-6)
    assert np.allclose(read(extras["confidence"])[0], probabilities.max(axis=0))
    axes = np.moveaxis(read(tmp_path / "axes.tif")[0], 0, 2)
    assert np.allclose(axes, row_by_row(fitted.transform, cube), atol=1e-5)


def test_four_axes_are_four_named_bands_and_none_is_alpha(tmp_path):
    fitted = scenes.fit(CUBE, TRUTH, **QUICK | {"n_components": 4})
    scenes.write_axes(fitted, write_raster(tmp_path / "a.tif", CUBE), tmp_path / "axes.tif")
    with rasterio.open(tmp_path / "axes.tif") as written:
        assert written.descriptions == ("axis1", "axis2", "axis3", "axis4")
        assert ColorInterp.alpha not in written.colorinterp


def test_a_level_rejects_about_that_share_of_genuine_pixels(tmp_path):
    cube, truth = landscape(120, 120, seed=2)
    fitted, paths = scenes.fit(cube, truth, **QUICK), (tmp_path / "m.tif", tmp_path / "t.tif")
    counts = scenes.write_map(fitted, cube, paths[0], typicality=paths[1], reject=0.05)
    (ids,), (p_values,) = (read(path)[0] for path in paths)
    far = p_values < 0.05
    assert far.mean() == pytest.approx(0.05, abs=0.02)
    assert np.array_equal(ids, np.where(far, 255, truth))
    assert (counts.rejected, counts.rejected_id, counts.nodata) == (far.sum(), 255, 0)
    assert categories_seen_by_gdal(paths[0])[255] == "rejected"
    with pytest.warns(UserWarning, match="unlike every class"):
        assert np.array_equal(scenes.predict(fitted, cube, reject=0.05).mask, far)
    with pytest.raises(ValueError, match=r"rejection level is 0\.99"):
        scenes.predict(fitted, cube, reject=0.99)


def test_colours_come_from_the_caller_then_the_model_then_the_name(tmp_path):
    fitted = replace(labelled("crop", "forest", "water"), colours=("#010203", "#040506", None))
    scenes.write_map(fitted, CUBE, path := tmp_path / "m.tif", colours={"forest": "red"})
    with open_dataset(path) as written:
        crop, forest, (red, green, blue) = (written.colormap(1)[at][:3] for at in (1, 2, 3))
    assert (crop, forest) == ((1, 2, 3), (255, 0, 0))
    assert blue > 1.5 * max(red, green)
    with pytest.raises(ValueError, match="a colour for 'sea', but the classes are"):
        scenes.write_map(fitted, CUBE, path, colours={"sea": "blue"})


def test_outputs_are_cloud_optimised_and_overviews_invent_no_class(tmp_path):
    paths = tmp_path / "m.tif", tmp_path / "c.tif"
    scenes.write_map(labelled(1, 50, 200), landscape(20, 530)[0], paths[0], confidence=paths[1])
    for path in paths:
        with open_dataset(path) as written:
            assert written.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert written.overviews(1) == [2, 4]
    with open_dataset(paths[0], overview_level=1) as smallest:
        assert set(smallest.read().ravel()) == {1, 50, 200}


def test_a_crs_that_tiff_keys_cannot_hold_goes_into_the_sidecar(tmp_path):
    crs = rasterio.CRS.from_string("+proj=rhealpix +ellps=WGS84")
    scene, folder = write_raster(tmp_path / "a.tif", CUBE, crs=crs), tmp_path / "out"
    folder.mkdir()
    scenes.write_map(labelled("a", "b", "c"), scene, folder / "m.tif", confidence=folder / "c.tif")
    assert {path.name for path in folder.iterdir()} == {
        *("m.tif", "m.tif.aux.xml", "c.tif", "c.tif.aux.xml")
    }
    assert (
        read(folder / "m.tif")[1]["crs"]
        == read(folder / "c.tif")[1]["crs"]
        == read(scene)[1]["crs"]
    )
    assert categories_seen_by_gdal(folder / "m.tif") == [None, "a", "b", "c"]


@pytest.fixture
def old_map(tmp_path):
    """A finished map, and a check that its folder is as it was."""
    scenes.write_map(model(), CUBE, tmp_path / "m.tif")
    (tmp_path / "m.tif.ovr").write_text("overviews")

    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    before = contents()
    return tmp_path / "m.tif", lambda: contents() == before


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_leaves_the_old_map_and_nothing_else(old_map, threads):
    path, untouched = old_map
    cache = get_gdal_config("GDAL_CACHEMAX")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with threadpool_limits(threads), pytest.raises(KeyboardInterrupt):
        scenes.write_map(
            model(NOISE), NOISY, path, confidence=path.with_stem("c"), progress=interrupt
        )
    assert untouched()
    assert get_gdal_config("GDAL_CACHEMAX") == cache


@pytest.mark.parametrize("write", [scenes.write_map, scenes.write_axes])
def test_a_full_disk_leaves_the_old_map_and_nothing_else(old_map, tmp_path_factory, capsys, write):
    resource = pytest.importorskip("resource")
    path, untouched = old_map
    write(model(NOISE), NOISY, whole := tmp_path_factory.mktemp("whole") / "m.tif")
    size, limits = whole.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 100, size // 3, size - 2000, size - 1):
        with pytest.raises(OSError, match=r"m\.tif|too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            try:
                write(model(NOISE), NOISY, path)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert untouched()


def test_a_new_map_takes_away_the_old_ones_overviews(old_map):
    path, _ = old_map
    scenes.write_map(model(), CUBE[:20], path)
    assert sorted(file.name for file in path.parent.iterdir()) == ["m.tif", "m.tif.aux.xml"]
    scenes.write_axes(model(), CUBE, path)
    assert list(path.parent.iterdir()) == [path]


def test_outputs_that_would_do_harm_are_refused(tmp_path):
    scene = write_raster(tmp_path / "a.tif", CUBE)
    for path, extras, complaint in (
        (scene, {}, "also an input"),
        (tmp_path / "m.tif", {"confidence": scene}, "also an input"),
        (tmp_path / "m.tif", {"confidence": tmp_path / "m.tif"}, "their own file"),
        (tmp_path / "m.csv", {}, r"must end in \.tif"),
    ):
        with pytest.raises(ValueError, match=complaint):
            scenes.write_map(model(), scene, path, **extras)
    assert list(tmp_path.iterdir()) == [scene]


def test_control_points_pass_to_the_map(tmp_path):
    points = [GroundControlPoint(r, c, 4e5 + c, 58e5 - r) for r, c in ((0, 0), (0, 9), (9, 0))]
    scene = write_raster(tmp_path / "a.tif", CUBE, transform=None, gcps=points)
    scenes.write_map(model(), scene, tmp_path / "m.tif")
    with rasterio.open(tmp_path / "m.tif") as written:
        assert [point.x for point in written.gcps[0]] == [point.x for point in points]
        assert written.gcps[1] == CRS


def test_labels_of_two_members_are_those_of_their_probabilities():
    """The labels are found in single precision, except at near ties."""
    fitted = model(NOISE)
    mixture = scenes.fit(*landscape(noise=NOISE), **QUICK | {"n_subclasses": 3}).ensemble.first
    members = replace(fitted.ensemble, members=(fitted.ensemble.first, mixture), weights=(0.5, 0.5))
    both = replace(fitted, ensemble=members).positional
    expected = 1 + row_by_row(both.predict_proba, NOISY).argmax(axis=2)
    assert np.array_equal(scenes.predict(both, NOISY, reject=None), expected)
