"""Bands of several resolutions, tiles of a mosaic, and the names that last from year to year."""

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio import warp
from scene_support import (
    CRS,
    QUICK,
    box,
    landscape,
    model,
    whole,
    write_bands,
    write_raster,
    write_shapes,
)

from bayesproj import scenes
from bayesproj.scenes.reading import resampling
from bayesproj.scenes.reading.opening import open_scenes

CUBE, TRUTH = landscape()
NAMES = ("B02", "B03", "B04", "B08", "B11")
pytestmark = pytest.mark.filterwarnings("ignore:Use `@`")  # which affine 2 lacks


def at(top=0, left=0, size=30):
    return rasterio.Affine(size, 0, 400_000 + 30 * left, 0, -size, 5_800_000 - 30 * top)


def tile(path, rows, columns, cube=CUBE, **options):
    part = cube[slice(*rows), slice(*columns)]
    return write_raster(path, part, transform=at(rows[0], columns[0]), **options)


def named(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
    return scenes.open_scene([write_raster(folder / name, CUBE[:4, :4, 0]) for name in names])


def test_coarser_bands_are_read_on_the_finest_grid(tmp_path):
    steps = {"B01": 6, "B02": 1, "B11": 2}
    paths = [
        write_raster(
            tmp_path / f"T1_{name}_{step}0m.tif",
            CUBE[::step, ::step, 0],
            transform=at(size=30 * step),
        )
        for name, step in steps.items()
    ]
    expected = np.dstack([np.kron(CUBE[::s, ::s, 0], np.ones((s, s))) for s in steps.values()])
    for window in ((48, 60), (7, 11)):
        values, causes = whole(paths, window)
        assert np.array_equal(values, expected)
        assert not (causes != "").any()
    assert scenes.open_scene(paths).names == tuple(steps)
    assert scenes.open_scene(paths, bands="B01,B11").shape == (24, 30, 2)


@settings(max_examples=15)
@given(
    size=st.sampled_from([30, 37, 75]),
    shift=st.tuples(st.floats(-9, 9), st.floats(-9, 9)).map(lambda s: np.round(s) + 0.13),
    turn=st.sampled_from([0, 0, 20]),
    flipped=st.booleans(),
)
def test_each_pixel_takes_the_value_under_its_centre(tmp_path_factory, size, shift, turn, flipped):
    folder, numbers = tmp_path_factory.mktemp("grids"), np.arange(1, 601).reshape(20, 30)
    transform = at(*shift, size) * rasterio.Affine.rotation(turn)
    if flipped:
        transform *= rasterio.Affine(1, 0, 0, 0, -1, 20)
    other = write_raster(folder / "other.tif", numbers.astype("int16"), transform=transform)
    values, causes = whole([write_raster(folder / "a.tif", CUBE), other], (13, 17))
    rows, columns = np.indices(TRUTH.shape) + 0.5
    across, down = np.floor(~transform * (at() * (columns, rows))).astype(int)
    inside = (across >= 0) & (across < 30) & (down >= 0) & (down < 20)
    assert np.array_equal(causes == "UNCOVERED", ~inside)
    assert np.array_equal(values[inside, 5], numbers[down[inside], across[inside]])


def test_a_band_in_another_crs_is_warped_alike_whatever_the_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(resampling, "_MOST_PIXELS", 500)
    (x,), (y,) = warp.transform(CRS, 4326, [399_000], [5_801_000])
    longitudes = np.tile(x + 2e-4 * (np.arange(300) + 0.5), (200, 1))
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(2e-4, 0, x, 0, -2e-4, y)}
    paths = [write_raster(tmp_path / "east.tif", longitudes, **place)]
    paths.append(write_raster(tmp_path / "scene.tif", CUBE))
    values, causes = whole(paths)
    rows, columns = np.indices(TRUTH.shape).reshape(2, -1) + 0.5
    expected, _ = warp.transform(CRS, 4326, *(at() * (columns, rows)))
    assert np.abs(values[:, :, 0].ravel() - expected).max() < 1.3e-4
    assert np.array_equal(values, whole(paths, (9, 23))[0])
    assert scenes.open_scene(paths).names[:2] == ("east", "band 1")
    assert not (causes != "").any()


