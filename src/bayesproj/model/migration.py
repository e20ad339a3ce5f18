"""Model files of versions 1 and 2, rewritten in memory as version 3.

Those hold one Gaussian member among the file's own fields. Version 1 only lacks some of them.
"""

from typing import Any

import numpy as np

from bayesproj.gaussians.classes import checked_priors
from bayesproj.model.columns.stage import Columns
from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.imagery import Imagery


def to_version_3(old: Fields) -> Fields:
    """The same model, which predicts as it did."""
    components = old.array("components", (None, None))
    (k, d), m = components.shape, len(old.labels())
    centre, features = old.array("centre", (d,)), old.section("features")
    priors = checked_priors(old.array("priors", (m,)), m)
    columns = Columns.plain(d)
    if old.has("columns"):
        columns = Columns.from_fields(old.section("columns"), d).with_priors(priors)
    categories, steps = columns.category_columns, []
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
    member: dict[str, Any] = {
        "kind": "gaussian",
        "weight": 1,
        "columns": columns.fields(),
        "warp": old.content.get("warp"),
        "centre": centre,
        "components": components,
        "gaussians": old.section("gaussians").content | {"priors": _scoring_priors(old, priors)},
        "parameters": record.content | fitted,
    }
    return old.updated(
        features=features.content | {"categories": categories},
        steps=steps,
        members=[member],
        temperature=1,
        floor=0,
        imagery=Imagery(product_offsets=False).fields(),
        fitted_priors=priors,
        record=record.content | {"classifier": classifier},
    )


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
