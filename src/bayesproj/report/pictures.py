"""The report's pictures, as markup that needs no other file."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context, rcParamsDefault
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import imsave

from bayesproj.model.fitted import FittedModel
from bayesproj.report import style
from bayesproj.report.confusion import ConfusionDisplay, RocDisplay
from bayesproj.report.dimension import dimension_display
from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.importance import ImportanceDisplay, effect_of, importances_of
from bayesproj.report.loadings import MOST_AXES, LoadingsDisplay, SelectionDisplay
from bayesproj.report.projection import ProjectionDisplay, best_axes
from bayesproj.report.typicality import TypicalityDisplay
from bayesproj.runtime.arrays import Indices
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.folds import lda_beside
from bayesproj.workflow.result import Result

_HALF, _FULL = 5.1, 10.4  # widths in inches, of half of the page and of all of it
_MOST_EFFECTS = 6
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
        draw = partial(ProjectionDisplay.from_estimator, of, X, y, axes=axes, legend=False)
        return svg(draw, _HALF, 4.6 if model.n_components_ > 1 else 3.4)

    pictures = {"ours": view(model, best_axes(result.model))}
    pictures["typicality"] = svg(typicality.plot, _HALF, 3.9)
    if result.trained:
        lda = lda_beside(model, summary, min(model.n_components_, 2))
        pictures["lda"] = view(replace(lda, colours=model.colours), None)
    if len(result.curve) > 1 and result.trained:
        width = result.choices[0].width if result.choices else 1
        pictures["curve"] = svg(dimension_display(model, result.curve, width).plot, _HALF, 3.3)
    if confusion := result.confusion:
        height = min(3 + len(confusion.labels) / 3, _HALF)
        pictures["matrix"] = svg(ConfusionDisplay(confusion).plot, _HALF, height)
    if confusion and confusion.roc:
        pictures["roc"] = svg(partial(RocDisplay(confusion).plot, lda=result.lda), _HALF, 3.9)
    if result.selects and result.trained:
        pictures["selection"] = svg(partial(SelectionDisplay.from_estimator, model, X, y), _FULL, 4)
    return pictures | _features(model, summary, result.selects)


def _features(model: FittedModel, summary: Summary, selects: bool) -> dict[str, Markup]:
    """Which columns matter, their effects and, if the axes can be read, what those are made of."""
    X, scale, k = summary.sample.X, FeatureScale.of(model), model.n_components_
    importances = importances_of(model, X)
    effects = (
        effect_of(model, X, column, summary.sample.levels.get(column))
        for column in scale.leading(importances, _MOST_EFFECTS)
        if importances[column]
    )
    drawn = (svg(partial(effect.plot, legend=False), _FULL / 3, 2.8) for effect in effects)
    pictures = {"effects": Markup().join(drawn)}
    if scale.continuous and not selects:
        pictures["importance"] = svg(ImportanceDisplay(importances, scale).plot, _FULL, 2.6)
    if not (model.warp or selects) and (k <= MOST_AXES or not model.record.classifier):
        height = 1.3 + 0.16 * min(len(scale.names), MOST_FEATURES)
        pictures["loadings"] = svg(partial(LoadingsDisplay.from_estimator, model, X), _FULL, height)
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


def picture_address(pixels: Indices, kind: str) -> str:
    """RGB or RGBA pixels as a data address, in the format "png" or "jpeg"."""
    file = io.BytesIO()
    imsave(file, pixels, format=kind, origin="upper", dpi=96, pil_kwargs={"quality": 90})
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
