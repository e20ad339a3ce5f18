"""Counts of one pass over the labelled pixels: which were kept, which were skipped, and why."""

from dataclasses import replace

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.runtime.quoting import listing
from bayesproj.scenes.labels.pixels import pixels_at
from bayesproj.scenes.reading.missing import (
    N_CAUSES,
    PARTLY,
    WORDING,
    Cause,
    Losses,
    advice_on_gaps,
    by_cause,
)
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped, skipped_by_class
from bayesproj.statistics.labels import show


class Census:
    """Counts that grow as the pixels are read.

    Parameters
    ----------
    scene : names the bands
    labels, codes : the sorted classes, and each group's index into them
    is_polygon : whether each group is a polygon

    Attributes
    ----------
    kept : whether each group has a usable pixel
    contested, trained_on : the pixels that several classes claim, and that a test leaves out
    """

    def __init__(self, scene: Scene, labels: Labels, codes: Indices, is_polygon: Mask) -> None:
        self._bands, self._labels = scene.bands, labels
        self._codes, self._is_polygon = codes, is_polygon
        self._claimed, self.kept = np.zeros((2, len(codes)), bool)
        self.contested = self.trained_on = 0
        self._by_cause = np.zeros((len(labels), N_CAUSES), np.intp)
        self._missing_by_band = np.zeros((len(labels), len(scene.bands)), np.intp)

    def count(self, scene: Scene, positions: Indices, groups: Indices, lost: Losses) -> None:
        """Count pixels by class and cause. Those that lack bands are read again, to name them."""
        codes, self._claimed[groups] = self._codes[groups], True
        cells = np.bincount(codes * N_CAUSES + lost, minlength=self._by_cause.size)
        self._by_cause += cells.reshape(-1, N_CAUSES)
        if (partly := lost > PARTLY).any():
            with reading(replace(scene, gaps=True)) as reader:
                missing = np.isnan(pixels_at(reader, positions[partly])[0])
            for code in np.unique(codes[partly]):
                self._missing_by_band[code] += missing[codes[partly] == code].sum(axis=0)

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        empty = self._labels[self._codes[self._is_polygon & ~self._claimed]]
        skipped = [
            *skipped_by_class(empty, "polygon", "no pixel centre of its own"),
            Skipped(self.contested, "pixel", "claimed by more than one class"),
            Skipped(self.trained_on, "pixel", "among the training pixels too"),
        ]
        for code, label in enumerate(self._labels.tolist()):
            for cause, count in by_cause(self._by_cause[code]).items():
                skipped.append(Skipped(count, "pixel", self._reason(code, cause), label))
        return tuple(each for each in skipped if each.count)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = advice_on_gaps(self._by_cause.sum(axis=0))
        beyond = [code for code in self._empty_classes() if self._is_beyond_region(code)]
        if beyond:
            named = name_classes(self._labels[beyond].tolist())
            return (f"Left out, as lying wholly outside the region: {named}.", *notes)
        return notes

    def check_classes(self) -> None:
        """Refuse to go on without a class that the user has drawn on the scene."""
        for code in self._empty_classes():
            label = show(self._labels[code])
            if not self._by_cause[code].any():
                raise ValueError(
                    f"class {label} has no pixels: its shapes hold no pixel's centre, or only "
                    "pixels that another class claims too. Draw larger ones, or see whether "
                    "--all-touched is right for them."
                )
            if not self._is_beyond_region(code):
                raise ValueError(f"class {label} has no pixels left: {self._why_empty(code)}")

    def _empty_classes(self) -> list[int]:
        return np.flatnonzero(self._by_cause[:, 0] == 0).tolist()

    def _is_beyond_region(self, code: int) -> bool:
        return list(by_cause(self._by_cause[code])) == [Cause.REGION]

    def _reason(self, code: int, cause: Cause) -> str:
        if cause != Cause.NODATA or not self._by_cause[code, cause + PARTLY]:
            return WORDING[cause]
        missing = self._missing_by_band[code]
        others = int(np.count_nonzero(missing)) - 1
        worst = self._bands[missing.argmax()].title
        return f"nodata in {worst}" + (f" or {others} more" if others else "")

    def _why_empty(self, code: int) -> str:
        counts, missing = self._by_cause[code], self._missing_by_band[code]
        causes = [f"{n:,} are {self._reason(code, cause)}" for cause, n in by_cause(counts).items()]
        if not counts[PARTLY + 1 :].any():
            return f"{'; '.join(causes)}."
        if (absent := np.flatnonzero(missing == counts.sum())).size:
            others = f" and {len(absent) - 1} more are" if len(absent) > 1 else " is"
            causes = [f"{self._bands[absent[0]].title}{others} nodata in all {counts.sum():,}"]
        return (
            f"{'; '.join(causes)}. Use each pixel with the bands that it has with --gaps, leave "
            "such bands out with --bands or, if the nodata value is false, give --nodata none."
        )


def name_classes(labels: list[object]) -> str:
    return f"class {show(labels[0])}" if len(labels) == 1 else f"classes {listing(labels)}"
