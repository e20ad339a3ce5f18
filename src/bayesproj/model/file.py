"""The model file. docs/model-file.md describes the format.

Files of versions 1 and 2 are rewritten in memory as version 3. They hold one Gaussian member among
the file's own fields, and version 1 only lacks some of those.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from bayesproj.gaussians.classes import checked_priors
from bayesproj.model.columns.limits import CONVENTIONAL_CODES
from bayesproj.model.columns.step import Columns
from bayesproj.model.context import Context
from bayesproj.model.decision import Decision
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.fitted import FittedModel
from bayesproj.model.gaussian_member import gaussians_from_fields, lower_triangles
from bayesproj.model.novelty.record import Novelty
from bayesproj.model.preprocessing import Preprocessing
from bayesproj.model.record import Features, FitRecord
from bayesproj.model.step import ColumnChoice, Step
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.colours import parse_colour
from bayesproj.runtime.documents import Fields, read_document, typed_labels, write_document
from bayesproj.runtime.files import PathLike
from bayesproj.statistics.dataset import Imagery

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
        fields = _to_version_3(fields)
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


def _to_version_3(old: Fields) -> Fields:
    """The same model, which predicts as it did."""
    components = old.array("components", (None, None))
    (k, d), m = components.shape, len(old.labels())
    centre, features = old.array("centre", (d,)), old.section("features")
    priors = checked_priors(old.array("priors", (m,)), m)
    columns = _columns(old).with_priors(priors)
    if len(columns.sources) != d:
        raise ValueError(f'"columns" must give the {d} features that the axes take.')
    n_columns, categories, steps = columns.n_columns, columns.category_columns, []
    if features.has("selected"):
        selected = list(features.positions("selected", columns.n_columns))
        if columns.n_columns != d or old.has("warp"):
            raise ValueError('with "selected", each column must be a feature, and none is warped.')
        if np.delete(components, selected, axis=1).any():
            raise ValueError('"components" uses a feature that "selected" leaves out.')
        steps = [{"kind": "selection", "selected": selected}]
        columns, centre = columns.narrowed(selected), centre[selected]
        components = components[:, selected]
    fitted = {"n_axes": k, "warp": old.has("warp"), "temperature": old.number("temperature")}
    record = old.section("record")
    # The old files don't say which estimator made them, but only a classifier warped or trained.
    classifier = old.has("warp") or bool(record.content.get("training_steps"))
    gaussians = old.section("gaussians")
    covariances = lower_triangles(gaussians.array("covariances", (None, k, k)))
    gaussians = gaussians.updated(covariances=covariances, priors=_scoring_priors(old, priors))
    member: dict[str, Any] = {
        "kind": "gaussian",
        "weight": 1,
        "columns": columns.fields(),
        "warp": old.content.get("warp"),
        "centre": centre,
        "components": components,
        "gaussians": gaussians.content,
        "parameters": record.content | fitted,
    }
    return old.updated(
        features=features.content | {"count": n_columns, "categories": categories},
        steps=steps,
        members=[member],
        novelty=_novelty(old, columns, components, centre, gaussians),
        temperature=1,
        floor=0,
        imagery=Imagery(product_offsets=False).fields(),
        fitted_priors=priors,
        record=record.content | {"classifier": classifier},
    )


def _columns(old: Fields) -> Columns:
    """The step from columns to features. Its imputer adds no variance, as it added none then."""
    minimum = old.section("features").array("minimum", (None,))
    n, maximum = len(minimum), old.section("features").array("maximum", minimum.shape)
    if not old.has("columns"):
        return Columns.plain(minimum, maximum)
    section, imputer = old.section("columns"), None
    if section.has("imputer"):
        known = section.section("imputer")
        factors, means = (known.array(name, (None, None)) for name in ("factors", "means"))
        imputer = known.content | {
            "directions": factors,
            "variances": np.ones(len(factors)),
            "sampling_errors": np.zeros(len(means)),
            "shifts": np.zeros(means.shape[1]),
        }
    # Outside the fences, these were missing in every column.
    codes = [*CONVENTIONAL_CODES[CONVENTIONAL_CODES >= 999]]
    codes += [*section.array("codes", (None,))] if section.has("codes") else []
    # Any other level has no indicator if such levels were common.
    categories = [
        part.content | {"other_share": 0 if part.array("other", (None,)).any() else 0.5}
        for part in section.sections("categories")
    ]
    section = section.updated(
        minimum=minimum,
        maximum=maximum,
        codes=codes,
        trusted=[],
        rates={},
        categories=categories,
        imputer=imputer,
    )
    return Columns.from_fields(section, n)


def _novelty(
    old: Fields, columns: Columns, axes: Floats, centre: Floats, gaussians: Fields
) -> dict[str, Any]:
    """The measure of novelty, which without "typicality" is that of the Gaussians on the axes."""
    spans = (columns.limits.maximum - columns.limits.minimum)[columns.sources]
    if not old.has("typicality"):
        classes = gaussians_from_fields(gaussians, len(axes), len(old.labels()))
        return Novelty.on_axes(axes, centre, classes, spans).fields()
    section, d = old.section("typicality"), len(centre)
    factors, g = section.array("factors", (d,)), len(section.items("classes", int))
    directions: Floats = np.eye(d)
    precisions: Floats = np.zeros(g)
    if section.has("basis"):
        variances = section.array("residual_variances", (g,))
        if (variances <= 0).any():
            raise ValueError('"residual_variances" must be above 0.')
        directions, precisions = section.singles("basis", (None, d)), 1 / variances
    centres = section.singles("centres", (None, len(directions)))
    survival = {name: section.content.get(name) for name in ("log_distances", "log_shares")}
    return section.content | {
        "centre": section.content.get("origin"),
        "scales": 1 / np.where(factors > 0, factors, np.inf),
        "directions": directions,
        "variances": centres.var(axis=0),
        "noise": 1,
        "whiteners": section.singles("whiteners", (g, None, None)),
        "centres": centres,
        "residual_precisions": precisions,
        "nearest_class": survival,
        "own_class": survival,
        "calibrated": True,
    }


def _scoring_priors(old: Fields, priors: Floats) -> Floats:
    """The priors under which the member's tempered scores give the old file's probabilities.

    Those were calibrated under priors π₀, and then moved to π by Bayes' rule. The temperature T
    divides the log prior too, so scoring with the prior π₀ (π / π₀)^T does the same.
    """
    if not old.has("calibration_priors"):
        return priors
    possible, m = priors > 0, len(priors)
    new = priors[possible]
    before = checked_priors(old.array("calibration_priors", (m,)), m)[possible]
    before = np.where(before > 0, before, new)
    logs = np.log(before) + old.number("temperature") * np.log(new / before)
    tempered = np.zeros(m)
    tempered[possible] = np.maximum(np.exp(logs - logs.max()), 1e-300)
    return np.asarray(tempered / tempered.sum())
