"""What the makers of satellite products deliver: bands, quality layers and by-products.

The facts are those of ESA's Sentinel-2 product specification, USGS's guides to Landsat
Collection 2, NASA's guide to HLS version 2, and Planet's description of PlanetScope.
"""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bayesproj.scenes.reading.gdal import on_disk
from bayesproj.scenes.reading.missing import Cause

FILL, DEFECT, CLOUD, SHADOW = Cause.UNOBSERVED, Cause.DEFECTIVE, Cause.CLOUD, Cause.SHADOW


class QualityLayer(NamedTuple):
    """The values, and the bits from 0, that leave a pixel out. Snow and water are ground."""

    values: Mapping[int, Cause] = {}
    bits: Mapping[int, Cause] = {}


class SatelliteProduct(NamedTuple):
    """One row of the table. Files, quality layers and by-products are regular expressions.

    An instrument's bands have central wavelengths in nanometres. A number in place of a name is a
    place in a file that holds just those bands.
    """

    sensor: str
    files: str
    instrument: str
    quality: Mapping[str, QualityLayer]
    by_products: str = "[SV][AZ]A"

    @property
    def bands(self) -> Mapping[str | int, float]:
        return _BANDS.get(self.instrument, {})


def _numbered(*wavelengths: float) -> dict[str | int, float]:
    return {f"b{number}": wavelength for number, wavelength in enumerate(wavelengths, 1)}


#: By instrument. Those of MSI are in the order of the band ids in Sentinel-2's metadata.
_BANDS: dict[str, dict[str | int, float]] = {
    "MSI": _numbered(443, 490, 560, 665, 705, 740, 783, 842)
    | {"b8a": 865, "b9": 945, "b10": 1375, "b11": 1610, "b12": 2190},
    "TM": _numbered(485, 560, 660, 830, 1650, 11450, 2215),
    "ETM+": _numbered(485, 560, 660, 835, 1650, 11450, 2220, 710)
    | {"b6_vcid_1": 11450, "b6_vcid_2": 11450},
    "OLI": _numbered(440, 480, 560, 655, 865, 1610, 2200, 590, 1370, 10895, 12005),
    "Dove": dict(enumerate((490, 565, 665, 865))),
    "SuperDove": dict(enumerate((442, 490, 531, 565, 610, 665, 705, 865))),
}
_SENTINEL_2 = {
    "SCL": QualityLayer({0: FILL, 1: DEFECT, 3: SHADOW, 8: CLOUD, 9: CLOUD, 10: CLOUD}),
    "MSK_CLASSI_(?:B00 band [12]|OPAQUE|CIRRUS)": QualityLayer({1: CLOUD}),
    "QA60": QualityLayer(bits={10: CLOUD, 11: CLOUD}),
    r"MSK_\w+|CLD|SNW|QA[12]0": QualityLayer(),
}
_LANDSAT = {
    "QA_PIXEL": QualityLayer(bits={0: FILL, 1: CLOUD, 2: CLOUD, 3: CLOUD, 4: SHADOW}),
    "QA_RADSAT|QA_AEROSOL|CLOUD_QA|QA": QualityLayer(),
}
_LANDSAT_EXTRAS = r"[SV][AZ]A|ATRAN|CDIST|[DTU]RAD|EMIS|EMSD|ATMOS_OPACITY|QA_LINEAGE|GM_B\w+"
_HLS = {"FMASK": QualityLayer({255: FILL}, {1: CLOUD, 2: CLOUD, 3: SHADOW})}
_PLANET = {
    r"UDM2\w* band 3": QualityLayer({1: SHADOW}),
    r"UDM2\w* band [456]": QualityLayer({1: CLOUD}),  # light haze, heavy haze and cloud
    r"UDM2\w* band 8|UDM(?:_\w+)?": QualityLayer(bits={0: FILL}),
    r"UDM2\w*": QualityLayer(),
}
#: Outside HLS, the codes of a layer called Fmask depend on the program that made it.
_OTHER = {"C?FMASK|CLOUD_?MASK|BQA|(?:PIXEL|RADSAT|AEROSOL)_QA": QualityLayer()}

