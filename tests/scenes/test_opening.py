"""Scenes as people save them."""

import gzip
import zipfile

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import scipy.io
from rasterio.enums import ColorInterp
from scene_support import QUICK, landscape, model, whole, write_bands, write_envi, write_raster

from bayesproj import scenes

CUBE, TRUTH = landscape()


def pixels(scene):
    """Every pixel's true values, by way of labels that cover the scene."""
    scene = scenes.open_scene(scene)
    X, _, _ = scenes.training_pixels(scene, np.ones(scene.shape[:2], int)).arrays()
    return X.reshape(scene.shape)


def as_vrt(path):
    rasterio.shutil.copy(write_raster(path.with_suffix(".tif"), CUBE), path, driver="VRT")


WRITERS = {
    "strips.tif": lambda path: write_raster(path, CUBE),
    "tiles.tif": lambda path: write_raster(
        path, CUBE, tiled=True, blockxsize=16, blockysize=16, compress="lzw", interleave="band"
    ),
    "raw_tiles.tif": lambda path: write_raster(
        path, CUBE, tiled=True, blockxsize=32, blockysize=16, endianness="big"
    ),
    "raw_bands.tif": lambda path: write_raster(path, CUBE, interleave="band"),
    "lossless.jp2": lambda path: write_raster(path, CUBE, quality=100, reversible=True),
    "lines.bil": lambda path: write_raster(path, CUBE, driver="ENVI", interleave="bil"),
    "virtual.vrt": as_vrt,
    "rows.npy": lambda path: np.save(path, CUBE),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(CUBE)),
    "big_endian.npy": lambda path: np.save(path, CUBE.astype(">i2")),
    "cube.mat": lambda path: scipy.io.savemat(path, {"note": "text", "gt": TRUTH, "cube": CUBE}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_pixels_and_map(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal(pixels(tmp_path / name), CUBE)
    assert np.array_equal(scenes.predict(model(), tmp_path / name), TRUTH)


def test_files_of_mixed_types_stack_by_number_under_the_part_that_differs(tmp_path):
    planes = {
        "B1": (7, "uint8"),
        "B10": (0.5, "float32"),
        "B2": (-3, "int16"),
        "B8A": (9, "uint16"),
    }
    for name, (value, dtype) in planes.items():
        write_raster(tmp_path / f"LC08_2020_{name}_10m.TIF", np.full((4, 4), value, dtype))
    scene = scenes.open_scene(sorted(tmp_path.iterdir()))
    assert scene.names == ("B1", "B2", "B8A", "B10")
    assert pixels(scene)[0, 0].tolist() == [7, -3, 9, 0.5]


def test_an_order_that_the_user_typed_is_kept(tmp_path):
    paths = write_bands(tmp_path, CUBE[:, :, :3], numbers=(4, 3, 2))
    assert scenes.open_scene(paths).names == ("B4", "B3", "B2")


def test_files_of_one_name_are_told_apart_by_folder(tmp_path):
    for month in ("june", "may"):
        (tmp_path / month).mkdir()
        write_raster(tmp_path / month / "image.tif", CUBE[:, :, :2], names=("red", "nir"))
    scene = scenes.open_scene(sorted(tmp_path.glob("*/image.tif")))
    assert scene.names == ("june red", "june nir", "may red", "may nir")


def test_scales_and_offsets_are_applied_in_training_and_in_mapping(tmp_path):
    scales, offsets = np.array([1e-4, 2e-4, 1e-3, 1, 5]), np.array([-0.2, 0, 1, -1000, 3])
    path = write_raster(tmp_path / "a.tif", CUBE, scales=scales, offsets=offsets)
    true = CUBE * scales + offsets
    assert np.allclose(pixels(path), true)
    fitted = scenes.fit(true, TRUTH, **QUICK)
    expected = fitted.transform(true.reshape(-1, 5)).reshape(48, 60, 2)
    assert np.allclose(scenes.transform(fitted, path), expected, atol=1e-4)


def test_envi_declares_scales_and_nodata_in_its_own_words(tmp_path):
    path = write_envi(tmp_path / "a.bsq", CUBE, "Reflectance Scale Factor = 10000.0\n")
    assert np.allclose(pixels(path), CUBE / 1e4)
    write_envi(path, CUBE, "data gain values = {2,2,2,2,2}\ndata offset values = {1,1,1,1,1}\n")
    assert np.allclose(pixels(path), 2.0 * CUBE + 1)
    write_envi(path, CUBE, f"DATA IGNORE VALUE = {CUBE[0, 0, 0]}\n")
    assert np.array_equal(scenes.predict(model(), path).mask, (CUBE[0, 0, 0] == CUBE).any(axis=2))


def test_envi_with_gzip_capitals_bad_bands_and_wavelengths(tmp_path):
    header = (
        "FILE COMPRESSION = 1\nWAVELENGTH UNITS = Micrometers\nBBL = {1, 0, 1.0,\n 1, 0}\n"
        "WAVELENGTH = {0.45, 0.55, 0.6505, 0.85, 1.4}\n"
    )
    path = write_envi(tmp_path / "a.bsq", CUBE, header)
    path.write_bytes(gzip.compress(path.read_bytes()))
    for given in (path, tmp_path / "a.hdr", sorted(tmp_path.iterdir())):
        scene = scenes.open_scene(given)
        assert scene.names == ("450 nm", "650.5 nm", "850 nm")
        assert scene.wavelengths == (450, 650.5, 850)
        assert np.array_equal(pixels(scene), CUBE[:, :, [0, 2, 3]])
    assert "550 nm, 1400 nm" in scene.notes[0]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.bsq", "a.hdr"]
    assert scenes.open_scene(path, bands="500-900nm,5").wavelengths == (650.5, 850, 1400)


@pytest.mark.parametrize(
    ("choice", "expected"), [("1-2,5", [0, 1, 4]), ("nir,red", [3, 2]), ([4, "blue"], [3, 0])]
)
def test_bands_are_chosen_by_number_or_name(tmp_path, choice, expected):
    path = write_raster(tmp_path / "a.tif", CUBE, names=("blue", "green", "red", "nir", "swir"))
    assert np.array_equal(pixels(scenes.open_scene(path, bands=choice)), CUBE[:, :, expected])


@pytest.mark.parametrize("choice", ["0", "6", "4-2", "B9", "1.5", "1..2", "400-500nm", ","])
def test_a_choice_that_matches_nothing_is_refused(choice):
    with pytest.raises(ValueError, match=r"numbers"):
        scenes.open_scene(CUBE, bands=choice)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "virtual.vrt"])
