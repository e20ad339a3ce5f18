"""Every command on scenes, generated and real."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scene_support
from scene_support import (
    NAMES,
    box,
    counts,
    landscape,
    model,
    plot_shapes,
    plots,
    read,
    write_bands,
    write_raster,
    write_shapes,
)
from support import shared

from bayesproj import load, scenes
from bayesproj.cli import main

CUBE, TRUTH = landscape()
SHAPES, LABELS = plot_shapes(TRUTH)
COUNTS = {name: 64 * LABELS.count(name) for name in NAMES}
QUICK = ("-k", 2, "--pooling", 0, "--ridge", 0, "--refinement", 0, "--criterion", "bhattacharyya")
QUICK += ("--context", "none")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder; give its JSON, its text or, if it fails, its message."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        exit_code, printed = main(list(map(str, arguments))), capsys.readouterr()
        assert exit_code == code, printed.err
        if code:
            return printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return command


@pytest.fixture
def bands(tmp_path):
    return write_bands(tmp_path, CUBE, nodata=0)


@pytest.fixture
def labelled(tmp_path, bands):
    return (
        *bands,
        "--training",
        write_shapes(tmp_path / "p.shp", SHAPES, LABELS),
        "--label",
        "class",
    )


def test_from_polygons_to_a_map_in_two_commands(run, bands, labelled):
    fitted = run("fit", *labelled, "-o", "model.json", "--json")
    assert (fitted["class_counts"], fitted["held_out_error"]) == (COUNTS, 0)
    assert np.allclose(load("model.json").priors_, np.array([*COUNTS.values()]) / 1280)
    assert "1 = crop, 2 = forest, 3 = water" in run("predict", "model.json", *bands, "-o", "m.tif")
    assert np.array_equal(read("m.tif")[0][0], TRUTH)
    assert run("evaluate", "model.json", *labelled, "--json")["held_out_error"] == 0


def test_fit_prints_priors_both_accuracies_and_the_split(run, labelled):
    printed = run("fit", *labelled, *QUICK, "--priors", "crop=0.5,forest=0.25,water=0.25").lower()
    for words in ("prior", "lda", "per-class", "polygon"):
        assert words in printed


def test_inspect_counts_pixels_polygons_and_losses(run, tmp_path, bands):
    path = write_shapes(tmp_path / "p.gpkg", [*SHAPES, box(-9, 0, 3, 3)], [*LABELS, "crop"])
    arguments = "inspect", *bands, "--training", path, "--label", "class"
    assert run(*arguments, "--json")["class_counts"] == COUNTS
    printed = run(*arguments)
    assert "1 polygon of class 'crop' skipped: outside the scene." in printed
    assert any({"crop", "448", "7"} <= set(line.split()) for line in printed.splitlines())


def test_separability_and_selection(run, bands, labelled):
    assert "forest" in run("separability", *labelled)
    run("select", *labelled, "-k", 2, "-o", "model.json")
    own = [bands[at] for at in load("model.json").selected]
    run("predict", "model.json", *own, "-o", "m.tif")
    assert (read("m.tif")[0][0] == TRUTH).mean() > 0.99


def test_the_report_shows_the_map(run, tmp_path, labelled):
    run("fit", *labelled, *QUICK, "--report", "r.html")
    assert "data:image/" in (tmp_path / "r.html").read_text()


def test_extras_go_to_files_beside_the_map(run, tmp_path):
    model().save("model.json")
    cube = CUBE.copy()
    cube[0, :3], cube[1, :2] = 0, 9000
    scene = write_raster(tmp_path / "a.tif", cube, nodata=0)
    arguments = "predict", "model.json", scene, "-o", "m.tif", "--json"
    written = run(*arguments, "--confidence", "--probabilities", "--reject", 1e-9)
    assert [loss["count"] for loss in written["left_empty"]] == [3, 2]
    assert (len(read("m_confidence.tif")[0]), len(read("m_probabilities.tif")[0])) == (1, 3)
    assert run(*arguments, "--nodata", "none", "--reject", "none")["left_empty"] == []
    run("transform", "model.json", scene, "-o", "axes.tif")
    assert np.isnan(read("axes.tif")[0]).sum(axis=(1, 2)).tolist() == [3, 3]


def test_test_labels_never_score_training_pixels(run, tmp_path, labelled):
    # Of 200 pixels, 128 train. The other 72 are given the wrong class, so all must be errors.
    path = write_shapes(
        tmp_path / "t.shp", [box(1, 1, 10, 10), box(1, 13, 10, 10)], ["water", "crop"]
    )
    assert run("fit", *labelled, *QUICK, "--test", path, "--json")["held_out_error"] == 1
    assert "128 test pixels" in run("fit", *labelled, *QUICK, "--test", path)
    assert "training pixel too" in run("fit", *labelled, *QUICK, "--test", "p.shp", code=1)


def test_labels_are_matched_to_a_model_whether_text_or_numbers(run, tmp_path, bands, labelled):
    model().save("model.json")
    path = write_shapes(tmp_path / "n.shp", SHAPES, [str(NAMES.index(n) + 1) for n in LABELS])
    scored = run("evaluate", "model.json", *bands, "--training", path, "--label", "class", "--json")
    assert scored["held_out_error"] == 0
    assert "'crop' can't be a class" in run("evaluate", "model.json", *labelled, code=1)


def test_options_reach_the_reader(run, tmp_path, bands):
    path = write_raster(tmp_path / "ids.tif", plots(TRUTH))
    arguments = *bands, "--training", path, "--bands", "B2,4-5", "--unlabelled", 3
    assert list(run("fit", *arguments, *QUICK, "-o", "m.json", "--json")["class_counts"]) == [
        *"012"
    ]
    assert load("m.json").features.names == ("B2", "B4", "B5")


def test_masks_a_region_and_gaps_reach_the_reader(run, tmp_path):
    model().save("model.json")
    cube, codes = CUBE.copy(), np.zeros((48, 60), np.uint16)
    cube[12:, :, 0], codes[:2], codes[2] = 0, 3, 5
    scene = write_raster(tmp_path / "a.tif", np.dstack([cube, codes + 1]), nodata=0)
    region = write_shapes(tmp_path / "r.gpkg", [box(0, 0, 48, 50)], ["farm"])
    arguments = "predict", "model.json", scene, "-o", "m.tif", "--region", region
    arguments += "--mask", 6, "--mask-values", "2-4"
    assert "--gaps" in run(*arguments)
    written = run(*arguments, "--gaps", "--json")
    assert [loss["count"] for loss in written["left_empty"]] == [480, 100]
    assert np.array_equal(read("m.tif")[0][0, 2:, :50], TRUTH[2:, :50])


def test_inspect_lists_a_scene_without_labels_even_inside_an_archive(run, tmp_path, bands):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(bands[1], "B2.tif")
    found = run("inspect", f"/vsizip/{tmp_path}/all.zip/B2.tif", "--json")
    assert (found["crs"], found["bands"][0]["maximum"]) == ("EPSG:32633", CUBE[:, :, 1].max())


def test_a_real_scene_is_masked_by_its_own_eighth_band(run):
    folder = shared("data", "rasters", "chiapas")
    scene = folder / "LE70220492002106EDC00_stack.gtif"
    masking = "--mask", 8, "--mask-values", "2,4"
    training = "--training", folder / "training_data.shp", "--label", "class"
    run("fit", scene, *masking, *training, *QUICK, "-o", "model.json")
    run("predict", "model.json", scene, *masking, "--reject", "none", "-o", "m.tif")
    assert np.array_equal(read("m.tif")[0][0] == 0, read(scene)[0][7] > 0)


def test_mistakes_get_one_line(run, tmp_path, bands, labelled):
    assert "--training" in run("fit", *bands, code=1)
    (tmp_path / "t.arff").write_text("@relation r\n")
    assert "unknown format" in run("fit", "t.arff", "--label", "class", code=1)
    assert "also an input" in run("fit", *labelled, "-o", "p.dbf", code=1)
    model().save("model.json")
    arguments = "predict", "model.json", write_raster(tmp_path / "a.tif", CUBE / 1e4), "-o", "m.tif"
    assert "unlike the training data" in run(*arguments, code=1)
    run(*arguments, "--any-units")


def test_a_fit_from_polygons_does_not_load_scikit_learn(labelled):
    script = (
        "import sys; from bayesproj.cli import main; assert not main(sys.argv[1:]);"
        "assert 'sklearn' not in sys.modules"
    )
    command = [sys.executable, "-c", script, "fit", *labelled, *QUICK]
    assert subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


def test_without_the_extra_the_message_says_what_to_install():
    script = (
        "import sys; sys.modules['rasterio'] = None; from bayesproj.cli import main;"
        "sys.exit(main(['fit', 'scene.tif', '--training', 'p.shp']))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith("pip install rasterio pyogrio shapely\n")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "scene", "labels"),
    [
        ("landsat5_1988", "landsat5_1988/*_B?.TIF", None),
        ("historical_map", "historical_map/*.tif", None),
        ("envi_berlin_Level_2", "envi_berlin/EnMAP*.bsq", None),
        ("salinas_a", "salinas_a/*_corrected.mat", "salinas_a/SalinasA_gt.mat"),
        ("indian_pines", "indian_pines/*_corrected.npy", "indian_pines/Indian_pines_gt.mat"),
    ],
)
def test_real_scenes_run_from_training_to_map(run, name, scene, labels):
    folder = shared("data", "rasters")
    known = json.loads(shared("reference", "scenes.json").read_text())[name]
    paths = sorted(folder.glob(scene))
    pixels = scenes.training_pixels(paths, folder / (labels or known["labels"]), known.get("field"))
    assert {str(label): n for label, n in counts(pixels.dataset()).items()} == known["counts"]
    scenes.fit(pixels, **scene_support.QUICK | {"pooling": 1, "ridge": 0.01}).save("model.json")
    run("predict", "model.json", *paths, "-o", "m.tif")
    (values,), profile = read("m.tif")
    assert list(values.shape) == known["shape"][:2]
    assert (values == profile["nodata"]).sum() == known["nodata_any_band"]


def test_colours_given_to_fit_stay_with_the_model(run, labelled):
    run("fit", *labelled, "-k", 2, "--context", "none", "--colours", "crop=red", "-o", "m.json")
    assert load("m.json").colours[0] == "#ff0000"
    assert "colour for 'ice'" in run("fit", *labelled, "--colours", "ice=red", code=1)


def test_evaluate_says_when_named_bands_are_matched_by_position(tmp_path, capsys, run, labelled):
    run("fit", *labelled, "-k", 2, "--context", "none", "-o", "m.json")
    stack = write_raster(tmp_path / "stack.tif", CUBE)
    assert main(["evaluate", "m.json", str(stack), *map(str, labelled[-4:])]) == 0
    printed = "".join(capsys.readouterr())
    assert "matched by position" in printed
    assert "1,280 pixels" in printed
