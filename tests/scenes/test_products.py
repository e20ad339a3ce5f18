"""Satellite products as their makers deliver them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from scene_support import QUICK, landscape, whole, write_bands, write_raster

from bayesproj import scenes
from bayesproj.scenes.mapping.matching import matched
from bayesproj.statistics.dataset import Imagery

CUBE, TRUTH = landscape(bands=7)
ROWS, COLUMNS = np.indices(TRUTH.shape)
LANDSAT = "{}_L2SP_001002_20200501_20200901_02_T1_{{}}.TIF"
pytestmark = pytest.mark.filterwarnings("ignore::bayesproj.runtime.wording.FitNote")


def at(size, left=400_000):
    return rasterio.Affine(size, 0, left, 0, -size, 5_800_000)


def sentinel_2(folder, offset, left=400_000):
    """A Level-2A product with two bands at 10 m, one at 20 m, and a cloud in its top rows."""
    safe = folder / f"S2B_MSIL2A_20230823T095559_N0509_R122_T33UUU_20230823T{left}.SAFE"
    granule, files = safe / "GRANULE" / "L2A_T33UUU_A033753_20230823T095553", []
    stored = CUBE.astype(int) - offset
    planes = {"B02": stored[:, :, 0], "B08": stored[:, :, 1]}
    planes |= {"B8A": stored[::2, ::2, 2], "SCL": np.where(ROWS < 6, 9, 4)[::2, ::2]}
    for name, plane in planes.items():
        size = 480 // len(plane)
        path = granule / "IMG_DATA" / f"R{size}m" / f"T33UUU_20230823T095559_{name}_{size}m.jp2"
        path.parent.mkdir(parents=True, exist_ok=True)
        options = {"transform": at(size, left), "quality": 100, "reversible": True}
        files.append(write_raster(path, plane.astype("uint16"), **options))
    images = "".join(
        f"<IMAGE_FILE>{f.relative_to(safe).with_suffix('')}</IMAGE_FILE>" for f in files
    )
    ids = {1: "B2", 7: "B8", 8: "B8A"}
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{n}">{offset}</BOA_ADD_OFFSET>' for n in ids)
    bands = "".join(f'<Spectral_Information bandId="{n}" physicalBand="{ids[n]}"/>' for n in ids)
    schema = "https://psd-14.sentinel2.eo.esa.int/PSD/User_Product_Level-2A.xsd"
    (safe / "MTD_MSIL2A.xml").write_text(
        f'<n1:Level-2A_User_Product xmlns:n1="{schema}"><n1:General_Info><Product_Info>'
        f"<PRODUCT_URI>{safe.name}</PRODUCT_URI>"
        "<PRODUCT_TYPE>S2MSI2A</PRODUCT_TYPE><Query_Options><PRODUCT_FORMAT>SAFE_COMPACT"
        "</PRODUCT_FORMAT></Query_Options><Product_Organisation><Granule_List>"
        f'<Granule granuleIdentifier="a">{images}</Granule></Granule_List></Product_Organisation>'
        "</Product_Info><Product_Image_Characteristics>"
        f"<BOA_ADD_OFFSET_VALUES_LIST>{offsets * bool(offset)}</BOA_ADD_OFFSET_VALUES_LIST>"
        f"<Spectral_Information_List>{bands}</Spectral_Information_List>"
        "</Product_Image_Characteristics></n1:General_Info></n1:Level-2A_User_Product>"
    )
    grids = "".join(
        f'<Size resolution="{r}"><NROWS>{480 // r}</NROWS><NCOLS>{600 // r}</NCOLS></Size>'
        f'<Geoposition resolution="{r}"><ULX>{left}</ULX><ULY>5800000</ULY></Geoposition>'
        for r in (10, 20, 60)
    )
    (granule / "MTD_TL.xml").write_text(
        "<Level-2A_Tile_ID><Geometric_Info><Tile_Geocoding><HORIZONTAL_CS_CODE>EPSG:32633"
        f"</HORIZONTAL_CS_CODE>{grids}</Tile_Geocoding></Geometric_Info></Level-2A_Tile_ID>"
    )
    return safe, files


def test_sentinel_2_s_offset_is_applied_tile_by_tile(tmp_path):
    files = sentinel_2(tmp_path, -1000)[1] + sentinel_2(tmp_path, 0, left=400_600)[1]
    values, causes = whole(files)
    assert np.array_equal(values[6:, :, :2], np.tile(CUBE[6:, :, :2], (1, 2, 1)))
    assert set(causes[:6].ravel()) == {"CLOUD"}
    assert np.allclose(whole(files[:2], scale=1e-4)[0], CUBE[:, :, :2] / 1e4)


def test_a_model_from_before_the_offset_was_applied_reads_stored_values(tmp_path):
    files = sentinel_2(tmp_path, -1000)[1]
    fitted = scenes.fit(scenes.open_scene(files, offset=0), TRUTH, **QUICK)
    old = replace(fitted, imagery=Imagery(product_offsets=False))
    assert np.array_equal(whole(matched(old, files)[1])[0][:, :, 0], CUBE[:, :, 0] + 1000)


def test_a_whole_sentinel_2_product_reads_as_its_files_do(tmp_path):
    safe, files = sentinel_2(tmp_path, -1000)
    archive = shutil.make_archive(safe.with_suffix(""), "zip", tmp_path, safe.name)
    inside = [f"/vsizip/{archive}/{file.relative_to(tmp_path)}" for file in files]
    named = [f"SENTINEL2_L2A:{safe}/MTD_MSIL2A.xml:{size}m:EPSG_32633" for size in (10, 20)]
    expected, reasons = whole(files)
    for given in (safe, archive, inside, named):
        values, causes = whole(given, bands="B02,B8,B8A")
        assert np.array_equal(values, expected)
        assert np.array_equal(causes, reasons)


def test_level_1c_s_masks_hide_cloud_and_cirrus_but_not_snow(tmp_path):
    paths = write_bands(tmp_path, CUBE[:, :, :3], "T33UUU_20230501T100031_B0{}.tif", (2, 3, 4))
    flags = np.dstack([row == ROWS for row in range(3)]).astype("uint8")
    paths.append(write_raster(tmp_path / "MSK_CLASSI_B00.tif", flags))
    paths.append(write_raster(tmp_path / "MSK_DETFOO_B02.tif", TRUTH))
    assert scenes.open_scene(paths).wavelengths == (490, 560, 665)
    assert np.array_equal(whole(paths)[1] == "CLOUD", ROWS < 2)


def test_an_hls_fmask_is_a_field_of_bits(tmp_path):
    meaning = {64: "", 96: "", 80: "", 192: "", 66: "CLOUD", 68: "CLOUD", 72: "SHADOW"}
    meaning |= {255: "UNOBSERVED"}
    stem = "HLS.L30.T33TUL.2023180T100559.v2.0.{}.tif"
    paths = write_bands(tmp_path, CUBE[:, :, :3], stem, ("B04", "B05", "SZA"))
    codes = np.resize(np.array([*meaning], "uint8"), TRUTH.shape)
    fmask = write_raster(tmp_path / stem.format("Fmask"), codes, nodata=255)
    assert scenes.open_scene([*paths, fmask]).wavelengths == (655, 865)
    assert whole([*paths, fmask])[1][0, :8].tolist() == list(meaning.values())
    causes = whole(paths, mask=fmask, mask_values="2,4")[1]
    assert np.array_equal(causes == "MASKED", np.isin(codes, (66, 68, 255)))


def test_planet_s_usable_data_mask_serves_its_own_date(tmp_path):
    stem = "2023062{}_093012_12_24a1_3B_{}_clip.tif"
    paths = [write_raster(tmp_path / stem.format(d, "AnalyticMS_SR"), CUBE[:, :, :4]) for d in "19"]
    flags = np.dstack([row == ROWS for row in range(8)]).astype("uint8")
    udm2 = write_raster(tmp_path / stem.format(1, "udm2"), flags)
    assert scenes.open_scene([*paths, udm2]).wavelengths == (490, 565, 665, 865) * 2
    expected = ["", "", "SHADOW", "CLOUD", "CLOUD", "CLOUD", "", "UNOBSERVED"]
    assert whole([paths[0], udm2])[1][:8, 0].tolist() == expected
    assert whole(paths[0], mask=udm2)[1][:8, 0].tolist() == expected
    assert not np.isnan(whole([*paths, udm2], gaps=True)[0][:, :, 4:]).any()


def test_landsat_s_by_products_are_no_features(tmp_path):
    names = ("B1", "B6_VCID_1", "GM_B1", "GM_B6_VCID_1", "QA_LINEAGE", "VAA", "SR_ATMOS_OPACITY")
    paths = write_bands(tmp_path, CUBE, LANDSAT.format("LE07"), names)
    assert scenes.open_scene(paths).names == ("B1", "B6_VCID_1")


def test_sensors_are_matched_by_wavelength(tmp_path):
    def landsat(sensor, cube, numbers):
        return write_bands(tmp_path, cube, LANDSAT.format(sensor), [f"SR_B{n}" for n in numbers])

    dem = write_raster(tmp_path / "dem.tif", CUBE[:, :, 0])
    fitted = scenes.fit([*landsat("LE07", CUBE[:, :, 1:], "123457"), dem], TRUTH, **QUICK)
    newer = landsat("LC08", CUBE, range(1, 8))
    scene = matched(fitted, [*newer, dem])[1]
    assert scene.names == ("B2", "B3", "B4", "B5", "B6", "B7", "dem")
    assert "another sensor" in " ".join(scene.notes)
    with pytest.raises(ValueError, match="lacks B1"):
        matched(fitted, [newer[0], *newer[2:], dem])


def test_a_composite_joins_two_sensors_by_wavelength(tmp_path):
    paths = []
    for product, day, values in (("S30", 125, (1, 50)), ("S30", 135, (2, 60)), ("L30", 130, (55,))):
        names = ("B05", "B8A") if product == "S30" else ("B05",)
        stem = f"HLS.{product}.T33TUL.2023{day}T100559.v2.0.{{}}.tif"
        paths += write_bands(tmp_path, np.full((2, 2, len(values)), values), stem, names)
    assert whole(paths, every="month")[0][0, 0].tolist() == [1.5, 55]
