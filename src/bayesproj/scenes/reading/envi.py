"""What GDAL leaves undone for ENVI files: the data file, its length, bad bands and reflectance."""

import gzip
import io
import zlib
from pathlib import Path
from typing import Any

import numpy as np

_DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin")


def data_file(path: str) -> str:
    """The path itself or, if it names a header, the data file beside it."""
    header = Path(path)
    if header.suffix.lower() != ".hdr" or not header.is_file():
        return path
    for suffix in (*_DATA_SUFFIXES, *map(str.upper, _DATA_SUFFIXES)):
        if (data := header.with_name(header.stem + suffix)).is_file():
            return str(data)
    raise FileNotFoundError(
        f"{path} is an ENVI header with no data file beside it. Name that file."
    )


def header_of(dataset: Any) -> dict[str, str]:
    """The header's entries under lower-case keys; empty for other formats."""
    if dataset.driver != "ENVI":
        return {}
    return {key.lower(): value for key, value in dataset.tags(ns="ENVI").items()}


def listed(dataset: Any, header: dict[str, str], key: str) -> list[str]:
    """An entry with an item for each band, or no items if it has another number of them."""
    items = [item.strip() for item in header.get(key, "").strip("{} ,").split(",")]
    return items if key in header and len(items) == dataset.count else []


def bad_bands(dataset: Any, header: dict[str, str]) -> list[bool]:
    if "bbl" not in header:
        return [False] * int(dataset.count)
    try:
        flags = [float(flag) == 0 for flag in listed(dataset, header, "bbl")]
    except ValueError:
        flags = []
    if not flags:
        raise ValueError(
            f"the bad-band list (bbl) of {dataset.name} must have a 0 or a 1 for each of its "
            f"{dataset.count} bands. Mend the header."
        )
    return flags


def check_length(dataset: Any, header: dict[str, str]) -> None:
    """Refuse a file that ends early, which GDAL would fill up with zeros."""
    path = Path(dataset.name)
    if not header or not path.is_file():
        return
    needed = dataset.count * dataset.height * dataset.width * np.dtype(dataset.dtypes[0]).itemsize
    needed += int(header.get("header_offset", 0))
    length = path.stat().st_size
    if header.get("file_compression", "0").strip() != "0":
        try:
            with gzip.open(path) as stream:
                length = stream.seek(0, io.SEEK_END)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise OSError(f"{path} is truncated or damaged: {error}. Copy it again.") from None
    if length < needed:
        raise OSError(
            f"{path} is truncated: it holds {length:,} bytes, and its header describes "
            f"{needed:,}. Copy it again."
        )


def reflectance_scale(dataset: Any, header: dict[str, str]) -> float:
    """What turns values into reflectance after their gains and offsets; 1 if nothing is said.

    Some writers state the one factor twice, the second time as every band's gain.
    """
    try:
        scale = 1 / float(header.get("reflectance_scale_factor", 1))
    except (ValueError, ZeroDivisionError):
        return 1.0
    return 1.0 if np.allclose(dataset.scales, scale, atol=0) else scale
