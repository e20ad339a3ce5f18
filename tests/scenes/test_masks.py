"""Pixels that are left out, each for its cause: fill, quality layers, masks and regions."""

import numpy as np
import pytest
import rasterio
import shapely
from rasterio import warp
from scene_support import (
    CRS,
    QUICK,
    box,
    counts,
    landscape,
    losses,
    plots,
    whole,
    write_bands,
    write_raster,
    write_shapes,
)

from bayesproj import scenes
from bayesproj.scenes.reading.rasters import Raster

CUBE, TRUTH = landscape()
ROWS, COLUMNS = np.indices(TRUTH.shape)
BORDER = ROWS + COLUMNS < 15
COARSE = rasterio.Affine(60, 0, 400_000, 0, -60, 5_800_000)


def lost(source, **options):
    return whole(source, (20, 25), **options)[1] != ""


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("uint8", 0),
        ("uint8", 255),
        ("uint16", 0),
        ("uint16", 65535),
        ("int16", -32768),
        ("int16", -999),
        ("int16", -2000),
        ("float32", -1),
        ("float32", -9999),
        ("float64", 0),
    ],
)
def test_undeclared_fill_in_every_band_is_nodata(tmp_path, dtype, fill):
    cube = (CUBE // 16).astype(dtype)
    cube[BORDER] = fill
    for source in (cube, write_bands(tmp_path, cube)):
        assert np.array_equal(whole(source)[1] == "FILL", BORDER)
        assert not lost(source, nodata=None).any()


@pytest.mark.parametrize(("dtype", "code"), [("uint16", 0), ("uint16", 65535), ("int16", -9999)])
def test_stripes_that_lie_apart_from_a_band_s_values_are_missing_in_that_band(dtype, code):
    stripes = (ROWS[:, :, None] + COLUMNS[:, :, None] // 8 + np.arange(5)) % 24 < 2
    cube = np.where(stripes, code, CUBE + np.int32(7000)).astype(dtype)
    assert np.array_equal(whole(cube, (7, 9))[1] == "FILL", stripes.any(axis=2))
    assert np.array_equal(np.isnan(whole(cube, gaps=True)[0]), stripes)


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535)])
def test_the_ends_of_a_stretched_histogram_are_ground_unless_they_reach_the_edge(dtype, white):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(*TRUTH.shape, 1)) + rng.normal(0, 0.2, (*TRUTH.shape, 3))
    picture = (white * (0.5 + scores / 4).clip(0, 1)).astype(dtype)
    assert (picture == 0).all(axis=2).sum() > 20 < (picture == white).all(axis=2).sum()
    assert not lost(picture).any()
    picture[BORDER] = 0
    assert lost(picture)[BORDER].all()


def test_a_flag_of_0_and_1_is_no_fill_beside_bands_that_never_come_near_0():
    assert not lost(np.dstack([CUBE + 7000, TRUTH == 1])).any()


@pytest.mark.parametrize("codes", ["7,8", ("7", "8"), [7, 8.0], np.array([7, 8])])
def test_several_values_can_be_named_as_nodata(tmp_path, codes):
    cube = CUBE.copy()
    cube[0, :3, 1] = 7, 8, 9
    path = write_raster(tmp_path / "a.tif", cube, nodata=9)
    assert np.argwhere(lost(path, nodata=codes)).tolist() == [[0, 0], [0, 1]]
    with pytest.raises(ValueError, match="only numbers"):
        scenes.open_scene(path, nodata=("7", "NA"))


def test_several_masks_add_up(tmp_path):
    drawn = write_shapes(tmp_path / "clouds.gpkg", [box(0, 0, 6, 60)], ["cloud"])
    masks = [write_raster(tmp_path / "m.tif", BORDER.astype("uint8")), drawn, COLUMNS > 50]
    masks.append(box(900, 900, 5, 5))  # which lies outside, and masks nothing
    found = lost(write_raster(tmp_path / "a.tif", CUBE), mask=masks)
    assert np.array_equal(found, BORDER | (ROWS < 6) | (COLUMNS > 50))


