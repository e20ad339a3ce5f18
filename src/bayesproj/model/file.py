"""The model file. docs/model-file.md describes the format."""

from dataclasses import asdict

from bayesproj.model.context import Context
from bayesproj.model.decision import Decision
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.fitted import FittedModel
from bayesproj.model.migration import to_version_3
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.preprocessing import Preprocessing
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.step import ColumnChoice, Step
from bayesproj.runtime.colours import parse_colour
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike
from bayesproj.statistics.imagery import Imagery

VERSION = 3

_STEPS: dict[str, type[Step]] = {ColumnChoice.kind: ColumnChoice, Preprocessing.kind: Preprocessing}


def save(model: FittedModel, path: PathLike) -> None:
    """Write the fields in the order in which a row passes through them."""
    fields = {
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
    write_document(path, "model", VERSION, fields)


def load(path: PathLike) -> FittedModel:
    """Read a saved model, of any version so far. The file is JSON, and nothing in it is executed.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    FittedModel

    Raises
    ------
    ValueError
        If the file is not a whole and sound model. The message names the field.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesProjection
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     BayesProjection(2).fit(*load_iris(return_X_y=True)).save(f"{folder}/model.json")
    ...     model = load(f"{folder}/model.json")
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """
    return read_document(path, "model", VERSION, _model)


def _model(fields: Fields) -> FittedModel:
    if fields.number("version") < VERSION:
        fields = to_version_3(fields)
    labels, features = fields.labels(), Features.from_fields(fields.section("features"))
    m, n, n_outputs, steps = len(labels), features.count, features.count, []
    for section in fields.sections("steps"):
        steps.append(step := section.kind(_STEPS).from_fields(section, n_outputs))
        n_outputs = step.n_outputs(n_outputs)
    ensemble = Ensemble.from_fields(fields, n_outputs, m)
    colours = fields.items("colours", str, m, nullable=True) if fields.has("colours") else ()
    return FittedModel(
        labels,
        features,
        tuple(steps),
        ensemble,
        Decision.from_fields(fields, labels),
        FitRecord.from_fields(fields.section("record"), ensemble.first.parameters, m),
        Novelty.from_fields(fields.section("novelty"), len(ensemble.first.centre), m),
        Context.from_fields(fields.section("context")) if fields.has("context") else None,
        tuple(None if text is None else parse_colour(text) for text in colours) or None,
        Imagery.from_fields(fields.section("imagery"), n) if fields.has("imagery") else None,
        fields.array("importances", (n,)) if fields.has("importances") else None,
    )
