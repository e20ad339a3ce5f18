"""What each band is called, which bands were taken together, and which are no measurements.

A name leaves out dates and the other files, so that it is the same in next year's scene.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, groupby, islice, takewhile
from pathlib import Path, PurePath

from bayesproj.scenes.reading import products
from bayesproj.scenes.reading.bands import Band, Bands, BandSource, is_numbered
from bayesproj.scenes.reading.series import DATE, date_in, date_of_file


def _last_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:(?:SR|ST|TOA|BT)_)?({pattern})$", re.IGNORECASE)


_NO_MEASUREMENT = f"{products.QUALITY_NAMES}|{products.BY_PRODUCT_NAMES}"
#: A maker's name for a band or a layer, such as B8A or QA_PIXEL, at the end of a longer name.
_DESIGNATED = _last_word(rf"B\d\d?A?(?:_VCID_\d)?|band\d\d?|{_NO_MEASUREMENT}")
_IS_LAYER = _last_word(rf"(?:{_NO_MEASUREMENT})(?: band \d+)?")
_IS_TERRAIN = _last_word("D[EST]M|SRTM|elev(?:ation)?|altitude|height|slope|aspect|hillshade")
_RESOLUTION = re.compile(r"[\W_]R?\d+m(?![^\W_])")
#: The dates and years that a band's name leaves out.
_DATE_WORD = re.compile(
    r"(?<![^\W_])(?:19|20)\d\d(?:[-_]?[01]\d[-_]?[0-3]\d|[0-3]\d\d)?(?:T\d+)?(?![^\W_])"
)


def stacking_order(paths: Sequence[str]) -> list[str]:
    """The order given, unless that is a shell's alphabetical one, which puts B10 before B2."""

    by_letters = sorted(paths, key=lambda path: re.sub(r"[\W_]", "", path).lower())
    return sorted(paths, key=_by_number) if [*paths] in (sorted(paths), by_letters) else [*paths]


def _by_number(text: str) -> list[str | int]:
    parts = re.split(r"(\d+)", text.replace("_", " "))  # B08_10m comes before B8A_20m
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def name_bands(sources: Sequence[BandSource]) -> list[Band]:
    """The bands of sources that cover one place, each under a name of its own."""
    single = [source for source in sources if len(source.bands) == 1 and source.is_file]
    names = dict(zip(single, _own_words([stem_of(source) for source in single]), strict=True))
    bands: list[Band] = []
    for at, source in enumerate(sources):
        if source in names and (len(sources) > 1 or _DESIGNATED.search(stem_of(source))):
            bands.append(_named_after_file(source.bands[0], names[source]))
        else:
            bands += _named_within(source, _whole_name(source) if source.is_file else str(at))
    return told_apart(_coarser_copies_aside(_with_kinds(bands)))


def stem_of(source: BandSource) -> str:
    """The file's name without dates or a resolution."""
    stem = PurePath(_whole_name(source)).name
    bare = re.sub(r"([\W_])[\W_]+", r"\1", _DATE_WORD.sub("", stem)).strip("_-. ")
    return bare or stem


def titled(band: Band) -> Band:
    """A band under the name of its file, if it is alone there and has no name."""
    is_alone = band.source.is_file and len(band.source.bands) == 1 and is_numbered(band.name)
    return _named_after_file(band, stem_of(band.source)) if is_alone else band


def _named_after_file(band: Band, name: str) -> Band:
    """What is left of the path without the band's name tells its acquisition."""
    found = _DESIGNATED.search(stem_of(band.source))
    before, _, after = _whole_name(band.source).rpartition(found[0] if found else name)
    acquisition, name = re.sub(r"(SR|ST)_$", "", before) + after, found[1] if found else name
    return _identified(band, name, acquisition)


def _whole_name(source: BandSource) -> str:
    """The path without a suffix or a resolution. NETCDF:scene.nc:red ends in its variable."""
    path = Path(source.path).absolute().as_posix()
    path = re.sub(r":+(\w+)$", r"/\1", re.sub(r"\.\w+$", "", path))
    return _RESOLUTION.sub("", path)


