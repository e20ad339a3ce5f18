"""Extracts: training pixels saved as a Parquet table, which is read back as sparse scenes.

Beside the training pixels, an extract keeps those around them, from which spatial context is
chosen. It also keeps a sample of all the ground, which shows how much of it is usually unlike every
class. That sample is stored as one more scene, of a single row and without labels.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from bayesproj.model.context import Context
from bayesproj.runtime.arrays import Floats, Indices, slices
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.files import PathLike, atomic_output
from bayesproj.runtime.wording import not_found
from bayesproj.scenes.labels.pixels import neighbourhoods
from bayesproj.scenes.labels.placed import PlacedLabels, Runs
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.reading.assembly import scene_of
from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.overview import sample_pixels
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.workers import Progress
from bayesproj.statistics.dataset import Imagery
from bayesproj.statistics.labels import encode
from bayesproj.statistics.summary import SAMPLE_ROWS
from bayesproj.workflow.source import ATTRIBUTES, EXTRACT, Written, extract_header

_COLUMNS = "group_id", "pixel_group", "pixel_number", "other_pixels"


def write_extract(
    pixels: TrainingPixels, path: PathLike, progress: Progress | None = None
) -> Written:
    """Save training pixels as a Parquet table, which `fit` takes in place of scene and labels.

    Parameters
    ----------
    pixels : what `training_pixels` returns
    path : the table, which appears whole or not at all
    progress : called with the pixels done and the pixels in all

    Returns
    -------
    MapCounts
        With the pixels of each class, and those that were skipped.
    """
    import pyarrow as pa
    from pyarrow import parquet

    scene, labels = pixels.scenes[0], pixels.labels[0]
    names = [labels.label, *scene.names, "pixel_x", "pixel_y", *_COLUMNS]
    if len(set(names)) < len(names):
        raise ValueError(
            f"an extract can't have two columns named {max(names, key=names.count)!r}."
        )
    if Path(path).suffix.lower() != ".parquet":
        raise ValueError(f"an extract is a Parquet table, so {path} must end in .parquet.")
    with atomic_output(path, pixels.files) as scratch:
        X, y, groups, numbers = pixels.columns(census := pixels.census(), progress)
        ground = np.vstack([*map(sample_pixels, pixels.scenes)])
        grids = [*(each.grid for each in pixels.scenes), Grid(1, len(ground) + 1)]
        header = {
            "label": labels.label,
            "bands": scene.names,
            "imagery": scene.imagery.fields(),
            "grouping": pixels.grouping,
            "colours": {str(label): colour for label, colour in labels.colours.items()},
            "shapes": [grid.whole.shape for grid in grids],
            "transforms": [grid.transform[:6] for grid in grids],
            "crs": [grid.crs.to_wkt() if grid.crs else None for grid in grids],
        }
        ground = np.column_stack([pixels.starts[-1] + np.arange(len(ground)), ground])
        others = np.vstack([*_neighbours(pixels, numbers), ground])
        ends = np.linspace(0, len(others), len(y) + 1).astype(np.int64) * others.shape[1]
        columns = [y, *X.T, *pixels.centres(numbers).T, pixels.ids[groups], groups, numbers]
        columns.append(pa.LargeListArray.from_arrays(ends, others.ravel()))
        metadata = {ATTRIBUTES: json.dumps({EXTRACT: header})}
        parquet.write_table(pa.table(columns, names, metadata=metadata), scratch)
    counts = dict(sorted(Counter(y.tolist()).items()))
    return Written(len(y), "pixel", counts, pixels.skipped(census), pixels.notes(census))


def _neighbours(pixels: TrainingPixels, numbers: Indices) -> Iterator[Floats]:
    """The unlabelled pixels near the numbered ones, each as its number and then its values."""
    for scene, own, positions in pixels.by_scene(numbers):
        for part in slices(len(own), SAMPLE_ROWS):
            near, X, _ = neighbourhoods(scene, positions[part], Context.of_radius(1).reach)
            new = positions.take(positions.searchsorted(near), mode="clip") != near
            yield np.column_stack([near[new] + numbers[own[0]] - positions[0], X[new]])


def read_extract(path: PathLike, label: str | None) -> Iterator[tuple[Scene, PlacedLabels]]:
    """An extract's scenes, each with its labels. These are by default the ones extracted."""
    from pyarrow import parquet

    if (content := extract_header(path)) is None:
        raise ValueError(f"{path} is not a file from `bayesproj extract`, and has no labels.")
    header, table, path = Fields(content), parquet.read_table(path), Path(path)
    names, label = header.items("bands", str), label or header.text("label")
    for name in (label, *names, *_COLUMNS):
        if name not in table.column_names:
            raise ValueError(f"in {path}, {not_found(name, table.column_names)}")
    if len(table["pixel_number"].unique()) < len(table):
        raise ValueError(f"{path} holds a pixel twice. Give each extract as a file of its own.")
    others = table["other_pixels"].combine_chunks().flatten().to_numpy().reshape(-1, 1 + len(names))
    labelled = np.column_stack([table[name] for name in ("pixel_number", *names)])
    stored = np.vstack([labelled, others])
    stored = stored[np.argsort(stored[:, 0])]
    table = table.drop("other_pixels").filter(table[label].is_valid()).sort_by("pixel_number")
    ids, groups, numbers = (table[name].to_numpy() for name in _COLUMNS[:3])
    classes, codes = encode(np.array(table[label].to_pylist()))
    given = header.section("colours")
    colours = {name: given.text(str(name)) for name in classes.tolist() if given.has(str(name))}
    imagery, start = Imagery.from_fields(header.section("imagery"), len(names)), 0
    shapes = header.array("shapes", (None, 2)).astype(int).tolist()
    places = header.array("transforms", (None, 6)), header.items("crs", str, nullable=True)
    for (height, width), transform, crs in zip(shapes, *places, strict=True):
        grid = Grid(height, width, Affine(*transform), crs and CRS.from_wkt(crs))
        own, known = (
            slice(*np.searchsorted(each, [start, start + height * width]))
            for each in (numbers, stored[:, 0])
        )
        source = _SparseBands(path, grid, names, stored[known, 0] - start, stored[known, 1:])
        _, first, members = np.unique(groups[own] * len(classes) + codes[own], True, True)
        runs = Runs.of(numbers[own] - start, members, width)
        about = classes[codes[own][first]], ids[own][first], header.text("grouping") == "polygon"
        yield (
            scene_of(source, imagery),
            PlacedLabels(str(path), (), grid, runs, *about, label, colours),
        )
        start += height * width


class _SparseBands(BandSource):
    """Bands whose values X are known at some sorted positions, and are NaN elsewhere."""

    def __init__(
        self, path: Path, grid: Grid, names: Sequence[str], positions: Floats, X: Floats
    ) -> None:
        self.path, self.files, self.grid, self.block = str(path), (path,), grid, (16, 16)
        self.bands = [Band(self, at, X.dtype, name) for at, name in enumerate(names)]
        self._X, (self._down, self._across) = X, np.divmod(positions.astype(np.intp), grid.width)

    def read(
        self, handle: None, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        out = np.empty((len(indices), *window.shape)) if out is None else out
        (top, bottom), (left, right) = window.ranges
        own = np.arange(*np.searchsorted(self._down, [top, bottom]))
        own = own[(self._across[own] >= left) & (self._across[own] < right)]
        out[...] = np.nan
        out[:, self._down[own] - top, self._across[own] - left] = self._X[own][:, indices].T
        return out
