"""The features that `select` chose, as text and as JSON."""

from typing import Any

from bayesproj.cli.features import feature_names, feature_noun, feature_record, feature_title
from bayesproj.cli.printing import say, table
from bayesproj.runtime.wording import percent
from bayesproj.workflow.result import Result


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


def as_record(result: Result, objective: str) -> dict[str, Any]:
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
