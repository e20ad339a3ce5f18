"""A map's accuracy and areas as one HTML page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayesproj.report.page import template
from bayesproj.runtime.wording import describe_skipped

if TYPE_CHECKING:
    from bayesproj.scenes.assessment.accuracy import Assessment


def render_assessment(found: Assessment, title: str, reference: str) -> str:
    """The whole page. `title` names the map, and `reference` the file that it was set against."""
    keys = [
        {"name": str(label), "colour": colour, "marker": "s"}
        for label, colour in zip(found.labels, found.colours, strict=True)
    ]
    areas = found.areas.values()
    return template("assessment.html").render(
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
