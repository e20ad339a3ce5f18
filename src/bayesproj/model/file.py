"""The model file. docs/model-file.md describes the format."""

from dataclasses import asdict
from functools import partial
from typing import TypeVar

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.columns.stage import Columns
from bayesproj.model.context import Context
from bayesproj.model.decision import Decision
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.stages import Stages
from bayesproj.model.typicality.stage import Typicality
from bayesproj.model.warp import Warp
from bayesproj.runtime.colours import parse_colour
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike

#: Version 2 only adds fields, so one reader serves both.
VERSION = 2

Model = TypeVar("Model", bound=Stages)


def write_model(model: Stages, path: PathLike) -> None:
    gaussians = model.gaussians
    fields = {
        "labels": typed_labels(model.classes_),
        "priors": gaussians.priors,
        "features": asdict(model.features),
        "columns": model.columns.fields(),
        "warp": model.warp and model.warp.fields(),
        "centre": model.centre_,
        "components": model.components_,
        "gaussians": {
            "owners": gaussians.owners,
            "shares": gaussians.shares,
            "means": gaussians.means,
            "covariances": gaussians.covariances,
        },
        **model.decision.fields(),
        "typicality": model.typicality_stage and model.typicality_stage.fields(),
        "context": model.context and model.context.fields(),
        "colours": model.colours,
        "record": asdict(model.record),
    }
    write_document(path, "model", VERSION, fields)


def read_model(kind: type[Model], path: PathLike) -> Model:
    return read_document(path, "model", VERSION, partial(_model, kind))


def _model(kind: type[Model], fields: Fields) -> Model:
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
    columns = Columns.plain(n)
    if fields.has("columns"):
        columns = Columns.from_fields(fields.section("columns"), n)
    features = Features.from_fields(fields.section("features"), columns.n_columns)
    if features.selected and (columns.n_columns != n or fields.has("warp")):
        raise ValueError('with "selected", each column must be a feature, and there is no "warp".')
    if features.selected and np.delete(components, features.selected, axis=1).any():
        raise ValueError('"components" uses a feature that "selected" leaves out.')
    typicality, n_read = None, len(features.selected or range(n))
    if fields.has("typicality"):
        typicality = Typicality.from_fields(fields.section("typicality"), n_read, len(labels))
    return kind(
        labels,
        components,
        fields.array("centre", (n,)),
        gaussians,
        features,
        FitRecord.from_fields(fields.section("record"), len(labels)),
        Decision.from_fields(fields, labels),
        Warp.from_fields(fields.section("warp"), n) if fields.has("warp") else None,
        Context.from_fields(fields.section("context")) if fields.has("context") else None,
        _colours(fields, len(labels)) if fields.has("colours") else None,
        typicality,
        columns,
    )


def _colours(fields: Fields, n_classes: int) -> tuple[str | None, ...]:
    texts = fields.items("colours", str, n_classes, nullable=True)
    return tuple(None if text is None else parse_colour(text) for text in texts)
