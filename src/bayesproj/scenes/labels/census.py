"""The account of one pass over training pixels: what was kept, what was lost, and why."""

from collections import defaultdict
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.scenes.labels.groups import Patches, spatial_blocks
from bayesproj.scenes.labels.source import NONE, Labelled, LabelSource
from bayesproj.scenes.reading.missing import (
    N_CAUSES,
    PARTLY,
    WORDING,
    Cause,
    Losses,
    advice_on_gaps,
    by_cause,
)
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
        self._lost: defaultdict[Any, Any] = defaultdict(int)
        self._gaps: defaultdict[Any, Any] = defaultdict(int)
        self.contested = self.trained_on = self._n_kept = 0

    def claim(self, stripe: Labelled) -> Indices:
        """Note a stripe's labelled pixels, and return the area of each."""
        areas = self._patches.add(stripe) if self._patches else stripe.polygons
        assert areas is not None
        if self._source.has_polygons:
            _note_areas(self._claimed, stripe.labels, stripe.codes, areas)
        return areas

    def keep(self, labels: Labels, codes: Indices, areas: Indices) -> None:
        _note_areas(self._kept, labels, codes, areas)
        self._n_kept += len(codes)

    def lose(self, labels: Labels, codes: Indices, lost: Losses, gaps: Mask) -> None:
        """Note lost pixels. `gaps` (pixels, bands) tells which bands those lost `PARTLY` lack."""
        present = np.unique(codes)
        for code, label in zip(present, labels[present].tolist(), strict=True):
            self._lost[label] += np.bincount(lost[codes == code], minlength=N_CAUSES)
            self._gaps[label] += gaps[codes[lost > PARTLY] == code].sum(axis=0)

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
        for label in sorted(self._lost):
            for cause, count in by_cause(self._lost[label]).items():
                losses.append(Skipped(count, "pixel", self._why(label, cause), label))
        return tuple(loss for loss in losses if loss.count)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = self._scene.notes + self._source.notes
        if absent := [label for label, count in self._source.in_scene.items() if not count]:
            notes += (f"Left out, as lying wholly outside the scene: {_classes(absent)}.",)
        if beyond := [label for label in self._lost if self._is_beyond_region(label)]:
            notes += (f"Left out, as lying wholly outside the region: {_classes(beyond)}.",)
        counts = sum(self._lost.values(), np.zeros(N_CAUSES, int))
        counts[0] = self._n_kept
        notes += advice_on_gaps(counts)
        if single := self._single():
            notes += (
                f"With a single {self.grouping} to hold out, spatial blocks of it stand in for "
                f"{_classes(single)}. Blocks are alike, so that accuracy is optimistic.",
            )
        return notes

    def check_classes(self) -> None:
        """Refuse to go on without a class that the user has drawn on this scene."""
        for label in sorted(self._lost.keys() - self._kept.keys()):
            if not self._is_beyond_region(label):
                raise ValueError(f"class {show(label)} has no pixels left: {self._why_none(label)}")
        for label, count in self._source.in_scene.items():
            if count and label not in self._kept and label not in self._lost:
                raise ValueError(
                    f"class {show(label)} has no pixels: its shapes hold no pixel's centre, or "
                    "only pixels that another class claims too. Draw larger ones, or see whether "
                    "--all-touched is right for them."
                )

    def _single(self) -> list[Any]:
        return [label for label, count in self.group_counts.items() if count == 1]

    def _is_beyond_region(self, label: Any) -> bool:
        return label not in self._kept and list(by_cause(self._lost[label])) == [Cause.REGION]

    def _why(self, label: Any, cause: Cause) -> str:
        gaps = self._gaps[label]
        if cause != Cause.NODATA or not self._lost[label][cause + PARTLY]:
            return WORDING[cause]
        others = int(np.count_nonzero(gaps)) - 1
        worst = self._scene.bands[gaps.argmax()].title
        return f"nodata in {worst}" + (f" or {others} more" if others else "")

    def _why_none(self, label: Any) -> str:
        lost = self._lost[label]
        count, partly = int(lost.sum()), int(lost[PARTLY + 1 :].sum())
        causes = [f"{n:,} are {self._why(label, cause)}" for cause, n in by_cause(lost).items()]
        if not partly:
            return f"{'; '.join(causes)}."
        if len(whole := np.flatnonzero(self._gaps[label] == partly)):
            titles = ", ".join(self._scene.bands[at].title for at in whole[:_MOST_NAMED])
            titles += f" and {len(whole) - _MOST_NAMED} more" * (len(whole) > _MOST_NAMED)
            causes = [f"{titles} {'is' if len(whole) == 1 else 'are'} nodata in all {count:,}"]
        return (
            f"{'; '.join(causes)}. Use each pixel with the bands that it has with --gaps, leave "
            "such bands out with --bands or, if the nodata value is false, give --nodata none."
        )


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
