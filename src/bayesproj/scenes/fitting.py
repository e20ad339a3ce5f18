"""From a scene and its labels to a model, through the one workflow."""

from dataclasses import replace
from typing import Any, Literal

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import warn_of
from bayesproj.scenes.labels.opening import training_pixels
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.reading.scene import SceneLike


def fit(
    scene: "SceneLike | TrainingPixels",
    labels: Any = None,
    label: str | None = None,
    *,
    context: int | Literal["auto"] | None = "auto",
    random_state: int = 0,
    **options: Any,
) -> FittedModel:
    """Fit a model that remembers the scene's bands, in bounded memory.

    Parameters
    ----------
    scene, labels, label : as for `training_pixels`
        Or give what `training_pixels` returns, alone.
    context : int, "auto" or None
        The radius, in pixels, of the neighbourhood that a pixel's class draws on. By default it
        is chosen on held-out polygons, and may be none.
    random_state : int
        The seed of the sample and the folds.
    **options
        Those of `BayesClassifier` or, if `n_components` is given, of `BayesProjection`. By
        default, `priors` are the classes' shares of the training pixels.

    Returns
    -------
    FittedModel
        As `bayesproj.load` returns it. Its `record.notes` tell what was left out.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.repeat([[1, 2]], 20, axis=0).repeat(10, axis=1)
    >>> cube = np.random.default_rng(0).normal(size=(20, 20, 3)) + 9 * labels[:, :, None]
    >>> fit(cube, labels, n_components=1).classes_.tolist()
    [1, 2]
    """
    from bayesproj.projection.settings import ClassifierSettings, Settings
    from bayesproj.workflow.training import train

    if options.get("n_components") is None:
        options.pop("n_components", None)
    settings = (Settings if "n_components" in options else ClassifierSettings)(**options)
    pixels = scene if isinstance(scene, TrainingPixels) else training_pixels(scene, labels, label)
    result = train(pixels.dataset(random_state), settings, score=False, context=context)
    warn_of(result.notes)
    return replace(result.model, record=replace(result.model.record, notes=result.notes))
