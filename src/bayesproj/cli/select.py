"""`bayesproj select`."""

from typing import Any, Literal

import click
from click import Choice, IntRange, Option

from bayesproj.cli.options import LABELLED, TRAINING, Command, NumberOr

_MODEL = [
    Option(
        ["-k", "--count", "size"],
        default="auto",
        type=NumberOr(IntRange(1), "auto"),
        help="How many features or bands.",
    ),
    Option(
        ["--width"],
        default=1,
        type=IntRange(1),
        metavar="N",
        help="Choose runs (intervals) of N neighbouring bands; -k then counts the runs.",
    ),
    Option(
        ["--objective"],
        default="error",
        type=Choice(["error", "worst-pair"]),
        help="Lower the overall error, or that of the two classes that are hardest to tell apart.",
    ),
    Option(
        ["--require"],
        multiple=True,
        metavar="LIST",
        help="Must be chosen: names, patterns (B8*), ranges (b1:b9) or wavelengths (660-670nm).",
    ),
    Option(["--forbid"], multiple=True, metavar="LIST", help="Must not be chosen."),
    Option(
        ["--subclasses", "n_subclasses"],
        default="auto",
        type=NumberOr(IntRange(1), "auto"),
        help="Gaussians in each class.",
    ),
]


@click.command(cls=Command, params=[*_MODEL, *TRAINING, *LABELLED])
def select(
    size: int | Literal["auto"],
    width: int,
    objective: str,
    require: tuple[str, ...],
    forbid: tuple[str, ...],
    n_subclasses: int | Literal["auto"],
    **options: Any,
) -> None:
    """Find the best few of the original features or bands.

    The scores come from rows that took no part in the choice. The saved model predicts and
    evaluates like any other, and reads only the chosen features.

    \b
    Examples:
      bayesproj select samples.csv --label class -k 5 -o model.json
      bayesproj select spectra.csv --label class -k 2 --width 20
      bayesproj select cube.hdr --training polygons.shp --label class --forbid 1340-1460nm
    """
    from bayesproj.cli.features import feature_numbers
    from bayesproj.cli.training import train_and_present
    from bayesproj.selection.settings import SelectionSettings

    train_and_present(
        lambda dataset: SelectionSettings(
            size,
            "worst_pair" if objective == "worst-pair" else "error",
            include=feature_numbers(dataset, require, "--require"),
            exclude=feature_numbers(dataset, forbid, "--forbid"),
            n_subclasses=n_subclasses,
            width=width,
        ),
        **options,
    )
