"""From polygons, points and label rasters to rows."""

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from scene_support import (
    CRS,
    NAMES,
    QUICK,
    box,
    counts,
    landscape,
    losses,
    plot_shapes,
    plots,
    write_bands,
    write_raster,
    write_shapes,
)
from scipy import ndimage

from bayesproj import scenes
from bayesproj.scenes.labels import pixels as reading_pixels
from bayesproj.scenes.labels import training
from bayesproj.scenes.reading.reader import Reader
from bayesproj.validation.splits import make_splits

CUBE, TRUTH = landscape()
PLOTS = plots(TRUTH)
SHAPES, LABELS = plot_shapes(TRUTH)
COUNTS = {name: int((at + 1 == PLOTS).sum()) for at, name in enumerate(NAMES)}


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", CUBE)


@pytest.fixture
def labelled(tmp_path, scene):
    def place(shapes, labels, crs=CRS, **options):
        path = write_shapes(tmp_path / "labels.gpkg", shapes, labels, crs)
        return scenes.training_pixels(scene, path, "class", **options)

    return place


def same_partition(first, second):
    pairs = set(zip(first.tolist(), second.tolist(), strict=True))
    return len(pairs) == len(set(first.tolist())) == len(set(second.tolist()))


@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".geojson", ".fgb"])
def test_polygons_give_their_pixels_and_groups(tmp_path, scene, suffix):
    path = write_shapes(tmp_path / f"plots{suffix}", SHAPES, LABELS)
    pixels = scenes.training_pixels(scene, path, "class")
    X, y, groups = pixels.arrays()
    assert np.array_equal(X, CUBE[PLOTS > 0])
    assert y.tolist() == [NAMES[value - 1] for value in PLOTS[PLOTS > 0]]
    assert same_partition(groups, ndimage.label(PLOTS)[0][PLOTS > 0])
    dataset = pixels.dataset()
    assert dataset.group_counts == {name: LABELS.count(name) for name in NAMES}
    assert (dataset.grouping, dataset.skipped) == ("polygon", ())


def test_default_priors_are_the_shares_of_the_training_pixels(labelled, scene):
    shares = np.array(list(COUNTS.values())) / sum(COUNTS.values())
    assert np.allclose(scenes.fit(labelled(SHAPES, LABELS), **QUICK).priors_, shares)
    assert np.allclose(scenes.fit(scene, PLOTS, **QUICK).priors_, shares)


@pytest.mark.parametrize("stripe_pixels", [120, 2**21])
@pytest.mark.parametrize("turn", [0, 25])
def test_a_pixel_trains_when_its_centre_is_inside(tmp_path, monkeypatch, stripe_pixels, turn):
    monkeypatch.setattr(reading_pixels, "_STRIPE_PIXELS", stripe_pixels)
    cos, sin = 30 * np.cos(np.radians(turn)), 30 * np.sin(np.radians(turn))
    transform = rasterio.Affine(cos, sin, 4e5, sin, -cos, 58e5)
    rows, columns = np.indices(TRUTH.shape) + 0.5
    x, y = 4e5 + cos * columns + sin * rows, 58e5 + sin * columns - cos * rows
    centre = shapely.Point(x[20, 50] + 1, y[20, 50] + 2)
    ring = centre.buffer(500).difference(centre.buffer(200))
    path = write_shapes(tmp_path / "ring.gpkg", [ring], ["a"])
    scene = write_raster(tmp_path / "turned.tif", CUBE, transform=transform)
    X, _, _ = scenes.training_pixels(scene, path, "class").arrays()
    assert np.array_equal(X, CUBE[shapely.contains_xy(ring, x, y)])


def test_lines_label_pixels_too(labelled):
    road = shapely.LineString([box(4, 3, 1, 1).centroid, box(4, 9, 1, 1).centroid])
    assert np.array_equal(labelled([road], ["road"]).arrays()[0], CUBE[4, 3:10])


def test_all_touched_takes_the_edge_too(labelled):
    shapes = [box(2.7, 2.7, 3.6, 3.6), box(20, 20, 2, 2).buffer(-1)]
    assert counts(labelled(shapes, ["a", "b"]).dataset()) == {"a": 9, "b": 4}
    assert counts(labelled(shapes, ["a", "b"], all_touched=True).dataset()) == {"a": 25, "b": 4}