@pytest.mark.parametrize("names", [NAMES, None])
def test_tiles_that_adjoin_or_overlap_are_one_mosaic(tmp_path, monkeypatch, names):
    monkeypatch.setattr(resampling, "_MOST_IDLE", 1)
    parts = {"a": ((0, 30), (25, 60)), "b": ((0, 30), (0, 35)), "c": ((30, 48), (0, 40))}
    paths = [tile(tmp_path / f"{name}.tif", *part, names=names) for name, part in parts.items()]
    values, causes = whole(paths, (20, 20))
    assert np.array_equal(np.argwhere(causes != "")[[0, -1]], [[30, 40], [47, 59]])
    assert np.array_equal(values[causes == ""], CUBE[causes == ""])
    assert scenes.open_scene(paths).grid.transform == at()
    across = write_shapes(tmp_path / "p.gpkg", [box(25, 20, 10, 18)], ["a"])
    X, _, _ = scenes.training_pixels(paths, across, "class").arrays()
    assert np.array_equal(X, CUBE[25:35, 20:38].reshape(-1, 5))


def test_an_overlap_fills_one_tile_s_clouds_and_fill_from_the_other(tmp_path):
    west, scl = CUBE.copy(), np.full(TRUTH.shape, 4, np.uint8)
    west[:, 36:], west[:9, 10:30], scl[:9, 10:30] = 0, 9000, 9
    paths = [tile(tmp_path / "T1_SCL.tif", (0, 48), (0, 40), scl)]
    for band, name in enumerate(NAMES):
        paths.append(tile(tmp_path / f"T1_{name}.tif", (0, 48), (0, 40), west[:, :, band]))
        shifted = CUBE[:, :, band] + 1000
        paths.append(tile(tmp_path / f"T2_{name}.tif", (0, 48), (20, 60), shifted, offsets=[-1000]))
    for gaps in (False, True):
        values, causes = whole(sorted(paths), gaps=gaps)
        assert np.array_equal(np.argwhere(causes != "")[[0, -1]], [[0, 10], [8, 19]])
        assert set(causes.ravel()) == {"", "CLOUD"}
        assert np.array_equal(values[causes == ""], CUBE[causes == ""])


def test_tiles_in_two_zones_are_joined_in_the_first(tmp_path):
    (x,), (y,) = warp.transform(CRS, 32632, [401_500], [5_800_000])
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(30, 0, x, 0, -30, y)}
    paths = [
        write_raster(tmp_path / "a.tif", CUBE),
        write_raster(tmp_path / "b.tif", CUBE, **place),
    ]
    scene = scenes.open_scene(paths)
    assert (scene.grid.crs, len(scene.names)) == (rasterio.CRS.from_string(CRS), 5)
    assert (whole(scene)[1] == "").sum() == pytest.approx(48 * 110, rel=0.05)


def test_two_dates_of_nearly_one_extent_and_a_wider_layer_are_stacked(tmp_path):
    paths = [
        tile(tmp_path / "20210501.tif", (0, 40), (0, 59), names=NAMES),
        tile(tmp_path / "20210801.tif", (0, 40), (1, 60), names=NAMES),
        write_raster(tmp_path / "dem.tif", CUBE[:, :, 0], transform=at(-9, -9, 90)),
    ]
    scene = scenes.open_scene(paths)
    assert scene.names == (*NAMES, *(f"{name}_2" for name in NAMES), "dem")
    values, causes = whole(scene)
    assert np.array_equal(values[:, 1:, :5], values[:, 1:, 5:10])
    assert set(causes[:, 0]) == {"UNCOVERED"}


