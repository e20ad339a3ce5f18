"""Which of two classes is the positive one, whose recall is called the sensitivity."""

from dataclasses import replace

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.quoting import listing, quote
from bayesproj.validation.confusion import Confusion, rarer_class
from bayesproj.workflow.result import Result


def place_of_positive(labels: Labels, positive: object) -> int | None:
    """The place among `labels` of the class that the user calls positive; None if none is named."""
    if positive is None:
        return None
    values = labels.tolist()
    if len(values) != 2:
        raise ValueError(f"a positive class is one of two, but there are {len(values)} classes.")
    for place, label in enumerate(values):
        if positive in (label, str(label)):
            return place
    raise ValueError(f"the positive class must be one of {listing(values)}, not {quote(positive)}.")


def scores_with_positive(scores: Confusion, model: FittedModel, positive: object) -> Confusion:
    """The scores with the named class as the positive one, or else the rarer in training."""
    place, counts = place_of_positive(model.classes_, positive), model.record.class_counts
    if place is None and len(counts) == 2:
        place = rarer_class(counts)
    return replace(scores, chosen_positive=place)


def with_positive(result: Result, positive: object) -> Result:
    """The result with the same positive class in all of its scores."""
    ours, lda, blocked = (
        scores and scores_with_positive(scores, result.model, positive)
        for scores in (result.confusion, result.lda, result.blocked)
    )
    return replace(result, confusion=ours, lda=lda, blocked=blocked)
