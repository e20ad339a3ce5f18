"""The options that only scenes take. Each one that is given is a keyword of `SceneSource`."""

from click import FloatRange, IntRange, Option

from bayesproj.cli.types import NumberOr

#: Each is also a keyword of `open_scene`.
MASKING = [
    Option(
        ["--mask"],
        multiple=True,
        metavar="FILE|BAND|none",
        help="A raster on any grid (FILE:8 for one of its bands), a band of the scene, or "
        "polygons, to leave pixels out by. It may be repeated, as for each date. "
        "none ignores the quality layers.",
    ),
    Option(
        ["--mask-values"],
        metavar="LIST",
        help="The values of the mask that leave a pixel out, such as 3,8-10.  [default: all but 0]",
    ),
    Option(["--region"], metavar="SHAPES", help="Polygons, outside which nothing is read."),
]

SCENE_READING = [
    Option(
        ["--bands"], metavar="LIST", help="Numbers, names or ranges, such as 1-5,B8A or 400-900nm."
    ),
    *MASKING,
    Option(
        ["--gaps"],
        is_flag=True,
        help="Use a pixel with the bands that it has, as a cloudy time series needs.",
    ),
    Option(
        ["--every"],
        metavar="16d|month",
        help="Make a series into cloud-free composites of that many days, or of a month.",
    ),
    Option(["--scale"], type=float, metavar="X", help="A value is stored × scale + offset."),
    Option(["--offset"], type=float, metavar="X", help="Both replace what the files declare."),
]

#: For the commands that read labels.
SCENE_LABELS = [
    Option(
        ["--training"],
        multiple=True,
        metavar="FILE",
        help="Polygons, points or a label raster. Several add up.",
    ),
    Option(["--layer"], metavar="NAME", help="Its layer, if it has several."),
    Option(
        ["--all-touched"],
        is_flag=True,
        help="A polygon takes every pixel it touches, not just those whose centres it holds.",
    ),
    Option(
        ["--unlabelled"],
        type=NumberOr(FloatRange(), "none"),
        help="The value of a label raster that is no class.  [default: its nodata, or 0]",
    ),
]


def _context(default: str) -> Option:
    return Option(
        ["--context"],
        type=NumberOr(IntRange(1), "auto", "none"),
        metavar="auto|none|RADIUS",
        help=f"How many pixels away neighbours count toward a class.  [default: {default}]",
    )


_COLOURS = Option(["--colours"], metavar="LIST", help="Such as water=blue,crop=#f2cf4a.")
MAP_FITTING = [_context("chosen on held-out polygons"), _COLOURS]
MAP_PREDICTIONS = [_context("the model's"), _COLOURS]
