"""The report as one HTML page that needs no other file, no network and no script."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from matplotlib.colors import to_hex

from bayesproj.model.fitted import FittedModel
from bayesproj.report import comparison
from bayesproj.report import confusion as mistakes
from bayesproj.report.advice import advice
from bayesproj.report.features import MOST_FEATURES, FeatureScale
from bayesproj.report.loadings import MOST_AXES
from bayesproj.report.pictures import draw_all, map_address, photo_address
from bayesproj.report.projection import MOST_NAMED_CLASSES, MOST_OUTLINES
from bayesproj.report.style import (
    MOST_POINTS,
    MOST_TICK_LABELS,
    MUTED,
    class_marker,
    colours_of,
    short,
)
from bayesproj.report.typicality import TypicalityDisplay
from bayesproj.runtime.arrays import Indices
from bayesproj.runtime.colours import class_colours
from bayesproj.runtime.files import PathLike, atomic_output
from bayesproj.runtime.wording import counted, describe_skipped, percent, plain
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.validation.confusion import Confusion
from bayesproj.workflow import phrases
from bayesproj.workflow.result import Result

_MOST = {
    "axes": MOST_AXES,
    "outlines": MOST_OUTLINES,
    "features": MOST_FEATURES,
    "listed": 8,
    "points": MOST_POINTS,
    "named": MOST_NAMED_CLASSES,
}


class ClassStyle(NamedTuple):
    """How a class looks throughout the page."""

    name: str
    colour: str
    marker: str


class ClassRow(NamedTuple):
    """A line of the confusion table. Each cell has its text, its colour and its share."""

    key: ClassStyle
    cells: list[tuple[str, str, float]]
    recall: float
    precision: float
    rows: int
    groups: int | None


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
        label: ClassStyle(str(label), colours[code], class_marker(code))
        for code, label in enumerate(model.classes_.tolist())
    }
    sample = dataset.summary.sample
    reading = model if result.trained else model.narrowed()
    typicality = TypicalityDisplay.of(reading, sample.X, sample.y)
    page = template("page.html").render(
        vars(result),
        result=result,
        title=title,
        classifier=model.record.classifier,
        unit=result.unit,
        keys=list(keys.values()),
        key_of=keys,
        scale=FeatureScale.of(model),
        bars=bars,
        longest_bar=max((max(bar.interval or [bar.risk]) for bar in bars), default=0) or 1,
        risk_name=phrases.risk_name(confusion) if confusion else "error",
        risk_text=partial(phrases.risk_text, confusion) if confusion else percent,
        caveats=list(phrases.caveats(result)),
        advice=advice(result),
        beside_lda=comparison.beside_lda,
        pictures=draw_all(result, dataset.summary, typicality),
        misfits=list(_misfits(dataset, typicality)),
        has_residual=typicality.misfit.residual is not None,
        subclasses=np.bincount(model.gaussians.owners),
        costliest=_costliest(model),
        skipped=list(_skipped(result.losses)),
        most=_MOST,
        **(_mistakes(dataset, confusion, keys) if confusion else {}),
        **(_map(*preview, colours) if preview else {"class_map": None}),
    )
    with atomic_output(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def template(name: str) -> Template:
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


def _mistakes(
    dataset: Dataset, confusion: Confusion, keys: dict[Any, ClassStyle]
) -> dict[str, Any]:
    rows = list(_class_rows(dataset, confusion, keys))
    return {
        "class_rows": rows,
        "weakest_first": [rows[at] for at in np.argsort(confusion.recall, kind="stable")],
        "holds_counts": mistakes.holds_counts(confusion),
        "upright": _needs_upright_headings([short(label, 22) for label in confusion.labels]),
        "pairs": mistakes.hardest_pairs(confusion),
    }


def _misfits(dataset: Dataset, display: TypicalityDisplay) -> Iterator[tuple[Any, Any, float]]:
    """Where each of the worst-fitting rows is, its label and its typicality."""
    summary = dataset.summary
    groups, labels = summary.sample.groups, summary.sample.y.tolist()
    for at in display.worst(_MOST["listed"]):
        place = f"{dataset.unit} {summary.row_numbers[at]}"
        if dataset.unit == "pixel" and groups is not None:
            place = f"in {dataset.grouping} {dataset.group_ids.get(groups[at], groups[at])}"
        yield place, labels[at], display.misfit.typicality[at]


def _costliest(model: FittedModel) -> list[tuple[Any, Any, float]]:
    """The true class, the label given and the cost of the few costliest mistakes."""
    if (costs := model.costs_) is None:
        return []
    true, given = np.nonzero(1 - np.eye(len(costs)))
    worst = np.argsort(-costs[true, given], kind="stable")[:4]
    true, given = true[worst], given[worst]
    return list(zip(model.classes_[true], model.classes_[given], costs[true, given], strict=True))


def _needs_upright_headings(names: list[str]) -> bool:
    """Whether the confusion table would outgrow the page, even with its headings wrapped."""
    longest_word = max(len(word) for name in names for word in name.split() or [""])
    return len(names) * longest_word > 80


def _class_rows(
    dataset: Dataset, confusion: Confusion, keys: dict[Any, ClassStyle]
) -> Iterator[ClassRow]:
    labels = confusion.labels.tolist()
    sizes = dict(zip(dataset.summary.labels.tolist(), dataset.summary.class_rows, strict=True))
    cells: list[list[tuple[str, str, float]]] = [[] for _ in labels]
    if len(labels) <= MOST_TICK_LABELS:
        parts = mistakes.cell_texts, mistakes.cell_colours, mistakes.row_shares
        cells = [
            list(zip(texts, map(to_hex, colours), shares, strict=True))
            for texts, colours, shares in zip(*(part(confusion) for part in parts), strict=True)
        ]
    recall, precision = confusion.recall, confusion.precision
    for at, label in enumerate(labels):
        key = keys.get(label, ClassStyle(str(label), MUTED, "X"))
        size, groups = sizes.get(label, 0), dataset.group_counts.get(label)
        yield ClassRow(key, cells[at], recall[at], precision[at], size, groups)


def _skipped(skipped: Iterable[Skipped]) -> Iterator[tuple[str, list[Skipped]]]:
    """A sentence for each cause, with the counts for each class that it adds up."""
    by_cause: dict[tuple[str, str], list[Skipped]] = {}
    for part in skipped:
        by_cause.setdefault((part.unit, part.cause), []).append(part)
    for (unit, cause), parts in by_cause.items():
        total = Skipped(sum(part.count for part in parts), unit, cause)
        yield describe_skipped(total), [part for part in parts if part.label is not None]


def _map(codes: Indices, picture: Indices, colours: tuple[str, ...]) -> dict[str, Any]:
    known = (codes >= 0) & (codes < len(colours))
    areas = np.bincount(codes[known], minlength=len(colours))
    return {
        "class_map": codes,
        "map_address": map_address(np.where(known, codes, -1), colours),
        "scene_address": photo_address(picture),
        "areas": areas / max(areas.sum(), 1),
    }
