"""Features as a user names them: by a column's or a band's name, or by wavelength."""

import re
from typing import Any

from bayesproj.statistics.dataset import Dataset
from bayesproj.tables.names import match_names

_NANOMETRES = re.compile(r"(\d+\.?\d*)(?:\s*[-:]\s*(\d+\.?\d*))?\s*nm")


def feature_noun(dataset: Dataset) -> str:
    return "band" if dataset.unit == "pixel" else "feature"


def feature_names(dataset: Dataset) -> tuple[str, ...]:
    summary = dataset.summary
    return summary.sample.names or tuple(f"feature {i + 1}" for i in range(summary.n_features))


def feature_title(dataset: Dataset, column: int) -> str:
    """The name, with the wavelength unless the name gives it."""
    name = feature_names(dataset)[column]
    if dataset.wavelengths is None or name.endswith("nm"):
        return name
    wavelength = f"{dataset.wavelengths[column]:g}"
    return f"{name} nm" if name == wavelength else f"{name} ({wavelength} nm)"


def feature_record(dataset: Dataset, column: int) -> dict[str, Any]:
    wavelength = dataset.wavelengths and dataset.wavelengths[column]
    return {"name": feature_names(dataset)[column], "index": column, "wavelength": wavelength}


def feature_numbers(dataset: Dataset, lists: tuple[str, ...], flag: str) -> tuple[int, ...]:
    """The features that lists of names, patterns, ranges and wavelengths (400-700nm) pick."""
    names = feature_names(dataset)
    if dataset.wavelengths is not None:
        lists = tuple(name for text in lists for name in _spelt_out(text, dataset, flag))
    picked = set(match_names(lists, names, flag))
    return tuple(number for number, name in enumerate(names) if name in picked)


def _spelt_out(text: str, dataset: Dataset, flag: str) -> list[str]:
    """The items of a list, with each range of wavelengths replaced by its bands' names."""
    names, wavelengths, items = feature_names(dataset), dataset.wavelengths or (), []
    for item in [text] if text in names else map(str.strip, text.split(",")):
        if item in names or not (match := _NANOMETRES.fullmatch(item)):
            items.append(item)
            continue
        low, high = float(match[1]), float(match[2] or match[1])
        found = [name for name, at in zip(names, wavelengths, strict=True) if low <= at <= high]
        if not found:
            raise ValueError(
                f"{flag}: no band lies at {item}. They run from {min(wavelengths):g} to "
                f"{max(wavelengths):g} nm; give a range such as 400-700nm."
            )
        items += found
    return items
