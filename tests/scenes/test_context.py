"""Spatial context: the rule, its independence of windows, and how a fit chooses it."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scene_support import QUICK, landscape, model, plots, read, write_raster
from scipy import ndimage, special
from threadpoolctl import threadpool_limits

import bayesproj
from bayesproj import scenes
from bayesproj.cli import main
from bayesproj.model.context import Context
from bayesproj.scenes.mapping import windows

NOISE = 400  # enough for the classes to overlap
#: An arm of a line passes through a pixel of every letter.
STRAIGHT = "....... ....... ....abc ....abc ....abc ....... ......."
DIAGONAL = ".....cc ....bbc ...aab. ....a.. ....... ....... ......."


def by_the_formula(fitted, cube, usable, context):
    """The probabilities (rows, columns, m), worked out on the whole scene at once."""
    logs = fitted.predict_log_proba(cube.reshape(-1, cube.shape[2])).reshape(*usable.shape, -1)
    if context is None:
        return np.exp(logs)
    votes = np.eye(logs.shape[2])[logs.argmax(axis=2)] * usable[:, :, None]
    ring = np.ones((2 * context.radius + 1,) * 2 + (1,))
    ring[context.radius, context.radius] = 0
    counts = ndimage.convolve(votes, ring, mode="constant")
    codes = np.pad(np.where(usable, logs.argmax(axis=2), -1), 3, constant_values=-1)
    alike = sliding_window_view(codes, (7, 7)) == codes[3:-3, 3:-3, None, None]
    drawings = [np.array([*map(list, drawing.split())]) for drawing in (STRAIGHT, DIAGONAL)]
    arms = [
        np.all([alike[:, :, np.rot90(drawing, turn) == at].any(axis=2) for at in "abc"], axis=0)
        for turn in range(4)
        for drawing in drawings
    ]
    lines = np.any([arms[at] & arms[at - turn] for at in range(8) for turn in (3, 4)], axis=0)
    most = counts.max(axis=2, keepdims=True)
    thin = votes * lines[:, :, None] * (counts < most // 2)
    shares = np.maximum(counts, thin * (most - most // 8)) / ring.sum()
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


@settings(max_examples=12)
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


def test_a_winding_river_that_the_spectra_only_favour_stays_and_speckle_goes():
    river = np.zeros((40, 60), bool)
    river[(20 + 8 * np.sin(np.arange(60) / 8)).round().astype(int), np.arange(60)] = True
    speckle = np.zeros_like(river)
    speckle[2:4, 5::6] = speckle[36, 5:9] = True
    water, context = river | speckle, Context.of_radius(3)
    votes, _ = context.votes(np.pad(water.astype(np.uint8), 3, constant_values=2), 2)
    logs = np.log(np.where([~water, water], 0.95, 0.05))
    kept = context.scores(logs, votes).argmax(axis=0) == 1
    assert kept[:, 3:-3][river[:, 3:-3]].all()
    assert not kept[~river].any()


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


def noisy(truth, spread, seed=0):
    return truth[:, :, None] + np.random.default_rng(seed).normal(0, spread, (*truth.shape, 2))


def fit(cube, labels, **options):
    return scenes.fit(cube, labels, **QUICK | {"context": "auto"} | options)


def test_fit_takes_context_for_fields_but_not_for_lone_pixels_or_a_faultless_map():
    fields = landscape()[1]
    assert fit(noisy(fields, 0.6), plots(fields)).context.radius > 1
    assert fit(noisy(fields, 0.6), plots(fields), context=5).context.radius == 5
    assert fit(noisy(fields, 0.01), plots(fields)).context is None
    scattered = np.random.default_rng(0).integers(1, 4, fields.shape)
    assert fit(noisy(scattered, 0.4), scattered).context is None


def test_confidence_in_context_is_about_as_high_as_accuracy(tmp_path):
    """Neighbours err together here, so that their votes alone would claim near certainty."""
    fields = landscape(96, 96)[1]
    errors = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96, 2)), (2, 2, 0))
    cube, paths = noisy(fields, 0.3) + 4 * errors, (tmp_path / "m.tif", tmp_path / "c.tif")
    scenes.write_map(fit(cube, plots(fields), context=3), cube, paths[0], confidence=paths[1])
    ids, confidence = (read(path)[0][0][plots(fields) > 0] for path in paths)
    assert np.nanmean(confidence) == pytest.approx(
        (ids == fields[plots(fields) > 0]).mean(), abs=0.06
    )


def test_commands_score_the_map_as_it_is_made(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fields = landscape()[1]
    write_raster("a.tif", noisy(fields, 0.7))
    write_raster("plots.tif", labels := plots(fields))

    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    training = "a.tif --training plots.tif"
    alone = run(f"fit {training} -k 1 --context none")["held_out"]["accuracy"]
    held_out = run(f"fit {training} -k 1 -o m.json")["held_out"]["accuracy"]
    notes = run("predict m.json a.tif -o map.tif --colours 1=navy,3=#f80")["notes"]
    mapped = (read("map.tif")[0][0] == labels)[labels > 0].mean()
    assert run(f"evaluate m.json {training}")["held_out"]["accuracy"] == pytest.approx(mapped)
    assert alone + 0.1 < held_out == pytest.approx(mapped, abs=0.03)
    assert "bayesproj assess" in notes[-1]
    with rasterio.open("map.tif") as written:
        assert written.colormap(1)[3] == (255, 136, 0, 255)