@pytest.mark.parametrize("share", [0, 0.7, 0.98])
def test_a_truncated_file_is_named(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(OSError, match=name):
        scenes.predict(model(), path)


def test_a_truncated_gzipped_cube_is_named(tmp_path):
    path = write_envi(tmp_path / "a.bsq", CUBE, "file compression = 1\n")
    path.write_bytes(gzip.compress(path.read_bytes())[:-4000])
    with pytest.raises(OSError, match=r"a\.bsq is truncated"):
        scenes.open_scene(path)


def test_a_matlab_file_with_two_cubes_asks_which(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"before": CUBE, "after": CUBE + 1})
    with pytest.raises(ValueError, match=r"before, after\. Pick one, as in .*a\.mat:before"):
        scenes.open_scene(tmp_path / "a.mat")
    assert np.array_equal(pixels(f"{tmp_path}/a.mat:after"), CUBE + 1)


def test_matlab_7_3_says_how_to_save(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(512))
    with pytest.raises(ValueError, match="-v7"):
        scenes.open_scene(tmp_path / "a.mat")


def test_what_is_no_scene_is_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(OSError, match="not a NumPy array of numbers"):
        scenes.open_scene(tmp_path / "objects.npy")
    with pytest.raises(FileNotFoundError, match=r"absent\.tif does not exist"):
        scenes.open_scene(tmp_path / "absent.tif")
    with pytest.raises(ValueError, match="complex"):
        scenes.open_scene(write_raster(tmp_path / "radar.tif", CUBE.astype("complex64")))
    with pytest.raises(ValueError, match=r"\(rows, columns, bands\)"):
        scenes.open_scene(CUBE[0])
    with pytest.raises(ValueError, match="empty"):
        scenes.open_scene([])


