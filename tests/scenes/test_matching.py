"""A model applied to another scene than its own."""

from dataclasses import replace

import numpy as np
import pytest
from scene_support import QUICK, landscape, model, write_bands, write_envi, write_raster

from bayesproj import BayesProjection, BayesSelector, scenes
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.reading.overview import GLANCE, probes
from bayesproj.scenes.reading.reader import reading

CUBE, TRUTH = landscape()
COLOURS = ("blue", "green", "red", "nir", "swir")
WAVELENGTHS = (450.0, 550.0, 650.0, 850.0, 1600.0)
SHUFFLED = [3, 0, 4, 2, 1]
pytestmark = pytest.mark.filterwarnings("ignore::bayesproj.runtime.wording.FitNote")


def known_by(**features):
    return replace(model(), features=replace(model().features, **features))


def with_wavelengths(path, cube, wavelengths):
    listed = ", ".join(map(str, wavelengths))
    return write_envi(path, cube, f"wavelength units = Nanometers\nwavelength = {{{listed}}}\n")


def maps_right(fitted, scene):
    return np.array_equal(scenes.predict(fitted, scene), TRUTH)


def test_bands_are_matched_by_name_among_others(tmp_path):
    cube, names = np.dstack([CUBE[:, :, SHUFFLED], TRUTH]), [COLOURS[at] for at in SHUFFLED]
    path = write_raster(tmp_path / "a.tif", cube, names=[*map(str.upper, names), "qa"])
    assert maps_right(known_by(names=COLOURS), path)


def test_files_of_another_date_are_matched_by_what_their_names_hold(tmp_path):
    paths = write_bands(tmp_path, CUBE[:, :, SHUFFLED], "2021_B{}_10m.tif", [4, 1, 5, 3, 2])
    paths += write_bands(tmp_path, CUBE[:, :, :1], "2021_B{}_20m.tif", [11])
    assert maps_right(known_by(names=("B1", "B2", "B3", "B4", "B5")), paths)


def test_bands_are_matched_by_wavelength(tmp_path):
    fitted = scenes.fit(with_wavelengths(tmp_path / "a.bsq", CUBE, WAVELENGTHS), TRUTH, **QUICK)
    assert fitted.features.wavelengths == WAVELENGTHS
    nearly = [WAVELENGTHS[at] + 1.5 for at in SHUFFLED] + [2200]
    cube = np.dstack([CUBE[:, :, SHUFFLED], TRUTH])
    assert maps_right(fitted, with_wavelengths(tmp_path / "b.bsq", cube, nearly))
    assert maps_right(fitted, CUBE)
    other = with_wavelengths(tmp_path / "c.bsq", CUBE, (450, 550, 650, 850, 2200))
    with pytest.raises(ValueError, match="lacks 1600 nm"):
        scenes.predict(fitted, other)


def test_a_selection_tells_apart_bands_of_one_wavelength(tmp_path):
    cube = np.dstack([CUBE[::-1, ::-1, :2] % 7, CUBE[:, :, :2]])
    path = with_wavelengths(tmp_path / "dates.bsq", cube, (650, 850, 650, 850))
    fitted = BayesSelector(2).fit(cube.reshape(-1, 4), TRUTH.ravel()).model_
    assert fitted.selected == (2, 3)
    features = replace(fitted.features, wavelengths=(650, 850, 650, 850))
    assert maps_right(replace(fitted, features=features), path)


def test_other_bad_bands_are_refused_though_as_many(tmp_path):
    fitted = scenes.fit(write_envi(tmp_path / "a.bsq", CUBE, "bbl = {0,1,1,1,1}\n"), TRUTH, **QUICK)
    assert maps_right(fitted, CUBE)
    with pytest.raises(ValueError, match="lacks band 5 of 5"):
        scenes.predict(fitted, write_envi(tmp_path / "b.bsq", CUBE, "bbl = {1,1,1,1,0}\n"))


def test_bands_are_matched_by_count_where_one_side_has_no_names(tmp_path):
    assert maps_right(known_by(names=COLOURS), CUBE)
    assert maps_right(model(), write_bands(tmp_path, CUBE))
    for cube in (CUBE[:, :, :4], np.dstack([CUBE, TRUTH])):
        with pytest.raises(ValueError, match=f"trained on 5 bands, but .* has {cube.shape[2]}"):
            scenes.predict(model(), cube)


