"""The account of one pass over training pixels: what was kept, what was lost, and why."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.scenes.labels.groups import Patches, spatial_blocks
from bayesproj.scenes.labels.source import NONE, Labelled, LabelSource
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import show

_MOST_NAMED = 8


class Census:
    """Counts as stripes go by. An area is a polygon, or the piece of a patch in one stripe."""

    def __init__(self, scene: Scene, source: LabelSource) -> None:
        self._scene, self._source = scene, source
        self._patches = None if source.has_polygons else Patches(scene.grid.width)
        self.grouping = "polygon" if source.has_polygons else "patch"
        self._claimed: defaultdict[Any, list[Indices]] = defaultdict(list)
        self._kept: defaultdict[Any, list[Indices]] = defaultdict(list)
        self._missing: Counter[Any] = Counter()
        self._gaps: defaultdict[Any, Any] = defaultdict(int)
        self.contested = self.trained_on = 0

    def claim(self, stripe: Labelled) -> Indices:
        """Note a stripe's labelled pixels, and return the area of each."""
        areas = self._patches.add(stripe) if self._patches else stripe.polygons
        assert areas is not None
        if self._source.has_polygons:
            _note_areas(self._claimed, stripe.labels, stripe.codes, areas)
        return areas

    def keep(self, labels: Labels, codes: Indices, areas: Indices) -> None:
        _note_areas(self._kept, labels, codes, areas)

    def miss(self, labels: Labels, codes: Indices, gaps: Mask) -> None:
        """Note missing pixels, with the bands (pixels, bands) in which each has a gap."""
        for code in np.unique(codes):
            label, own = labels[code : code + 1].tolist()[0], codes == code
            self._missing[label] += int(own.sum())
            self._gaps[label] += gaps[own].sum(axis=0)

    @property
    def group_counts(self) -> dict[Any, int]:
        merged = self._patches.merged() if self._patches else None
        areas = {label: np.concatenate(self._kept[label]) for label in sorted(self._kept)}
        return {
            label: len(np.unique(own if merged is None else merged[own]))
            for label, own in areas.items()
        }

    def groups(self, y: Labels, areas: Indices, positions: Indices) -> Indices:
        """The group of some pixels. A class that lies in one group is cut into blocks."""
        groups = self._patches.merged()[areas] if self._patches else areas.astype(np.intp)
        for label in self._single():
            if (own := y == label).any():
                blocks = spatial_blocks(positions[own], self._scene.grid.width)
                groups[own] = groups.max() + 1 + blocks
        return groups

    @property
    def losses(self) -> tuple[Skipped, ...]:
        losses = list(self._source.losses)
        if self._source.has_polygons:
            for label, count in self._source.in_scene.items():
                claimed = len(np.unique(np.concatenate(self._claimed.get(label) or [NONE])))
                losses.append(
                    Skipped(count - claimed, "polygon", "no pixel centre of its own", label)
                )
        losses.append(Skipped(self.contested, "pixel", "claimed by more than one class"))
        losses.append(Skipped(self.trained_on, "pixel", "among the training pixels too"))
        for label in sorted(self._missing):
            losses.append(Skipped(self._missing[label], "pixel", self._why_missing(label), label))
        return tuple(loss for loss in losses if loss.count)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = self._scene.notes + self._source.notes
        if absent := [label for label, count in self._source.in_scene.items() if not count]:
            notes += (f"Left out, as lying wholly outside the scene: {_classes(absent)}.",)
        if single := self._single():
            notes += (
                f"With a single {self.grouping} to hold out, spatial blocks of it stand in for "
                f"{_classes(single)}. Blocks are alike, so that accuracy is optimistic.",
            )
        return notes

    def check_classes(self) -> None:
        """Refuse to go on without a class that the user has drawn on this scene."""
        for label in sorted(set(self._missing) - set(self._kept)):
            gaps, count = self._gaps[label], self._missing[label]
            whole = np.flatnonzero(gaps == count)
            if 0 < len(whole) < len(gaps):
                titles = ", ".join(self._scene.bands[at].title for at in whole[:_MOST_NAMED])
                cause = f"{titles} {'is' if len(whole) == 1 else 'are'} nodata in all {count:,}"
            else:
                cause = f"all {count:,} are {self._why_missing(label)}"
            raise ValueError(
                f"class {show(label)} has no pixels left: {cause}. Leave such bands out with "
                "--bands or, if the nodata value is false, give --nodata none."
            )
        for label, count in self._source.in_scene.items():
            if count and label not in self._kept:
                raise ValueError(
                    f"class {show(label)} has no pixels: its shapes hold no pixel's centre, or "
                    "only pixels that another class claims too. Draw larger ones, or see whether "
                    "--all-touched is right for them."
                )

    def _single(self) -> list[Any]:
        return [label for label, count in self.group_counts.items() if count == 1]

    def _why_missing(self, label: Any) -> str:
        gaps = self._gaps[label]
        if not gaps.any():
            return "hidden by the scene's mask"
        worst = self._scene.bands[gaps.argmax()].title
        others = int(np.count_nonzero(gaps)) - 1
        return f"nodata in {worst}" + (f" or {others} more" if others else "")


def _note_areas(
    book: defaultdict[Any, list[Indices]], labels: Labels, codes: Indices, areas: Indices
) -> None:
    changes = np.flatnonzero(np.diff(areas, prepend=-1))
    distinct, first = np.unique(areas[changes], return_index=True)
    owners = codes[changes[first]]
    present = np.unique(owners)
    for code, label in zip(present, labels[present].tolist(), strict=True):
        book[label].append(distinct[owners == code])


def _classes(labels: list[Any]) -> str:
    more = f" and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
    named = ", ".join(map(show, labels[:_MOST_NAMED]))
    return f"class{'es' * (len(labels) > 1)} {named}{more}"
