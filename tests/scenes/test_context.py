"""Spatial context: the rule, its independence of windows, and how a fit chooses it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scene_support import landscape, model, read, write_raster
from scipy import ndimage, special
from threadpoolctl import threadpool_limits

import bayesproj
from bayesproj import scenes
from bayesproj.model.context import Context
from bayesproj.scenes.mapping import windows

NOISE = 400  # enough for the classes to overlap


def by_the_formula(fitted, cube, usable, context):
    """The probabilities (rows, columns, m), worked out on the whole scene at once."""
    logs = fitted.predict_log_proba(cube.reshape(-1, cube.shape[2])).reshape(*usable.shape, -1)
    if context is None:
        return np.exp(logs)
    votes = np.eye(logs.shape[2])[logs.argmax(axis=2)] * usable[:, :, None]
    ring = np.ones((2 * context.radius + 1,) * 2 + (1,))
    ring[context.radius, context.radius] = 0
    shares = ndimage.convolve(votes, ring / ring.sum(), mode="constant")
    return special.softmax((logs + context.strength * shares) / context.temperature, axis=2)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """One scene with holes, in four layouts."""
    folder, cube = tmp_path_factory.mktemp("layouts"), landscape(67, 98, noise=NOISE, seed=1)[0]
    cube[::7, ::5, 2] = cube[:20, :40] = 0
    tiles = {"tiled": True, "blockxsize": 32, "blockysize": 16, "compress": "deflate"}
    sources = [cube, np.asfortranarray(cube), write_raster(folder / "s.tif", cube, blockysize=1)]
    sources.append(write_raster(folder / "tiles.tif", cube, **tiles))
    return folder, cube, [scenes.open_scene(source, nodata=0) for source in sources]


@settings(max_examples=20)
@given(
    layout=st.integers(0, 3),
    radius=st.sampled_from([None, 1, 3, 7]),
    piece=st.sampled_from([1, 9_000, 10**6]),
    threads=st.integers(1, 4),
)
def test_the_map_depends_on_neither_windows_nor_threads(stored, layout, radius, piece, threads):
    folder, cube, sources = stored
    fitted = replace(model(NOISE), context=radius and Context.of_radius(radius))
    usable = cube.all(axis=2)
    expected = (1 + by_the_formula(fitted, cube, usable, fitted.context).argmax(axis=2)) * usable
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(threads):
        patch.setattr(windows, "PIECE_BYTES", piece)
        patch.setattr(windows, "_SIDE_PER_HALO", 0)  # so that windows can be thinner than seams
        counts = scenes.write_map(fitted, sources[layout], folder / "m.tif")
        look = scenes.quick_look(fitted, sources[layout], size=20)
    assert np.array_equal(read(folder / "m.tif")[0][0], expected)
    assert [counts.nodata, *counts.classes.values()] == np.bincount(expected.ravel()).tolist()
    assert np.array_equal(look.codes + 1, expected[::5, ::5])
    assert look.picture.shape == (14, 20, 3)


@pytest.mark.parametrize("costs", [None, [[0, 1, 1], [1, 0, 1], [9, 9, 0]]])
def test_context_feeds_the_probabilities_and_costs_follow_them(stored, costs):
    folder, cube, sources = stored
    fitted, usable = replace(model(NOISE), context=Context(2, 5, 1.5)), cube.all(axis=2)
    expected = by_the_formula(fitted, cube, usable, fitted.context)
    codes = (expected @ np.array(costs or 1 - np.eye(3))).argmin(axis=2)
    extras = {name: folder / f"{name}.tif" for name in ("confidence", "probabilities")}
    fitted = fitted.with_costs(costs)
    scenes.write_map(fitted, sources[3], folder / "m.tif", **extras)
    assert np.array_equal(read(folder / "m.tif")[0][0], (codes + 1) * usable)
    assert np.array_equal(scenes.predict(fitted, sources[0]).filled(0), (codes + 1) * usable)
    expected[~usable] = np.nan
    own = np.take_along_axis(expected, codes[:, :, None], axis=2)
    for name, values in (("confidence", own), ("probabilities", expected)):
        found = np.moveaxis(read(extras[name])[0], 0, 2)
        assert np.allclose(found, values, atol=1e-5, equal_nan=True)


def test_a_window_that_cannot_be_read_stops_those_that_wait_for_it(stored, tmp_path, monkeypatch):
    whole = (stored[0] / "tiles.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(whole[:9_000] + bytes(4_000) + whole[13_000:])
    monkeypatch.setattr(windows, "PIECE_BYTES", 1)
    with threadpool_limits(3), pytest.raises(OSError, match=r"can't read .*a\.tif"):
        scenes.predict(model(NOISE), tmp_path / "a.tif", context=1, check_units=False)


def test_the_context_is_saved_and_can_be_overridden(tmp_path):
    cube, truth = landscape(noise=NOISE, seed=1)
    replace(model(NOISE), context=Context(2, 12, 4)).save(tmp_path / "m.json")
    fitted = bayesproj.load(tmp_path / "m.json")
    assert fitted.context == Context(2, 12, 4)
    alone, near, own = (
        (scenes.predict(fitted, cube, context=choice) != truth).mean()
        for choice in (None, 1, "auto")
    )
    assert max(near, own) < alone / 2
    for wrong in (0, 8, 1.5, "wide"):
        with pytest.raises(ValueError, match="a radius of 1 to 7"):
            scenes.predict(fitted, cube, context=wrong)
