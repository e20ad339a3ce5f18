"""Scenes as people save them."""

import gzip

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import scipy.io
from scene_support import TRANSFORM, landscape, model, write_bands, write_envi, write_raster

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


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (40, {}, "40 × 60 pixels against 48 × 60"),
        (48, {"crs": "EPSG:32634"}, "EPSG:32634 against EPSG:32633"),
        (48, {"transform": rasterio.Affine(30, 0, 400_015, *TRANSFORM[3:6])}, "x 400015 to"),
    ],
)
def test_a_file_on_another_grid_is_named(tmp_path, rows, options, complaint):
    first = write_raster(tmp_path / "B1.tif", CUBE[:, :, 0])
    second = write_raster(tmp_path / "B2.tif", CUBE[:rows, :, 1], **options)
    with pytest.raises(ValueError, match=f"B2.tif is not on the grid of .*{complaint}"):
        scenes.open_scene([first, second])


def test_scales_and_offsets_are_applied_in_training_and_in_mapping(tmp_path):
    scales, offsets = np.array([1e-4, 2e-4, 1e-3, 1, 5]), np.array([-0.2, 0, 1, -1000, 3])
    path = write_raster(tmp_path / "a.tif", CUBE, scales=scales, offsets=offsets)
    true = CUBE * scales + offsets
    assert np.allclose(pixels(path), true)
    fitted = scenes.fit(true, TRUTH, n_components=2, refinement=0)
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
