"""The model file. docs/model-file.md describes the format."""

from dataclasses import asdict

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.fitted import FittedModel
from bayesproj.model.record import CurvePoint, Features, FitRecord
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike

VERSION = 1


def save(model: FittedModel, path: PathLike) -> None:
    gaussians = model.gaussians
    fields = {
        "labels": typed_labels(model.classes_),
        "priors": gaussians.priors,
        "features": asdict(model.features),
        "centre": model.centre_,
        "components": model.components_,
        "gaussians": {
            "owners": gaussians.owners,
            "shares": gaussians.shares,
            "means": gaussians.means,
            "covariances": gaussians.covariances,
        },
        "temperature": model.temperature,
        "record": asdict(model.record),
    }
    write_document(path, "model", VERSION, fields)


def load(path: PathLike) -> FittedModel:
    """Read a saved model. The file is JSON, and nothing in it is executed.

    Raises `ValueError`, naming the field, if the file is not a whole and sound model.
    """
    return read_document(path, "model", VERSION, _model)


def _model(fields: Fields) -> FittedModel:
    labels = fields.labels()
    components = fields.array("components", (None, None))
    k, n = components.shape
    section = fields.section("gaussians")
    owners = section.items("owners", int)
    gaussians = GaussianClasses(
        section.array("means", (len(owners), k)),
        section.array("covariances", (len(owners), k, k)),
        fields.array("priors", (len(labels),)),
        owners,
        section.array("shares", (len(owners),)),
    )
    features = _features(fields.section("features"), n)
    if features.selected and np.delete(components, features.selected, axis=1).any():
        raise ValueError('"components" uses a feature that "selected" leaves out.')
    if (temperature := fields.number("temperature")) <= 0:
        raise ValueError('"temperature" must be above 0.')
    record = _record(fields.section("record"), len(labels))
    return FittedModel(
        labels, components, fields.array("centre", (n,)), gaussians, features, record, temperature
    )


def _features(fields: Fields, n: int) -> Features:
    selected = fields.items("selected", int) if fields.has("selected") else None
    if selected is not None and not 0 < len(selected) == len(set(selected) & set(range(n))):
        raise ValueError(f'"selected" must hold distinct feature numbers from 0 to {n - 1}.')
    return Features(
        _floats(fields, "minimum", n),
        _floats(fields, "maximum", n),
        fields.items("names", str, n) if fields.has("names") else None,
        _floats(fields, "wavelengths", n) if fields.has("wavelengths") else None,
        selected,
    )


def _record(fields: Fields, n_classes: int) -> FitRecord:
    curve = map(Fields, fields.items("error_by_dimension", dict))
    counts = _floats(fields, "class_counts", None)
    if len(counts) not in (0, n_classes):
        raise ValueError(f'"class_counts" must have one number for each of {n_classes} classes.')
    return FitRecord(
        class_counts=counts,
        held_out_error=fields.number("held_out_error") if fields.has("held_out_error") else None,
        pooling=fields.number("pooling"),
        ridge=fields.number("ridge"),
        refinement_steps=int(fields.number("refinement_steps")),
        error_by_dimension=tuple(
            CurvePoint(int(point.number("size")), *map(point.number, ("error", "standard_error")))
            for point in curve
        ),
        notes=fields.items("notes", str),
    )


def _floats(fields: Fields, name: str, length: int | None) -> tuple[float, ...]:
    return tuple(fields.array(name, (length,)).tolist())
