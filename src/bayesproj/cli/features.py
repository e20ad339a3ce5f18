"""Features as a user names them: by a column's or a band's name, or by wavelength."""

from typing import Any

from bayesproj.statistics.dataset import Dataset
from bayesproj.tables.names import match_names


def feature_noun(dataset: Dataset) -> str:
    return "band" if dataset.unit == "pixel" else "feature"


def feature_names(dataset: Dataset) -> tuple[str, ...]:
    summary = dataset.summary
    return summary.sample.names or tuple(f"feature {i + 1}" for i in range(summary.n_features))


def feature_title(dataset: Dataset, column: int, width: int = 1) -> str:
    """The name, with the wavelength unless the name gives it; for a run, those of both ends."""
    if width > 1:
        return f"{feature_title(dataset, column)} to {feature_title(dataset, column + width - 1)}"
    name = feature_names(dataset)[column]
    if dataset.wavelengths is None or name.endswith("nm"):
        return name
    wavelength = f"{dataset.wavelengths[column]:g}"
    return f"{name} nm" if name == wavelength else f"{name} ({wavelength} nm)"


def feature_record(dataset: Dataset, column: int, width: int = 1) -> dict[str, Any]:
    """A feature for JSON. A run is its first feature, with its "last" one inside."""
    wavelength = dataset.wavelengths and dataset.wavelengths[column]
    record = {"name": feature_names(dataset)[column], "index": column, "wavelength": wavelength}
    return record | ({"last": feature_record(dataset, column + width - 1)} if width > 1 else {})


def feature_numbers(dataset: Dataset, lists: tuple[str, ...], flag: str) -> tuple[int, ...]:
    """The features that lists of names, patterns, ranges and wavelengths (400-700nm) pick."""
    names = feature_names(dataset)
    picked = set(match_names(lists, names, flag, dataset.wavelengths))
    return tuple(number for number, name in enumerate(names) if name in picked)
