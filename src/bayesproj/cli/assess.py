"""`bayesproj assess`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesproj.cli import printing
from bayesproj.cli.describe import print_notes, skipped_record
from bayesproj.cli.opening import given_options
from bayesproj.cli.options import JSON, MASKING, NODATA, REPORT, Command
from bayesproj.runtime.files import atomic_output
from bayesproj.runtime.wording import counted, percent

if TYPE_CHECKING:
    from bayesproj.scenes import Assessment
    from bayesproj.validation.confusion import Estimate


@click.command(cls=Command, params=[NODATA, *MASKING, REPORT, JSON])
@click.argument("path", metavar="MAP")
@click.option("--reference", required=True, metavar="FILE", help="Shapes with the true classes.")
@click.option("--label", default="class", metavar="NAME", help="Their field; for change, A,B too.")
@click.option("--layer", metavar="NAME", help="Their layer, if the file has several.")
@click.option("--strata", metavar="MAP", help="The map that they were drawn from, if another.")
def assess(
    path: str,
    reference: str,
    label: str,
    layer: str | None,
    strata: str | None,
    report: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Estimate a map's accuracy and the area of each class, with 95% intervals.

    The reference should be placed at random, as `bayesproj sample` does, and not be trained on.

    \b
    Example:
      bayesproj assess map.tif --reference points.gpkg --label class --report accuracy.html
    """
    from bayesproj import scenes
    from bayesproj.cli.training import check_outputs
    from bayesproj.scenes.reading.vector_files import open_vectors

    class_map = scenes.open_scene(path, **given_options(reading))
    zones = scenes.open_scene(strata) if strata else None
    inputs = *class_map.files, *(zones.files if zones else ()), *open_vectors(reference).files
    check_outputs(inputs, report)
    with printing.progress("Reading the map"):
        found = scenes.assess(class_map, reference, label, layer=layer, strata=zones)
    if report:
        from bayesproj.report.page import render_assessment

        page = render_assessment(found, Path(path).name, Path(reference).name)
        with atomic_output(report) as scratch:
            scratch.write_text(page, encoding="utf-8")
    if as_json:
        printing.print_json(_record(found))
        return
    _print(found)
    if report:
        printing.say(f"Wrote {report}")


def _record(found: Assessment) -> dict[str, Any]:
    def by_label(estimates: dict[Any, Estimate | None]) -> dict[Any, Any]:
        return {label: each and each._asdict() for label, each in estimates.items()}

    return {
        "accuracy": found.accuracy.value,
        "interval": found.accuracy[1:],
        "areas": {label: asdict(area) for label, area in found.areas.items()},
        "users_accuracy": by_label(found.users_accuracy),
        "producers_accuracy": by_label(found.producers_accuracy),
        "labels": found.labels,
        "matrix": found.matrix,
        "counts": found.counts,
        "count": found.n_units,
        "unit": found.unit,
        "design": found.design,
        "skipped": skipped_record(found.skipped),
        "notes": found.notes,
    }


def _print(found: Assessment) -> None:
    printing.say(
        f"Overall accuracy {_with_interval(found.accuracy)}, "
        f"from {counted(found.n_units, found.unit)}. Intervals are 95%."
    )
    printing.say(found.design)
    printing.say()
    lines = []
    for label, area in found.areas.items():
        mapped, estimated, margin = area.in_words()
        accuracies = found.users_accuracy[label], found.producers_accuracy[label]
        lines.append((label, mapped, f"{estimated} ± {margin}", *map(_with_interval, accuracies)))
    headings = "class", "mapped", "estimated", "user's accuracy", "producer's accuracy"
    printing.table(headings, lines)
    printing.say()
    printing.say("Share of the area, by mapped class (rows) and reference class (columns):")
    rows = zip(found.labels, found.matrix.tolist(), strict=True)
    printing.table(
        ("", *map(str, found.labels)),
        [(label, *(percent(share or None) for share in row)) for label, row in rows],
    )
    printing.say()
    print_notes(found.notes, found.skipped, "left out")


def _with_interval(estimate: Estimate | None) -> str:
    return "-" if estimate is None else "{} ({} to {})".format(*map(percent, estimate))
