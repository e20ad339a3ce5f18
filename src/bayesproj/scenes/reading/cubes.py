"""A scene held as an array of shape (rows, columns, bands): in memory, .npy or .mat."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band, BandSource, Planes
from bayesproj.scenes.reading.grid import Grid, Window

_CUBE_FILE = re.compile(r"(.*\.(?:npy|mat))(?:(?<=mat):(\w+))?$", re.IGNORECASE)
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


class Cube(BandSource):
    """An array, of which a masked array's mask marks the missing values."""

    def __init__(self, array: Any, path: str | None = None) -> None:
        self.path, self.is_file = path or "the array", path is not None
        self.files: tuple[Path, ...] = () if path is None else (Path(path),)
        values = np.asarray(array)
        if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.path} must hold real numbers in the shape (rows, columns, bands), but "
                f"holds {values.dtype} in the shape {values.shape}."
            )
        self._values = np.atleast_3d(values)
        self._is_mapped = self.is_file and isinstance(array, np.memmap)
        self._mask, self.has_masks = np.atleast_3d(np.ma.getmask(array)), np.ma.is_masked(array)
        height, width, count = self._values.shape
        self.grid = Grid(height, width)
        by_column = abs(values.strides[0]) < abs(values.strides[1])
        self.block = (height, 1) if by_column else (1, width)
        self.bands = [Band(self, index, values.dtype) for index in range(count)]

    def read(
        self, handle: None, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        # A fresh mapping for each window lets go of the pages that have been read.
        values = np.atleast_3d(np.load(self.path, "r")) if self._is_mapped else self._values
        planes = _planes(np.asarray(values), indices, window)
        if out is not None:
            out[...] = planes
        return planes if out is None else out

    def hidden(self, handle: None, indices: Sequence[int], window: Window) -> Mask:
        return _planes(self._mask, indices, window)


def _planes(cube: NDArray[Any], indices: Sequence[int], window: Window) -> Planes:
    """A view if all the bands are wanted, and otherwise a copy."""
    is_whole = list(indices) == list(range(cube.shape[2]))
    return cube[*window, slice(None) if is_whole else indices].transpose(2, 0, 1)


def refuse_bands_first(source: BandSource) -> None:
    """For a scene that would fit its labels or its model if its first axis were the bands."""
    if isinstance(source, Cube):
        shape = source.grid.height, source.grid.width, len(source.bands)
        raise ValueError(
            f"{source.path} has the shape {shape}, with its bands first, as rasterio reads them. "
            "A scene is (rows, columns, bands): give np.moveaxis(array, 0, -1)."
        )


def is_cube_file(path: str) -> bool:
    return bool(_CUBE_FILE.fullmatch(path))


def load_cube(path: str, dimensions: int = 3) -> Cube:
    """Map a .npy file, or load the variable of a .mat file that has this many dimensions.

    "scene.mat:name" picks one of several variables.
    """
    path, variable = _CUBE_FILE.findall(path)[0]
    if path.lower().endswith(".mat"):
        return Cube(_load_matlab(path, variable or None, dimensions), path)
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise OSError(f"{path} is truncated, or is not a NumPy array of numbers.") from error
    return Cube(array, path)


def _load_matlab(path: str, variable: str | None, dimensions: int) -> Any:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    file: Any
    with Path(path).open("rb") as file:
        try:
            images = {
                name: len(shape)
                for name, shape, kind in whosmat(file)
                if kind.startswith(_MATLAB_NUMBERS) and min(shape[:2]) > 1
            }
            fitting = [name for name in images if images[name] == dimensions] or list(images)
            if variable is None and len(fitting) == 1:
                variable = fitting[0]
            if variable is not None and variable in images:
                return loadmat(file, variable_names=[variable])[variable]
        except NotImplementedError:
            raise ValueError(f"{path} is a MATLAB 7.3 file. Save it with '-v7' instead.") from None
        except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
            raise OSError(f"{path} is truncated, or is not a MATLAB file: {error}.") from None
    if not images:
        raise ValueError(f"{path} holds no image: no variable has rows and columns of numbers.")
    raise ValueError(f"{path} holds {', '.join(images)}. Pick one, as in {path}:{fitting[0]}.")