def test_files_that_make_no_scene_are_refused(tmp_path):
    west = tile(tmp_path / "west.tif", (0, 48), (0, 20), names=NAMES)
    with pytest.raises(ValueError, match=r"east\.tif neither adjoins nor overlaps .*west\.tif"):
        scenes.open_scene([west, tile(tmp_path / "east.tif", (0, 48), (40, 60), names=NAMES)])
    short = tile(tmp_path / "short.tif", (0, 48), (18, 60), CUBE[:, :, :4], names=NAMES[:4])
    with pytest.raises(ValueError, match="tiles of one mosaic, but only one has the band B11"):
        scenes.open_scene([west, short])
    with pytest.raises(ValueError, match=r"dem\.tif neither adjoins .*EPSG:32634"):
        scenes.open_scene([west, write_raster(tmp_path / "dem.tif", TRUTH, crs="EPSG:32634")])
    np.save(tmp_path / "cube.npy", CUBE)
    with pytest.raises(ValueError, match="48 × 60 pixels, and the scene 48 × 20"):
        scenes.open_scene([west, tmp_path / "cube.npy"])


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ("T1_20210601_B02 T1_20210601_B8A ndvi", "B02 B8A ndvi"),
        ("T1_20210601_B02 T1_20210601_B8A T1_20210601_NDVI evi_2021", "B02 B8A NDVI evi"),
        ("S2B_20210501_B02_10m S2A_20210801_B02_10m S2A_20210801_B11_20m", "B02 B02_2 B11"),
        ("S2A_20210801_B02 S2B_20210501_B02", "B02_2 B02"),
        ("farm_2021_red farm_2021_nir slope", "red nir slope"),
        ("red_clip nir_clip", "red nir"),
        ("ndvi_2021-05-01 ndvi_2021-06-01 ndvi_2021-07-01", "ndvi ndvi_2 ndvi_3"),
        ("20210501/B02 20210501/B03 20210801/B02", "B02 B03 B02_2"),
        ("L8_T1_SR_B2 L8_T1_ST_B10 L8_T1_ST_QA L8_T1_ST_EMIS L8_T1_SR_QA_AEROSOL", "B2 B10"),
        ("T1_B02_10m T1_AOT_10m T1_WVP_10m T1_B03_10m", "B02 B03"),
    ],
)
def test_a_name_is_the_band_s_own_whatever_else_is_stacked(tmp_path, files, names):
    assert named(tmp_path, *(f"{file}.tif" for file in files.split())).names == (*names.split(),)


def test_a_band_delivered_at_several_resolutions_is_used_at_its_finest(tmp_path):
    paths = []
    for name, step in (("B02", 1), ("B02", 2), ("B11", 2), ("B02", 6), ("B11", 6)):
        (folder := tmp_path / f"R{step}0m").mkdir(exist_ok=True)
        plane, transform = CUBE[::step, ::step, 0], at(size=30 * step)
        paths.append(write_raster(folder / f"T1_{name}_{step}0m.tif", plane, transform=transform))
    scene = scenes.open_scene(paths)
    assert scene.names == ("B02", "B11")
    assert [band.source.path for band in scene.bands] == [str(paths[0]), str(paths[2])]


def test_next_year_s_files_match_though_they_sort_otherwise(tmp_path):
    def year(may, august):
        paths = write_bands(tmp_path, CUBE[:, :, :2], f"{may}_B{{}}.tif")
        paths += write_bands(tmp_path, CUBE[:, :, 2:4], f"{august}_B{{}}.tif")
        return sorted([*paths, write_raster(tmp_path / f"ndvi_{may[4:8]}.tif", CUBE[:, :, 4])])

    fitted = scenes.fit(year("S2A_20210501", "S2B_20210801"), TRUTH, **QUICK)
    assert np.array_equal(scenes.predict(fitted, year("S2B_20220504", "S2A_20220730")), TRUTH)
    may = write_bands(tmp_path, CUBE[:, :, :2], "S2A_20220101_B{}.tif")
    with pytest.raises(ValueError, match="B1 on more dates than the model"):
        scenes.predict(scenes.fit(may, TRUTH, **QUICK), year("S2B_20220504", "S2A_20220730"))


def test_what_a_gis_keeps_beside_a_file_is_no_band(tmp_path):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_raster(tmp_path / "a.tif", CUBE, mask=TRUTH != 2)
    values, causes = whole(sorted(tmp_path.glob("a.*")))
    assert (tmp_path / "a.tif.msk").exists()
    assert np.array_equal(values, CUBE)
    assert np.array_equal(causes == "HIDDEN", TRUTH == 2)


@pytest.mark.parametrize(
    ("coarse", "block", "kept"), [(16, 32, 0), (32, 64, 0), (48, 64, 2 * (64 * 256 + 96 * 128))]
)
def test_windows_hold_whole_blocks_of_every_file_or_else_of_the_bulk(tmp_path, coarse, block, kept):
    cube = landscape(256, 256)[0]
    fine = 64 if kept else 32
    tiles = [{"tiled": True, "blockxsize": side, "blockysize": side} for side in (fine, coarse)]
    paths = [write_raster(tmp_path / "B1.tif", cube[:, :, 0], **tiles[0])]
    paths.append(
        write_raster(tmp_path / "B2.tif", cube[::2, ::2, 1], transform=at(size=60), **tiles[1])
    )
    assert scenes.open_scene(paths).blocking == ((block, block), kept)