def test_true_alpha_is_a_mask_and_near_infrared_called_alpha_is_a_band(tmp_path):
    image = (CUBE[:, :, :4] // 16).astype(np.uint8)
    assert np.array_equal(pixels(write_raster(tmp_path / "rgbn.tif", image)), image)
    image[:, :, 3] = 255
    image[:10, :, 3] = 0
    X, _, _ = scenes.training_pixels(write_raster(tmp_path / "rgba.tif", image), TRUTH).arrays()
    assert np.array_equal(X, image[10:, :, :3].reshape(-1, 3))


@pytest.mark.parametrize("fill", [0, 255])
def test_near_infrared_is_a_band_however_little_of_the_file_has_data(tmp_path, fill):
    image = np.full((48, 60, 4), fill, np.uint8)
    image[41:44, 20:30] = CUBE[:3, :10, :4] // 16
    assert len(scenes.open_scene(write_raster(tmp_path / "a.tif", image, nodata=fill)).names) == 4


def test_an_alpha_band_is_a_mask_wherever_it_stands(tmp_path):
    alpha = np.where(np.arange(60) < 7, 0, 65535).astype(np.uint16) * np.ones((48, 1), np.uint16)
    path = write_raster(tmp_path / "a.tif", np.dstack([CUBE[:, :, :3], alpha, CUBE[:, :, 3:]]))
    with rasterio.open(path, "r+") as file:
        file.colorinterp = [ColorInterp(code) for code in (1, 0, 0, 6, 0, 0)]
    values, causes = whole(path)
    assert np.array_equal(values, CUBE)
    assert np.array_equal(causes == "HIDDEN", alpha == 0)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_an_edited_envi_header_wins_over_its_copy_in_a_sidecar(tmp_path):
    header = "bbl = {{1,{},1,1,1}}\nwavelength = {{{},550,650,850,990}}\ndata ignore value = {}\n"
    path = write_envi(tmp_path / "a.bsq", CUBE, header.format(1, 440, 1))
    with rasterio.open(path) as file:
        file.stats(indexes=[1])
    assert (tmp_path / "a.bsq.aux.xml").exists()
    write_envi(path, CUBE, header.format(0, 450, 2))
    scene = scenes.open_scene(path)
    assert (scene.wavelengths, scene.bands[0].nodata) == ((450, 650, 850, 990), 2)


@pytest.mark.parametrize("unit", ["Index", "Wavenumber", "GHz"])
def test_envi_units_that_are_no_length_give_no_wavelengths(tmp_path, unit):
    header = f"wavelength units = {unit}\nwavelength = {{1,2,3,4,5}}\n"
    path = write_envi(tmp_path / "a.bsq", CUBE, header + "band names = {a,b,c,d,e}\n")
    rasterio.shutil.copy(path, tmp_path / "a.tif")
    assert scenes.open_scene(path).names == tuple("abcde")
    assert scenes.open_scene(path).wavelengths is None
    assert scenes.open_scene(tmp_path / "a.tif").wavelengths is None


def test_envi_gains_come_before_the_reflectance_factor_unless_they_restate_it(tmp_path):
    header = "reflectance scale factor = 100\ndata offset values = {5,5,5,5,5}\ndata gain values = "
    path = write_envi(tmp_path / "a.bsq", CUBE, header + "{1,2,1,0.5,1}\n")
    assert np.allclose(pixels(path), (CUBE * [1, 2, 1, 0.5, 1] + 5) / 100)
    write_envi(path, CUBE, header + "{.01,.01,.01,.01,.01}\n")
    assert np.allclose(pixels(path), CUBE / 100 + 5)


def test_every_file_behind_a_scene_is_an_input(tmp_path):
    as_vrt(tmp_path / "inner.vrt")
    text = (tmp_path / "inner.vrt").read_text()
    (tmp_path / "middle.vrt").write_text(text.replace("inner.tif", "inner.vrt"))
    (tmp_path / "outer.vrt").write_text(text.replace("inner.tif", "middle.vrt"))
    mask = write_raster(tmp_path / "mask.tif", 0 * TRUTH)
    scene = scenes.open_scene(tmp_path / "outer.vrt", mask=mask)
    for path in (tmp_path / "inner.tif", mask):
        with pytest.raises(ValueError, match="also an input"):
            scenes.write_map(model(), scene, path)


def test_bands_are_read_from_inside_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in write_bands(tmp_path, CUBE):
            archive.write(path, path.name)
    scene = scenes.open_scene([f"/vsizip/{tmp_path}/all.zip/scene_B{n}.tif" for n in range(1, 6)])
    assert (scene.names[1], scene.files) == ("B2", (tmp_path / "all.zip",))
    assert np.array_equal(pixels(scene), CUBE)


def test_the_overview_lists_bands_grid_and_ranges(tmp_path):
    cube = CUBE.copy()
    cube[:12, :, 1] = 7
    path = write_raster(tmp_path / "a.tif", cube, tuple("abcde"), scales=[2] * 5, nodata=7)
    found = scenes.overview(path)
    assert (found.height, found.width, found.pixel_size) == (48, 60, (30, 30))
    assert (found.crs, found.bounds) == ("EPSG:32633", (400_000, 5_798_560, 401_800, 5_800_000))
    band = found.bands[1]
    assert (band.name, band.nodata, band.missing) == ("b", 7, 0.25)
    assert (band.minimum, band.maximum) == (2 * cube[12:, :, 1].min(), 2 * cube[12:, :, 1].max())
    assert [loss.count for loss in found.skipped] == [12 * 60]
