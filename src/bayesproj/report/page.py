"""The report as one HTML page that needs no other file, no network and no script."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.colors import to_hex

from bayesproj.report import confusion as mistakes
from bayesproj.report import verdict
from bayesproj.report.advice import advice
from bayesproj.report.features import FeatureScale
from bayesproj.report.findings import Findings
from bayesproj.report.loadings import MOST_AXES, MOST_FEATURES
from bayesproj.report.pictures import draw_all, map_address, photo_address
from bayesproj.report.projection import MOST_ELLIPSES, MOST_POINTS, MOST_TAGS
from bayesproj.report.style import MUTED, class_marker, short
from bayesproj.runtime.colours import class_colour
from bayesproj.runtime.wording import counted, describe_skipped, percent, plain
from bayesproj.statistics.dataset import Skipped
from bayesproj.validation.evaluation import Confusion

_MOST = {
    "axes": MOST_AXES,
    "ellipses": MOST_ELLIPSES,
    "features": MOST_FEATURES,
    "points": MOST_POINTS,
    "tags": MOST_TAGS,
}


class Key(NamedTuple):
    """How a class looks throughout the page."""

    name: str
    colour: str
    marker: str


class ClassRow(NamedTuple):
    """A line of the confusion table. Each cell has its text, its colour and its share."""

    key: Key
    cells: list[tuple[str, str, float]]
    recall: float
    precision: float
    rows: int
    groups: int | None


def render(findings: Findings) -> str:
    """The whole page. The same findings always give the same text."""
    environment = Environment(
        loader=PackageLoader("bayesproj.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    )
    environment.filters.update(percent=percent, counted=counted, short=short)
    model, confusion = findings.model, findings.confusion
    keys = {
        label: Key(str(label), class_colour(code), class_marker(code))
        for code, label in enumerate(model.classes_.tolist())
    }
    return environment.get_template("page.html").render(
        vars(findings),
        findings=findings,
        unit=findings.dataset.unit,
        keys=list(keys.values()),
        scale=FeatureScale.of(model.features),
        scores=list(verdict.scores(findings)),
        advice=advice(findings),
        beside_lda=verdict.beside_lda,
        pictures=draw_all(findings),
        skipped=list(_skipped(findings.losses)),
        most=_MOST,
        version=version("bayesproj"),
        **(_mistakes(findings, confusion, keys) if confusion else {}),
        **_map(findings),
    )


def _mistakes(findings: Findings, confusion: Confusion, keys: dict[Any, Key]) -> dict[str, Any]:
    rows = list(_class_rows(findings, confusion, keys))
    return {
        "class_rows": rows,
        "weakest_first": [rows[at] for at in np.argsort(confusion.recall, kind="stable")],
        "holds_counts": mistakes.holds_counts(confusion),
        "upright": _needs_upright_headings([short(label, 22) for label in confusion.labels]),
        "pairs": mistakes.hardest_pairs(confusion),
    }


def _needs_upright_headings(names: list[str]) -> bool:
    """Whether the confusion table would outgrow the page, even with its headings wrapped."""
    longest_word = max(len(word) for name in names for word in name.split() or [""])
    return len(names) * longest_word > 80


def _class_rows(
    findings: Findings, confusion: Confusion, keys: dict[Any, Key]
) -> Iterator[ClassRow]:
    dataset, labels = findings.dataset, confusion.labels.tolist()
    sizes = dict(zip(dataset.summary.labels.tolist(), dataset.summary.class_rows, strict=True))
    cells: list[list[tuple[str, str, float]]] = [[] for _ in labels]
    if len(labels) <= mistakes.MOST_NAMED:
        parts = mistakes.cell_texts, mistakes.cell_colours, mistakes.row_shares
        cells = [
            list(zip(texts, map(to_hex, colours), shares, strict=True))
            for texts, colours, shares in zip(*(part(confusion) for part in parts), strict=True)
        ]
    recall, precision = confusion.recall, confusion.precision
    for at, label in enumerate(labels):
        key = keys.get(label, Key(str(label), MUTED, "X"))
        size, groups = sizes.get(label, 0), dataset.group_counts.get(label)
        yield ClassRow(key, cells[at], recall[at], precision[at], size, groups)


def _skipped(losses: Iterable[Skipped]) -> Iterator[tuple[str, list[Skipped]]]:
    """A sentence for each cause, with the losses of single classes that it adds up."""
    by_cause: dict[tuple[str, str], list[Skipped]] = {}
    for loss in losses:
        by_cause.setdefault((loss.unit, loss.cause), []).append(loss)
    for (unit, cause), parts in by_cause.items():
        total = Skipped(sum(part.count for part in parts), unit, cause)
        yield describe_skipped(total), [part for part in parts if part.label is not None]


def _map(findings: Findings) -> dict[str, Any]:
    codes, n_classes = findings.class_map, len(findings.model.classes_)
    if codes is None:
        return {}
    areas = np.bincount(codes[codes >= 0], minlength=n_classes)
    picture = findings.scene_picture
    return {
        "map_address": map_address(codes, n_classes),
        "scene_address": None if picture is None else photo_address(picture),
        "areas": areas / max(areas.sum(), 1),
    }
