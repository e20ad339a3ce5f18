"""The options that only scenes take. Each one that is given is a keyword of `SceneSource`."""

from pathlib import Path

from click import FloatRange, Option

from bayesproj.cli.types import NumberOr

SCENE_READING = [
    Option(
        ["--bands"], metavar="LIST", help="Numbers, names or ranges, such as 1-5,B8A or 400-900nm."
    ),
]

#: For the commands that read labels.
SCENE_LABELS = [
    Option(["--training"], type=Path, metavar="FILE", help="Polygons, points or a label raster."),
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
