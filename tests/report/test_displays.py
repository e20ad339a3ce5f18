"""The plots show what the model and the rows hold, on the axis that they are given."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.inspection import partial_dependence
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import draw, random_classes

from bayesproj import BayesClassifier, BayesProjection, BayesSelector, GaussianClasses, load
from bayesproj.report import (
    ConfusionDisplay,
    DimensionDisplay,
    EffectDisplay,
    ImportanceDisplay,
    LoadingsDisplay,
    PairsDisplay,
    ProjectionDisplay,
    RocDisplay,
    SelectionDisplay,
    TypicalityDisplay,
)
from bayesproj.report.confusion import hardest_pairs
from bayesproj.report.projection import draw_outlines, tint
from bayesproj.report.style import FeatureScale
from bayesproj.runtime.colours import PALETTE
from bayesproj.validation.confusion import Confusion

LABELS = np.array(["$\\nonsense{$", "<b>&", "_hidden"])
COLUMNS = ["$a^{$", "b", "c", "d", "e"]
PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}


def axis():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def rows():
    X, y = draw(random_classes(4, gap=0.7), 400)
    return pd.DataFrame(X + 50, columns=COLUMNS), LABELS[y]


@pytest.fixture(scope="module")
def plane(rows):
    return BayesProjection(2, **PLAIN).fit(*rows)


@pytest.fixture(scope="module")
def selector(rows):
    return BayesSelector(n_features_to_select=3).fit(*rows)


def dots(ax):
    found = [item for item in ax.collections if isinstance(item, PathCollection)]
    return (
        np.concatenate([item.get_offsets() for item in found]),
        np.concatenate([item.get_facecolors()[:, :3] for item in found]),
    )


def test_every_display_follows_the_convention_and_keeps_text_as_text(rows, plane, selector):
    X, y = rows
    for kind, arguments in [
        (ProjectionDisplay, (plane, X, y)),
        (ProjectionDisplay, (selector, X, y)),
        (LoadingsDisplay, (plane, X)),
        (SelectionDisplay, (selector, X, y)),
        (ConfusionDisplay, (plane, X, y)),
        (PairsDisplay, (plane, X, y)),
        (DimensionDisplay, (selector,)),
        (ImportanceDisplay, (plane,)),
        (EffectDisplay, (plane, X, COLUMNS[0])),
    ]:
        first, second = axis(), axis()
        display = kind.from_estimator(*arguments, ax=first)
        assert display.ax_ is first
        assert display.plot(second) is display
        assert (display.ax_, display.figure_) == (second, second.figure)
        second.figure.savefig(io.BytesIO(), format="raw", dpi=30)  # TeX would fail to parse


def test_dots_are_the_transformed_rows_in_their_classes_colours(rows, plane):
    X, y = rows
    display = ProjectionDisplay.from_estimator(plane, X, y, ax=axis())
    points, colours = dots(display.ax_)
    expected = plane.transform(X)
    ours, theirs = np.argsort(points[:, 0]), np.argsort(expected[:, 0])
    assert_allclose(points[ours], expected[theirs])
    codes = np.searchsorted(plane.classes_, y[theirs])
    assert_allclose(colours[ours], [to_rgb(PALETTE[code]) for code in codes])
    assert set(LABELS) <= {text.get_text() for text in display.ax_.get_legend().get_texts()}


@pytest.mark.parametrize("n_subclasses", [1, 2])
def test_regions_are_where_the_model_predicts_each_class(rows, n_subclasses):
    X, y = rows
    model = BayesProjection(2, n_subclasses=n_subclasses, **PLAIN).fit(X, y)
    ax = ProjectionDisplay.from_estimator(model, legend=False, ax=axis()).ax_
    ax.figure.subplots_adjust(0, 0, 1, 1)
    for artist in [*ax.texts, *ax.collections]:
        artist.set_visible(isinstance(artist, ContourSet) and artist.filled)
    file = io.BytesIO()
    ax.figure.savefig(file, format="raw", dpi=100)
    image = np.frombuffer(file.getvalue(), np.uint8).reshape(480, 640, 4)[::-1, :, :3] / 255
    clear = model.predict_proba(X).max(axis=1) > 0.7
    places = ax.transLimits.transform(model.transform(X))
    clear &= ((places > 0.01) & (places < 0.99)).all(axis=1)
    columns, lines = (places[clear] * (640, 480)).astype(int).T
    expected = [tint(PALETTE[code]) for code in model.model_.predict_codes(X)[clear]]
    assert clear.sum() > 200
    assert_allclose(image[lines, columns], expected, atol=0.01)


def test_one_axis_shows_weighted_normal_densities(rows, plane):
    ax = ProjectionDisplay.from_estimator(plane, *rows, axes=[1], ax=axis()).ax_
    gaussians = plane.model_.gaussians
    for code, line in zip(range(3), ax.lines, strict=True):
        x, density = line.get_data()
        mean, deviation = gaussians.means[code, 1], gaussians.covariances[code, 1, 1] ** 0.5
        expected = plane.priors_[code] * norm.pdf(x, mean, deviation)
        assert_allclose(density[np.isfinite(density)], expected[np.isfinite(density)], rtol=1e-9)


def test_a_sample_keeps_small_classes_and_strangers_whole(rows, plane):
    X, y = rows
    y = np.where(np.arange(len(y)) < 7, "new", y)
    points, colours = dots(
        ProjectionDisplay.from_estimator(plane, X, y, max_points=100, ax=axis()).ax_
    )
    assert len(points) == 100
    assert sorted(np.unique(colours, axis=0, return_counts=True)[1]) == [7, 31, 31, 31]


def test_an_outlier_does_not_shrink_the_plot(rows, plane):
    X = rows[0].copy()
    X.iloc[0] = 1e6
    assert (
        np.ptp(ProjectionDisplay.from_estimator(plane, X, rows[1], ax=axis()).ax_.get_xlim()) < 30
    )


def test_a_selection_is_drawn_in_its_features_own_units():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = pd.DataFrame(1000 + rng.normal(size=(300, 3)) + np.outer(y, [0, 1.5, 3]), columns=[*"abc"])
    model = BayesSelector(n_features_to_select=3).fit(X, y)
    display = ProjectionDisplay.from_estimator(model, X, y, ax=axis())
    assert display.axis_names == ("c", "b")
    assert_allclose(display.points, X[["c", "b"]])


def test_a_loaded_model_draws_as_its_estimator_does(rows, plane, tmp_path):
    plane.save(tmp_path / "model.json")
    display = ProjectionDisplay.from_estimator(load(tmp_path / "model.json"), rows[0], ax=axis())
    assert_allclose(display.points, plane.transform(rows[0]))
    assert_array_equal(display.labels[display.codes], plane.predict(rows[0]))


def test_loadings_do_not_depend_on_units(rows, plane):
    units = np.array([1e-4, 1, 1e5, 3, 7])
    X = rows[0] * units
    rescaled = plane.model_.with_first_member(
        components=plane.components_ / units, columns=plane.model_.columns.unfenced()
    )
    ours = LoadingsDisplay.from_estimator(rescaled, X, max_features=2, ax=axis())
    expected = plane.components_ * rows[0].std(ddof=0).to_numpy()
    assert_allclose(ours.loadings, expected)
    assert len(ours.ax_.get_yticklabels()) == 2


def test_a_spectrum_is_ordered_by_wavelength_and_broken_where_bands_are_absent():
    wavelengths = (*range(1500, 1700, 10), *range(400, 600, 10))
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 40)), columns=map(str, wavelengths))
    named = BayesProjection(1, **PLAIN).fit(X, np.arange(60) % 2).model_
    measured = replace(named, features=replace(named.features, wavelengths=wavelengths))
    for scale in map(FeatureScale.of, (measured, named)):
        x, y = scale.line(2.0 * np.array(wavelengths))
        assert_array_equal(x, [*range(400, 600, 10), np.nan, *range(1500, 1700, 10)])
        assert_array_equal(y, 2 * x)


def test_the_matrix_is_scikit_learns(rows, plane):
    X, y = rows
    display = ConfusionDisplay.from_estimator(plane, X[COLUMNS[::-1]], y, ax=axis())
    expected = confusion_matrix(y, plane.predict(X))
    shown = np.zeros_like(expected)
    for text in display.ax_.texts:
        shown[text.get_position()[::-1]] = int(text.get_text())
    assert_array_equal(shown, expected)


def test_pairs_rank_by_rate_and_weighted_cells_are_percentages():
    counts = np.array([[990.0, 9, 1], [11, 989, 0], [0, 6, 4]])
    first, second, third = hardest_pairs(Confusion(np.arange(3), counts, 2010, None))
    assert first == pytest.approx((0, 1, 20 / 2000, 20 / 27))
    assert second == pytest.approx((1, 2, 6 / 1010, 6 / 27))
    assert third[:2] == (0, 2)
    texts = ConfusionDisplay(Confusion(np.arange(3), counts, 500, None)).plot(axis()).ax_.texts
    assert [float(text.get_text()) for text in texts] == [99, 0.9, 0.1, 1.1, 98.9, 60, 40]


def test_a_fixed_dimension_gets_its_curve_from_rows(rows, plane):
    with pytest.raises(ValueError, match="no error by dimension"):
        DimensionDisplay.from_estimator(plane, ax=axis())
    display = DimensionDisplay.from_estimator(plane, *rows, ax=axis())
    errors = {point.size: point.error for point in display.curve}
    assert errors[1] > errors[3]
    assert dict(display.ax_.lines[0].get_xydata()) == errors


def test_a_curve_from_statistics_alone_is_not_called_validated(plane):
    model = BayesProjection().fit_statistics(plane.statistics_)
    assert "not held out" in DimensionDisplay.from_estimator(model, ax=axis()).ax_.get_ylabel()


def test_misuse_is_explained(rows, plane):
    for call, message in [
        (lambda: ProjectionDisplay.from_estimator(BayesProjection()), "no fitted model"),
        (lambda: ProjectionDisplay.from_estimator(plane, axes=(0, 2)), "from 0 to 1"),
        (lambda: ProjectionDisplay.from_estimator(plane, axes=(1, 1)), "different"),
        (lambda: SelectionDisplay.from_estimator(plane, *rows), "not a selection"),
        (lambda: EffectDisplay.from_estimator(plane, rows[0], "z"), "no column is named"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_pyplot_is_imported_only_without_an_axis_and_scikit_learn_never(plane, tmp_path):
    plane.save(tmp_path / "model.json")
    code = """
