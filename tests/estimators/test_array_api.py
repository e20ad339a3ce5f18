"""Arrays of other libraries stay on their device, and give NumPy's results."""

import array_api_strict as xp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import draw, random_classes

from bayesproj import BayesProjection, BayesSelector, ClassStatistics
from bayesproj.model import device as device_module
from bayesproj.runtime import arrays
from bayesproj.statistics import moments

# Arrays on "device1" refuse to become NumPy arrays, or to mix with those of another device.
DEVICES = [xp.Device("CPU_DEVICE"), xp.Device("device1")]
PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}


def fetched(array):
    return np.asarray(array.to_device(DEVICES[0]))


@pytest.fixture(scope="module")
def rows():
    X, y = draw(random_classes(1, n_features=9), 900)
    return 100 + 8 * X, 5 * y - 1


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int16", "bool"])
def test_statistics_match_numpy(rows, device, dtype):
    X, y = (rows[0] > 100 if dtype == "bool" else rows[0].astype(dtype)), rows[1]
    weights = np.arange(len(y)) % 3
    given = [xp.asarray(values, device=device, copy=True) for values in (X, y, weights)]
    statistics = ClassStatistics.from_data(*given)
    for at, label in enumerate(np.unique(y)):
        own, frequencies = X[y == label].astype(float), weights[y == label]
        assert_allclose(statistics.means[at], np.average(own, 0, frequencies), rtol=1e-12)
        expected = np.cov(own.T, fweights=frequencies)
        assert_allclose(statistics.covariances[at], expected, rtol=1e-10, atol=1e-13)
    assert_array_equal(statistics.maximum, X[weights > 0].max(axis=0))
    assert_array_equal(fetched(given[0]), X)


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("n_features", [2, 9])
@pytest.mark.parametrize("n_subclasses", [1, 2])
def test_results_stay_on_the_device(rows, device, n_features, n_subclasses):
    X, y = rows[0], rows[1] > 0
    settings = {"n_components": n_features, "n_subclasses": n_subclasses, **PLAIN}
    on_device = xp.asarray(X, device=device)
    ours = BayesProjection(**settings).fit(on_device, xp.asarray(y, device=device))
    theirs = BayesProjection(**settings).fit(X, y)
    assert type(ours.components_) is np.ndarray
    for method in ("transform", "predict", "predict_proba"):
        result = getattr(ours, method)(on_device)
        assert result.device == device
        assert_allclose(fetched(result), getattr(theirs, method)(X), atol=1e-8)


def test_only_a_bounded_sample_leaves_the_device(monkeypatch):
    X, y = draw(random_classes(0), 90_000)
    fetches = []

    def from_dlpack(values, device, real=np.from_dlpack):
        fetches.append(values.size)
        return real(values, device=device)

    monkeypatch.setattr(arrays.np, "from_dlpack", from_dlpack)
    monkeypatch.setattr(moments, "_DEVICE_BLOCK_VALUES", 2**16)
    on_device = xp.asarray(X, device=DEVICES[1])
    model = BayesProjection(2, **PLAIN).fit(on_device, y)
    assert 0 < sum(fetches) < X.size / 4
    assert_allclose(model.statistics_.covariances[0], np.cov(X[y == 0].T), rtol=1e-10)
    fetches.clear()
    model.predict(on_device)
    assert sum(fetches) < 1000  # each column's range, and a glance at a few rows


def test_a_selector_picks_columns_on_the_device(rows):
    on_device = xp.asarray(rows[0], device=DEVICES[1])
    picked = BayesSelector(2).fit(on_device, rows[1]).transform(on_device)
    assert picked.device == DEVICES[1]
    assert_array_equal(fetched(picked), BayesSelector(2).fit_transform(*rows))


def test_text_labels_come_back_in_numpy(rows):
    X, y = rows[0], rows[1].astype(str)
    model = BayesProjection(2, **PLAIN).fit(X, y)
    assert_array_equal(model.predict(xp.asarray(X, device=DEVICES[1])), model.predict(X))


def test_a_device_without_float64_is_served_by_numpy(rows):
    X, y = rows[0].astype(np.float32), rows[1]
    on_device = xp.asarray(X, device=xp.Device("no_float64"))
    result = BayesProjection(2, **PLAIN).fit(on_device, y).transform(on_device)
    assert_array_equal(result, BayesProjection(2, **PLAIN).fit(X, y).transform(X))


def test_gaps_are_filled_and_complex_values_refused_on_the_device(rows):
    X, y = rows[0].copy(), rows[1]
    model = BayesProjection(2, **PLAIN).fit(X, y)
    X[7, 4] = np.nan
    on_device = xp.asarray(X, device=DEVICES[1])
    with pytest.raises(ValueError, match="column 4 holds NaN"):
        ClassStatistics.from_data(on_device, y)
    for method in (model.predict, model.predict_proba, model.typicality):
        assert method(on_device).device == DEVICES[1]
        assert_allclose(fetched(method(on_device)), method(X), atol=1e-8)
    with pytest.raises(ValueError, match="Complex"):
        model.predict(xp.asarray(X + 1j, device=DEVICES[1]))


def test_pytorch_in_inference_mode_with_unsigned_labels(rows, monkeypatch):
    torch = pytest.importorskip("torch")
    X, y = rows[0], rows[1].astype(np.uint16) + 40_000
    model = BayesProjection(2, **PLAIN).fit(X, y)
    monkeypatch.setattr(device_module, "_BLOCK_VALUES", 1)
    with torch.inference_mode():
        predicted = model.predict(torch.as_tensor(X))
    assert_array_equal(predicted.numpy(), model.predict(X), strict=True)
