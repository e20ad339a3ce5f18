"""Time series: dates in names, composites, and placing a series on another's calendar."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from bayesproj.scenes.reading.bands import Band, Bands, Planes, is_numbered
from bayesproj.scenes.reading.products import folded
from bayesproj.statistics.dataset import BandIdentity

#: How far two wavelengths may differ, as a share. Twin satellites' bands differ by up to 0.8%, and
#: the broad near infrared bands of Landsat 5 and 8 by 4%.
_TOLERANCE, _TOLERANCE_ACROSS_SENSORS = 0.01, 0.05
#: The days between two dates that are near each other: at least a week, and at most half a season.
_NEAR = 7, 45
_SAME_DAY = 2  # days within which a date is used as it is; leap years move a calendar by one
#: 2023-05-01, 20230501, a day of the year as in A2023121, or a month as in 2023-05. A time of day
#: may follow. Before a day of the year may stand the path and row of an old Landsat scene id.
DATE = re.compile(
    r"(?:(?<!\d)|(?<=L[CEMOT]\d{7}))(?P<year>(?:19|20)\d\d)"
    r"(?:([-_./]?)(?P<month>[01]\d)\2(?P<day>[0-3]\d)|[-_]?(?P<of_year>[0-3]\d\d)"
    r"|[-_](?P<whole_month>[01]\d))(?:T[\d:.]+Z?|\d{6})?(?!\d)"
)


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


def series_dates(bands: Sequence[BandIdentity]) -> list[date]:
    """The dates of those bands that were taken on several. It is empty for a single image."""
    counts = Counter(name for name, _ in {(band.name, band.date) for band in bands if band.date})
    return sorted({band.date for band in bands if band.date and counts[band.name] > 1})


def composites(bands: Bands, every: str) -> tuple[Band, ...]:
    """The median of each band's usable values in each period. Undated bands stay as they are.

    The bands are those of the sensor with most dates, to which other sensors' dates are added.
    """
    if not (dates := set(series_dates([band.identity for band in bands]))):
        raise ValueError(
            "--every makes composites of a series, but no band has several dates. Put the dates in "
            "the files' names or the bands' descriptions, as in B04_2023-05-01."
        )
    dated = [band for band in bands if band.date in dates]
    sensors = Counter(sensor for sensor, _ in {(b.sensor, b.date) for b in dated} if sensor)
    main = max(sorted(sensors), key=sensors.__getitem__, default="")
    kinds = dict.fromkeys(b.identity._replace(date=None) for b in dated if b.sensor in (main, ""))
    periods = defaultdict(list)
    for at, (kind, own) in enumerate(observations(list(kinds), dated).items()):
        for band in own:
            periods[middle_of_period(band.date or date.min, every), at, kind].append(band)
    made = []
    for (day, _, kind), own in sorted(periods.items(), key=lambda item: item[0][:2]):
        name = f"{kind.name.partition(' of ')[0]} {day:%Y-%m{'' if every == 'month' else '-%d'}}"
        band = own[0].described_as(kind._replace(date=day))
        made.append(replace(band, name=name, shared_name="", parts=tuple(own), is_composite=True))
    return (*made, *(band for band in bands if band.date not in dates))


class Calendar:
    """A model's dates, moved by whole years to where they best meet a scene's.

    A date of the scene is near one of the model within half of the usual step between dates, in
    whichever of the two series has the longer steps.
    """

    def __init__(self, wanted: Sequence[date], offered: Sequence[date]) -> None:
        self._wanted, self._offered = wanted, offered
        ours, theirs = (np.array([day.toordinal() for day in each]) for each in (wanted, offered))
        step = max(np.quantile(np.diff(each), 0.75) for each in (ours, theirs) if len(each) > 1)
        self._near = float(np.clip(np.ceil(step / 2), *_NEAR))
        years = range(offered[0].year - wanted[-1].year - 1, offered[-1].year - wanted[0].year + 2)
        start = wanted[0].replace(day=1)
        shifts = [(start.replace(start.year + n) - start).days for n in sorted(years, key=abs)]
        near = [np.abs(ours[:, None] + shift - theirs) <= self._near for shift in shifts]
        met = np.array([each.any(axis=1).mean() for each in near])
        best = int(met.argmax())
        self._shift = timedelta(shifts[best])
        if met[best] < 0.5:
            raise ValueError(
                f"the model's {_span(wanted)} and the scene's {_span(offered)} are of different "
                f"seasons: in any year, at most {round(met[best] * len(ours))} of the model's have "
                f"one within {self._near:g} days, and half must. Give dates of the model's season."
            )
        for shift, share, each in zip(shifts, met, near, strict=True):
            if share > 0.75 * met[best] and not (each.any(axis=0) & near[best].any(axis=0)).any():
                starts = sorted(wanted[0] + timedelta(days) for days in (shift, shifts[best]))
                raise ValueError(
                    f"the scene's {_span(offered)} cover the model's season twice: from "
                    f"{starts[0]} and from {starts[1]}. Give the dates of one season."
                )

    def place(self, wanted: BandIdentity, offered: Bands, turn: int) -> Band:
        """A band for one of the model's dates, from the same band on the scene's dates.

        It is the nearest date if that is almost the same, and missing if that is not near. Else it
        is interpolated between the dates on either side. `turn` picks among images of one day.
        """
        day = (wanted.date or date.min) + self._shift
        lags = {band: ((band.date or day) - day).days for band in offered}
        nearest, *others = sorted(offered, key=lambda band: abs(lags[band]))
        ties = [band for band in offered if lags[band] == lags[nearest]]
        nearest = ties[min(turn, len(ties) - 1)]
        across = [b for b in others if lags[b] * lags[nearest] < 0][:1]
        parts: tuple[Band, ...] = (nearest, *(b for b in across if abs(lags[b]) <= 2 * self._near))
        if abs(lags[nearest]) > self._near:
            parts = ()
        elif abs(lags[nearest]) <= _SAME_DAY or len(parts) == 1:
            return nearest
        band = nearest.described_as(wanted._replace(date=day))
        return replace(band, name=f"{wanted.name} {day}", parts=parts, is_composite=False)

    def notes(self, placed: Bands) -> tuple[str, ...]:
        """What the user should know of the bands that `place` gave."""
        absent = sorted({str(band.date) for band in placed if band.parts == ()})
        start = self._wanted[0] + self._shift
        note = f"The scene's {_span(self._offered)} were placed on the calendar from {start}."
        missing = f"Missing values stand for {', '.join(absent)}, since no date is near."
        return (note, missing) if absent else (note,) * (self._offered != self._wanted)


def _span(dates: Sequence[date]) -> str:
    return f"{len(dates)} dates ({dates[0]} to {dates[-1]})" if dates[1:] else f"date ({dates[0]})"


def combined(band: Band, read: Mapping[Band, Planes]) -> Planes | float:
    """A band's values from those that were read, in which a missing value is NaN."""
    if band.parts is None:
        return read[band]
    if not band.parts:
        return np.nan
    planes = np.array([combined(part, read) for part in band.parts])
    if band.is_composite:
        return _median(planes)
    first, second = (abs((part.date or date.min) - (band.date or date.min)) for part in band.parts)
    between = planes[0] + (planes[1] - planes[0]) * (first / (first + second))
    np.copyto(between, np.fmax(*planes), where=np.isnan(between))  # one side alone, under cloud
    return np.asarray(between)


