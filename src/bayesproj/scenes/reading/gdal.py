"""GDAL's settings and failures, as the rest of the layer wants them."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import rasterio
from rasterio.env import get_gdal_config, getenv, hasenv, set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError

#: Windows follow the files' blocks, so little is read twice. GDAL's default is 5% of memory.
CACHE_BYTES = 32 * 2**20

_SETTINGS = {
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # or a JPEG that ends early is padded with grey
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": False,  # or reading a gzipped file leaves a sidecar
    "GTIFF_DIRECT_IO": False,  # it reads past the end of a truncated file without complaint
}

_lock, _filtering = threading.Lock(), threading.Lock()
_bounds: list[int] = []  # the size of the cache before the first bound, and then each bound


@contextmanager
def bounded_cache(size: int = CACHE_BYTES) -> Iterator[None]:
    """GDAL has one cache for the process. It gets the largest bound of those that are in force."""
    with _lock:
        if not _bounds:
            _bounds.append(get_gdal_config("GDAL_CACHEMAX"))
        _bounds.append(size)
        set_gdal_config("GDAL_CACHEMAX", max(_bounds[1:]))
    try:
        yield
    finally:
        with _lock:
            del _bounds[_bounds.index(size, 1)]
            set_gdal_config("GDAL_CACHEMAX", max(_bounds[1:]) if _bounds[1:] else _bounds.pop())


def gdal_settings() -> Any:
    """A context in which our settings hold, if they do not already."""
    in_force = hasenv() and _SETTINGS.items() <= getenv().items()
    return nullcontext() if in_force else rasterio.Env(**_SETTINGS)


@contextmanager
def failures(complaint: str, remedy: str) -> Iterator[None]:
    """Raise GDAL's failures as one OSError that gives their first cause."""
    try:
        with gdal_settings():
            yield
    except RasterioError as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise OSError(f"{complaint}: {str(cause).strip().rstrip('.')}. {remedy}") from error


@contextmanager
def quietly() -> Iterator[None]:
    """Without rasterio's warning about images, its own included, that have no coordinates."""
    with _filtering, warnings.catch_warnings():  # the filters are shared by all threads
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


def open_dataset(path: Any, mode: str = "r", **profile: Any) -> Any:
    with quietly():
        return rasterio.open(path, mode, **profile)


def on_disk(name: str) -> Path:
    """The file behind one of GDAL's names: the archive, for /vsizip/scenes.zip/B02.tif."""
    inside = re.sub(r"^(/vsi(zip|tar|gzip|7z|rar)/)+", "", name)
    if inside == name:
        return Path(name)
    path = Path(inside.replace("{", "").replace("}", ""))
    return next((each for each in (path, *path.parents) if each.is_file()), path)
