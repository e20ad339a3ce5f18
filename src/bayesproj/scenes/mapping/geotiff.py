"""Cloud-optimised GeoTIFFs on a scene's grid, which appear whole or not at all.

GDAL makes one only as a copy, so the pixels first go to an uncompressed draft beside it.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rasterio.shutil
from numpy.typing import NDArray

from bayesproj.runtime.files import atomic_output, check_output
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.runtime.wording import plain
from bayesproj.scenes.mapping.legend import SIDECAR, Legend
from bayesproj.scenes.mapping.windows import Layer
from bayesproj.scenes.reading.gdal import bounded_cache, failures, open_dataset
from bayesproj.scenes.reading.grid import Grid, Window

#: Deflate is the compression that every reader knows. Its higher levels cost far more time than
#: they save space, and so would overviews by the mode.
FORMAT = {
    "driver": "COG",
    "blocksize": 256,
    "compress": "deflate",
    "level": 1,
    "resampling": "nearest",
    "bigtiff": "if_safer",
}
#: GIS programs keep statistics, overviews and masks beside a file, and would show the old ones.
_COMPANIONS = (SIDECAR, ".ovr", ".msk")
_REMEDY = "Is the disk full, or the folder read-only?"


class Draft:
    """One output while it is written. Set `legend` before the end if it is a class map."""

    legend: Legend | None = None

    def __init__(self, path: Path, folder: Path, grid: Grid, layer: Layer, tiled: bool) -> None:
        self.path, self._draft, self.finished = path, folder / "draft.tif", folder / "finished.tif"
        profile = {"height": grid.height, "width": grid.width, "crs": grid.crs}
        profile |= {"count": len(layer.bands), "dtype": layer.dtype.name, "nodata": layer.nodata}
        profile |= {"transform": grid.transform} if grid.is_placed else grid.control or {}
        with self._writing():
            self.dataset = open_dataset(self._draft, "w", tiled=tiled, interleave="band", **profile)
            self.dataset.descriptions = [*map(plain, layer.bands)]

    def write(self, planes: NDArray[Any], window: Window) -> None:
        with self._writing():
            self.dataset.write(planes, window=window.ranges)

    def finish(self) -> None:
        """Make `finished`, and its sidecar if it has names, or a CRS that TIFF keys can't hold."""
        options = FORMAT.copy()
        if self.dataset.dtypes[0] == "float32":
            options |= {"predictor": "floating_point", "resampling": "average"}
        with self._writing():
            if self.legend:
                self.legend.describe(self.dataset)
            self.dataset.close()
            self._check_whole(self._draft)
            with single_threaded_blas() as cores, rasterio.Env(COG_TMP_COMPRESSION="NONE"):
                rasterio.shutil.copy(self._draft, self.finished, num_threads=cores, **options)
            self._check_whole(self.finished)
        self._draft.unlink()
        if self.legend and self.legend.has_palette:
            self.legend.add_names(Path(f"{self.finished}{SIDECAR}"))

    def _writing(self) -> AbstractContextManager[None]:
        return failures(f"can't write {self.path}", _REMEDY)

    def _check_whole(self, path: Path) -> None:
        """rasterio does not report failures while it closes a file, so look for every block."""
        length = path.stat().st_size
        with open_dataset(path) as dataset:
            blocks = [f"{column}_{row}" for (row, column), _ in dataset.block_windows(1)]
            for band, block in product(dataset.indexes, blocks):
                start, size = (
                    int(dataset.get_tag_item(f"BLOCK_{item}_{block}", "TIFF", band) or 0)
                    for item in ("OFFSET", "SIZE")
                )
                if not (start and size and start + size <= length):
                    raise OSError(f"can't write {self.path}: it ends early. {_REMEDY}")


@contextmanager
def drafts(
    paths: Sequence[Path], layers: Sequence[Layer], grid: Grid, inputs: Sequence[Path], tiled: bool
) -> Iterator[list[Draft]]:
    """A draft for each layer, `tiled` unless it is filled by rows. The files appear at the end."""
    for path in paths:
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise ValueError(f"a scene's output is a GeoTIFF, so {path} must end in .tif or .tiff.")
        for suffix in ("", *_COMPANIONS):
            check_output(f"{path}{suffix}", inputs)
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("the map and each raster that goes with it need their own file.")
    with bounded_cache(), ExitStack() as stack:
        opened = []
        for path, layer in zip(paths, layers, strict=True):
            folder = stack.enter_context(TemporaryDirectory(prefix=".", dir=path.resolve().parent))
            opened.append(Draft(path, Path(folder), grid, layer, tiled))
            stack.callback(opened[-1].dataset.close)
        yield opened
        for draft in opened:
            draft.finish()
        for draft in opened:
            for suffix in ("", *_COMPANIONS):
                made, name = Path(f"{draft.finished}{suffix}"), Path(f"{draft.path}{suffix}")
                if made.exists():
                    with atomic_output(name) as scratch:
                        made.replace(scratch)
                else:
                    name.unlink(missing_ok=True)