def test_polygons_in_another_crs_are_reprojected(labelled):
    moved = shapely.transform(SHAPES, lambda xy: np.transpose(warp.transform(CRS, 4326, *xy.T)))
    beyond_the_projection = shapely.box(104, -1, 106, 1)
    dataset = labelled([*moved, beyond_the_projection], [*LABELS, "crop"], "EPSG:4326").dataset()
    assert counts(dataset) == COUNTS
    assert losses(dataset) == {(1, "polygon", "outside the scene", "crop")}


@pytest.mark.parametrize("crs", ["EPSG:32634", "EPSG:4326"])
def test_without_overlap_both_extents_are_shown(labelled, crs):
    extents = f"x 400060 to 401740.*{crs}.*x 400000 to 401800, y 5798560 to 5800000.*32633"
    with pytest.raises(ValueError, match=extents):
        labelled(SHAPES, LABELS, crs)


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
@pytest.mark.parametrize("scene_crs", [None, CRS])
def test_without_a_crs_the_coordinates_are_taken_as_one_system(tmp_path, suffix, scene_crs):
    scene = write_raster(tmp_path / "a.tif", CUBE, crs=scene_crs)
    path = write_shapes(tmp_path / f"a{suffix}", SHAPES, LABELS, crs=None)
    dataset = scenes.training_pixels(scene, path, "class").dataset()
    assert counts(dataset) == COUNTS
    assert bool(dataset.notes) == bool(scene_crs)


@pytest.mark.parametrize("down", [1, -1])
def test_polygons_on_an_image_without_coordinates_count_in_pixels(tmp_path, down):
    shapes, _ = plot_shapes(TRUTH, rasterio.Affine(1, 0, 0, 0, down, 0))
    path = write_shapes(tmp_path / "a.shp", shapes, LABELS, crs=None)
    assert np.array_equal(scenes.training_pixels(CUBE, path, "class").arrays()[0], CUBE[PLOTS > 0])


def test_one_multipolygon_for_each_class_is_split_into_its_polygons(labelled):
    merged = [shapely.MultiPolygon(list(np.array(SHAPES)[np.array(LABELS) == n])) for n in NAMES]
    dataset = labelled(merged, NAMES).dataset()
    assert counts(dataset) == COUNTS
    assert dataset.group_counts == {name: LABELS.count(name) for name in NAMES}


def test_bad_shapes_are_repaired_or_counted(labelled):
    x, y, east, north = box(0, 0, 10, 20).bounds
    bow_tie = shapely.Polygon([(x, y), (east, north), (east, y), (x, north)])
    shapes = {
        "bow tie": (bow_tie, "a"),
        "overlapped": (box(20, 0, 4, 4), "a"),
        "overlapping": (box(22, 2, 4, 4), "b"),
        "overlapping its own class": (box(24, 4, 4, 4), "b"),
        "sliver": (box(30, 0, 0.2, 9), "b"),
        "elsewhere": (box(-50, 0, 4, 4), "c"),
        "unnamed": (box(40, 0, 4, 4), None),
        "shapeless": (None, "a"),
    }
    dataset = labelled(*zip(*shapes.values(), strict=True)).dataset()
    assert counts(dataset) == {"a": 100 + 12, "b": 12 + 12}
    assert losses(dataset) == {
        (4, "pixel", "claimed by more than one class", None),
        (1, "polygon", "no pixel of its own", "b"),
        (1, "polygon", "outside the scene", "c"),
        (1, "shape", "no value in the field 'class'", None),
        (1, "shape", "no geometry", None),
    }
    assert dataset.notes == ("Repaired 1 invalid polygon.",)


def test_a_class_drawn_too_small_stops_the_run(labelled):
    with pytest.raises(ValueError, match=r"class 'road' has no pixels.*--all-touched"):
        labelled([*SHAPES, box(0, 0, 0.3, 30)], [*LABELS, "road"]).dataset()


def test_points_take_the_pixel_that_they_lie_in(labelled):
    places = [(0, 0, 7), (5, 9, 7), (5, 9, 7), (5, 10, 7), (9, 9, 7), (9, 9, 0), (47, 59, 0)]
    places += [(48, 3, 0), (3, -1, 0), (30, 30, 0)]
    points = [box(row, column, 1, 1).centroid for row, column, _ in places]
    pixels = labelled(points, [label for *_, label in places])
    X, y, groups = pixels.arrays()
    assert np.array_equal(X, CUBE[[0, 5, 5, 30, 47], [0, 9, 10, 30, 59]])
    assert y.tolist() == [7, 7, 7, 0, 0]
    assert same_partition(groups, np.array([0, 1, 1, 2, 3]))
    dataset = pixels.dataset()
    assert losses(dataset) == {
        (2, "point", "outside the scene", 0),
        (2, "point", "no pixel of its own", 7),
        (1, "point", "no pixel of its own", 0),
        (1, "pixel", "claimed by more than one class", None),
    }


