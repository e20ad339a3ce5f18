"""The report, and a map's assessment, as HTML pages that need no other file and run no script."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from matplotlib import rc_context, rcParamsDefault
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import imsave

from bayesproj.model.fitted import FittedModel
from bayesproj.model.novelty.record import ATYPICAL
from bayesproj.report import comparison, projection, style
from bayesproj.report.confusion import (
    ConfusionDisplay,
    RocDisplay,
    dimension_display,
    hardest_pairs,
)
from bayesproj.report.importance import ImportanceDisplay, effect_of, importances_of
from bayesproj.report.loadings import LoadingsDisplay, SelectionDisplay
from bayesproj.report.projection import ProjectionDisplay, TypicalityDisplay
from bayesproj.report.style import MOST_SHOWN, FeatureScale, colours_of, fitted_step, short
from bayesproj.runtime.arrays import Floats, Indices, to_host
from bayesproj.runtime.colours import class_colours, to_rgb
from bayesproj.runtime.files import PathLike, atomic_output, check_output
from bayesproj.runtime.wording import MOST_LISTED, counted, describe_skipped, percent, plain
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow import phrases
from bayesproj.workflow.result import Result, evaluate_model, with_positive
from bayesproj.workflow.training import lda_beside, train

if TYPE_CHECKING:
    from bayesproj.scenes.assessment.accuracy import Assessment

_HALF = 5.1  # half of the page's width, in inches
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


def write_report(
    estimator: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    positive: Any = None,
    title: str | None = None,
) -> Result:
    """Write the page that `--report` writes.

    Parameters
    ----------
    estimator : estimator, Pipeline or FittedModel
        A fitted one is scored on X and y, as by `bayesproj evaluate`, so give it rows that it has
        not seen. An unfitted `BayesClassifier`, `BayesProjection` or `BayesSelector` lends its
        settings to a fit that is cross-validated beside LDA, as by `bayesproj fit`.
    X : array or data frame of shape (rows, features)
    y : array of shape (rows,)
    path : str or path
    sample_weight, groups : arrays of shape (rows,), optional
        The rows of a group are held out together, and count as one source in the intervals.
    positive : label, optional
        Of two classes, the one whose recall is the sensitivity. By default it is the rarer.
    title : str, optional
        By default, the estimator's class.

    Returns
    -------
    Result
        The page's figures, such as `confusion.accuracy`, and the `model`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesProjection
    >>> X, y = load_iris(return_X_y=True)
    >>> with TemporaryDirectory() as folder:
    ...     result = write_report(BayesProjection(2), X, y, f"{folder}/iris.html")
    >>> result.confusion.accuracy > 0.9
    True
    """
    check_output(path)
    grouping = None if groups is None else "group"
    if hasattr(estimator, "model_") or not hasattr(estimator, "_settings"):
        model, X = fitted_step(estimator, X)
        rows = Rows.checked(model.columns_read(to_host(model.matched(X))), y, sample_weight, groups)
        rows = replace(rows, levels=style.levels_of(model.narrowed(), X))
        result = evaluate_model(
            model, [rows], "the given rows", Dataset(Summary.of(rows), grouping=grouping)
        )
    else:
        summary, _ = copy(estimator)._summarise(X, y, sample_weight, groups)
        selects = hasattr(estimator, "get_support")  # its options name columns
        settings = estimator._settings(summary) if selects else estimator._settings()
        result = train(Dataset(summary, grouping=grouping), settings, curve=True)
    result = with_positive(result, positive)
    write_page(path, result, title or type(estimator).__name__)
    return result


class ClassStyle(NamedTuple):
    """How a class looks throughout the page."""

    name: str
    colour: str
    marker: str = "s"


def write_page(
    path: PathLike, result: Result, title: str, preview: tuple[Indices, Indices] | None = None
) -> None:
    """Write the whole page, atomically. The same result always gives the same text.

    For a scene, `preview` holds a small map of places in `classes_`, -1 being nodata, and the
    same view of the scene itself, (height, width, 3) in uint8.
    """
    if preview:  # the page then agrees with the map
        natural = class_colours(result.model.classes_.tolist(), result.model.colours)
        result = replace(result, model=replace(result.model, colours=natural))
    model, dataset, confusion = result.model, result.dataset, result.confusion
    assert dataset, "a report draws the rows"
    colours, bars = colours_of(model), list(comparison.bars(result))
    keys = {
        label: ClassStyle(str(label), colours[code], style.class_marker(code))
        for code, label in enumerate(model.classes_.tolist())
    }
    sample = dataset.summary.sample
    reading = model if result.trained else model.narrowed()
    typicality = projection.typicality_display(reading, sample.X, sample.y)
    page = _template("page.html").render(
        vars(result),
        result=result,
        title=title,
        unit=result.unit,
        keys=list(keys.values()),
        key_of=keys,
        scale=FeatureScale.of(model),
        bars=bars,
        longest_bar=max((max(bar.interval or [bar.risk]) for bar in bars), default=0) or 1,
        risk_name=phrases.risk_name(confusion) if confusion else "error",
        risk_text=partial(phrases.risk_text, confusion) if confusion else percent,
        caveats=list(phrases.caveats(result)),
        advice=list(comparison.advice(result)),
        beside_lda=comparison.beside_lda,
        pictures=draw_all(result, dataset.summary, typicality),
        ranking=_ranking(reading, sample.X),
        preprocessing=phrases.preprocessing(model),
        members=phrases.members(model),
        misfits=list(_misfits(dataset, typicality)),
        has_residual=typicality.misfit.residual is not None,
        subclasses=np.bincount(model.gaussians.owners),
        skipped=list(map(describe_skipped, result.skipped)),
        style=style,
        most_listed=MOST_LISTED,
        class_rows=list(_class_rows(dataset, confusion)) if confusion else [],
        pairs=hardest_pairs(confusion) if confusion else [],
        **(_map(*preview, colours) if preview else {"class_map": None}),
    )
    with atomic_output(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _template(name: str) -> Template:
    """A page's template, in which users' text stays text."""
    environment = Environment(
        loader=PackageLoader("bayesproj.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    )
    environment.filters.update(percent=percent, counted=counted, short=short)
    return environment.get_template(name, globals={"version": version("bayesproj")})


def _class_rows(dataset: Dataset, confusion: Confusion) -> Iterator[tuple[Any, ...]]:
    """Each scored class's label, recall, precision, rows and groups."""
    sizes = dict(zip(dataset.summary.labels.tolist(), dataset.summary.class_rows, strict=True))
    scores = zip(confusion.labels.tolist(), confusion.recall, confusion.precision, strict=True)
    for label, recall, precision in scores:
        yield label, recall, precision, sizes.get(label, 0), dataset.group_counts.get(label)


