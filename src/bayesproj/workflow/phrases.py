"""The words that the commands and the report both use to describe a result."""

from collections.abc import Iterator

from bayesproj.model.fitted import FittedModel
from bayesproj.model.preprocessing import OPERATIONS
from bayesproj.runtime.wording import counted, percent
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow.result import Result


def risk_name(confusion: Confusion) -> str:
    """What `confusion.risk` measures."""
    if confusion.mean_cost:
        return "mean cost"
    return "error under the priors" if confusion.prior_error else "error"


def risk_text(confusion: Confusion, value: float) -> str:
    """A figure in the unit of `confusion.risk`."""
    return f"{value:,.4g}" if confusion.mean_cost else percent(value)


def preprocessing(model: FittedModel) -> str | None:
    """A sentence on the model's preprocessing, if it has any."""
    if (step := model.preprocessing) is None:
        return None
    words = ", then ".join(OPERATIONS[operation.name] for operation in step.operations)
    return f"{words.capitalize()}, of {counted(len(step.columns), 'column')} ({step.spec})."


def members(model: FittedModel) -> str | None:
    """A sentence on the classifier's members, unless it has only the usual one."""
    ensemble = model.ensemble
    if len(ensemble.members) > 1:
        second = ensemble.members[1]
        other = "an additive model" if second.kind == "additive" else "one with more subclasses"
        weights = " and ".join(f"{weight:.0%}" for weight in ensemble.weights)
        return f"The average of a Gaussian model and {other}, with weights of {weights}."
    if model.record.start == "penalised":
        return "One, a penalised linear discriminant, since the features outnumber the rows."
    return None


def extras(model: FittedModel) -> str:
    """What the model has beyond linear axes and a Gaussian to a class, each after a comma."""
    n_gaussians = len(model.gaussians.means)
    parts = (
        n_gaussians > len(model.classes_) and counted(n_gaussians, "Gaussian"),
        model.warp and "warped features",
        model.context and f"a spatial context of {model.context}",
    )
    found = [part for part in parts if part]
    return f", with {' and '.join(found)}" if found else ""


def caveats(result: Result) -> Iterator[str]:
    """A sentence for each use of the model to which the held-out figure does not apply."""
    ours, blocked, unit = result.confusion, result.blocked, result.unit
    if ours and blocked:
        usual, worse = (risk_text(ours, each.risk.value) for each in (ours, blocked))
        yield (
            f"Neighbouring {unit}s are far more alike than others of their class. The "
            f"{risk_name(ours)} of {usual} holds for {unit}s from among these. For new sources, "
            f"such as later times or other places, expect {worse}, as measured with whole blocks "
            f"of {unit}s held out. If a column names the sources, give it to `--group`."
        )
    if result.lda and result.model.context:
        yield "The model is scored as its map is made, in context. LDA labels each pixel alone."
    if ours and result.trained and unit == "pixel":
        yield (
            f"Accuracy on {'polygons' if result.grouping == 'polygon' else 'training labels'} is "
            "not the map's accuracy. For that, label the points "
            "from `bayesproj sample` and run `bayesproj assess`."
        )