def test_a_misspelt_or_missing_field_lists_the_fields(tmp_path, scene):
    path = write_shapes(tmp_path / "a.shp", SHAPES, LABELS)
    for field in ("clas", None):
        with pytest.raises(ValueError, match=r"a\.shp .* Its fields: n, class\."):
            scenes.training_pixels(scene, path, field)


def test_several_layers_with_the_field_ask_for_one(tmp_path, scene):
    path = write_shapes(tmp_path / "a.gpkg", SHAPES, LABELS, layer="train")
    write_shapes(path, SHAPES[:2], LABELS[:2], layer="roads", field="kind")
    assert counts(scenes.training_pixels(scene, path, "class").dataset()) == COUNTS
    write_shapes(path, SHAPES[:2], LABELS[:2], layer="test")
    with pytest.raises(ValueError, match=r"train, test\. Name one with --layer"):
        scenes.training_pixels(scene, path, "class")
    assert len(scenes.training_pixels(scene, path, "class", layer="test").arrays()[1]) == 128


@pytest.mark.parametrize("name", ["a.shp", "a.dbf", "a.shx", "a.gpkg", "a.geojson", "a.fgb"])
def test_truncated_polygons_are_named(tmp_path, scene, name):
    broken = tmp_path / name
    path = broken.with_suffix(".shp") if name in ("a.dbf", "a.shx") else broken
    write_shapes(path, SHAPES, LABELS)
    broken.write_bytes(broken.read_bytes()[: broken.stat().st_size * 3 // 4])
    with pytest.raises(OSError, match=path.name):
        scenes.training_pixels(scene, path, "class")


@pytest.mark.parametrize(
    ("declared", "unlabelled", "classes"),
    [
        (None, "auto", [43, 65, 40_000]),
        (65, "auto", [0, 43, 40_000]),
        (None, 43, [0, 65, 40_000]),
        (0, None, [0, 43, 65, 40_000]),
    ],
)
def test_which_value_of_a_label_raster_is_no_class(tmp_path, scene, declared, unlabelled, classes):
    ids = np.array([0, 43, 65, 40_000], np.uint16)[PLOTS]
    path = write_raster(tmp_path / "ids.tif", ids, nodata=declared)
    dataset = scenes.training_pixels(scene, path, unlabelled=unlabelled).dataset()
    assert counts(dataset) == {value: (ids == value).sum() for value in classes}
    assert dataset.grouping == "patch"


def test_floating_point_labels_are_whole_numbers_or_refused():
    _, y, _ = scenes.training_pixels(CUBE, np.where(PLOTS, PLOTS, np.nan)).arrays()
    assert y.dtype.kind == "i"
    assert np.array_equal(y, PLOTS[PLOTS > 0])
    with pytest.raises(ValueError, match="continuous"):
        scenes.training_pixels(CUBE, PLOTS / 7).dataset()


@pytest.mark.parametrize("nodata", [None, 9])
def test_a_label_raster_on_another_grid_is_read_at_pixel_centres(tmp_path, scene, nodata):
    finer = np.kron(np.where(PLOTS, PLOTS, nodata or 0)[12:, 24:], np.ones((3, 3), np.uint8))
    transform = rasterio.Affine(10, 0, 400_720, 0, -10, 5_799_640)
    path = write_raster(tmp_path / "fine.tif", finer, transform=transform, nodata=nodata)
    X, _, _ = scenes.training_pixels(scene, path).arrays()
    assert np.array_equal(X, CUBE[12:, 24:][PLOTS[12:, 24:] > 0])


def test_labels_that_do_not_fit_are_refused(tmp_path, scene):
    with pytest.raises(ValueError, match="60 × 48 pixels, and the scene 48 × 60"):
        scenes.training_pixels(scene, PLOTS.T)
    with pytest.raises(ValueError, match="has 5 bands, but a label raster has one"):
        scenes.training_pixels(CUBE, scene)
    with pytest.raises(ValueError, match="labels no pixel"):
        scenes.training_pixels(scene, 0 * PLOTS).dataset()
    with pytest.raises(ValueError, match=r"nothing in .*far\.tif overlaps"):
        scenes.training_pixels(scene, write_raster(tmp_path / "far.tif", PLOTS, crs="EPSG:32634"))
    truth = write_raster(tmp_path / "truth.tif", PLOTS)
    for labels in (truth, PLOTS):
        with pytest.raises(ValueError, match=r"truth\.tif .* holds the labels themselves"):
            scenes.fit([scene, truth], labels)


@given(seed=st.integers(0, 999), rows=st.sampled_from([1, 2, 4, 32]), blank=st.floats(0, 0.6))
def test_patches_are_those_of_scipy_whatever_the_stripes(seed, rows, blank):
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random((19, 11)) < blank, 0, rng.integers(1, 4, (19, 11)))
    patches = sum(
        1000 * v * (labels == v) + ndimage.label(labels == v, np.ones((3, 3)))[0] for v in (1, 2, 3)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading_pixels, "_STRIPE_PIXELS", 11 * rows)
        _, _, groups = scenes.training_pixels(CUBE[:19, :11], labels).arrays()
    assert same_partition(groups, patches[labels > 0])


def test_the_sample_and_its_groups_do_not_depend_on_stripes(monkeypatch):
    cube, truth = landscape(160, 160, 3)
    whole = scenes.training_pixels(cube, truth).dataset(seed=3).summary
    monkeypatch.setattr(reading_pixels, "_STRIPE_PIXELS", 160 * 8)
    monkeypatch.setattr(training, "MOST_BYTES", 50_000)
    striped = scenes.training_pixels(cube, truth).dataset(seed=3).summary
    assert len(whole.sample) < truth.size
    assert np.array_equal(whole.sample.X, striped.sample.X)
    assert np.array_equal(whole.sample.groups, striped.sample.groups)
    assert np.allclose(whole.statistics.scatters, striped.statistics.scatters)


def test_a_single_patch_is_held_out_in_blocks_and_says_so():
    labels = np.where(PLOTS == 3, 0, PLOTS)
    labels[:2, 5:55] = 3
    labels[2] = 0
    pixels = scenes.training_pixels(CUBE, labels)
    _, y, groups = pixels.arrays()
    assert same_partition(groups[y == 3], np.tile(np.arange(50) // 10, 2))
    dataset = pixels.dataset()
    assert dataset.group_counts[3] == 1
    assert "spatial blocks of it stand in for '3'" in dataset.notes[0]
    for train, test in make_splits(dataset.summary):
        assert not set(groups[train]) & set(groups[test])
        assert 3 in y[test]


def test_missing_pixels_are_counted_by_class(tmp_path):
    cube = CUBE.astype(np.float32)
    cube[2, 2:5, 1], cube[2, 14:16, 3] = -9999, np.nan
    dataset = scenes.training_pixels(write_bands(tmp_path, cube, nodata=-9999), PLOTS).dataset()
    assert losses(dataset) == {
        (3, "pixel", "nodata in a band (--nodata none overrides)", 1),
        (2, "pixel", "nodata in a band (--nodata none overrides)", 3),
    }
    assert sum(counts(dataset).values()) == (PLOTS > 0).sum() - 5


def test_a_band_that_masks_a_whole_class_stops_the_run(tmp_path):
    cube = CUBE.copy()
    cube[TRUTH == 2, 3] = 0
    scene = write_raster(tmp_path / "a.tif", cube, nodata=0)
    path = write_shapes(tmp_path / "a.shp", SHAPES, LABELS)
    complaint = f"class 'forest' has no pixels left: {COUNTS['forest']} are nodata .* band 4"
    with pytest.raises(ValueError, match=complaint):
        scenes.fit(scene, path, "class")
    for remedy in ({"bands": "1-3,5"}, {"nodata": None}):
        pixels = scenes.training_pixels(scenes.open_scene(scene, **remedy), path, "class")
        assert counts(pixels.dataset()) == COUNTS


def test_only_windows_with_labels_are_read(tmp_path, monkeypatch):
    scene = write_raster(tmp_path / "a.tif", np.ones((1024, 1024), np.uint8), tiled=True)
    path = write_shapes(tmp_path / "a.shp", [box(5, 5, 4, 4), box(900, 990, 6, 6)], ["a", "b"])
    seen, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, at: seen.append(at.shape) or read(self, at))
    scenes.training_pixels(scene, path, "class").dataset()
    assert seen == [(4, 4), (6, 6)]


def test_a_label_raster_with_alpha_is_read_on_another_grid(tmp_path, scene):
    ids = np.dstack([TRUTH, np.where(PLOTS, 255, 0)]).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    transform = rasterio.Affine(15, 0, 400_000, 0, -15, 5_800_000)
    path = write_raster(tmp_path / "ids.tif", ids, transform=transform, alpha="yes")
    assert np.array_equal(scenes.training_pixels(scene, path).arrays()[0], CUBE[PLOTS > 0])


def test_a_crs_on_another_datum_is_another_crs(tmp_path):
    own = "+proj=utm +zone=33 +ellps=intl +towgs84=-225,-65,9 +units=m"
    moved = shapely.transform(SHAPES, lambda xy: np.transpose(warp.transform(23033, own, *xy.T)))
    assert shapely.distance(moved[0].centroid, SHAPES[0].centroid) > 100
    scene = write_raster(tmp_path / "a.tif", CUBE, crs="EPSG:23033")
    path = write_shapes(tmp_path / "a.gpkg", moved, LABELS, rasterio.CRS.from_string(own).to_wkt())
    assert np.array_equal(scenes.training_pixels(scene, path, "class").arrays()[0], CUBE[PLOTS > 0])


def test_a_long_edge_bends_as_its_own_crs_has_it(tmp_path, scene):
    (x,), (y,) = warp.transform(CRS, 4326, [400_900], [5_799_280])
    path = write_shapes(
        tmp_path / "a.gpkg", [shapely.box(x - 2, y, x + 2, y + 1)], ["a"], "EPSG:4326"
    )
    assert len(scenes.training_pixels(scene, path, "class").arrays()[0]) == pytest.approx(
        1440, abs=60
    )


def test_longitudes_may_count_on_to_360(tmp_path):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 150, 0, -1, 24)}
    scene = write_raster(tmp_path / "a.tif", CUBE, **place)
    path = write_shapes(tmp_path / "a.gpkg", [shapely.box(-170, 20, -168, 24)], ["a"], "EPSG:4326")
    X, _, _ = scenes.training_pixels(scene, path, "class").arrays()
    assert np.array_equal(X, CUBE[:4, 40:42].reshape(-1, 5))


