"""An input that is unlike the training data is refused, with its likely cause."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

from bayesproj import BayesProjection, load
from bayesproj.model.unlike import check_alike, with_usual_shares

MEANS = np.array(
    [[900, 1200, 1400, 2200, 2900], [250, 450, 300, 3500, 1600], [500, 400, 250, 150, 80]]
)
NAMES = ["blue", "green", "red", "near", "short"]


def pixels(n_rows, seed, classes=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, n_rows)
    noise = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_rows, 1))
    return MEANS[y] + np.array([160, 60, 30])[y, None] * noise, y


MODEL = BayesProjection(2, pooling=0, ridge=0, refinement=0).fit(*pixels(900, 0)).model_
NEW = pixels(1000, 1)[0]


def refusal(X, model=MODEL):
    with pytest.raises(ValueError, match="--any-units") as caught:
        check_alike(model, X, unit="pixel", names=NAMES)
    return str(caught.value)


@pytest.mark.parametrize("classes", [(0, 1, 2), (0,), (2,)])
def test_any_mix_of_the_classes_passes_in_silence(classes):
    assert check_alike(MODEL, pixels(500, 2, classes)[0]) == []


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1e-4, 0), (100, 0), (36.4, 7300)])
@pytest.mark.parametrize("classes", [(0, 1, 2), (1, 1, 1, 2)])
def test_a_scale_and_an_offset_are_named(scale, offset, classes):
    message = refusal(pixels(1000, 1, classes)[0] * scale + offset)
    named = dict(re.findall(r"(scale|offset) of about ([-\d.,e]*\d)", message))
    expected = {"scale": scale} if scale != 1 else {}
    expected |= {"offset": offset} if offset else {}
    found = {name: float(number.replace(",", "")) for name, number in named.items()}
    assert found == pytest.approx(expected, rel=0.1)


def test_another_order_of_bands_is_spelt_out():
    assert "bands seem to be in reverse order" in refusal(NEW[:, ::-1])
    assert "as 'red', 'near', 'short', 'blue', 'green'" in refusal(NEW[:, [3, 4, 0, 1, 2]])


def test_one_column_in_another_unit_is_named_but_one_that_is_missing_passes():
    assert "'red' runs from" in refusal(NEW * [1, 1, 1000, 1, 1])
    for code in (np.nan, -9999):
        assert check_alike(MODEL, np.where([0, 0, 1, 0, 0], code, NEW)) == []


def test_one_column_in_another_unit_is_not_taken_for_another_order():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal([55, 14, 5], [18, 1, 3], (400, 3)) + y[:, None] * [8, -1, 3]
    model = BayesProjection(1, pooling=0, ridge=0, refinement=0).fit(X, y).model_
    for rows in (X, X[:1]):
        assert "'green' runs from" in refusal(rows * [1, 10, 1], model)


def test_a_scale_that_shrinks_every_row_into_a_dark_class_is_named():
    X, y = pixels(900, 0)
    X[y == 2] -= MEANS[2]
    model = BayesProjection(2, pooling=0, ridge=0, refinement=0).fit(X, y).model_
    assert np.median(model.typicality(X / 1e4)) > 0.5
    assert "a scale of about" in refusal(X / 1e4, model)
    assert check_alike(model, X[y == 2]) == []


def test_insisting_turns_the_refusal_into_a_note():
    (note,) = check_alike(MODEL, NEW + 1000, insist=True)
    assert "offset" in note


def test_a_minority_of_strange_rows_is_noted():
    (note,) = check_alike(MODEL, np.r_[NEW, NEW[:500] + 7000])
    assert re.match(r"3\d\.\d% of the rows sampled are atypical.* 1.0% in the training", note)


def test_a_scene_like_the_training_scene_passes_however_little_of_it_was_labelled():
    def mostly_snow(X):
        return np.r_[X[:300], 0.3 * X[300:] + [9000, 8800, 8500, 7000, 500]]

    refusal(mostly_snow(NEW))
    model = with_usual_shares(MODEL, mostly_snow(pixels(1000, 5)[0]))
    assert check_alike(model, mostly_snow(NEW)) == []
    refusal(mostly_snow(NEW) / 1e4, model)


def test_a_version_1_model_refuses_too():
    model, X = load(Path(__file__).parent / "fixtures" / "model-v1.json"), load_iris().data
    assert check_alike(model, X) == []
    assert re.search(r"scale of about (10|9\.\d|11)\.", refusal(10 * X, model))
