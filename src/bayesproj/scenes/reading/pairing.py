"""Which band of one scene measures the same as a band of another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bayesproj.scenes.reading.bands import Band, is_numbered
from bayesproj.scenes.reading.products import folded
from bayesproj.statistics.imagery import BandIdentity

#: How far two wavelengths may differ, as a share. Twin satellites' bands differ by up to 0.8%, and
#: the broad near infrared bands of Landsat 5 and 8 by 4%.
_TOLERANCE, _TOLERANCE_ACROSS_SENSORS = 0.01, 0.05


def nearest_in_wavelength(wanted: BandIdentity, offered: Sequence[Band]) -> list[Band]:
    """The bands of the nearest wavelength, if that is near enough. Dates make them several."""
    known = [(band, band.wavelength) for band in offered if band.wavelength]
    if not (known and wanted.wavelength):
        return []
    lengths = np.array([length for _, length in known])
    distances, steps = np.abs(lengths - wanted.wavelength), np.diff(np.unique(lengths))
    nearest = [known[at][0] for at in np.flatnonzero(distances == distances.min())]
    most = min(_TOLERANCE * wanted.wavelength, np.median(steps) / 2 if steps.size else np.inf)
    if nearest[0].sensor != wanted.sensor:
        most = _TOLERANCE_ACROSS_SENSORS * wanted.wavelength
    return nearest if distances.min() <= most else []


def are_comparable(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether two sets of names are of one sort, so that different names mean different bands."""

    def sort(names: Sequence[str]) -> str | None:
        if all(map(is_numbered, names)):
            return "some of a stack" if " of " in names[0] else None
        return "wavelengths" if all(name.endswith(" nm") for name in names) else "names"

    return sort(ours) is not None and sort(ours) == sort(theirs)


def observations(
    kinds: Sequence[BandIdentity], bands: Sequence[Band], in_order: bool = False
) -> dict[BandIdentity, list[Band]]:
    """For each kind of band, those that measure it on any date: by wavelength, or else by name.

    Names that can't be compared are paired by their order on each date. With `in_order`, so are
    those that can but have nothing in common.
    """
    dates = defaultdict(list)
    for band in bands:
        if band.date:
            dates[band.date, band.sensor].append(band)
    found: dict[BandIdentity, list[Band]] = {kind: [] for kind in kinds}
    for offered in dates.values():
        alone = len(kinds) == 1
        pairs = [(k, b) for k in kinds for b in _counterparts(k, offered, alone)]
        comparable = are_comparable([k.name for k in kinds], [b.kind for b in offered])
        if not pairs and len(offered) == len(kinds) and (in_order or not comparable):
            pairs = list(zip(kinds, offered, strict=True))
        # A band that suits two kinds of one sensor goes to the nearer.
        taken: dict[tuple[Band, str], float | None] = {}
        for kind, band in sorted(pairs, key=lambda pair: _distance(*pair)):
            if taken.setdefault((band, kind.sensor), kind.wavelength) == kind.wavelength:
                found[kind].append(band)
    return found


def _counterparts(kind: BandIdentity, offered: Sequence[Band], alone: bool) -> list[Band]:
    """If the series is of one kind alone, its name may have more words, as farm ndvi for ndvi."""
    named = [band for band in offered if folded(band.kind) == folded(kind.name)]
    if nearest := nearest_in_wavelength(kind, offered):
        return [band for band in nearest if band in named] or nearest
    if not named and alone and not is_numbered(kind.name):
        words = set(kind.name.lower().split())
        named = [b for b in offered if (own := set(b.kind.lower().split())) <= words or own > words]
    return [band for band in named if not (band.wavelength and kind.wavelength)]


def _distance(kind: BandIdentity, band: Band) -> float:
    return abs((kind.wavelength or 0) - (band.wavelength or 0))