def test_ground_control_points_place_the_shapes_unless_they_disagree(tmp_path):
    def placed(error):
        points = [
            GroundControlPoint(row, column, 400_000 + 30 * column, 5_800_000 - 30 * row)
            for row, column in ((0, 0), (0, 60), (48, 0), (48, 60))
        ]
        points[0].x += error
        return write_raster(tmp_path / "a.tif", CUBE, transform=None, gcps=points)

    path = write_shapes(tmp_path / "a.gpkg", SHAPES, LABELS)
    assert np.array_equal(
        scenes.training_pixels(placed(0), path, "class").arrays()[0], CUBE[PLOTS > 0]
    )
    with pytest.raises(ValueError, match="only one is rectified"):
        scenes.training_pixels(placed(0), write_raster(tmp_path / "ids.tif", PLOTS))
    with pytest.raises(ValueError, match="control points disagree by"):
        scenes.training_pixels(placed(600), path, "class")


def test_a_scene_with_only_rpcs_takes_labels_in_pixels_alone(tmp_path):
    terms = {
        f"{axis}_{part}_coeff": [1] + [0] * 19
        for axis in ("line", "samp")
        for part in ("num", "den")
    }
    terms |= {
        f"{axis}_{part}": 1
        for axis in ("line", "samp", "lat", "long", "height")
        for part in ("off", "scale")
    }
    scene = write_raster(tmp_path / "a.tif", CUBE, crs=None, transform=None, rpcs=RPC(**terms))
    shapes, _ = plot_shapes(TRUTH, rasterio.Affine.identity())
    with pytest.raises(ValueError, match=r"RPCs.*Rectify"):
        scenes.training_pixels(
            scene, write_shapes(tmp_path / "a.shp", shapes, LABELS, "EPSG:4326"), "class"
        )
    path = write_shapes(tmp_path / "b.shp", shapes, LABELS, None)
    assert counts(scenes.training_pixels(scene, path, "class").dataset()) == COUNTS


