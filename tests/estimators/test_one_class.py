"""`BayesOneClass` learns one class, and gives up the share of it that was asked for."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayesproj import BayesOneClass, load


def genuine(n_rows, seed, n_features=5):
    rng = np.random.default_rng(seed)
    return 10 + rng.normal(size=(n_rows, 1)) + 0.3 * rng.normal(size=(n_rows, n_features))


@parametrize_with_checks([BayesOneClass()])
def test_common_checks(estimator, check):
    check(estimator)


def test_the_typicality_of_gaussian_rows_is_uniform_and_follows_their_mahalanobis_distance():
    X = genuine(500, 1)
    covariance = np.ones((5, 5)) + 0.09 * np.eye(5)
    distances = np.vecdot((X - 10) @ np.linalg.inv(covariance), X - 10)
    found = BayesOneClass().fit(genuine(5000, 0)).score_samples(X)
    assert stats.kstest(found, "uniform").statistic < 0.07
    assert stats.spearmanr(found, distances).statistic < -0.85


@pytest.mark.parametrize(("n_features", "reject"), [(5, 0.05), (400, 0.2)])
def test_it_rejects_its_level_of_genuine_rows_and_most_others(n_features, reject):
    model = BayesOneClass(reject).fit(genuine(300, 0, n_features))
    new = genuine(1000, 1, n_features)
    assert np.mean(model.predict(new) == -1) == pytest.approx(reject, rel=0.5)
    shuffled = np.random.default_rng(2).permuted(new, axis=0)
    assert np.mean(model.predict(shuffled) == -1) > 0.85


def test_a_saved_model_keeps_its_level_its_preprocessing_and_its_categories(tmp_path):
    frame = pd.DataFrame(genuine(200, 0, 30)).add_prefix("nm").assign(site=["a", "b"] * 100)
    frame.iloc[::9, 3] = np.nan
    model = BayesOneClass(0.3, preprocess="snv").fit(frame[:100])
    model.save(tmp_path / "model.json")
    loaded, new = load(tmp_path / "model.json"), frame[100:]
    drifted = new.assign(**(2 * new.filter(like="nm") + 1))
    assert_allclose(loaded.typicality(drifted), model.typicality(new), atol=0.02)
    assert_array_equal(loaded.predict(new), np.where(model.typicality(new) < 0.3, -1, 1))


def test_dask_collections_give_the_same_model():
    X = genuine(200, 0)
    expected = BayesOneClass().fit(X).predict(X)
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=2)
    for lazy in da.from_array(X, chunks=(70, 5)), frame:
        assert_array_equal(BayesOneClass().fit(lazy).predict(lazy).compute(), expected)
