"""Names written on the plot itself, where they cover neither one another nor much of the data."""

from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from bayesproj.report.style import LITERAL, TEXT, short
from bayesproj.runtime.arrays import Floats

_LETTER_WIDTH = 0.6  # of the font size, on average
_STEP = 4  # points between the places that are tried


def draw_tags(
    ax: Axes, anchors: Floats, names: Sequence[object], colours: Sequence[str], data: Floats
) -> None:
    """Write each name near its anchor, clear of `data`; both are (count, 2) in data units.

    Set the limits first. A tag that has left its anchor is joined to it by a line.
    """
    size = rcParams["font.size"] * 0.85
    texts = [short(name, 24) for name in names]
    frame = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    spots, dots = (ax.transLimits.transform(values) * frame for values in (anchors, data))
    boxes = np.array([(size * (_LETTER_WIDTH * len(text) + 1), size * 1.9) for text in texts])
    centres = place(spots, boxes, frame, dots)
    lead = {"arrowstyle": "-", "color": TEXT, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    for anchor, text, colour, box, spot, centre in zip(
        anchors, texts, colours, boxes, spots, centres, strict=True
    ):
        # The line is an artist of its own, so that it passes under every other tag.
        if (abs(centre - spot) > box / 2).any():
            line = ax.annotate("", anchor, centre / frame, "data", "axes fraction", lead, zorder=5)
            line.set_in_layout(False)
        ax.text(
            centre[0] / frame[0],
            centre[1] / frame[1],
            text,
            transform=ax.transAxes,
            ha="center",
            va="center",
            size=size,
            color=TEXT,
            zorder=6,
            bbox={"boxstyle": "round,pad=0.25", "fc": "white", "ec": colour, "lw": 1.2},
            in_layout=False,
            **LITERAL,
        )


def place(spots: Floats, boxes: Floats, frame: Floats, dots: Floats) -> Floats:
    """A centre for each box (width, height): in the frame, near its spot, and over few dots."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.sin(angles), np.cos(angles)])
    radii = np.arange(_STEP, frame.max() / 2, _STEP)
    moves = np.concatenate([np.zeros((1, 2)), *(ring * radius for radius in radii)])
    edges = [np.arange(0, side + _STEP, _STEP) for side in frame]
    crowding = np.histogramdd(dots, edges)[0] ** 0.5
    below = np.pad(crowding.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))  # a summed-area table
    # No tag may cover a spot, as the line from a tag that has moved must be seen to end there.
    taken = spots if len(dots) else spots[:0]
    sizes = np.full_like(taken, 8)
    for spot, box in zip(spots, boxes, strict=True):
        tries = np.clip(spot + moves, box / 2, np.maximum(frame - box / 2, box / 2))
        (left, bottom), (right, top) = (
            np.minimum(((tries + side * box / 2) / _STEP).round().astype(int), crowding.shape).T
            for side in (-1, 1)
        )
        hidden = below[right, top] - below[left, top] - below[right, bottom] + below[left, bottom]
        overlaps = np.maximum((box + sizes) / 2 - abs(tries[:, None] - taken), 0).prod(axis=2)
        distances = np.hypot(*(tries - spot).T)
        costs = 100 * overlaps.sum(axis=1) + 3 * hidden + distances * (1 + distances / 50)
        taken, sizes = np.vstack([taken, tries[costs.argmin()]]), np.vstack([sizes, box])
    return taken[len(taken) - len(spots) :]