def test_kml_with_a_folder_for_each_class_is_read_whole(tmp_path, scene):
    def placemark(shape, name):
        corners = zip(*warp.transform(CRS, 4326, *shapely.get_coordinates(shape).T), strict=True)
        ring = f"<LinearRing><coordinates>{' '.join(f'{x},{y}' for x, y in corners)}</coordinates>"
        outline = f"<Polygon><outerBoundaryIs>{ring}</LinearRing></outerBoundaryIs></Polygon>"
        return f"<Placemark><name>{name.upper()}</name>{outline}</Placemark>"

    folders = [
        f"<Folder><name>{name}</name>"
        + "".join(placemark(shape, name) for shape in np.array(SHAPES)[np.array(LABELS) == name])
        + "</Folder>"
        for name in NAMES
    ]
    path = tmp_path / "a.kml"
    path.write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(folders)}</Document></kml>'
    )
    assert counts(scenes.training_pixels(scene, path).dataset()) == COUNTS
    by_name = counts(scenes.training_pixels(scene, path, "Name").dataset())
    assert by_name == {name.upper(): count for name, count in COUNTS.items()}


def with_fields(path, **fields):
    columns = [
        np.array(each, object if isinstance(each[0], str) else None) for each in fields.values()
    ]
    pyogrio.raw.write(
        path, shapely.to_wkb(SHAPES), columns, list(fields), crs=CRS, geometry_type="Polygon"
    )
    return path


