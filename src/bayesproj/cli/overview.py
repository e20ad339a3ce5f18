"""What `inspect` says of a scene without labels, as text and as JSON."""

from dataclasses import asdict
from pathlib import Path

from bayesproj.cli.describe import print_notes
from bayesproj.cli.printing import print_json, say, table
from bayesproj.runtime.wording import counted, percent
from bayesproj.scenes.reading.overview import BandOverview, Overview


def present_overview(scene: Overview, as_json: bool) -> None:
    if as_json:
        print_json(asdict(scene))
        return
    say(f"{scene.height:,} rows × {scene.width:,} columns, {counted(len(scene.bands), 'band')}")
    say(f"CRS: {scene.crs}")
    if scene.pixel_size and scene.bounds:
        say(f"Pixel size: {' × '.join(map(_number, scene.pixel_size))}")
        say(f"Bounds: {', '.join(map(_number, scene.bounds))}")
    say()
    rows = [_cells(band) for band in scene.bands]
    titles = [title for title in rows[0] if any(row[title] != "-" for row in rows)]
    table(titles, [[row[title] for title in titles] for row in rows], "<<<")
    say()
    if scene.sampled:
        say("Ranges and counts are estimated from a sample of the scene.")
    print_notes(scene.notes, scene.skipped, "would be left out")
    say("To check training labels too, add --training.")


def _cells(band: BandOverview) -> dict[str, str]:
    return {
        "band": band.name,
        "file": Path(band.file).name,
        "type": band.dtype,
        "nm": _number(band.wavelength),
        "pixel size": _number(band.pixel_size),
        "nodata": _number(band.nodata),
        "scale": _number(None if band.scale == 1 else band.scale),
        "offset": _number(band.offset or None),
        "minimum": _number(band.minimum, 6),
        "maximum": _number(band.maximum, 6),
        "missing": percent(band.missing),
    }


def _number(value: float | None, digits: int = 10) -> str:
    return "-" if value is None else f"{value:.{digits}g}"