def _ranking(model: FittedModel, X: Floats) -> list[tuple[str, float]]:
    """The names and importances of the leading columns."""
    scale, shares = FeatureScale.of(model), importances_of(model, X)
    return [(scale.names[at], shares[at]) for at in scale.leading(shares) if shares[at]]


def _misfits(dataset: Dataset, display: TypicalityDisplay) -> Iterator[tuple[Any, Any, float]]:
    """Where each of the worst-fitting rows is, its label and its typicality."""
    summary = dataset.summary
    groups, labels = summary.sample.groups, summary.sample.y.tolist()
    p_values = display.misfit.typicality
    worst = np.argsort(p_values, kind="stable")[:MOST_LISTED]
    for at in worst[p_values[worst] < ATYPICAL]:
        place = f"{dataset.unit} {summary.row_numbers[at]}"
        if dataset.unit == "pixel" and groups is not None:
            place = f"in {dataset.grouping} {dataset.group_ids.get(groups[at], groups[at])}"
        yield place, labels[at], p_values[at]


def _map(codes: Indices, picture: Indices, colours: tuple[str, ...]) -> dict[str, Any]:
    """The preview's pictures, with nodata transparent, and each class's share of the map."""
    known = (codes >= 0) & (codes < len(colours))
    areas = np.bincount(codes[known], minlength=len(colours))
    rgba = np.array([*((*to_rgb(colour), 255) for colour in colours), (0, 0, 0, 0)], np.uint8)
    return {
        "class_map": codes,
        "map_address": picture_address(rgba[np.where(known, codes, -1)], "png"),
        "scene_address": picture_address(picture, "jpeg"),
        "areas": areas / max(areas.sum(), 1),
    }


def render_assessment(found: "Assessment", title: str, reference: str) -> str:
    """The page of a map's accuracy and areas.

    `title` names the map, and `reference` the file that it was set against.
    """
    keys = list(map(ClassStyle, map(str, found.labels), found.colours))
    areas = found.areas.values()
    return _template("assessment.html").render(
        found=found,
        title=title,
        reference=reference,
        keys=keys,
        widest=max(
            max(area.mapped_share, area.estimated_share + area.margin_share) for area in areas
        ),
        remarks=[
            found.design,
            *(describe_skipped(loss, "left out") for loss in found.skipped),
            *found.notes,
        ],
    )


def draw_all(result: Result, summary: Summary, typicality: TypicalityDisplay) -> dict[str, Markup]:
    """The pictures that a result and its rows allow, by name."""
    model = result.model if result.trained else result.model.narrowed()
    X, y = summary.sample.X, summary.sample.y

    def view(of: FittedModel, axes: list[int] | None) -> Markup:
        draw = partial(ProjectionDisplay.from_estimator, of, X, y, axes=axes, legend=False)
        return svg(draw, _HALF, 4.6 if model.n_components_ > 1 else 3.4)

    pictures = {"ours": view(model, projection.best_axes(result.model))}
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
        pictures["selection"] = svg(
            partial(SelectionDisplay.from_estimator, model, X, y), 2 * _HALF, 4
        )
    return pictures | _features(model, summary, result.selects)


def _features(model: FittedModel, summary: Summary, selects: bool) -> dict[str, Markup]:
    """Which columns matter, their effects and, if the axes can be read, what those are made of."""
    X, scale, k = summary.sample.X, FeatureScale.of(model), model.n_components_
    importances = importances_of(model, X)
    effects = (
        effect_of(model, X, column, summary.sample.levels.get(column))
        for column in scale.leading(importances, MOST_SHOWN)
        if importances[column]
    )
    drawn = (svg(partial(effect.plot, legend=False), 2 * _HALF / 3, 2.8) for effect in effects)
    pictures = {"effects": Markup().join(drawn)}
    if scale.continuous and not selects:
        pictures["importance"] = svg(ImportanceDisplay(importances, scale).plot, 2 * _HALF, 2.6)
    if not (model.warp or selects) and (k <= MOST_SHOWN or not model.record.classifier):
        height = 1.3 + 0.16 * min(len(scale.names), style.MOST_FEATURES)
        pictures["loadings"] = svg(
            partial(LoadingsDisplay.from_estimator, model, X), 2 * _HALF, height
        )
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
