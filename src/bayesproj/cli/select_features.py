"""Features as a user names them: by a column's or a band's name, or by wavelength."""

from typing import Any

import numpy as np

from bayesproj.statistics.dataset import Dataset
from bayesproj.tables.names import match_names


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
    from bayesproj.scenes.bands import Band, choose_bands

    names, items = feature_names(dataset), []
    bands = [
        Band(0, index, np.dtype(float), names[index], wavelength)
        for index, wavelength in enumerate(dataset.wavelengths or ())
    ]
    for item in [text] if text in names else text.split(","):
        if item[:1].isdigit() and item.endswith("nm") and not item.endswith(" nm"):
            try:
                items += [band.name for band in choose_bands(bands, item)]
            except ValueError:
                low, high = min(dataset.wavelengths or ()), max(dataset.wavelengths or ())
                raise ValueError(
                    f"{flag}: no band lies at {item}. They run from {low:g} to {high:g} nm; "
                    "give a range such as 400-700nm."
                ) from None
        else:
            items.append(item)
    return items
