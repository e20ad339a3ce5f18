"""Preprocessing agrees with SciPy, is saved with the model, and is chosen only where it belongs."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from scipy.stats import gmean, zscore

from bayesproj import BayesClassifier, BayesProjection, BayesSelector, load
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.preprocessing import fit_preprocessing, preprocessed

GRID = np.linspace(0, 1, 120)


def peak(centre, width=0.03):
    return np.exp(-(((GRID - centre) / width) ** 2))


def spectra(n_rows=60, seed=0):
    """Three broad peaks whose heights vary, and a small one that only the second class has."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    heights = 1 + 0.05 * rng.normal(size=(n_rows, 3))
    X = heights @ [peak(centre, 0.1) for centre in (0.2, 0.5, 0.8)] + np.outer(y, 0.01 * peak(0.65))
    return 0.2 + X + 0.002 * rng.normal(size=X.shape), y


def step_for(X, spec):
    return fit_preprocessing(X, tuple(range(X.shape[1])), spec)


def chosen(X, y, spec="auto"):
    return preprocessed(Summary.of(Rows.checked(X, y)), spec)[1]


@given(st.integers(1, 20), st.integers(0, 70), st.sampled_from([0, 1, 2]))
def test_filters_are_scipys_for_any_window_and_length(half, spare, order):
    window = 2 * half + 1
    X = np.random.default_rng(0).normal(size=(3, window + spare))
    name = ("smooth", "derivative1", "derivative2")[order]
    expected = savgol_filter(X, window, 2, order)
    assert_allclose(step_for(X, f"{name}:{window}")(X), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("snv", lambda X: zscore(X, axis=1)),
        (["sum", "sqrt"], lambda X: np.sqrt(X / X.sum(axis=1, keepdims=True))),
        ("log", np.log),
        ("clr", lambda X: np.log(X / gmean(X, axis=1, keepdims=True))),
        ("SNV, derivative2", lambda X: savgol_filter(zscore(X, axis=1), 15, 2, 2)),
    ],
)
def test_each_operation_follows_its_definition(spec, expected):
    X, _ = spectra(5)
    assert_allclose(step_for(X, spec)(X), expected(X), atol=1e-12)


@pytest.mark.parametrize("spec", ["snv", "sum,sqrt", "log", "clr", "derivative1,snv"])
def test_flat_empty_and_negative_rows_give_no_infinity(spec):
    new = np.array([[0.0], [-1], [np.nan]]) * np.ones(120)
    result = step_for(spectra(5)[0], spec)(new)
    assert np.isfinite(result[:2]).all() and np.isnan(result[2]).all()


@pytest.mark.parametrize("code", [np.nan, -9999])
@pytest.mark.parametrize("spec", ["derivative1,snv", "sum,sqrt"])
def test_missing_values_stay_and_hardly_move_the_rest(spec, code):
    X, _ = spectra()
    step, absent = step_for(X, spec), (GRID > 0.4) & (GRID < 0.55)
    result = step(np.where(absent, code, X))
    assert_array_equal(result[:, absent], code)
    assert np.abs(result - step(X))[:, ~absent].mean() < 0.02 * step(X).std() + 0.001


def test_the_spectrum_is_found_and_ordered_by_name_and_other_columns_pass():
    X, y = spectra()
    order = np.random.default_rng(0).permutation(120)
    table = pd.DataFrame(X[:, order], columns=[f"nm{900 + 2 * at}" for at in order])
    table.insert(0, "temperature", 20.0 + np.arange(60) % 7)
    table["site"] = pd.Categorical(np.arange(60) % 3)
    given = Rows.checked(table, y).X
    result = chosen(table, y, "derivative1")(given)
    assert_array_equal(result[:, [0, -1]], given[:, [0, -1]])
    assert_allclose(result[:, 1:-1], savgol_filter(X, 15, 2, 1)[:, order], atol=1e-12)


def test_by_default_a_saved_classifier_ignores_drift(tmp_path):
    (X, y), (new, truth) = spectra(), spectra(seed=1)
    BayesClassifier().fit(X, y).save(tmp_path / "model.json")
    model, drifted = load(tmp_path / "model.json"), 1.3 * new + 0.1 + 0.2 * GRID
    assert np.mean(model.predict(new) == truth) > 0.9
    assert_allclose(model.predict_proba(drifted), model.predict_proba(new), atol=1e-5)
    assert np.mean(model.typicality(drifted) < 0.05) < 0.25


def test_spectra_whose_classes_differ_only_in_gain_are_left_alone():
    y = np.arange(60) % 2
    X = np.outer(1 + 0.3 * y, peak(0.5, 0.2))
    X += 0.01 * (1 + 0.3 * y[:, None]) * np.random.default_rng(0).normal(size=X.shape)
    assert chosen(X, y) is None


def test_counts_of_unequal_depth_are_transformed_and_ordinary_tables_are_not():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    shares = rng.lognormal(0, 2, 200) * np.exp(0.2 * np.outer(y, rng.normal(size=200)))
    assert chosen(rng.poisson(shares * rng.lognormal(0, 1.2, (60, 1))), y).spec == "sum,sqrt"
    assert chosen(rng.normal(size=(60, 200)) + y[:, None], y) is None
    assert chosen(rng.integers(2, size=(60, 200)), y) is None
    assert chosen(spectra()[0][:, ::10], y) is None
    mixed, labels = rng.lognormal(size=(300, 90)) * 10 ** rng.uniform(0, 5, 90), np.arange(300) % 2
    mixed[:, 0] = labels + 0.5
    assert chosen(mixed, labels) is None


@pytest.mark.parametrize(
    "estimator", [BayesProjection(1, pooling=1, ridge=0.01, refinement=0), BayesSelector(2)]
)
def test_the_step_is_the_same_as_preprocessing_first(estimator):
    X, y = spectra()
    expected = estimator.set_params(preprocess=None).fit(zscore(X, axis=1), y)
    expected = expected.predict_proba(zscore(X, axis=1))
    model = estimator.set_params(preprocess="snv").fit(X, y).model_
    assert_allclose(model.predict_proba(X), expected, atol=1e-4)
    assert model.narrowed().n_features_in_ == 120


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("msc", "but it has 'msc'"),
        (True, "but it has 'True'"),
        ("smooth:4", "an odd number"),
        ("snv:5", "take a window"),
        ("smooth:201", "there are 120"),
        ("snv,log", "log can't take negative values"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    with pytest.raises(ValueError, match=message):
        BayesClassifier(preprocess=spec).fit(*spectra())


@pytest.mark.parametrize("damage", [{"name": "exec"}, {"weights": [[1, 0], [0, 1]]}, {"floor": -1}])
def test_a_damaged_step_is_refused(tmp_path, damage):
    path = tmp_path / "model.json"
    BayesClassifier(preprocess="smooth").fit(*spectra(20)).save(path)
    content = json.loads(path.read_text())
    content["steps"][0]["operations"][0] |= damage
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="damaged"):
        load(path)