def test_a_preview_is_a_by_product_unless_it_is_all_that_there_is(tmp_path):
    preview = write_raster(tmp_path / "T1_TCI_10m.tif", CUBE[:, :, :3])
    scl = write_raster(tmp_path / "T1_SCL_10m.tif", TRUTH)
    band = write_raster(tmp_path / "T1_B02_10m.tif", CUBE[:, :, 0])
    assert scenes.open_scene([band, scl, preview]).names == ("B02",)
    assert scenes.open_scene([scl, preview]).names == ("TCI_R", "TCI_G", "TCI_B")
    assert scenes.open_scene(scl).names == ("SCL",)


def test_an_earlier_map_among_the_files_is_no_feature(tmp_path):
    paths = write_bands(tmp_path, CUBE)
    scenes.write_map(model(), CUBE, tmp_path / "map.tif")
    assert scenes.open_scene([*paths, tmp_path / "map.tif"]).names == scenes.open_scene(paths).names


def test_a_mosaic_takes_the_grid_of_its_finest_tile(tmp_path):
    coarse = write_raster(tmp_path / "north.tif", CUBE[:24:2, ::2], transform=at(size=60))
    values, _ = whole([coarse, tile(tmp_path / "south.tif", (24, 48), (0, 60))])
    assert np.array_equal(values[24:], CUBE[24:])
    assert np.array_equal(values[1:24:2, 1::2], CUBE[:24:2, ::2])


def test_indices_into_a_colour_table_do_not_train_but_their_colours_do(tmp_path):
    labels, path = landscape()[1], tmp_path / "scan.tif"
    with rasterio.open(write_raster(path, 4 - labels), "r+") as scan:
        scan.write_colormap(1, {1: (9, 9, 200), 2: (9, 99, 9), 3: (200, 200, 9)})
    with pytest.raises(ValueError, match=r"colour table.*expand=rgb"):
        scenes.training_pixels(path, labels)
    X, y, _ = scenes.training_pixels(f"vrt://{path}?expand=rgb", labels).arrays()
    assert X[y == 2][0].tolist() == [9, 99, 9]


@pytest.mark.parametrize("size", [30, 15])
def test_a_far_wider_layer_does_not_widen_the_scene(tmp_path, size):
    heights = np.indices((300, 300), np.float32)[1]
    dem = write_raster(tmp_path / "dem.tif", heights, transform=at(-20, -20, size))
    values, causes = whole([dem, write_raster(tmp_path / "image.tif", CUBE)])
    step = 30 // size
    assert (causes == "").all()
    assert np.array_equal(values[::step, ::step, 1:], CUBE)
    assert values[0, :2, 0].tolist() == [20 * step, 20 * step + 1]


def test_tiles_that_lie_apart_are_a_scene_each_and_share_a_wide_layer(tmp_path):
    west, east = (tile(tmp_path / f"{n}.tif", (0, 48), (n, n + 20), names=NAMES) for n in (0, 40))
    far = write_raster(tmp_path / "far.tif", CUBE, NAMES, crs="EPSG:32718")
    dem = write_raster(tmp_path / "dem.tif", CUBE[:, :, 0])
    mask = tile(tmp_path / "mask.tif", (0, 9), (45, 50), TRUTH)
    found = open_scenes([dem, west, east], mask=mask)
    assert [scene.shape for scene in found] == [(48, 20, 6)] * 2
    assert [(whole(scene)[1] == "MASKED").sum() for scene in found] == [0, 45]
    assert [scene.grid.crs for scene in open_scenes([west, far])] == [CRS, "EPSG:32718"]
    (only,) = open_scenes([west, east], region=box(0, 0, 5, 5))
    assert only.files == (west,)


def test_tiles_of_a_series_must_share_their_dates(tmp_path):
    dates = {0: ("0501", "0511"), 30: ("0511", "0521")}
    paths = [
        tile(tmp_path / f"{left}_2023{day}.tif", (0, 48), (left, left + 30), names=NAMES)
        for left, own in dates.items()
        for day in own
    ]
    with pytest.raises(ValueError, match=r"2023-05-01, but the tile .* 2023-05-11"):
        scenes.open_scene(paths)
