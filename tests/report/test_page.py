"""`--report`: one offline page whose figures are the command's, and whose text stays text."""

import base64
import io
import json
import re
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ROOT, draw, random_classes

from bayesproj import BayesProjection, load
from bayesproj.cli import main
from bayesproj.report import write_report
from bayesproj.runtime.colours import PALETTE, to_rgb
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.fitting import fit_baseline

LABELS = ["<script>alert(1)</script>", "$\\frac{$ & co", '" onclick="x 河']
COLUMNS = ["<img src=x>", "$a^{$", "{{ 7*7 }}", "</text></svg><b>"]
QUICK = ["--pooling", "1", "--ridge", "0.01"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.plotted, self.written = [], [], [], []
        self.in_picture = False
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.written).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self.in_picture |= tag == "svg"

    def handle_endtag(self, tag):
        self.in_picture &= tag != "svg"

    def handle_data(self, data):
        (self.plotted if self.in_picture else self.written).append(data)

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


@pytest.fixture(autouse=True)
def one_effect_plot(monkeypatch):
    """Each plot takes a tenth of a second, and the others would test nothing more."""
    monkeypatch.setattr("bayesproj.report.page.MOST_SHOWN", 1)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments), "--report", "report.html", "--json"])
        printed = capsys.readouterr()
        assert (status, printed.err) == (0, "")
        return Page(tmp_path / "report.html"), json.loads(printed.out)

    return run


def write_table(path, n_rows=240, seed=0):
    X, y = draw(random_classes(2, n_features=4), n_rows, seed)
    table = pd.DataFrame(X, columns=COLUMNS).assign(label=np.array(LABELS)[y])
    table.to_csv(path, index=False)
    return table


