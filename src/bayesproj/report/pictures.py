"""The report's pictures, as markup that needs no other file."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import imsave

from bayesproj.model.fitted import FittedModel
from bayesproj.report import style
from bayesproj.report.baseline import lda_beside
from bayesproj.report.confusion import MOST_NAMED, ConfusionDisplay
from bayesproj.report.dimension import DimensionDisplay, has_validated_curve
from bayesproj.report.features import FeatureScale
from bayesproj.report.findings import Findings
from bayesproj.report.loadings import MOST_AXES, MOST_FEATURES, LoadingsDisplay
from bayesproj.report.projection import MOST_ELLIPSES, MOST_POINTS, ProjectionDisplay, telling_axes
from bayesproj.report.selection import SelectionDisplay
from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.colours import class_rgb

_HALF, _ALONE, _FULL = 5.1, 7.2, 10.4  # inches, where the page is `_FULL` wide
_STYLE: dict[Any, Any] = {
    **{key: value for key, value in rcParamsDefault.items() if key != "backend"},
    "font.size": 10,
    "text.color": style.INK,
    "axes.labelcolor": style.MUTED,
    "xtick.labelcolor": style.INK,
    "ytick.labelcolor": style.INK,
    "svg.fonttype": "none",  # the browser sets the text, in any script, and can search it
    "svg.hashsalt": "bayesproj",  # the same page on every run
}


def draw_all(findings: Findings) -> dict[str, Markup]:
    """The pictures that these findings allow, by name."""
    model = findings.model if findings.trained else findings.model.narrowed()
    summary = findings.dataset.summary
    X, y = summary.sample.X, summary.sample.y
    scale = FeatureScale.of(model.features)

    def view(of: FittedModel, axes: list[int] | None = None) -> Markup:
        most = MOST_POINTS // (1 if len(model.classes_) <= MOST_ELLIPSES else 2)
        return svg(
            lambda ax: ProjectionDisplay.from_estimator(
                of, X, y, axes=axes, max_points=most, ax=ax
            ),
            _HALF if findings.trained else _ALONE,
            (4.6 if findings.trained else 5.4) if model.n_components_ > 1 else 3.4,
        )

    pictures = {"ours": view(model, telling_axes(findings.model))}
    if findings.trained:
        pictures["lda"] = view(lda_beside(model, summary))
    if len(findings.curve) > 1 and has_validated_curve(model):
        unit = f"{findings.feature}s" if findings.selects else "axes"
        curve = DimensionDisplay(findings.curve, model.n_components_, unit)
        pictures["curve"] = svg(curve.plot, _HALF, 3.3)
    if findings.confusion is not None and len(findings.confusion.labels) > MOST_NAMED:
        pictures["matrix"] = svg(ConfusionDisplay(findings.confusion).plot, _FULL, 8.5)
    if not findings.selects:
        n_axes = min(model.n_components_, MOST_AXES)
        height = 0.5 + 0.21 * min(len(scale.names), MOST_FEATURES)
        height = 1.3 + 0.6 * n_axes if scale.continuous else height
        width = _FULL if scale.continuous else min(3.4 + 1.7 * n_axes, _FULL)
        pictures["loadings"] = svg(
            lambda ax: LoadingsDisplay.from_estimator(model, X, ax=ax), width, height
        )
    elif findings.trained:
        pictures["selection"] = svg(
            lambda ax: SelectionDisplay.from_estimator(model, X, y, ax=ax), _FULL, 4.2
        )
    return pictures


def svg(draw: Callable[[Axes], object], width: float, height: float) -> Markup:
    """What `draw` puts on an axis, as an SVG element, whatever the user's Matplotlib style."""
    text = io.StringIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        # Matplotlib's font only measures the text here, so a letter that it lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = FigureCanvasSVG(Figure((width, height), layout="constrained")).figure
        draw(figure.add_subplot())
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", dpi=170, transparent=False, metadata=metadata)
    markup = text.getvalue()
    # Groups are numbered afresh in each figure, and one page can't hold an id twice.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", markup[markup.index("<svg") :]))


def map_address(codes: Indices, n_classes: int) -> str:
    """A class map as a data address, with nodata transparent."""
    colours = [*((*class_rgb(code), 255) for code in range(n_classes)), (0, 0, 0, 0)]
    return _address(np.array(colours, np.uint8)[codes], "png")


def photo_address(pixels: Indices) -> str:
    return _address(pixels, "jpeg", quality=90, subsampling=0)


def _address(pixels: Indices, kind: str, **options: Any) -> str:
    file = io.BytesIO()
    imsave(file, pixels, format=kind, origin="upper", dpi=96, pil_kwargs=options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