def test_other_names_are_refused_until_the_user_lists_the_bands(tmp_path):
    paths = write_bands(tmp_path, CUBE)
    with pytest.raises(ValueError, match=r"lacks blue.*--bands"):
        scenes.predict(known_by(names=COLOURS), paths)
    assert maps_right(known_by(names=COLOURS), scenes.open_scene(paths, bands="1-5"))


def test_a_model_of_some_numbered_bands_finds_them_in_a_like_stack():
    fitted = scenes.fit(scenes.open_scene(CUBE, bands="2,4,5"), TRUTH, **QUICK)
    assert maps_right(fitted, CUBE)
    assert maps_right(fitted, CUBE[:, :, [1, 3, 4]])
    with pytest.raises(ValueError, match="trained on 3 bands"):
        scenes.predict(fitted, np.dstack([CUBE, TRUTH]))


@pytest.mark.parametrize("changed", [CUBE / 1e4, CUBE + 1000, CUBE[:, :, SHUFFLED]])
def test_an_unlike_scene_is_refused_before_anything_is_written(tmp_path, changed):
    with pytest.raises(ValueError, match=r"unlike the training data.*'band \d' runs from"):
        scenes.write_map(model(), changed, tmp_path / "m.tif")
    assert not list(tmp_path.iterdir())
    assert scenes.predict(model(), changed, check_units=False).shape == TRUTH.shape


def test_a_glance_reads_few_blocks_and_a_cloud_over_them_refuses_nothing(tmp_path):
    cube = landscape(640, 640)[0]
    options = {"tiled": True, "blockxsize": 32, "blockysize": 32}
    with reading(scenes.open_scene(write_raster(tmp_path / "a.tif", cube, **options))) as reader:
        glanced = probes(reader, GLANCE)
    assert len(glanced) == 400 / 25
    for window in glanced:
        cube[window] += 6000
    _, scene = matched(model(), write_raster(tmp_path / "a.tif", cube, **options))
    assert not any("unlike" in note for note in scene.notes)


def test_names_that_are_matched_by_position_are_said_to_be():
    assert matched(model(), CUBE)[1].notes == ()
    (note,) = matched(known_by(names=COLOURS), CUBE)[1].notes
    assert "(blue, green, red, nir, swir) were matched by position" in note


def test_names_as_tables_and_earlier_models_have_them_are_found(tmp_path):
    paths = write_bands(tmp_path, CUBE[:, :, ::-1], "T1_2021_B0{}_10m.tif", [5, 4, 3, 2, 1])
    for pattern in ("B{}", "SR_B{}", "2021_B0{}_10m"):
        assert maps_right(known_by(names=tuple(map(pattern.format, range(1, 6)))), paths)
    paths = [write_raster(tmp_path / "ndvi.tif", CUBE[:, :, 4])]
    paths.append(write_raster(tmp_path / "stack.tif", CUBE[:, :, :4], COLOURS[:4]))
    assert maps_right(known_by(names=(*(f"stack {name}" for name in COLOURS[:4]), "ndvi")), paths)


def test_a_band_that_a_model_was_trained_on_can_mask_too(tmp_path):
    flags = (np.indices(TRUTH.shape)[0] < 9).astype(np.uint16)
    fitted = scenes.fit(np.dstack([CUBE, 0 * flags]), TRUTH, **QUICK)
    found = scenes.predict(fitted, scenes.open_scene(np.dstack([CUBE, flags]), mask=6))
    assert np.array_equal(found.filled(0), TRUTH * (1 - flags))


def test_estimators_map_scenes_once_fitted():
    X, y, groups = scenes.training_pixels(CUBE, TRUTH).arrays()
    assert maps_right(BayesProjection(2, refinement=0).fit(X, y, groups=groups), CUBE)
    with pytest.raises(ValueError, match="call fit first"):
        scenes.predict(BayesProjection(), CUBE)


def test_a_selection_reads_only_its_own_bands(tmp_path):
    selector = BayesSelector(2).fit(CUBE.reshape(-1, 5), TRUTH.ravel())
    expected = selector.model_.predict(CUBE.reshape(-1, 5)).reshape(TRUTH.shape)
    paths = np.array(write_bands(tmp_path, CUBE))
    scene = scenes.open_scene(list(paths))
    for path in paths[~selector.get_support()]:
        path.unlink()
    assert np.array_equal(scenes.predict(selector, scene), expected)
    assert np.array_equal(scenes.predict(selector, list(paths[selector.get_support()])), expected)