def test_water_that_is_0_in_the_chosen_bands_alone_is_no_fill():
    cube = CUBE.copy()
    cube[TRUTH == 3, 2:], cube[BORDER] = 0, 0
    assert np.array_equal(lost(cube, bands="3-5"), BORDER)
    cube[BORDER, 0] = 255  # one band that marks the fill in its own way
    assert np.array_equal(lost(cube, bands="3-5"), BORDER)


def test_terrain_neither_hides_fill_nor_is_fill_at_sea(tmp_path):
    cube = np.dstack(
        [CUBE[:, :, :3] * ~BORDER[:, :, None], CUBE[:, :, :3] * (TRUTH < 3)[:, :, None]]
    )
    names = ["blue", "green", "red", "dem", "slope", "aspect"]
    assert np.array_equal(lost(write_bands(tmp_path, cube, "{}.tif", names)), BORDER)


@pytest.mark.parametrize("fill", [-3.4028235e38, 9.96921e36, 1e20])
def test_huge_fill_is_nodata_even_if_declared_with_too_few_digits(tmp_path, fill):
    cube = CUBE.astype(np.float32)
    cube[BORDER, 2] = fill
    assert np.array_equal(lost(write_raster(tmp_path / "a.tif", cube, nodata=-3.4e38)), BORDER)


