"""Scenes and labels that other libraries hold."""

import numpy as np
import pytest
import rasterio
from rasterio.vrt import WarpedVRT
from scene_support import (
    CRS,
    QUICK,
    TRANSFORM,
    landscape,
    model,
    plot_shapes,
    plots,
    whole,
    write_bands,
    write_raster,
)

from bayesproj import scenes

CUBE, TRUTH = landscape()
NAMES = ("B02", "B03", "B04", "B08", "B11")
SCALES = [1, 2, 3, 4, 5]
pytestmark = pytest.mark.filterwarnings("ignore:Scales differ", "ignore:Use `@`")


@pytest.fixture
def path(tmp_path):
    cube = CUBE.copy()
    cube[0, 0, 1] = 7
    return write_raster(tmp_path / "a.tif", cube, NAMES, SCALES, nodata=7)


@pytest.fixture
def open_rasterio():
    return pytest.importorskip("rioxarray").open_rasterio


@pytest.mark.parametrize(
    "options",
    [{}, {"masked": True}, {"mask_and_scale": True}, {"band_as_variable": True}, {"chunks": 32}],
)
def test_rioxarray_gives_what_the_file_does(path, open_rasterio, options):
    scene = scenes.open_scene(open_rasterio(path, **options))
    assert (scene.names, scene.files) == (NAMES, (path,))
    assert (scene.grid.transform, scene.grid.crs) == (TRANSFORM, rasterio.CRS.from_string(CRS))
    (values, causes), (expected, reasons) = whole(scene, (30, 40)), whole(path)
    assert np.array_equal(causes, reasons)
    assert np.array_equal(values[causes == ""], expected[causes == ""])


def test_a_slice_keeps_its_true_place_names_and_scales(path, open_rasterio):
    array = open_rasterio(path).sel(band=[4, 1]).isel(x=slice(10, None, 2), y=slice(None, None, -1))
    scene = scenes.open_scene(array.transpose("x", "band", "y"))
    assert scene.names == ("B08", "B02")
    assert scene.grid.transform == rasterio.Affine(60, 0, 400_285, 0, 30, 5_798_560)
    assert np.array_equal(whole(scene)[0], (CUBE * SCALES)[::-1, 10::2][:, :, [3, 0]])


def test_a_list_of_arrays_is_stacked_under_the_names_that_they_have(tmp_path, path, open_rasterio):
    arrays = [open_rasterio(each) for each in write_bands(tmp_path, CUBE[:, :, :2])]
    arrays += [open_rasterio(path).sel(band=5), arrays[0].squeeze().rename("copy")]
    assert scenes.open_scene(arrays).names == ("B1", "B2", "B11", "copy")


def test_a_lazy_array_is_read_only_where_there_are_labels():
    xarray, dask = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    made = []
    lazy = dask.from_array(CUBE, (12, 12, 5)).map_blocks(
        lambda b: made.append(1) or b, meta=CUBE[:0]
    )
    labels = np.where(np.indices(TRUTH.shape).max(axis=0) < 12, TRUTH, 0)
    X, _, _ = scenes.training_pixels(
        xarray.DataArray(lazy, dims=("y", "x", "band")), labels
    ).arrays()
    assert (np.array_equal(X, CUBE[labels > 0]), len(made)) == (True, 1)


def test_a_dataset_of_dates_is_masked_date_by_date():
    xarray = pytest.importorskip("xarray")
    scl = np.stack([np.where(TRUTH == 1, 9, 4), np.full(TRUTH.shape, 4)])
    red = np.moveaxis(CUBE[:, :, :2], 2, 0)
    coordinates = {"time": np.array(["2021-05-01", "2021-08-01"], "M8[ns]")}
    coordinates |= {"lat": 50 - 0.01 * np.arange(48), "lon": 9 + 0.01 * np.arange(60)}
    axes = tuple(coordinates)
    data = xarray.Dataset(
        {"red": (axes, red), "nir": (axes, red + 1), "scl": (axes, scl)}, coordinates
    )
    scene = scenes.open_scene(data, gaps=True)
    assert scene.names == ("red", "red_2", "nir", "nir_2")
    assert scene.grid.crs == rasterio.CRS.from_epsg(4326)
    assert np.allclose(scene.grid.bounds, (8.995, 49.525, 9.595, 50.005))
    values, cloudy = whole(scene)[0], TRUTH == 1
    assert np.array_equal(np.isnan(values), np.dstack([cloudy, 0 * cloudy] * 2))
    assert np.array_equal(values[:, :, 3], CUBE[:, :, 1] + 1)
    with pytest.raises(ValueError, match=r"lon coordinates .* not evenly spaced"):
        scenes.open_scene(data.isel(lon=[0, 1, 5]))
    with pytest.raises(ValueError, match="Rename"):
        scenes.open_scene(data.rename(lon="across"))


