"""The options that only maps take. Each one that is given is a keyword of `SceneMaps`."""

from click import IntRange, Option

from bayesproj.cli.types import NumberOr


def _context(default: str) -> Option:
    return Option(
        ["--context"],
        type=NumberOr(IntRange(1), "auto", "none"),
        metavar="auto|none|RADIUS",
        help=f"How many pixels away neighbours count toward a class.  [default: {default}]",
    )


#: For `predict`.
MAP_PREDICTIONS = [
    _context("the model's"),
    Option(["--colours"], metavar="LIST", help="Such as water=blue,crop=#f2cf4a."),
]

#: For `fit` and `select`.
MAP_FITTING = [_context("chosen on held-out polygons")]