import sys, bayesproj.report.page
from matplotlib.figure import Figure
from bayesproj.report import ProjectionDisplay
display = ProjectionDisplay.from_estimator(bayesproj.load("model.json"), ax=Figure().add_subplot())
assert not {"matplotlib.pyplot", "sklearn", "pandas"} & set(sys.modules)
import matplotlib; matplotlib.use("agg")
assert display.plot().figure_ is sys.modules["matplotlib.pyplot"].gcf()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_displays_take_a_pipeline_wherever_the_model_stands_in_it(rows):
    X, y = rows
    last = make_pipeline(StandardScaler(), BayesProjection(2, **PLAIN)).fit(X, y)
    shown = ConfusionDisplay.from_estimator(last, X, y, ax=axis())
    assert_array_equal(shown.confusion.counts, confusion_matrix(y, last.predict(X)))
    middle = make_pipeline(*last, LinearDiscriminantAnalysis()).fit(X, y)
    shown = ProjectionDisplay.from_estimator(middle, X, y, ax=axis())
    assert_allclose(shown.points, middle[:-1].transform(X))


def test_groups_widen_the_interval(rows, plane):
    alone, grouped = (
        ConfusionDisplay.from_estimator(plane, *rows, groups=groups, ax=axis()).confusion.interval
        for groups in (None, np.arange(400) // 50)
    )
    assert grouped[0] < alone[0] - 0.05


def test_the_roc_curve_is_scikit_learns(rows, plane):
    X, y = rows[0], rows[1] == LABELS[0]
    model = BayesProjection(1, **PLAIN).fit(X, y)
    area = RocDisplay.from_estimator(model, X, y, ax=axis()).confusion.roc.area
    assert area == pytest.approx(roc_auc_score(y, model.decision_function(X)), abs=1e-3)
    for positive in (False, True):
        scores = RocDisplay.from_estimator(model, X, y, positive=positive, ax=axis()).confusion
        assert scores.sensitivity == pytest.approx(
            np.mean(model.predict(X[y == positive]) == positive)
        )
        assert scores.roc.area == pytest.approx(area)
        distances = np.hypot(
            *(np.array(scores.roc).T - [1 - scores.specificity, scores.sensitivity]).T
        )
        assert distances.min() < 0.01
    with pytest.raises(ValueError, match="two classes"):
        RocDisplay.from_estimator(plane, *rows, ax=axis())


def test_importance_and_loadings_speak_of_the_original_columns():
    rng = np.random.default_rng(0)
    home = rng.choice(["own", "rent", "other"], 300)
    X = pd.DataFrame({"noise": rng.normal(size=300), "home": home})
    y = (home == "rent") ^ (rng.random(300) < 0.1)
    X.loc[:9, "noise"] = np.nan
    model = BayesProjection(1, pooling=1e6, ridge=0.01, refinement=0).fit(X, y)
    shown = ImportanceDisplay.from_estimator(model, X, y, ax=axis())
    assert shown.scale.names == ("noise", "home")
    assert shown.importances[1] > 0.95
    effect = EffectDisplay.from_estimator(model, X, ax=axis())
    assert effect.name == "home" and set(effect.values) == set(home)
    for level, probabilities in zip(effect.values, effect.probabilities, strict=True):
        assert_allclose(probabilities, model.predict_proba(X.assign(home=level)).mean(0), atol=0.01)
    shown = LoadingsDisplay.from_estimator(model, X, ax=axis())
    assert np.isfinite(shown.loadings).all()
    assert shown.scale.names[abs(shown.loadings).argmax()].startswith("home=")


def test_an_effect_is_scikit_learns_partial_dependence(rows, plane):
    X = rows[0][:120]
    effect = EffectDisplay.from_estimator(plane, X, "c", ax=axis())
    expected = partial_dependence(plane, X, ["c"], custom_values={"c": effect.values})
    assert_allclose(effect.probabilities.T, expected["average"], atol=1e-6)


def test_in_a_wide_table_correlated_columns_follow_the_one_that_is_moved():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 300)) + np.outer(y, np.arange(300) < 60) * 2
    effect = EffectDisplay.from_estimator(BayesClassifier().fit(X, y), X, 7, ax=axis())
    assert effect.probabilities[0, 1] < 0.2 and effect.probabilities[-1, 1] > 0.8


def test_a_row_off_the_axes_has_a_large_residual_and_fits_worst():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 4)) + np.outer(y, [5, 0, 0, 0])
    model = BayesProjection(1, **PLAIN).fit(X, y)
    X[7] = [5, 0, 0, 8]
    shown = TypicalityDisplay.from_estimator(model, X, y, ax=axis())
    assert shown.misfit.typicality.argmin() == 7
    assert shown.misfit.on_axes[7] < 2 and shown.misfit.residual[7] == pytest.approx(8, rel=0.2)


def test_a_mixtures_outline_holds_half_of_it():
    covariances = np.tile(np.eye(2), (3, 1, 1))
    mixture = GaussianClasses(
        [[-5, 0], [5, 0], [0, 5]], covariances, None, [0, 0, 1], [0.5, 0.5, 1]
    )
    ax = axis()
    ax.set(xlim=(-10, 10), ylim=(-5, 10))
    draw_outlines(ax, mixture, PALETTE)
    points = np.concatenate([line for item in ax.collections for line in item.allsegs[0]])
    radii = np.linalg.norm(points[:, None] - mixture.means, axis=2).min(axis=1)
    assert_allclose(radii, np.sqrt(2 * np.log(2)), rtol=0.03)
