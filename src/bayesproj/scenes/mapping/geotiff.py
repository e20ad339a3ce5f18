"""A tiled, compressed GeoTIFF on a scene's grid, which fails loudly if it is not all written."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.scenes.mapping.windows import Layer
from bayesproj.scenes.reading.gdal import failures, open_dataset
from bayesproj.scenes.reading.grid import Grid

TILE = 256
#: Deflate is the compression that every reader knows. Its higher levels cost far more time than
#: they save space. MINISBLACK keeps a fourth band from being taken for alpha.
FORMAT = {
    "driver": "GTiff",
    "tiled": True,
    "blockxsize": TILE,
    "blockysize": TILE,
    "compress": "deflate",
    "zlevel": 1,
    "interleave": "band",
    "photometric": "minisblack",
    "bigtiff": "if_safer",
}
_REMEDY = "Is the disk full, or the folder read-only?"


def writing(name: Path) -> AbstractContextManager[None]:
    return failures(f"can't write {name}", _REMEDY)


@contextmanager
def create(scratch: Path, name: Path, grid: Grid, layer: Layer, palette: bool) -> Iterator[Any]:
    """Yield a new dataset at `scratch`. Messages call it `name`."""
    profile = FORMAT | {"height": grid.height, "width": grid.width, "crs": grid.crs}
    profile |= {"count": layer.bands, "dtype": layer.dtype.name, "nodata": layer.nodata}
    profile |= {"transform": grid.transform} if grid.is_placed else grid.control or {}
    if palette:
        profile["photometric"] = "palette"
    with single_threaded_blas() as cores:
        if layer.dtype.kind == "f":  # compressing these takes longer than working them out
            profile |= {"predictor": 3, "num_threads": cores}
    with writing(name):
        with open_dataset(scratch, "w", **profile) as dataset:
            yield dataset
        _check_whole(scratch, name)


def _check_whole(path: Path, name: Path) -> None:
    """rasterio does not report failures while it closes a file, so look for every tile."""
    length = path.stat().st_size
    with open_dataset(path) as dataset:
        tiles = [f"{column}_{row}" for (row, column), _ in dataset.block_windows(1)]
        for band in dataset.indexes:
            for tile in tiles:
                start, size = (
                    int(dataset.get_tag_item(f"BLOCK_{item}_{tile}", "TIFF", band) or 0)
                    for item in ("OFFSET", "SIZE")
                )
                if not (start and size and start + size <= length):
                    raise OSError(f"can't write {name}: it ends after {length:,} bytes. {_REMEDY}")