def _own_words(stems: Sequence[str]) -> list[str]:
    """Each stem without the words that it shares with all that begin, or end, as it does."""
    words = [re.split(r"([\W_]+)", stem) for stem in stems]
    for _ in ("from the start", "from the end"):
        families: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
        for split in words:
            families[split[0]].add(tuple(split))
        shared = dict.fromkeys(families, 0)
        for first, family in families.items():
            agreed = takewhile(lambda column: len(set(column)) == 1, zip(*family, strict=False))
            shared[first] = min(len([*agreed]), min(map(len, family)) - 1) * (len(family) > 1)
        words = [split[shared[split[0]] // 2 * 2 :][::-1] for split in words]
    return ["".join(split) for split in words]


def _named_within(source: BandSource, path: str) -> list[Band]:
    """By the descriptions if these tell the bands apart, or else by wavelength or by place."""
    bands = source.bands
    by_place = [f"band {band.index + 1}" for band in bands]
    by_length = [f"{b.wavelength:g} nm" if b.wavelength else f"band {b.index + 1}" for b in bands]
    described = [band.name * (not is_numbered(band.name)) for band in bands]
    described = [name or other for name, other in zip(described, by_length, strict=True)]
    if whole := _IS_LAYER.search(stem_of(source)):  # a preview, or a quality layer of many bands
        is_preview = len(bands) == 3 and whole[1].upper() in ("TCI", "PVI")
        ends = ["_R", "_G", "_B"] if is_preview else [f" {place}" for place in by_place]
        described = [whole[1] + end for end in ends]
    dates = [band.acquisition or str(date_in(band.name) or "") for band in bands]
    if not any(dates) and not whole and any(map(_layer_name, described)):
        # Where no date is given, each repeats the bands' names, or puts something before them.
        before = [
            name[: m.start()] if (m := _DESIGNATED.search(name)) else "" for name in described
        ]
        dates = [
            f"{before[at]}{described[:at].count(name) or ''}" for at, name in enumerate(described)
        ]
    for names in (described, by_length, by_place):
        if len(set(zip(names, dates, strict=True))) == len(bands):
            break
    return [*map(_identified, bands, names, [f"{path} {date}".rstrip() for date in dates])]


def is_terrain(name: str) -> bool:
    """Whether a band was not imaged with the rest, and so has values where they have fill."""
    return bool(_IS_TERRAIN.search(name))


def _identified(band: Band, name: str, acquisition: str) -> Band:
    """The band under its name, with its date and all that the table of products says of it."""
    source = band.source
    path = _whole_name(source) if source.is_file else ""
    product, day = products.product_of(path), band.date or date_in(band.name) or date_of_file(path)
    band = replace(band, acquisition=acquisition, date=day)
    if found := next(filter(None, map(_layer_name, (name, band.name))), None):
        quality = products.quality_layer(found, product)
        aside = "as a quality layer" if quality else band.aside or "as a by-product"
        return replace(band, name=name, kind=found, quality=quality, aside=aside)
    designated = _DESIGNATED.search(DATE.sub("", name).strip("_-. "))
    key: str | int = products.folded(designated[1]) if designated else band.index
    if key in product.bands and (designated or len(source.bands) == len(product.bands)):
        wavelength = band.wavelength or product.bands[key]
        band = replace(band, wavelength=wavelength, sensor=product.sensor)
        undeclared = band.dtype.kind == "u" and not (band.offset or band.product_offset)
        if product.sensor == "Sentinel-2" and undeclared:
            band = replace(band, product_offset=products.sentinel_2_offset(source.path, str(key)))
    return replace(band, name=name, kind=designated[1] if designated else name)


def _layer_name(name: str) -> str | None:
    found = _IS_LAYER.search(_RESOLUTION.sub("", DATE.sub("", name)).strip("_-. "))
    return found[1] if found else None


def _with_kinds(bands: Bands) -> list[Band]:
    """Give each band the name that it has on every date, if its maker has not.

    That is made of the words, from its file's name and its own, that tell the bands of a date apart
    on more than one date. If a date has a single band, it is made of the recurring words
    without digits.
    """
    dates = defaultdict(list)
    for band in bands:
        if band.date and not band.aside:
            dates[band.date].append(band)
    words: dict[Band, list[str]] = {}
    telling: Counter[str] = Counter()
    for own in dates.values():
        for source, group in groupby(own, lambda band: band.source):
            for place, band in enumerate(run := list(group), 1):
                words[band] = _words(stem_of(source) if source.is_file else "")
                described = not is_numbered(band.name) and _words(band.name)
                if len(source.bands) > 1 or not source.is_file:
                    words[band] += described or [f"band {place} of {len(run)}"] * (len(run) > 1)
        sets = [set(words[band]) for band in own]
        telling.update(set.union(*sets) - set.intersection(*sets))

    recurring = Counter(word for own in words.values() for word in set(own))

    def kind(band: Band) -> str:
        if band not in words or _DESIGNATED.fullmatch(band.kind):
            return band.kind
        own = [word for word in words[band] if telling[word] >= min(len(dates), 2)]
        own = own or [w for w in words[band] if w.isalpha() and recurring[w] >= min(len(dates), 2)]
        return " ".join(dict.fromkeys(own)) or "band 1 of 1"

    return [replace(band, kind=kind(band)) for band in bands]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", DATE.sub(" ", text))


def _coarser_copies_aside(bands: Bands) -> list[Band]:
    """Sentinel-2 delivers a band at its own resolution, and again at the coarser ones."""
    by_width = sorted(bands, key=lambda band: band.source.grid.width)
    finest = {(band.acquisition, band.name): band.source.grid.width for band in by_width}
    result = list(bands)
    for at, band in enumerate(bands):
        grid = band.source.grid
        if grid.width < finest[band.acquisition, band.name] and not is_numbered(band.name):
            name = f"{band.name} at {grid.pixel_size[0]:g}"
            result[at] = replace(
                band, name=name, kind=name, quality=None, aside="as a coarser copy"
            )
    return result


def told_apart(bands: Bands) -> list[Band]:
    """Where acquisitions share names, later dates are numbered: B02, B02_2, B02_3.

    If words alone tell the acquisitions apart, those serve next year too: "june B02", "may B02".
    """
    holders, renamed = defaultdict(list), {}
    for band in sorted(bands, key=_date_order):
        holders[band.name].append(band)
    for name, alike in ((name, alike) for name, alike in holders.items() if alike[1:]):
        words = [re.findall(r"[^\W_]+", band.acquisition) for band in alike]
        shared = set(words[0]).intersection(*words)
        names = ["_".join(w for w in own if w not in shared) + f" {name}" for own in words]
        if len(set(names)) < len(names) or any(re.match(r"\S*\d| ", each) for each in names):
            turns = (f"{name}_{turn}" for turn in count(2) if f"{name}_{turn}" not in holders)
            names = [name, *islice(turns, len(alike) - 1)]
        for band, own in zip(alike, names, strict=True):
            renamed[band] = replace(band, name=own, shared_name=name)
    return [renamed.get(band, band) for band in bands]


def _date_order(band: Band) -> tuple[list[str], list[str | int], list[str | int]]:
    """Dates come first, since names such as S2A_20230801 and S2B_20230501 sort by satellite."""
    dates = [re.sub(r"\D", "", date) for date in _DATE_WORD.findall(band.acquisition)]
    return dates, _by_number(band.acquisition), _by_number(band.source.path)