def test_true_zeros_and_white_roofs_are_not_fill(tmp_path):
    cube = (CUBE // 16).astype(np.uint8)
    cube[20:24, 20:24], cube[30:34, 30:34, :2] = 255, 0
    assert not lost(cube).any()
    assert not lost(cube, bands="1-2").any()
    assert not lost(cube[:, :, :1]).any()
    flat = np.zeros((48, 60, 2), np.float32)
    assert not lost(
        [write_raster(tmp_path / "a.tif", cube), write_raster(tmp_path / "t.tif", flat)]
    ).any()


def test_fill_is_found_beside_other_layers_and_from_one_band(tmp_path):
    cube = CUBE.copy()
    cube[BORDER] = 0
    paths = [*write_bands(tmp_path, cube), write_raster(tmp_path / "dem.tif", CUBE[:, :, 0])]
    assert np.array_equal(lost(paths), BORDER)
    assert np.array_equal(lost(paths, bands="B2,dem"), BORDER)


def test_qa_pixel_masks_by_the_values_in_the_usgs_guide(tmp_path):
    meaning = {1: "UNOBSERVED", 21824: "", 21826: "CLOUD", 21952: "", 22280: "CLOUD"}
    meaning |= {23888: "SHADOW", 30048: "", 54596: "CLOUD", 5440: "", 5896: "CLOUD"}
    quality = np.resize(np.array([*meaning], np.uint16), TRUTH.shape)
    paths = write_bands(tmp_path, CUBE, "LC08_T1_SR_B{}.TIF")
    paths += [write_raster(tmp_path / f"LC08_T1_QA_{n}.TIF", quality) for n in ("PIXEL", "RADSAT")]
    values, causes = whole(sorted(paths))
    assert np.array_equal(values, CUBE)
    assert causes[0, :10].tolist() == list(meaning.values())
    assert not lost(paths, mask=None).any()
    assert scenes.open_scene(paths, bands="B2,QA_PIXEL,B3").names == ("B2", "B3")


def test_scl_masks_by_its_classes_as_a_file_or_a_band(tmp_path):
    meaning = ["UNOBSERVED", "DEFECTIVE", "", "SHADOW", *[""] * 4, *["CLOUD"] * 3, ""]
    scl = (COLUMNS // 2 % 12).astype(np.uint8)
    apart = write_raster(tmp_path / "T1_SCL_20m.tif", scl[::2, ::2], transform=COARSE)
    stack = write_raster(tmp_path / "stack.tif", CUBE)
    inside = write_raster(tmp_path / "all.tif", np.dstack([CUBE, scl]), (*"abcde", "SCL"))
    for source, options in (([stack, apart], {}), (inside, {}), (stack, {"mask": apart})):
        values, causes = whole(source, **options)
        assert np.array_equal(values, CUBE)
        assert np.array_equal(causes, np.array(meaning)[scl])
    assert np.array_equal(lost(inside, mask_values="9,11"), np.isin(scl, (9, 11)))


@pytest.mark.parametrize("one_file", [False, True])
def test_with_gaps_a_cloud_takes_only_its_own_date(tmp_path, one_file):
    clouds = {"20210501": ROWS < 30, "20210801": COLUMNS < 10}
    dates = [
        np.dstack([CUBE[:, :, :2], 4 + 5 * cloud]).astype("uint16") for cloud in clouds.values()
    ]
    names = ("B02", "B03", "SCL")
    paths = [write_raster(tmp_path / "a.tif", np.dstack(dates), names * 2)]
    if not one_file:
        patterns = [f"T1_{date}_{{}}.tif" for date in clouds]
        paths = [
            p
            for each in zip(dates, patterns, strict=True)
            for p in write_bands(tmp_path, *each, names)
        ]
    may, august = clouds.values()
    assert np.array_equal(lost(paths), may | august)
    values, causes = whole(paths, gaps=True)
    assert np.array_equal(causes == "CLOUD", may & august)
    assert np.array_equal(np.isnan(values), np.dstack([may, may, august, august]))
    assert "With --gaps" in " ".join(scenes.training_pixels(paths, TRUTH).dataset().notes)


def test_a_mask_is_a_raster_on_any_grid_a_band_or_polygons(tmp_path):
    codes = (ROWS // 6).astype(np.uint16)
    scene = write_raster(tmp_path / "a.tif", CUBE)
    both = write_raster(tmp_path / "b.tif", np.dstack([CUBE, codes]))
    half = write_raster(tmp_path / "half.tif", codes[::2, :30:2], transform=COARSE, nodata=7)
    wanted = np.isin(codes, (1, 4, 5, 6))
    for source, mask in (
        (both, 6),
        (both, "6"),
        (both, f"{both}:6"),
        (scene, f"{both}:6"),
        (scene, codes),
    ):
        values, causes = whole(source, mask=mask, mask_values="1,4-6")
        assert np.array_equal(values, CUBE)
        assert np.array_equal(causes == "MASKED", wanted)
    for source in (scene, [scene, half]):
        assert np.array_equal(lost(source, mask=half), (codes % 7 != 0) & (COLUMNS < 30))
    drawn = write_shapes(tmp_path / "clouds.gpkg", [box(0, 0, 6, 60)], ["cloud"])
    assert np.array_equal(lost(scene, mask=drawn), ROWS < 6)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"mask_values": "3"}, "Name it with --mask"),
        ({"mask": "9"}, "no band matches '9'"),
        ({"mask": 1, "mask_values": "3-"}, "'3-' is no value to mask"),
        ({"mask": CUBE}, "has 5 bands, and a mask is one"),
        ({"mask": "absent.tif"}, "absent.tif does not exist"),
        ({"region": shapely.Point(3, 3)}, "no polygon"),
        ({"region": shapely.box(90, 90, 99, 99)}, "nothing in the Polygon overlaps"),
    ],
)
def test_a_mask_or_region_that_cannot_work_is_refused(options, complaint):
    with pytest.raises((ValueError, OSError), match=complaint):
        scenes.open_scene(CUBE, **options)


