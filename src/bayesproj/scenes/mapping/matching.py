"""Finding a model's bands in a scene, and refusing a scene that is plainly something else."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.model.fitted import FittedModel
from bayesproj.model.unlike import check_alike
from bayesproj.scenes.reading import series
from bayesproj.scenes.reading.bands import ON_BAD_BAND_LIST, Band, is_numbered, list_names
from bayesproj.scenes.reading.cubes import refuse_bands_first
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.overview import GLANCE, SURVEY, sample_pixels
from bayesproj.scenes.reading.products import folded
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.series import Calendar
from bayesproj.statistics.dataset import NO_MASK, BandIdentity, Imagery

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
    model = fitted_model(model)
    imagery, features = model.imagery or Imagery(), model.features
    names = features.names or [f"band {at + 1}" for at in range(model.n_features_in_)]
    lengths = features.wavelengths or [None] * len(names)
    wanted = imagery.bands or [*map(BandIdentity, names, [None] * len(names), lengths)]
    scene = _as_in_training(open_scene(source), imagery)
    scene = _narrowed(scene, names, wanted, model.selected or range(len(names)))
    model = model.narrowed()
    return model, scene.with_remarks(_compared(model, scene)) if check_units else scene


def aligned(scene: Scene, imagery: Imagery, names: Sequence[str] | None = None) -> Scene:
    """The scene with the bands of another, in their order and on their calendar."""
    names = names or [band.name for band in imagery.bands]
    return _narrowed(scene, names, imagery.bands, range(len(names)))


def _as_in_training(scene: Scene, trained: Imagery) -> Scene:
    """The scene with those options of the model's training scene that it has not been given."""
    kinds = {NO_MASK, *(band.kind for band in scene.stack)}
    masks = [] if scene.mask_rule else [mask for mask in trained.mask_rule if mask in kinds]
    was_masked, is_masked = {*trained.mask_rule} - {NO_MASK}, {*masks, *scene.mask_rule} - {NO_MASK}
    names = ["gaps", "nodata", *["every"] * bool(series.series_dates(scene.imagery.bands))]
    if is_masked if was_masked else scene.masks and not is_masked:  # codes of the same layer
        names.append("mask_values")
    options = {name: getattr(trained, name) for name in names if getattr(scene, name) is None}
    options = {name: value for name, value in options.items() if value is not None}
    notes = []
    if options := options | ({"mask": masks} if masks else {}):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in options)
        notes.append(f"As in the model's training, the scene was read with {flags}.")
    if was_masked and not is_masked:
        notes.append("The model was trained with --mask, but this scene has no such mask.")
    scene = replace(open_scene(scene, **options), product_offsets=trained.product_offsets)
    return scene.with_remarks(notes)


def _narrowed(
    scene: Scene, names: Sequence[str], wanted: Sequence[BandIdentity], needed: Sequence[int]
) -> Scene:
    """The scene with the `needed` ones of the bands that have these names and identities."""
    placed, notes = _on_calendar(scene, names, wanted, needed)
    rest = [at for at in needed if at not in placed]
    bands, remarks = _match(scene, names, wanted, rest) if rest else ((), ())
    placed |= dict(zip(rest, bands, strict=True))
    if any(len({wanted[at].sensor, band.sensor} - {""}) > 1 for at, band in placed.items()):
        notes += ("The scene is from another sensor, whose bands were matched by wavelength.",)
    return replace(scene, bands=tuple(placed[at] for at in needed)).with_remarks(notes + remarks)


def _on_calendar(
    scene: Scene, names: Sequence[str], wanted: Sequence[BandIdentity], needed: Sequence[int]
) -> tuple[dict[int, Band], tuple[str, ...]]:
    """A band for each needed one of a series. There are none for a stack without dates."""
    dates = series.series_dates(wanted)
    kinds = {at: wanted[at]._replace(date=None) for at in needed if wanted[at].date in dates}
    by_name = {band.name: band for band in scene.bands}
    if all(series.date_in(names[at]) and names[at] in by_name for at in kinds):
        return {at: by_name[names[at]] for at in kinds}, ()  # the same dates, or no series
    every_kind = dict.fromkeys(band._replace(date=None) for band in wanted if band.date in dates)
    found = series.observations(list(every_kind), scene.bands, in_order=scene.chosen)
    offered = sorted({band.date for own in found.values() for band in own if band.date})
    might_be_stack = not offered or len(scene.bands) >= len(wanted)
    if might_be_stack and not series.series_dates(scene.imagery.bands):
        return {}, ()
    if absent := [kind.name for kind in kinds.values() if not found[kind]]:
        ours, theirs = [kind.name for kind in every_kind], [band.kind for band in scene.bands]
        raise _other_bands([*dict.fromkeys(ours)], [*dict.fromkeys(theirs)], absent)
    calendar, turns = Calendar(dates, offered), {at: wanted[:at].count(wanted[at]) for at in kinds}
    placed = {at: calendar.place(wanted[at], found[kinds[at]], turns[at]) for at in kinds}
    if not any(band.observed for band in placed.values()):
        raise ValueError("no date of the scene is near one of those that the model has selected.")
    return placed, calendar.notes([*placed.values()])


