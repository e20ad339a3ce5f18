"""Counts of one pass over the labelled pixels: which were kept, which were skipped, and why."""

from dataclasses import replace

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.scenes.labels.pixels import pixels_at
from bayesproj.scenes.reading.missing import N_CAUSES, PARTLY, Cause, Losses, account, by_cause
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import show


class Census:
    """Counts that grow as pixels are read. `codes` are each group's index into the `labels`.

    Attributes
    ----------
    kept : whether each group has a usable pixel
    by_cause : for each class, its usable pixels and then those lost to each cause
    """

    def __init__(self, labels: Labels, codes: Indices) -> None:
        self._labels, self._codes = labels, codes
        self.kept = np.zeros(len(codes), bool)
        self.by_cause = np.zeros((len(labels), N_CAUSES), np.intp)
        self._incomplete: dict[int, tuple[Scene, Indices]] = {}

    def count(self, scene: Scene, positions: Indices, groups: Indices, lost: Losses) -> None:
        codes, self.kept[groups[lost == 0]] = self._codes[groups], True
        cells = np.bincount(codes * N_CAUSES + lost, minlength=self.by_cause.size)
        self.by_cause += cells.reshape(-1, N_CAUSES)
        for code in np.unique(codes[lost > PARTLY]):
            self._incomplete[code] = scene, positions[(codes == code) & (lost > PARTLY)]

    @property
    def skipped(self) -> list[Skipped]:
        by_class = zip(self._labels.tolist(), self.by_cause, strict=True)
        return [replace(each, label=label) for label, own in by_class for each in account(own)[0]]

    def check_classes(self) -> None:
        """Refuse to go on without a class that the user has drawn inside the region."""
        for code in np.flatnonzero(self.by_cause[:, 0] == 0).tolist():
            if list(by_cause(self.by_cause[code])) != [Cause.REGION]:
                raise ValueError(f"class {show(self._labels[code])} has no pixels{self._why(code)}")

    def _why(self, code: int) -> str:
        counts = self.by_cause[code]
        if not counts.any():
            return (
                ": its shapes hold no pixel's centre, or only pixels that another class claims "
                "too. Draw larger ones, or see whether --all-touched is right for them."
            )
        causes = "; ".join(f"{each.count:,} are {each.cause}" for each in account(counts)[0])
        if code not in self._incomplete:
            return f" left: {causes}."
        scene, positions = self._incomplete[code]
        with reading(replace(scene, gaps=True)) as reader:
            band = scene.bands[np.isnan(pixels_at(reader, positions)[0]).sum(axis=0).argmax()]
        return (
            f" left: {causes}. Most lack {band.title}. Use each pixel with the bands that it has "
            "with --gaps, or leave such bands out with --bands."
        )
