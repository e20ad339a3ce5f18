"""Maps of change: transitions by name, on any grids, and their assessment."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scene_support import CRS, landscape, model, read, write_raster

from bayesproj import scenes
from bayesproj.cli import main


def named_map(path, ids, names, **options):
    """A map from another program, whose names are categories in its sidecar."""
    write_raster(path, ids.astype(np.uint8), nodata=0, **options)
    categories = "".join(f"<Category>{name}</Category>" for name in ["", *names])
    band = f'<PAMRasterBand band="1"><CategoryNames>{categories}</CategoryNames></PAMRasterBand>'
    path.with_name(f"{path.name}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    return path


def hectares(found):
    return {(each["from"], each["to"]): each["mapped_ha"] for each in found.transitions}


@given(seed=st.integers(0, 999))
def test_transitions_are_the_cross_table_of_the_pixels_that_both_maps_have(seed):
    before, after = np.random.default_rng(seed).choice(["", "a", "b", "c"], (2, 9, 7))
    both = (before != "") & (after != "")
    pairs, counts = np.unique([before[both], after[both]], axis=1, return_counts=True)
    found = scenes.change(before, after)
    assert [(each["from"], each["to"], each["pixels"]) for each in found.transitions] == [
        *zip(*pairs, counts, strict=True)
    ]
    assert found.changed_share == pytest.approx((before != after)[both].mean())
    assert found.skipped[0].count == (~both).sum()


@pytest.mark.parametrize("swapped", [False, True])
def test_classes_are_matched_by_name_on_the_finer_grid(tmp_path, swapped):
    """A road 10 m wide, which the coarse map's pixel centres would miss, is built in a forest."""
    coarse = named_map(tmp_path / "a.tif", np.tile([1, 2], (10, 1)), ["forest", "water"])
    transform = rasterio.Affine(10, 0, 400_000, 0, -10, 5_800_000)
    ids, names = np.tile([1, 3, 3, 2, 2, 2], (30, 1)), ["road", "water", "Forest"]
    maps = [coarse, named_map(tmp_path / "b.tif", ids, names, transform=transform)]
    found = scenes.change(*maps[:: -1 if swapped else 1], tmp_path / "change.tif")
    forest = "Forest" if swapped else "forest"
    built = ("road", forest) if swapped else (forest, "road")
    assert hectares(found) == pytest.approx(
        {built: 0.3, (forest, forest): 0.6, ("water", "water"): 0.9}
    )
    (values,), profile = read(tmp_path / "change.tif")
    assert profile["transform"] == transform
    assert np.bincount(values.ravel())[1:].tolist() == [
        each["pixels"] for each in found.transitions
    ]
    assert "one of the maps has 'road'" in found.notes[0]


def test_maps_that_cannot_be_compared_are_refused(tmp_path):
    ids = landscape()[1]
    named = named_map(tmp_path / "a.tif", ids, "abc")
    with pytest.raises(ValueError, match="one only numbers them"):
        scenes.change(named, write_raster(tmp_path / "b.tif", ids))
    with pytest.raises(ValueError, match="overlaps"):
        scenes.change(named, named_map(tmp_path / "c.tif", ids, "abc", crs="EPSG:32634"))
    with pytest.raises(ValueError, match="also an input"):
        scenes.change(named, named, named)


def test_a_difference_of_context_is_noted(tmp_path):
    scene, paths = write_raster(tmp_path / "s.tif", landscape()[0]), []
    for at, context in enumerate((None, 2, 2)):
        paths.append(tmp_path / f"{at}.tif")
        scenes.write_map(
            replace(model(), classes_=np.array([*"abc"])), scene, paths[-1], context=context
        )
    assert "none, and then radius 2" in scenes.change(*paths[:2]).notes[0]
    assert scenes.change(*paths[1:]).notes == ()


def test_a_sample_of_the_change_gives_its_true_area(tmp_path, monkeypatch, capsys):
    """Of the 20 columns that are mapped as cleared, 15 were."""
    monkeypatch.chdir(tmp_path)
    columns = np.tile(np.arange(100), (100, 1))
    named_map(tmp_path / "a.tif", 1 + 0 * columns, ["forest"])
    named_map(tmp_path / "b.tif", 1 + (columns >= 20), ["crop", "forest"])

    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert run("change a.tif b.tif -o c.tif")["transitions"][0]["mapped_ha"] == pytest.approx(180)
    points = scenes.sample("c.tif", 400)
    later = np.where(points.x < 400_450, "crop", "forest").astype(object)
    fields = {"first": np.full(400, "forest", object), "last": later}
    fields["both"] = np.where(later == "crop", "Forest to crop", "forest").astype(object)
    shapes = shapely.to_wkb(shapely.points(points.x, points.y))
    pyogrio.raw.write(
        "p.gpkg", shapes, [*fields.values()], [*fields], crs=CRS, geometry_type="Point"
    )
    two, one = (
        run(f"assess c.tif --reference p.gpkg --label {name}") for name in ("first,last", "both")
    )
    assert one["areas"] == two["areas"]
    cleared = one["areas"]["forest to crop"]
    assert abs(cleared["estimated_ha"] - 135) < cleared["margin_ha"] < 45


@pytest.mark.parametrize(
    ("fields", "rows", "binning"),
    [
        ([("Count", 0, 1), ("VALUE", 0, 0), ("Cover", 2, 0)], [(9, 2, "b"), (9, 1, "a")], {}),
        ([("Low", 1, 3), ("High", 1, 4), ("Class", 2, 2)], [(1, 1, "a"), (2, 2, "b")], {}),
        ([("Class_Names", 2, 2)], [("",), ("a",), ("b",)], {}),
        ([("Class_Names", 2, 2)], [("a",), ("b",)], {"Row0Min": "0.5", "BinSize": "1"}),
    ],
)
def test_attribute_tables_name_the_classes_however_they_give_the_ids(
    tmp_path, fields, rows, binning
):
    path = write_raster(tmp_path / "m.tif", np.tile(np.uint8([1, 1, 2]), (2, 1)))
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    table = ElementTree.SubElement(band, "GDALRasterAttributeTable", binning)
    for at, field in enumerate(fields):
        definition = ElementTree.SubElement(table, "FieldDefn", index=str(at))
        for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
            ElementTree.SubElement(definition, tag).text = str(text)
    for at, cells in enumerate(rows):
        row = ElementTree.SubElement(table, "Row", index=str(at))
        for cell in cells:
            ElementTree.SubElement(row, "F").text = str(cell)
    ElementTree.ElementTree(root).write(tmp_path / "m.tif.aux.xml")
    assert scenes.sample(path, 6).counts == {"a": 4, "b": 2}