def _match(
    scene: Scene, names: Sequence[str], wanted: Sequence[BandIdentity], needed: Sequence[int]
) -> tuple[Sequence[Band], tuple[str, ...]]:
    """By wavelength where both sides have one, or else by name, or else by position."""
    # A mask or a by-product serves as a band if the model was trained on it.
    spare = [band for band in scene.stack if band.aside != ON_BAD_BAND_LIST]
    named = _by_name(names, needed, scene.bands if scene.chosen else spare, scene)
    found = [_find(wanted, at, band, scene) for at, band in zip(needed, named, strict=True)]
    if None not in found and len(set(found)) == len(found):
        _check_dates(names, [band for band in found if band], scene)
        return [band for band in found if band], ()
    by_length = bool(scene.wavelengths) and all(band.wavelength for band in wanted)
    comparable = by_length or series.are_comparable(names, scene.names)
    if scene.chosen or not comparable:
        for offered in (scene.bands, () if scene.chosen else spare):
            if len(offered) in (len(names), len(needed)):
                bands = [offered[at] for at in needed] if len(offered) == len(names) else [*offered]
                read, own = [names[at] for at in needed], [band.name for band in bands]
                note = (
                    f"The model's {list_names(read)} were matched by position to the scene's "
                    f"{list_names(own)}. Check that they are in that order."
                )
                return bands, () if all(map(is_numbered, read)) else (note,)
    if scene.grid.height in (len(names), len(needed)):
        refuse_bands_first(scene.sources[0])
    names = [f"{band.wavelength:g} nm" for band in wanted] if by_length else names
    absent = [names[at] for at, band in zip(needed, found, strict=True) if comparable and not band]
    raise _other_bands(names, scene.names, absent)


def _other_bands(trained: Sequence[str], offered: Sequence[str], absent: list[str]) -> Exception:
    lacking = f", and lacks {absent[0]}" if absent else ""
    return ValueError(
        f"the model was trained on {list_names(trained)}, but the scene has {list_names(offered)}"
        f"{lacking}. Give the missing files or, if the bands are there under other names, list "
        "them in the model's order with --bands."
    )


def _check_dates(names: Sequence[str], found: Sequence[Band], scene: Scene) -> None:
    """Without a calendar, dates are matched in turn, which means nothing if the scene has more."""
    trained = {*names, *(band.name for band in found)}
    for band in () if scene.chosen else scene.bands:
        if band.shared_name in trained and band.name not in trained:
            raise ValueError(
                f"the scene has {band.shared_name} on more dates than the model was trained on: "
                f"{band.source.path} is one too many. Give only the model's dates, or list their "
                "bands with --bands."
            )


def _find(wanted: Sequence[BandIdentity], at: int, named: Band | None, scene: Scene) -> Band | None:
    """The band of that name, unless wavelengths say otherwise, or its like on another date."""
    own = wanted[at]
    if is_numbered(own.name) and not own.wavelength:
        return named
    found = series.counterparts(own, scene.bands, [named] if named else [])
    # Of several, as in a stack without dates, it is the one of the same turn.
    same = [place for place, band in enumerate(wanted) if band.wavelength == own.wavelength]
    if len(found) == len(same) > 1 and own.wavelength:
        return found[same.index(at)]
    return found[0] if len(found) == 1 else None


def _by_name(
    names: Sequence[str], needed: Sequence[int], bands: Sequence[Band], scene: Scene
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
    wanted = [names[at] for at in needed]
    spelt = {folded(name): band for name, band in exact.items()}
    return [exact.get(n) or spelt.get(folded(n)) or _by_path(n, bands) for n in wanted]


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


def _compared(model: FittedModel, scene: Scene) -> tuple[str, ...]:
    """A glance settles most scenes. Any doubt may be one cloud's, so it calls for a wider look."""
    X = sample_pixels(scene, GLANCE)
    if len(X) >= _FEWEST_PIXELS and not check_alike(model, X, unit="pixel", insist=True):
        return ()
    X, names = sample_pixels(scene, SURVEY), [band.title for band in scene.bands]
    return tuple(check_alike(model, X, unit="pixel", names=names))
