"""The report's pictures, as markup that needs no other file."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context, rcParamsDefault
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import imsave

from bayesproj.model.fitted import FittedModel
from bayesproj.report import style
from bayesproj.report.confusion import ConfusionDisplay
from bayesproj.report.dimension import DimensionDisplay, has_validated_curve
from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.importance import ImportanceDisplay
from bayesproj.report.loadings import MOST_AXES, LoadingsDisplay
from bayesproj.report.projection import ProjectionDisplay, best_axes
from bayesproj.report.roc import RocDisplay
from bayesproj.report.selection import SelectionDisplay
from bayesproj.report.typicality import TypicalityDisplay
from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.colours import to_rgb
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.folds import lda_beside
from bayesproj.workflow.result import Result

_HALF, _FULL = 5.1, 10.4  # widths in inches, of half of the page and of all of it
_STYLE: dict[Any, Any] = {
    **{key: value for key, value in rcParamsDefault.items() if key != "backend"},
    "font.size": 10,
    "text.color": style.TEXT,
    "axes.labelcolor": style.MUTED,
    "xtick.labelcolor": style.TEXT,
    "ytick.labelcolor": style.TEXT,
    "svg.fonttype": "none",  # the browser sets the text, in any script, and can search it
    "svg.hashsalt": "bayesproj",  # the same page on every run
}


def draw_all(result: Result, summary: Summary, typicality: TypicalityDisplay) -> dict[str, Markup]:
    """The pictures that a result and its rows allow, by name."""
    model = result.model if result.trained else result.model.narrowed()
    X, y = summary.sample.X, summary.sample.y

    def view(of: FittedModel, axes: list[int] | None) -> Markup:
        draw = partial(ProjectionDisplay.from_estimator, of, X, y, axes=axes)
        return svg(draw, _HALF, 4.6 if model.n_components_ > 1 else 3.4)

    pictures = {"ours": view(model, best_axes(result.model))}
    pictures["typicality"] = svg(typicality.plot, _HALF, 3.9)
    if result.trained:
        lda = lda_beside(model, summary, min(model.n_components_, 2))
        pictures["lda"] = view(replace(lda, colours=model.colours), None)
    if len(result.curve) > 1 and has_validated_curve(model):
        unit = f"{result.feature}s" if result.selects else "axes"
        curve = DimensionDisplay(
            result.curve, model.n_components_, unit, costly=model.costs_ is not None
        )
        pictures["curve"] = svg(curve.plot, _HALF, 3.3)
    if (confusion := result.confusion) and len(confusion.labels) > style.MOST_TICK_LABELS:
        pictures["matrix"] = svg(ConfusionDisplay(confusion).plot, _FULL, 8.5)
    if confusion and confusion.roc:
        pictures["roc"] = svg(partial(RocDisplay(confusion).plot, lda=result.lda), _HALF, 3.9)
    if not result.selects:
        pictures |= _features(model, X, y)
    elif result.trained:
        pictures["selection"] = svg(
            partial(SelectionDisplay.from_estimator, model, X, y), _FULL, 4.2
        )
    return pictures


def _features(model: FittedModel, X: Any, y: Any) -> dict[str, Markup]:
    """Which columns matter and, where the axes can be read, what those are made of."""
    scale, k = FeatureScale.of(model), model.n_components_
    bars = 0.5 + 0.21 * min(len(scale.names), MOST_FEATURES)
    size = (_FULL, 2.8) if scale.continuous else (_HALF, bars + 0.4)
    pictures = {"importance": svg(partial(ImportanceDisplay.from_estimator, model, X, y), *size)}
    if model.warp is None and (k <= MOST_AXES or len(model.gaussians.means) == len(model.classes_)):
        scale, k = FeatureScale.of_axes(model), min(k, MOST_AXES)
        bars = 0.5 + 0.21 * min(len(scale.names), MOST_FEATURES)
        size = (_FULL, 1.3 + 0.6 * k) if scale.continuous else (min(3.4 + 1.7 * k, _FULL), bars)
        pictures["loadings"] = svg(partial(LoadingsDisplay.from_estimator, model, X), *size)
    return pictures


def svg(draw: Callable[..., object], width: float, height: float) -> Markup:
    """What `draw` puts on an axis, as an SVG element, whatever the user's Matplotlib style."""
    text = io.StringIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        # Matplotlib's font only measures the text here, so a letter that it lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = FigureCanvasSVG(Figure((width, height), layout="constrained")).figure
        draw(ax=figure.add_subplot())
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", dpi=170, transparent=False, metadata=metadata)
    markup = text.getvalue()
    # Groups are numbered afresh in each figure, and one page can't hold an id twice.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", markup[markup.index("<svg") :]))


def map_address(codes: Indices, colours: Sequence[str]) -> str:
    """A class map as a data address, with nodata transparent."""
    rgba = [*((*to_rgb(colour), 255) for colour in colours), (0, 0, 0, 0)]
    return _address(np.array(rgba, np.uint8)[codes], "png")


def photo_address(pixels: Indices) -> str:
    return _address(pixels, "jpeg", quality=90, subsampling=0)


def _address(pixels: Indices, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    imsave(file, pixels, format=kind, origin="upper", dpi=96, pil_kwargs=options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