def test_results_take_the_coordinates_of_the_input(path, open_rasterio):
    array = open_rasterio(path)
    labels = scenes.open_scene(array).with_coordinates(np.ma.masked_equal(TRUTH, 1))
    assert (labels.rio.crs, labels.rio.transform(), labels.rio.nodata) == (
        array.rio.crs,
        TRANSFORM,
        1,
    )
    assert np.array_equal(labels.x, array.x)
    fitted = scenes.fit(array, TRUTH, **QUICK)
    found = scenes.predict(fitted, array)
    assert (fitted.features.names, found.rio.transform()) == (NAMES, TRANSFORM)
    assert np.array_equal(found[1:], TRUTH[1:])
    X, _, _ = scenes.training_pixels(CUBE, labels).arrays()
    assert np.array_equal(X, CUBE[TRUTH != 1])


def test_an_open_dataset_is_read_as_it_stands_and_left_open(path):
    east = rasterio.Affine(30, 0, 400_300, 0, -30, 5_800_000)
    with rasterio.open(path) as file, WarpedVRT(file, transform=east, width=50, height=48) as moved:
        assert scenes.open_scene(file).names == NAMES
        assert np.array_equal(whole(moved)[0], whole(path)[0][:, 10:])
        assert not moved.closed
    with pytest.raises(ValueError, match="closed"):
        scenes.open_scene(file)


def test_a_geodataframe_gives_labels_ids_and_a_region(tmp_path):
    geopandas = pytest.importorskip("geopandas")
    shapes, names = plot_shapes(TRUTH)
    frame = geopandas.GeoDataFrame({"class": names}, geometry=shapes, crs=CRS).to_crs(4326)
    frame = frame.astype({"class": "category"}).set_axis(range(100, 120))
    path = write_raster(tmp_path / "a.tif", CUBE)
    pixels = scenes.training_pixels(path, frame)
    assert np.array_equal(pixels.arrays()[0], CUBE[plots(TRUTH) > 0])
    assert sorted(pixels.dataset().group_ids.values()) == list(range(100, 120))
    assert np.array_equal(whole(path, region=frame.geometry)[1] == "", plots(TRUTH) > 0)


def test_an_array_with_its_bands_first_is_told_so():
    planes = np.moveaxis(CUBE, 2, 0)
    for call in (lambda: scenes.fit(planes, TRUTH), lambda: scenes.predict(model(), planes)):
        with pytest.raises(ValueError, match=r"\(5, 48, 60\), with its bands first.*moveaxis"):
            call()


@pytest.mark.parametrize("keeps_attributes", [True, False])
def test_coordinates_that_mark_corners_do_not_shift_the_grid(keeps_attributes):
    xarray = pytest.importorskip("xarray")
    grid = rasterio.Affine(30, 0, 399_990, 0, -30, 5_799_990)
    corners = {"y": grid.f - 30.0 * np.arange(48), "x": grid.c + 30.0 * np.arange(60)}
    attributes = {"transform": grid, "crs": "epsg:32633"} if keeps_attributes else {}
    array = xarray.DataArray(CUBE, corners | {"epsg": 32633}, ("y", "x", "band"), attrs=attributes)
    for given in (array, array.assign_coords(x=array.x + 15, y=array.y - 15)):
        found = scenes.open_scene(given.isel(x=slice(2, None))).grid
        assert (found.transform, found.crs) == (grid * rasterio.Affine.translation(2, 0), CRS)
    assert scenes.open_scene(scenes.transform(model(), array)).grid.transform == grid
    pytest.importorskip("rioxarray")
    assert scenes.predict(model(), array).rio.transform(recalc=True) == grid


