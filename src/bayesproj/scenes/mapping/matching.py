"""Finding a model's bands in a scene, and refusing a scene that is plainly something else."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.scenes.reading.bands import Band, is_numbered, list_bands, list_names
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import Reader, reading
from bayesproj.scenes.reading.scene import Scene, SceneLike, open_scene

_WAVELENGTH_TOLERANCE = 0.01  # relative; twin satellites' bands differ by up to 0.8%
_PROBE_SIDE, _PROBES_ACROSS = 32, 6
_MOST_BANDS = 0.8  # water, snow and cloud leave some bands within reach of the training data


def fitted_model(model: Any) -> FittedModel:
    """A model, or the one that a fitted estimator holds."""
    held = getattr(model, "model_", model)
    if not isinstance(held, FittedModel):
        raise ValueError(
            f"expected a fitted BayesProjection or BayesSelector, or a model from bayesproj.load, "
            f"but got {type(model).__name__}. If it is an estimator, call fit first."
        )
    return held


def matched(model: Any, source: SceneLike, check_units: bool = True) -> tuple[FittedModel, Scene]:
    """The model on the bands that it reads, and the scene narrowed to those, in their order."""
    model, scene = fitted_model(model), open_scene(source)
    scene = replace(scene, bands=tuple(_match(model, scene)))
    model = model.narrowed()
    if check_units:
        _check_units(model, scene)
    return model, scene


def _match(model: FittedModel, scene: Scene) -> Sequence[Band]:
    features, n_trained = model.features, model.n_features_in_
    needed = features.selected or range(n_trained)
    names = features.names or [f"band {at + 1}" for at in range(n_trained)]
    if features.wavelengths and scene.wavelengths:
        wavelengths, comparable = features.wavelengths, True
        found = _by_wavelength(wavelengths, names, needed, scene)
        names = [f"{wavelength:g} nm" for wavelength in wavelengths]
    else:
        found, comparable = (
            _by_name([names[at] for at in needed], scene),
            _alike(names, scene.names),
        )
    if None not in found and len(set(found)) == len(found):
        return [band for band in found if band]
    if scene.chosen or not comparable:
        if len(scene.bands) == n_trained:
            return [scene.bands[at] for at in needed]
        if len(scene.bands) == len(needed):
            return scene.bands
    absent = [names[at] for at, band in zip(needed, found, strict=True) if band is None]
    lacking = f", and lacks {absent[0]}" if comparable and absent else ""
    raise ValueError(
        f"the model was trained on {list_names(names)}, but the scene has "
        f"{list_bands(scene.bands)}{lacking}. Give the missing files or, if the bands are there "
        "under other names, list them in the model's order with --bands."
    )


def _alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether two sets of names are of a kind, so that a difference in them means other bands."""

    def kind(names: Sequence[str]) -> str | None:
        if all(map(is_numbered, names)):
            return "some of a stack" if " of " in names[0] else None
        return "wavelengths" if all(name.endswith(" nm") for name in names) else "names"

    return kind(ours) is not None and kind(ours) == kind(theirs)


def _by_wavelength(
    wanted: Sequence[float], names: Sequence[str], needed: Sequence[int], scene: Scene
) -> list[Band | None]:
    """The nearest bands. Of several, as in a stack of dates, the one of that name or that turn."""
    present = np.array(scene.wavelengths)
    steps = np.diff(np.unique([band.wavelength for band in scene.stack if band.wavelength]))
    half_step = np.median(steps) / 2 if steps.size else np.inf

    def find(at: int) -> Band | None:
        gaps = np.abs(present - wanted[at])
        if gaps.min() > min(_WAVELENGTH_TOLERANCE * wanted[at], half_step):
            return None
        nearest = [scene.bands[index] for index in np.flatnonzero(gaps == gaps.min())]
        if named := [band for band in nearest if names[at] in (band.name, scene.full_name(band))]:
            return named[0]
        turn = wanted[:at].count(wanted[at])
        return nearest[turn] if len(nearest) == wanted.count(wanted[at]) else None

    return [find(at) for at in needed]


def _by_name(names: Sequence[str], scene: Scene) -> list[Band | None]:
    """The bands of these names or, as names depend on what was stacked, the files so named."""
    exact = {scene.full_name(band): band for band in scene.bands}
    folded = {name.lower(): band for name, band in exact.items()}
    sizes = Counter(band.source for band in scene.stack)
    files = {
        band: Path(scene.sources[band.source].path).stem
        for band in scene.bands
        if sizes[band.source] == 1
    }

    def in_a_file_name(name: str) -> Band | None:
        if not files or is_numbered(name):
            return None
        word = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.IGNORECASE)
        found = [band for band, stem in files.items() if word.search(stem)]
        return found[0] if len(found) == 1 else None

    return [exact.get(name) or folded.get(name.lower()) or in_a_file_name(name) for name in names]


def _check_units(model: FittedModel, scene: Scene) -> None:
    """Look at the middle of the scene and, unless that is plausible, all over it."""
    with reading(scene) as reader:
        sample = _probe(reader, 1)
        if len(sample) and _out_of_reach(model, sample).mean() < _MOST_BANDS:
            return
        sample = _probe(reader, _PROBES_ACROSS)
    if len(sample) and (odd := _out_of_reach(model, sample)).mean() >= _MOST_BANDS:
        at, trained = int(odd.argmax()), model.features
        raise ValueError(
            f"the scene is in another unit than the training data: {scene.bands[at].title} runs "
            f"from {sample[:, at].min():.4g} to {sample[:, at].max():.4g}, but ran from "
            f"{trained.minimum[at]:.4g} to {trained.maximum[at]:.4g} in training. Declare its "
            "scale and offset, give a fill value with --nodata, or insist with --any-units."
        )


def _probe(reader: Reader, across: int) -> Floats:
    """The true values in across × across small windows, without gaps and without blank fill."""

    def spread(length: int) -> list[slice]:
        side = min(_PROBE_SIDE, length)
        starts = np.unique(np.linspace(0, length - side, 2 * across + 1)[1::2].astype(int))
        return [slice(start, start + side) for start in starts.tolist()]

    height, width, n_bands = reader.scene.shape
    found = []
    for window in (Window(rows, columns) for rows in spread(height) for columns in spread(width)):
        values, hidden = reader.read(window)
        X = values.reshape(-1, n_bands)
        usable = ~reader.gaps(X).any(axis=1) & X.any(axis=1)
        found.append(X[usable if hidden is None else usable & (hidden.ravel() == 0)])
    return reader.scene.calibrated(np.concatenate(found)).astype(np.float64)


def _out_of_reach(model: FittedModel, sample: Floats) -> Mask:
    """The bands that are mostly far above all training values, or wholly far below them."""
    low, high = np.array(model.features.minimum), np.array(model.features.maximum)
    sizes = np.abs(sample)
    above = (sizes > 10 * np.maximum(-low, high)).mean(axis=0) > 0.5
    below = sizes.max(axis=0) < np.maximum(np.abs(model.centre_) / 30, low / 5)
    return np.asarray(above | below)