def test_a_region_limits_what_is_read_and_trained(tmp_path, monkeypatch):
    ring = box(0, 0, 12, 24).difference(box(4, 4, 2, 2))
    ring = shapely.transform(ring, lambda xy: np.transpose(warp.transform(CRS, 4326, *xy.T)))
    region = write_shapes(tmp_path / "r.geojson", [ring], ["farm"], "EPSG:4326")
    scene = scenes.open_scene(write_raster(tmp_path / "a.tif", CUBE), region=region)
    inside = (ROWS < 12) & (COLUMNS < 24) & ~((ROWS // 2 == 2) & (COLUMNS // 2 == 2))
    seen, read = [], Raster.read
    monkeypatch.setattr(Raster, "read", lambda *given: seen.append(given[3]) or read(*given))
    assert np.array_equal(whole(scene, (12, 30))[1], np.where(inside, "", "REGION"))
    assert len(seen) == 1
    dataset = scenes.training_pixels(scene, plots(TRUTH)).dataset()
    assert counts(dataset) == {1: 60, 3: 64}
    assert (2, "outside the region") in {(each.label, each.cause) for each in dataset.skipped}


def test_gdal_s_masks_of_a_dataset_and_of_one_band_are_honoured(tmp_path):
    cube = CUBE.copy()
    cube[BORDER], cube[30, 30, 0] = (7, 8, 9, 7, 7), 7
    with rasterio.open(write_raster(tmp_path / "a.tif", cube), "r+") as file:
        file.update_tags(NODATA_VALUES="7 8 9 7 7")
    assert np.array_equal(lost(tmp_path / "a.tif"), BORDER)

    path, masks = write_raster(tmp_path / "b.tif", CUBE), np.full(CUBE.shape, 255, np.uint8)
    masks[TRUTH == 2, 3] = 0
    with rasterio.open(write_raster(tmp_path / "b.tif.msk", masks, driver="GTiff"), "r+") as file:
        file.update_tags(**{f"INTERNAL_MASK_FLAGS_{band}": 0 for band in file.indexes})
    for source in (path, np.ma.MaskedArray(CUBE, masks == 0)):
        assert np.array_equal(lost(source), TRUTH == 2)
        assert not lost(source, bands="1-3,5").any()
        assert np.array_equal(np.isnan(whole(source, gaps=True)[0]), masks == 0)
        with pytest.raises(ValueError, match=r"class 2 has no pixels left: .* lack band 4.*--gaps"):
            scenes.fit(source, TRUTH, **QUICK)


def test_training_counts_each_class_s_losses_by_cause(tmp_path):
    cube, scl = CUBE.copy(), np.full(TRUTH.shape, 4, np.uint16)
    cube[0, :3], scl[1, :4], scl[2, 12:17] = 0, 9, 3
    path = write_raster(tmp_path / "a.tif", np.dstack([cube, scl]), (*"abcde", "SCL"))
    assert losses(scenes.training_pixels(path, TRUTH).dataset()) == {
        (3, "pixel", "fill that no file declares (--nodata none overrides)", 1),
        (4, "pixel", "cloud, by the quality layer", 1),
        (5, "pixel", "cloud shadow, by the quality layer", 3),
    }


def test_a_band_named_as_the_mask_masks_on_every_date(tmp_path):
    clouds = {"20210501": ROWS < 30, "20210801": COLUMNS < 10}
    paths = [
        write_raster(tmp_path / f"{date}.tif", np.dstack([CUBE, cloud]), (*"abcde", "Fmask"))
        for date, cloud in clouds.items()
    ]
    assert "Fmask masks nothing unless --mask names it." in scenes.open_scene(paths).notes
    values, _ = whole(paths, mask="Fmask", gaps=True)
    assert np.array_equal(np.isnan(values), np.dstack([*clouds.values()]).repeat(5, axis=2))


def test_a_region_may_reach_beyond_the_scene_s_projection(tmp_path):
    region = write_shapes(
        tmp_path / "r.gpkg", [shapely.box(-170, -60, 170, 80)], ["all"], "EPSG:4326"
    )
    assert not lost(write_raster(tmp_path / "a.tif", CUBE), region=region).any()