@pytest.mark.parametrize(
    "attributes",
    [{"valid_range": [100, 9000]}, {"valid_max": 9000}, {"missing_value": [12_345, 12_346]}],
)
@pytest.mark.parametrize("decoded", [False, True])
@pytest.mark.filterwarnings("ignore:.*multiple fill values")
def test_cf_attributes_mark_missing_values(attributes, decoded):
    xarray = pytest.importorskip("xarray")
    cube = CUBE.astype("int16")
    cube[0, :3, 1] = 12_345, 12_346, 9000
    data = xarray.Dataset({"a": (("y", "x", "band"), cube, attributes | {"scale_factor": 1e-4})})
    causes = whole(xarray.decode_cf(data) if decoded else data)[1]
    assert np.argwhere(causes != "").tolist() == [[0, 0], [0, 1]]


def test_a_crs_is_read_from_cf_parameters_or_from_latitudes():
    xarray, pyproj = pytest.importorskip("xarray"), pytest.importorskip("pyproj")
    parameters = pyproj.CRS(CRS).to_cf()
    del parameters["crs_wkt"]
    coordinates = {"y": 50 - 0.1 * np.arange(48), "x": 9 + 0.1 * np.arange(60)}
    array = xarray.DataArray(CUBE, coordinates, ("y", "x", "band"))
    data = xarray.Dataset({"a": array.assign_attrs(grid_mapping="utm"), "utm": ((), 0, parameters)})
    point = rasterio.warp.transform(scenes.open_scene(data).grid.crs, CRS, [4e5], [58e5])
    assert np.allclose(np.ravel(point), [4e5, 58e5], rtol=0, atol=0.01)
    assert scenes.open_scene(array.rename(y="Latitude", x="Longitude")).grid.crs == "EPSG:4326"


def test_axes_can_be_written_by_rioxarray(tmp_path, open_rasterio):
    array = open_rasterio(write_raster(tmp_path / "plain.tif", CUBE))
    scenes.transform(model(), array).rio.to_raster(tmp_path / "axes.tif")
    with rasterio.open(tmp_path / "axes.tif") as file:
        assert file.transform == TRANSFORM
        assert np.array_equal(np.moveaxis(file.read(), 0, 2), scenes.transform(model(), CUBE))


@pytest.mark.parametrize(
    "name", ["commas.csv", "semicolons.csv", "plain.parquet", "geo.parquet", ""]
)
def test_points_come_from_a_table_or_from_geoparquet(tmp_path, name):
    geopandas, pandas = pytest.importorskip("geopandas"), pytest.importorskip("pandas")
    shapes, _ = plot_shapes(TRUTH)
    points = geopandas.GeoSeries(shapes, crs=CRS).centroid.translate(15, -15)
    labels, degrees = TRUTH[6::12, 6::12].ravel(), points.to_crs(4326)
    table = pandas.DataFrame({"Latitude": degrees.y, "lon": degrees.x, "class": labels})
    table.loc[20] = np.nan, 13.5, 1
    table = table.astype({"class": int})
    table.to_csv(tmp_path / "commas.csv", index=False, encoding="utf-8-sig")
    table.to_csv(tmp_path / "semicolons.csv", index=False, sep=";", decimal=",")
    table.to_parquet(tmp_path / "plain.parquet")
    geopandas.GeoDataFrame({"class": labels}, geometry=points).to_parquet(tmp_path / "geo.parquet")
    scene = write_raster(tmp_path / "a.tif", CUBE)
    X, y, _ = scenes.training_pixels(scene, tmp_path / name if name else table, "class").arrays()
    assert np.array_equal(X, CUBE[6::12, 6::12].reshape(-1, 5))
    assert y.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("east,north,class\n1,2,a\n", "no columns of longitude and latitude.*east, north"),
        ("lon,lat,class\n52.3,113.5,a\n", "swapped"),
        ("lon,lat,class\n13.5,52N,a\n", "must be numbers.*52N"),
    ],
)
def test_a_table_that_places_no_points_is_refused(tmp_path, text, complaint):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        scenes.training_pixels(CUBE, tmp_path / "points.csv", "class")