def _median(planes: Planes) -> Planes:
    """As `np.nanmedian` along the first axis, which is many times slower."""
    counts = len(planes) - np.isnan(planes).sum(axis=0, keepdims=True)
    planes.sort(axis=0)  # NaN comes last
    low, high = (np.take_along_axis(planes, at, 0)[0] for at in ((counts - 1) // 2, counts // 2))
    return np.asarray((low + high) / 2)


def date_in(text: str) -> date | None:
    """The first date in a text. A month stands for its 15th day."""
    for found in DATE.finditer(text):
        year, month = int(found["year"]), found["month"] or found["whole_month"]
        with suppress(ValueError):  # such as a 13th month
            if month:
                return date(year, int(month), int(found["day"] or 15))
            if 1 <= int(found["of_year"]) <= 366:
                return date(year, 1, 1) + timedelta(int(found["of_year"]) - 1)
    return None


def date_of_file(path: str) -> date | None:
    """The date in a file's name, or else in the nearest of its folders that has one."""
    return next(filter(None, map(date_in, reversed(path.split("/")))), None) or date_in(path)


def middle_of_period(day: date, every: str) -> date:
    """Periods of some days are counted from 1 January, so that every year has the same ones.

    The days left over at the end of a year are a period, unless they are under half of one.
    """
    if every == "month":
        return day.replace(day=15)
    found = re.fullmatch(r"([1-9]\d*)d", every)
    if not found or (length := int(found[1])) > 366:
        raise ValueError(f"can't make composites every {every!r}. Give month, or days such as 16d.")
    new_year = date(day.year, 1, 1)
    period = min((day - new_year).days // length, round(365 / length) - 1)
    return new_year + timedelta(period * length + length // 2)
