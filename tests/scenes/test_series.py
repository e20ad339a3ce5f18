"""Time series: dates, the calendar of a model, composites, and what a model remembers."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scene_support import QUICK, landscape, model, whole, write_bands, write_raster

import bayesproj
from bayesproj import scenes
from bayesproj.scenes.mapping.matching import aligned, matched
from bayesproj.scenes.reading.series import date_of_file, middle_of_period
from bayesproj.statistics.dataset import BandIdentity, Imagery

CUBE, TRUTH = landscape()
CLOUD = np.indices(TRUTH.shape)[0] < 10
pytestmark = pytest.mark.filterwarnings("ignore::bayesproj.runtime.wording.FitNote")


def days(first, step, count):
    return [date.fromisoformat(first) + timedelta(step * at) for at in range(count)]


def calendar(dates, name="ndvi"):
    return Imagery(tuple(BandIdentity(name, day) for day in dates))


def ramp(folder, dates, pattern="ndvi_{}.tif"):
    """A file for each date, whose value is the number of days since the end of 2021."""
    return [
        write_raster(folder / pattern.format(day), np.full((2, 2), (day - date(2021, 12, 31)).days))
        for day in dates
    ]


def values_at_a_pixel(scene):
    return whole(scene)[0][0, 0].tolist()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("ndvi_2023-05-01.tif", "2023-05-01"),
        ("X2023.05.01.tif", "2023-05-01"),
        ("T33UUU_20230501T100031_B02_10m.jp2", "2023-05-01"),
        ("LC08_L2SP_201024_20230501_20230509_02_T1_SR_B2.TIF", "2023-05-01"),
        ("LE70220491999322EDC01_stack.gtif", "1999-11-18"),
        ("HLS.S30.T33TUL.2023121T100559.v2.0.B02.tif", "2023-05-01"),
        ("MOD13Q1.A2024122.h12v10.061.2024140123456.tif", "2024-05-01"),
        ("run_2025-01-09/2023_05_01/B02.tif", "2023-05-01"),
        ("tiles/2023/05/01/B02.tif", "2023-05-01"),
        ("ndvi_2023-05.tif", "2023-05-15"),
        ("farm_2023.tif", "None"),
        ("export-0000020480-0000002048.tif", "None"),
        ("plot_20231399.tif", "None"),
    ],
)
def test_a_date_is_read_from_a_path(path, expected):
    assert str(date_of_file(path)) == expected


@settings(max_examples=20)
@given(st.integers(5, 40), st.integers(0, 9), st.sampled_from(["2021-04-10", "2020-11-20"]))
def test_a_series_of_any_rhythm_is_interpolated_to_the_calendar(tmp_path_factory, step, lag, first):
    wanted = days(first, 20, 6)
    next_year = [day + timedelta(365) for day in wanted]
    offered = days(str(next_year[0] - timedelta(lag)), step, 110 // step + 2)
    scene = scenes.open_scene(ramp(tmp_path_factory.mktemp("series"), offered))
    expected = [(day - date(2021, 12, 31)).days for day in next_year]
    assert values_at_a_pixel(aligned(scene, calendar(wanted))) == pytest.approx(expected, abs=2.01)


def test_a_date_with_nothing_near_is_missing_and_leaves_no_pixel_out(tmp_path):
    scene = scenes.open_scene(ramp(tmp_path, days("2022-01-31", 30, 4)))
    placed = aligned(scene, calendar(days("2021-01-01", 30, 4)))
    values, causes = whole(placed)
    assert np.array_equal(values[0, 0], [np.nan, 31, 61, 91], equal_nan=True)
    assert not (causes != "").any()
    assert "Missing values stand for 2022-01-01" in " ".join(placed.notes)


def test_under_a_cloud_the_date_on_the_other_side_serves_alone(tmp_path):
    paths = ramp(tmp_path, days("2022-01-05", 10, 7))
    write_raster(paths[3], np.array([[-1, 35], [35, 35]]), nodata=-1)
    values, causes = whole(aligned(scenes.open_scene(paths), calendar(days("2022-01-09", 30, 3))))
    assert np.allclose(values[:, :, 1], [[45, 39], [39, 39]])
    assert not (causes != "").any()


@pytest.mark.parametrize(
    ("offered", "complaint"),
    [
        (days("2022-09-01", 15, 6), r"2021-04-01 to .* \(2022-09-01 to .* different seasons"),
        (days("2022-04-01", 30, 18), "season twice: from 2022-04-01 and from 2023-04-01"),
        (days("2022-04-01", 30, 1), "at most 1 of the model's"),
    ],
)
def test_another_season_is_refused_by_its_dates(tmp_path, offered, complaint):
    with pytest.raises(ValueError, match=complaint):
        aligned(scenes.open_scene(ramp(tmp_path, offered)), calendar(days("2021-04-01", 30, 5)))


@pytest.mark.parametrize(
    "pattern", ["{}.tif", "S2A_{:%Y%m%d}_NDVI.tif", "farm_{:%Y%j}_ndvi.tif", "{0:%j}_{0}_ndvi.tif"]
)
def test_a_series_is_found_however_its_files_are_named(tmp_path, pattern):
    scene = scenes.open_scene(ramp(tmp_path, days("2022-01-10", 10, 3), pattern))
    assert values_at_a_pixel(aligned(scene, calendar(days("2021-01-15", 10, 2)))) == [15, 25]


def test_two_images_of_one_day_keep_their_order(tmp_path):
    names = ("ndvi_20220501T0900", "ndvi_20220501T1100", "ndvi_20220601T0900")
    scene = scenes.open_scene(write_bands(tmp_path, CUBE, "{}.tif", names))
    assert np.array_equal(whole(aligned(scene, scene.imagery))[0], CUBE[:, :, :3])


def test_another_band_is_not_taken_for_the_model_s(tmp_path):
    scene = scenes.open_scene(ramp(tmp_path, days("2022-01-10", 10, 3), "evi_{}.tif"))
    with pytest.raises(ValueError, match="lacks ndvi"):
        aligned(scene, calendar(days("2021-01-10", 10, 3)))


def test_dates_come_from_descriptions_and_from_a_time_axis(tmp_path):
    xarray = pytest.importorskip("xarray")
    dates = days("2022-05-01", 30, 2)
    names = [f"{day:%Y%m%d}_T33UUU_{band}" for day in dates for band in ("red", "nir")]
    path = write_raster(tmp_path / "a.tif", CUBE[:, :, :4], names)
    fitted = scenes.fit(path, TRUTH, **QUICK)
    assert fitted.imagery.bands == tuple(BandIdentity(b, d) for d in dates for b in ("red", "nir"))
    later = np.array(["2023-06-02", "2023-04-29"], "M8[ns]")
    cubes = {"nir": CUBE[:, :, [3, 1]], "red": CUBE[:, :, [2, 0]]}
    data = xarray.Dataset({k: (("y", "x", "time"), v) for k, v in cubes.items()}, {"time": later})
    assert np.array_equal(scenes.predict(fitted, data), TRUTH)
    assert np.array_equal(scenes.predict(fitted, CUBE[:, :, :4]), TRUTH)


def test_a_model_of_one_date_applies_to_any_one_date(tmp_path):
    def image(day):
        return write_raster(tmp_path / f"{day}.tif", CUBE, [f"{day}_B{n}" for n in range(5)])

    fitted = scenes.fit(image("20220501"), TRUTH, **QUICK)
    assert np.array_equal(scenes.predict(fitted, image("20231120")), TRUTH)


def test_a_model_without_a_calendar_matches_dates_in_turn(tmp_path):
    names = ("ndvi", "ndvi_2", "ndvi_3", "ndvi_4", "ndvi_5")
    old = replace(model(), imagery=None, features=replace(model().features, names=names))
    dates = enumerate(days("2022-01-01", 70, 5))
    paths = [write_raster(tmp_path / f"ndvi_{day}.tif", CUBE[:, :, at]) for at, day in dates]
    assert np.array_equal(scenes.predict(old, paths[::-1]), TRUTH)


def test_a_composite_is_the_median_of_its_period_s_usable_values(tmp_path):
    rng, dates = np.random.default_rng(0), days("2022-05-02", 6, 10)
    cube = rng.integers(1000, 2000, (6, 7, 10)).astype("int16")
    cube[rng.random(cube.shape) < 0.4] = -1
    paths = [
        write_raster(tmp_path / f"red_{day}.tif", cube[:, :, at], nodata=-1, scales=[at + 1])
        for at, day in enumerate(dates)
    ]
    paths.append(write_raster(tmp_path / "dem.tif", cube[:, :, 0]))
    scene = scenes.open_scene(paths, every="month")
    assert scene.names == ("red 2022-05", "red 2022-06", "dem")
    usable = np.ma.masked_less(cube, 0) * np.arange(1.0, 11)
    expected = np.ma.median(usable.reshape(6, 7, 2, 5), axis=3).filled(np.nan)
    assert np.array_equal(whole(scene, (4, 4))[0][:, :, :2], expected, equal_nan=True)


def test_periods_are_the_same_in_every_year():
    middles = {
        middle_of_period(day, "16d").timetuple().tm_yday for day in days("2023-01-01", 1, 800)
    }
    assert middles == set(range(9, 365, 16))
    with pytest.raises(ValueError, match="such as 16d"):
        middle_of_period(date(2023, 1, 1), "weekly")
    with pytest.raises(ValueError, match="no band has several dates"):
        scenes.open_scene(CUBE, every="month")


def test_each_date_has_its_own_mask(tmp_path):
    paths = [write_raster(tmp_path / f"s_2022050{day}.tif", CUBE[:, :, :2]) for day in (1, 9)]
    clouds = {"2022-05-09": CLOUD, "20220501": CLOUD[::-1], "20220601": CLOUD}
    masks = [write_raster(tmp_path / f"c_{day}.tif", at.astype("u1")) for day, at in clouds.items()]
    missing = np.isnan(whole(paths, mask=masks[:2], gaps=True)[0])
    assert np.array_equal(missing, np.dstack([CLOUD[::-1], CLOUD]).repeat(2, axis=2))
    as_a_shell_expands = whole([*paths, masks[1]], mask=masks[0], gaps=True)[0]
    assert np.array_equal(np.isnan(as_a_shell_expands), missing)
    assert np.array_equal(whole(paths, mask=masks[2], gaps=True)[1] == "MASKED", CLOUD)
    with pytest.raises(ValueError, match=r"c_20220601\.tif is for 2022-06-01"):
        scenes.open_scene(paths, mask=masks)


def test_a_saved_model_reads_the_next_scene_as_it_read_its_own(tmp_path):
    def year(number):
        cube = np.dstack([CUBE[:, :, :2], np.where(CLOUD, 4, 1).astype("uint16")])
        cube[-1, :, 0] = 7
        dates = days(f"{number}-05-05", 15, 4)
        return [write_raster(tmp_path / f"{day}.tif", cube) for day in dates]

    options = {"mask": 3, "mask_values": "2,4", "nodata": [7, 8], "every": "month"}
    scenes.fit(scenes.open_scene(year(2022), **options), TRUTH, **QUICK).save(tmp_path / "m.json")
    fitted = bayesproj.load(tmp_path / "m.json")
    scene = matched(fitted, year(2023))[1]
    for found, expected in zip(whole(scene), whole(year(2023), **options), strict=True):
        assert np.array_equal(found, expected, equal_nan=found.dtype.kind == "f")
    assert "--gaps, --nodata, --every, --mask-values, --mask." in " ".join(scene.notes)
    strict = matched(fitted, scenes.open_scene(year(2023), gaps=False))[1]
    assert set(whole(strict)[1][-1]) == {"NODATA"}


def test_a_model_keeps_the_values_of_a_mask_but_not_its_file():
    codes = np.where(CLOUD, 9, 4)
    fitted = scenes.fit(scenes.open_scene(CUBE, mask=codes, mask_values="8-10"), TRUTH, **QUICK)
    found = scenes.predict(fitted, scenes.open_scene(CUBE, mask=codes[::-1]))
    assert np.array_equal(found.mask, CLOUD[::-1])
    assert "has no such mask" in matched(fitted, CUBE)[1].notes[0]


@pytest.mark.parametrize(
    ("options", "scale", "offset"),
    [({"scale": 0.5, "offset": -3}, 0.5, -3), ({"offset": 1}, 2, 1), ({"scale": 4}, 4, 20)],
)
def test_a_scale_and_an_offset_replace_the_declared_ones(tmp_path, options, scale, offset):
    path = write_raster(tmp_path / "a.tif", CUBE, scales=[2] * 5, offsets=[10] * 5)
    assert np.array_equal(whole(path, **options)[0], CUBE * float(scale) + offset)
