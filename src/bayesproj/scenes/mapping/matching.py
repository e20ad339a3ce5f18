"""Finding a model's bands in a scene, and refusing a scene that is plainly something else."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import check_alike
from bayesproj.scenes.reading.bands import (
    ON_BAD_BAND_LIST,
    Band,
    is_numbered,
    list_bands,
    list_names,
)
from bayesproj.scenes.reading.cubes import refuse_bands_first
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.sampling import GLANCE, SURVEY, sample_pixels
from bayesproj.scenes.reading.scene import Scene, SceneLike

_WAVELENGTH_TOLERANCE = 0.01  # relative; twin satellites' bands differ by up to 0.8%
_FEWEST_PIXELS = 100


def fitted_model(model: Any) -> FittedModel:
    """A model, or the one that a fitted estimator holds."""
    held = getattr(model, "model_", model)
    if not isinstance(held, FittedModel):
        raise ValueError(
            f"expected a fitted estimator, or a model from bayesproj.load, but got "
            f"{type(model).__name__}. If it is an estimator, call fit first."
        )
    return held


def matched(model: Any, source: SceneLike, check_units: bool = True) -> tuple[FittedModel, Scene]:
    """The model on the bands that it reads, and the scene narrowed to those, in their order.

    What the user should know of the match is added to the scene's notes.
    """
    model, scene = fitted_model(model), open_scene(source)
    bands, notes = _match(model, scene)
    model, scene = model.narrowed(), replace(scene, bands=tuple(bands))
    if check_units:
        notes += _compared(model, scene)
    return model, replace(scene, remarks=scene.remarks + notes)


def _match(model: FittedModel, scene: Scene) -> tuple[Sequence[Band], tuple[str, ...]]:
    features, n_trained = model.features, model.n_features_in_
    needed = features.selected or range(n_trained)
    names = features.names or [f"band {at + 1}" for at in range(n_trained)]
    # A mask or a by-product serves as a band if the model was trained on it.
    spare = [band for band in scene.stack if band.aside != ON_BAD_BAND_LIST]
    if features.wavelengths and scene.wavelengths:
        wavelengths, comparable = features.wavelengths, True
        found = _by_wavelength(wavelengths, names, needed, scene)
        names = [f"{wavelength:g} nm" for wavelength in wavelengths]
    else:
        wanted, comparable = [names[at] for at in needed], _alike(names, scene.names)
        found = _by_name(wanted, names, scene.bands if scene.chosen else spare, scene)
    if None not in found and len(set(found)) == len(found):
        _check_dates(features.names or (), scene)
        return [band for band in found if band], ()
    if scene.chosen or not comparable:
        for offered in (scene.bands, () if scene.chosen else spare):
            if len(offered) in (n_trained, len(needed)):
                bands = [offered[at] for at in needed] if len(offered) == n_trained else [*offered]
                return bands, _note_on_position([names[at] for at in needed], bands)
    if scene.grid.height in (n_trained, len(needed)):
        refuse_bands_first(scene.sources[0])
    absent = [names[at] for at, band in zip(needed, found, strict=True) if band is None]
    lacking = f", and lacks {absent[0]}" if comparable and absent else ""
    raise ValueError(
        f"the model was trained on {list_names(names)}, but the scene has "
        f"{list_bands(scene.bands)}{lacking}. Give the missing files or, if the bands are there "
        "under other names, list them in the model's order with --bands."
    )


def _note_on_position(names: Sequence[str], bands: Sequence[Band]) -> tuple[str, ...]:
    if all(map(is_numbered, names)):
        return ()
    return (
        f"The model's {list_names(names)} were matched by position to the scene's "
        f"{list_bands(bands)}. Check that they are in that order.",
    )


def _check_dates(names: Sequence[str], scene: Scene) -> None:
    """Dates are matched in turn, which means nothing if the scene has more than the model."""
    trained = set(names)
    for band in () if scene.chosen else scene.bands:
        if band.shared_name in trained and band.name not in trained:
            raise ValueError(
                f"the scene has {band.shared_name} on more dates than the model was trained on: "
                f"{band.source.path} is one too many. Give only the model's dates, or list their "
                "bands with --bands."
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


def _by_name(
    wanted: Sequence[str], names: Sequence[str], bands: Sequence[Band], scene: Scene
) -> list[Band | None]:
    """The bands of these names, however they are spelt, or else those whose paths hold them.

    A name that tells only a place, such as "band 3", holds only among as many such bands.
    """
    offered, count = set(bands), len(scene.stack)
    exact = {f"band {at} of {count}": b for at, b in enumerate(scene.stack, 1) if b in offered}
    exact |= {scene.full_name(band): band for band in bands}
    numbered = {band.name: band for band in bands if is_numbered(band.name)}
    if numbered.keys() == set(filter(is_numbered, names)):
        exact |= numbered
    if exact.keys() >= set(wanted):
        return [exact[name] for name in wanted]
    folded = {_folded(name): band for name, band in exact.items()}
    return [exact.get(n) or folded.get(_folded(n)) or _by_path(n, bands) for n in wanted]


def _by_path(name: str, bands: Sequence[Band]) -> Band | None:
    """The one file that has these words in its path or, for "june red", the one band of a file."""
    if is_numbered(name):
        return None
    part, _, own = name.partition(" ")
    words = re.compile(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", re.IGNORECASE)
    found = [
        band
        for band in bands
        if (own in (band.name, band.shared_name) if own else len(band.source.bands) == 1)
        and words.search(band.source.path if own or "/" in part else Path(band.source.path).stem)
    ]
    return found[0] if len(found) == 1 else None


def _folded(name: str) -> str:
    """B02, b2 and SR_B2 are one band."""
    return re.sub(r"^(?:s[rt]_)?b0?(?=\d)", "b", name.lower())


def _compared(model: FittedModel, scene: Scene) -> tuple[str, ...]:
    """A glance settles most scenes. Any doubt may be one cloud's, so it calls for a wider look."""
    X = sample_pixels(scene, GLANCE)
    if len(X) >= _FEWEST_PIXELS and not check_alike(model, X, unit="pixel", insist=True):
        return ()
    X, names = sample_pixels(scene, SURVEY), [band.title for band in scene.bands]
    return tuple(check_alike(model, X, unit="pixel", names=names))