def test_a_dataset_knows_its_pixels_places_ids_and_colours(tmp_path, scene):
    colours = [{"crop": "#ff0", "forest": "green", "water": "wet"}[name] for name in LABELS]
    path = with_fields(tmp_path / "a.gpkg", name=LABELS, Color=colours)
    dataset = scenes.training_pixels(scene, path, "name").dataset()
    sample = dataset.summary.sample
    assert np.array_equal(sample.X, CUBE.reshape(-1, 5)[sample.numbers])
    rows, columns = np.divmod(sample.numbers, 60)
    ids = [dataset.group_ids[group] for group in sample.groups]
    assert np.array_equal(ids, rows // 12 * 5 + columns // 12 + 1)
    assert dataset.colours == {"crop": "#ffff00", "forest": "#008000"}


def test_fill_in_a_label_raster_is_no_class(tmp_path, scene):
    ids = np.where(np.arange(60) < 12, -9999, PLOTS.astype(np.int16))
    declared = write_raster(tmp_path / "ids.tif", ids, nodata=-9999)
    for labels, unlabelled in ((ids, "auto"), (declared, 0)):
        dataset = scenes.training_pixels(scene, labels, unlabelled=unlabelled).dataset()
        assert list(counts(dataset)) == [1, 2, 3]


def test_several_files_of_labels_add_up_whatever_their_kind(tmp_path, scene):
    """One file has numbers in another CRS, one has text, and one is a raster."""
    ids = [NAMES.index(name) + 1 for name in LABELS]
    moved = shapely.transform(SHAPES, lambda xy: np.transpose(warp.transform(CRS, 4326, *xy.T)))
    files = [
        write_shapes(tmp_path / "a.gpkg", moved[:6], ids[:6], "EPSG:4326"),
        write_shapes(tmp_path / "b.shp", SHAPES[5:10], [*map(str, ids[5:10])]),
        write_raster(tmp_path / "c.tif", np.where(np.arange(48)[:, None] < 24, 0, PLOTS)),
    ]
    pixels = scenes.training_pixels(scene, files, "class")
    X, y, groups = pixels.arrays()
    assert np.array_equal(X, CUBE[PLOTS > 0])
    assert np.array_equal(y, PLOTS[PLOTS > 0].astype(str))
    assert same_partition(groups, ndimage.label(PLOTS)[0][PLOTS > 0])
    assert {"6 of a.gpkg", "4 of b.shp"} <= set(pixels.dataset().group_ids.values())


def test_a_pixel_that_two_files_give_different_classes_is_left_out(tmp_path, scene):
    files = [write_shapes(tmp_path / "a.gpkg", SHAPES, LABELS)]
    files.append(write_shapes(tmp_path / "b.gpkg", [box(0, 0, 4, 5)], ["water"]))
    dataset = scenes.training_pixels(scene, files, "class").dataset()
    assert losses(dataset) == {(6, "pixel", "claimed by more than one class", None)}
    assert counts(dataset) == COUNTS | {"crop": COUNTS["crop"] - 6, "water": COUNTS["water"] + 14}


def test_pixels_beyond_the_sample_can_be_read_again():
    cube, truth = landscape(160, 160, 3)
    batches = list(scenes.training_pixels(cube, truth).dataset().summary.batches())
    assert len(batches) > 1
    assert sum(rows.X[rows.y == 2].sum() for rows in batches) == cube[truth == 2].sum()