_S2_FILES = r"T\d\d[A-Z]{3}_\d{8}T\d|\bS2[A-D]_|MSIL[12]|SENTINEL2_L"
_DOVE_FILES = r"_3[AB]_(Analytic|udm)"
UNKNOWN = SatelliteProduct("", "", "", _OTHER)
PRODUCTS = (
    SatelliteProduct("HLS S30", r"HLS\.S30\.", "MSI", _HLS),
    SatelliteProduct("HLS L30", r"HLS\.L30\.", "OLI", _HLS),
    SatelliteProduct("Landsat 4-5", r"\bLT(0[45]_|[45]\d{13})", "TM", _LANDSAT, _LANDSAT_EXTRAS),
    SatelliteProduct("Landsat 7", r"\bLE(07_|7\d{13})", "ETM+", _LANDSAT, _LANDSAT_EXTRAS),
    SatelliteProduct("Landsat 8-9", r"\bL[COT](0[89]_|8\d{13})", "OLI", _LANDSAT, _LANDSAT_EXTRAS),
    SatelliteProduct("PlanetScope, 8 bands", f"{_DOVE_FILES}.*_8b", "SuperDove", _PLANET),
    SatelliteProduct("PlanetScope", _DOVE_FILES, "Dove", _PLANET),
    SatelliteProduct("Sentinel-2", _S2_FILES, "MSI", _SENTINEL_2, "AOT|WVP|(?:TCI|PVI)(?:_[RGB])?"),
)
#: The names of all that is no measurement. They are known in any file, such as a user's stack.
QUALITY_NAMES = "|".join(name for each in (UNKNOWN, *PRODUCTS) for name in each.quality)
BY_PRODUCT_NAMES = "|".join(each.by_products for each in PRODUCTS)


def product_of(path: str) -> SatelliteProduct:
    """By the file's name or else by the nearest of its folders that names a product."""
    parts = reversed(Path(path).parts)
    return next((p for part in parts for p in PRODUCTS if re.search(p.files, part)), UNKNOWN)


def quality_layer(name: str, product: SatelliteProduct) -> QualityLayer | None:
    layers = (item for each in (product, UNKNOWN, *PRODUCTS) for item in each.quality.items())
    found = (layer for key, layer in layers if re.fullmatch(rf"(?i)({key})( band \d+)?", name))
    return next(found, None)


def folded(name: str) -> str:
    """One spelling for B02, b2, SR_B2 and GDAL's "B2, central wavelength 490 nm"."""
    return re.sub(r"^(?:(?:s[rt]|toa|bt)_)?b0?(\d\w*)(, .*)?$", r"b\1", name.lower())


def sentinel_2_offset(path: str, band_name: str) -> float:
    """What the metadata in one of the file's folders says to add to the band's stored values."""
    archive = on_disk(path)
    folder: Any = archive.absolute()
    if path.startswith("/vsizip/"):
        folder = zipfile.Path(archive, path.rpartition(archive.name)[2].lstrip("}/"))
    band_id = list(_BANDS["MSI"]).index(folded(band_name))
    for _ in ("R10m", "IMG_DATA", "the granule", "GRANULE", "the product"):
        folder = folder.parent
        for file in (folder / "MTD_MSIL2A.xml", folder / "MTD_MSIL1C.xml"):
            if file.is_file():
                text = file.read_text("utf-8", "replace")
                stamps = re.findall(r"\d{8}T\d{6}", Path(path).name)
                if "<IMAGE_FILE" in text and not all(stamp in text for stamp in stamps):
                    return 0  # the metadata of another date
                found = re.search(rf'_ADD_OFFSET band_id=["\']{band_id}["\']>\s*(-?[\d.]+)', text)
                return float(found[1]) if found else 0
    return 0
