"""Features as a user names them, by name or wavelength, and those that `select` chose."""

from typing import Any

from bayesproj.cli.printing import say, table
from bayesproj.runtime.wording import percent
from bayesproj.statistics.dataset import Dataset
from bayesproj.tables.columns import match_names
from bayesproj.workflow.result import Result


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


def print_choices(result: Result, objective: str) -> None:
    dataset, worst_pair = result.dataset, objective == "worst_pair"
    assert dataset
    width = result.choices[0].width
    noun = feature_noun(dataset) if width == 1 else "interval"
    table(
        (f"chosen {noun}", "worth", "picked in folds", "near-equivalents"),
        [
            (
                feature_title(dataset, choice.column, width),
                f"{choice.worth:.3f}",
                "-" if choice.frequency is None else f"{choice.frequency:.0%}",
                ", ".join(feature_title(dataset, other, width) for other in choice.equivalents)
                or "-",
            )
            for choice in result.choices
        ],
        "<>><",
    )
    say(f"Worth is how much the smoothed error rises without the {noun}.")
    say("A fold counts if its own search picked it, or a near-equivalent.")
    if curve := result.model.record.error_by_dimension:
        costly = result.model.costs_ is not None
        measure, shown = ("mean cost", "{:.4g}".format) if costly else ("error", percent)
        say()
        table(
            (f"{noun}s", "worst pair's " * worst_pair + measure, "standard error"),
            [(point.size, shown(point.error), shown(point.standard_error)) for point in curve],
            ">",
        )
        say("These are held-out figures of adding one at a time, before any swaps or subclasses.")
        if width > 1:
            say("They see only an interval's mean, slope or curvature; the model sees every band.")
    say()


def choices_record(result: Result, objective: str) -> dict[str, Any]:
    dataset = result.dataset
    assert dataset
    names, width = feature_names(dataset), result.choices[0].width
    return {
        "objective": objective.replace("_", "-"),
        "width": width,
        "selected": [names[column] for column in result.model.selected or ()],
        "choices": [
            {
                **feature_record(dataset, choice.column, width),
                "worth": choice.worth,
                "frequency": choice.frequency,
                "equivalents": [
                    feature_record(dataset, other, width) for other in choice.equivalents
                ],
            }
            for choice in result.choices
        ],
    }
