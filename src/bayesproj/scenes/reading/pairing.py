"""Which band of one scene measures the same as a band of another."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bayesproj.scenes.reading.bands import Band, Bands, is_numbered
from bayesproj.scenes.reading.products import folded
from bayesproj.statistics.imagery import BandIdentity

#: How far two wavelengths may differ, as a share. Twin satellites' bands differ by up to 0.8%, and
#: the broad near infrared bands of Landsat 5 and 8 by 4%.
_TOLERANCE, _TOLERANCE_ACROSS_SENSORS = 0.01, 0.05


def _nearest_in_wavelength(wanted: BandIdentity, offered: Bands) -> list[Band]:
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
    kinds: Sequence[BandIdentity], bands: Bands, in_order: bool = False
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
        pairs = [(kind, band) for kind in kinds for band in counterparts(kind, offered)]
        if not pairs and len(kinds) == 1:  # with nothing to tell it from, a name has more words
            ours = set(kinds[0].name.lower().split())
            theirs = {band: set(band.kind.lower().split()) for band in offered}
            pairs = [(kinds[0], b) for b, own in theirs.items() if own < ours or ours < own]
        comparable = are_comparable([k.name for k in kinds], [b.kind for b in offered])
        if not pairs and len(offered) == len(kinds) and (in_order or not comparable):
            pairs = list(zip(kinds, offered, strict=True))
        # A band that suits two kinds of one sensor goes to the nearer.
        pairs.sort(key=lambda pair: abs((pair[0].wavelength or 0) - (pair[1].wavelength or 0)))
        taken: dict[tuple[Band, str], float | None] = {}
        for kind, band in pairs:
            if taken.setdefault((band, kind.sensor), kind.wavelength) == kind.wavelength:
                found[kind].append(band)
    return found


def counterparts(wanted: BandIdentity, offered: Bands, named: Bands = ()) -> list[Band]:
    """The bands of that wavelength or, if either side has none, those `named` or of that kind."""
    named = named or [band for band in offered if folded(band.kind) == folded(wanted.name)]
    if unmeasured := [band for band in named if not (band.wavelength and wanted.wavelength)]:
        return unmeasured
    nearest = _nearest_in_wavelength(wanted, offered)
    return [band for band in nearest if band in named] or nearest
