"""The model file. docs/model-file.md describes the format."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bayesproj.model.context import Context
from bayesproj.model.decision import Decision
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.migration import to_version_3
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.preprocessing import Preprocessing
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.step import ColumnChoice, Step
from bayesproj.runtime.colours import parse_colour
from bayesproj.runtime.documents import Fields, typed_labels
from bayesproj.statistics.imagery import Imagery

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

VERSION = 3

_STEPS: dict[str, type[Step]] = {ColumnChoice.kind: ColumnChoice, Preprocessing.kind: Preprocessing}


def model_fields(model: "FittedModel") -> dict[str, Any]:
    """The file's fields, in the order in which a row passes through them."""
    return {
        "labels": typed_labels(model.classes_),
        "features": asdict(model.features),
        "steps": [{"kind": step.kind, **step.fields()} for step in model.steps],
        **model.ensemble.fields(),
        **model.decision.fields(),
        "novelty": model.novelty.fields(),
        "context": model.context and model.context.fields(),
        "colours": model.colours,
        "imagery": model.imagery and model.imagery.fields(),
        "importances": model.feature_importances_,
        "record": model.record.fields(),
    }


def model_parts(fields: Fields) -> dict[str, Any]:
    """The attributes of a `FittedModel`, from a file of any version."""
    if fields.number("version") < VERSION:
        fields = to_version_3(fields)
    labels, features = fields.labels(), Features.from_fields(fields.section("features"))
    m, n_columns, steps = len(labels), len(features.minimum), []
    for section in fields.sections("steps"):
        steps.append(step := section.kind(_STEPS).from_fields(section, n_columns))
        n_columns = step.n_outputs(n_columns)
    ensemble = Ensemble.from_fields(fields, n_columns, m)
    parts = {
        "classes_": labels,
        "features": features,
        "steps": tuple(steps),
        "ensemble": ensemble,
        "decision": Decision.from_fields(fields, labels),
        "record": FitRecord.from_fields(fields.section("record"), ensemble.first.parameters, m),
        "novelty": Novelty.from_fields(fields.section("novelty"), len(ensemble.first.centre), m),
    }
    if fields.has("context"):
        parts["context"] = Context.from_fields(fields.section("context"))
    if fields.has("imagery"):
        parts["imagery"] = Imagery.from_fields(fields.section("imagery"), len(features.minimum))
    if fields.has("importances"):
        parts["feature_importances_"] = fields.array("importances", (len(features.minimum),))
    if fields.has("colours"):
        texts = fields.items("colours", str, m, nullable=True)
        parts["colours"] = tuple(None if text is None else parse_colour(text) for text in texts)
    return parts