@pytest.mark.parametrize("command", ["fit", "select"])
def test_markup_and_tex_in_names_stay_text(run, command):
    write_table("a&b.csv")
    with matplotlib.rc_context({"text.usetex": True, "svg.image_inline": False}):
        page, _ = run(command, "a&b.csv", "--label", "label", "-k", 2)
    assert not {"script", "img"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on")]
    assert {*LABELS, "a&b.csv"} <= set(page.written)
    assert {*LABELS[1:], *COLUMNS} <= set(page.plotted)


def test_landsat_is_complete_offline_small_and_agrees_with_the_command(run, tmp_path):
    table = ROOT / "examples" / "landsat.csv"
    page, record = run("fit", table, "--label", "class", "-k", 2, "--refinement", 0, *QUICK)
    assert (tmp_path / "report.html").stat().st_size < 3e6
    assert all(link.startswith(("#", "data:")) for link in page.values("src", "href", "xlink:href"))
    assert str(table.parent) not in page.text
    sections = [
        "verdict",
        "views",
        "confusion",
        "dimension",
        "pairs",
        "importance",
        "features",
        "typicality",
        "choices",
        "handling",
    ]
    assert [name for name in page.values("id") if name in sections] == sections
    ours = record["held_out"]
    assert f"{ours['accuracy']:.1%} of held-out rows" in page.text
    assert "{:.1%} to {:.1%}".format(*ours["interval"]) in page.text
    assert f"all that it has {record['lda_held_out_error']:.1%}" in page.text
    assert f"Bayes error {record['bayes_error']:.1%}" in page.text
    for label, count in record["class_counts"].items():
        assert f"{ours['recall'][label]:.1%} {ours['precision'][label]:.1%} {count:,}" in page.text


def test_the_same_command_writes_the_same_page(run, tmp_path):
    write_table("table.csv")
    pages = []
    for _ in range(2):
        run("fit", "table.csv", "--label", "label", "-k", 1, *QUICK)
        pages.append((tmp_path / "report.html").read_bytes())
    assert pages[0] == pages[1]


@pytest.mark.parametrize("command", ["fit", "select"])
def test_evaluate_shows_no_lda_and_owns_up_to_skipped_rows_and_new_classes(run, capsys, command):
    write_table("train.csv")
    assert main([command, "train.csv", "--label", "label", "-k", "3", "-o", "model.json"]) == 0
    capsys.readouterr()
    table = write_table("test.csv", 100, seed=1)
    table.loc[:4, "label"] = "stranger"
    table.loc[97:, COLUMNS] = np.nan
    table.to_csv("test.csv", index=False)
    page, _ = run("evaluate", "model.json", "test.csv", "--label", "label")
    scored = table.dropna()
    accuracy = np.mean(load("model.json").predict(scored) == scored["label"])
    assert f"{accuracy:.1%} of these rows" in page.text
    assert "3 rows skipped" in page.text
    assert "never learnt 'stranger'" in page.text
    assert not re.search("LDA|held-out", page.text)


def test_a_page_without_held_out_rows_claims_no_accuracy(run):
    write_table("table.csv").assign(site=lambda rows: rows["label"]).to_csv(
        "table.csv", index=False
    )
    page, _ = run("fit", "table.csv", "--label", "label", "--group", "site", "-k", 2)
    assert "could not be measured" in page.text
    assert "confusion" not in page.values("id")


def test_many_classes_and_many_features_stay_small(run, tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(270) % 45
    X = rng.normal(size=(270, 110)) + rng.normal(size=(45, 110))[y]
    table = pd.DataFrame(X).add_prefix("f")
    fit_baseline(Summary.of(Rows.checked(table, y)), n_components=2).save("model.json")
    table.assign(label=y).to_csv("table.csv", index=False)
    page, _ = run("evaluate", "model.json", "table.csv", "--label", "label")
    assert 45 * 4 <= page.tags.count("td") < 45 * 8
    assert (tmp_path / "report.html").stat().st_size < 3e6


def test_a_scene_shows_its_map_with_nodata_clear(run):
    pytest.importorskip("rasterio")
    truth = 1 + np.indices((24, 30))[1] // 5 % 2
    cube = np.random.default_rng(0).normal(size=(24, 30, 3)) + 20 * truth[:, :, None]
    cube[0, 0] = np.nan
    np.save("cube.npy", cube)
    np.save("labels.npy", truth)
    page, _ = run("fit", "cube.npy", "--training", "labels.npy", "-k", 1, *QUICK)
    assert "cube.npy" in page.written
    address = page.values("src")[-1].removeprefix("data:image/png;base64,")
    pixels = (255 * imread(io.BytesIO(base64.b64decode(address)))).round()
    expected = np.array([(*to_rgb(PALETTE[code]), 255) for code in range(2)])[truth - 1]
    expected[0, 0] = 0
    np.testing.assert_array_equal(pixels, expected)


def test_python_writes_the_page_of_a_fit_and_of_an_evaluation(tmp_path):
    X, y = draw(random_classes(2, n_features=4), 120, 0)
    y, path = np.where(y == 0, "bad", "good"), tmp_path / "page.html"
    estimator = BayesProjection(1, pooling=1, ridge=0.01, costs={("bad", "good"): 5})
    result = write_report(estimator, X, y, path, groups=np.arange(120) // 4, title="Trial")
    text = Page(path).text
    assert not hasattr(estimator, "n_features_in_")
    assert f"The mean cost is {result.confusion.mean_cost.value:.4g}" in text
    assert f"ROC curve is {result.confusion.roc.area:.3f}" in text
    assert "cross-validation by group" in text and "Trial" in text

    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, y)
    result = write_report(pipeline, X, y, path)
    assert result.confusion.accuracy == pytest.approx(pipeline.score(X, y))
    assert "of these rows" in Page(path).text


def test_a_classifier_claims_no_bayes_error_and_suggests_none_of_its_defaults(run, capsys):
    write_table("table.csv", 90)
    page, _ = run("fit", "table.csv", "--label", "label", "-o", "model.json")
    assert not re.search("Bayes error|own estimate|expects|--subclasses", page.text)
    assert main(["evaluate", "model.json", "table.csv", "--label", "label"]) == 0
    assert "Bayes error" not in capsys.readouterr().out


def test_spectra_are_drawn_by_wavenumber_and_their_preprocessing_is_named(run):
    table = ROOT / "examples" / "olive_oil.csv"
    page, record = run("fit", table, "--label", "country", "--group", "oil")
    assert record["preprocess"] == "derivative1:15,snv" and record["preprocess"] in page.text
    assert "penalised linear discriminant" in page.text
    peak = max(record["importance"], key=record["importance"].get)
    assert len(record["importance"]) == 570 and f"Importance 1 {peak}" in page.text
    assert {"Wavelength or wavenumber", f"{peak}, preprocessed"} <= set(page.plotted)
    assert "Where Labelled Typicality None is atypical" in page.text
