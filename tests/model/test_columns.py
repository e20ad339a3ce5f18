"""Missing values, outliers and categories, from columns to features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesproj import BayesProjection
from bayesproj.gaussians.low_rank import LowRankGaussian, fit_low_rank
from bayesproj.model.columns.fit import fit_columns
from bayesproj.model.columns.imputation import Imputer
from bayesproj.statistics import summary as summaries
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


def prepared(X, y, groups=None, **options):
    return fit_columns(Summary.of(Rows.checked(X, y, groups=groups)), **options)


def fitted(X, y, k=1):
    return BayesProjection(k, pooling=1, ridge=1e-3, refinement=0).fit(X, y).model_


def normal(n_rows=400, n_features=6, seed=0):
    rng = np.random.default_rng(seed)
    return 50 + rng.normal(size=(n_rows, n_features)), np.arange(n_rows) % 2


def homes(n_rows=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(40, 9, n_rows), "pets": rng.random(n_rows) < 0.5})
    frame["home"] = np.resize(["own", "rent", "rent", "other"], n_rows)
    frame["debt"] = np.resize(["no", "no", "yes"], n_rows)
    frame.loc[3, "age"] = np.nan
    return frame, np.arange(n_rows) // 7 % 2


def test_clean_rows_pass_through_uncopied():
    X, y = normal()
    summary = Summary.of(Rows.checked(X, y))
    found = fit_columns(summary)
    assert found.summary is summary and not found.notes
    assert found.columns(X) is X


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 7))
def test_imputed_values_are_the_conditional_means_of_the_mixture(seed, n_factors, most_missing):
    rng, d = np.random.default_rng(seed), 8
    factors, means, shares = rng.normal(size=(n_factors, d)), rng.normal(size=(2, d)), [0.3, 0.7]
    wide, zeros = np.full(d, 1e6), np.zeros(d)
    gaussian = LowRankGaussian(zeros, zeros + 1, factors, np.ones(n_factors), 0.5)
    imputer = Imputer(gaussian, np.array(shares), means, np.zeros(2), zeros, -wide, wide, -wide)
    covariance = factors.T @ factors + 0.5 * np.eye(d)
    X = rng.normal(size=(4, d))
    missing = np.array([rng.permutation(d) < rng.integers(most_missing + 1) for _ in X])
    found = imputer.impute(np.where(missing, np.nan, X))
    for x, lost, imputed in zip(X, missing, found, strict=True):
        residuals = x[~lost] - means[:, ~lost]
        solved = residuals @ np.linalg.inv(covariance[~lost][:, ~lost])
        weights = shares * np.exp(-(solved * residuals).sum(axis=1) / 2)
        x[lost] = weights / weights.sum() @ (means[:, lost] + solved @ covariance[~lost][:, lost])
        np.testing.assert_allclose(imputed, x, atol=1e-8)
    expected = imputer.integrate(np.transpose, np.where(missing, np.nan, X), np.arange(4))
    np.testing.assert_allclose(expected.T, X, atol=1e-8)


@pytest.mark.parametrize("within_classes", [True, False])
def test_the_low_rank_gaussian_of_full_rank_has_the_covariance_of_the_rows(within_classes):
    X, y = normal()
    X = X @ np.random.default_rng(1).normal(size=(6, 6)) + 3 * y[:, None]
    found = fit_low_rank(Rows.checked(X, y), 6, within_classes)[0]
    covariance = found.directions.T * found.variances @ found.directions + found.noise * np.eye(6)
    expected = (np.cov(X[::2].T) + np.cov(X[1::2].T)) / 2 if within_classes else np.cov(X.T)
    np.testing.assert_allclose(
        covariance, expected / np.outer(found.scales, found.scales), atol=0.01
    )


def test_a_wide_row_that_lacks_the_telling_feature_is_not_decided_by_chance():
    X, y = normal(140, 100)
    X[:, 0] += 8 * y
    axis = fitted(X[:40, :1], y[:40])
    imputer = prepared(X[:40], y[:40]).columns.imputer
    X[40:, 0] = np.nan
    found = imputer.integrate(lambda A: axis.predict_proba(A[:, :1]).T, X, np.arange(40, 140))
    assert found.max() < 0.9


def test_missing_cells_do_not_make_a_row_look_like_the_tighter_class():
    X, y = normal(6000, 12)
    X = (X - 50) * (1 + y[:, None])
    model = fitted(X[:2000], y[:2000], 12)
    X, y = X[2000:], y[2000:]
    X[:, :5] = np.nan
    assert np.mean(model.predict(X) != y) < 0.85 * np.mean(model.predict(model.columns(X)) != y)


@pytest.mark.parametrize("priors", [(0.5, 0.5), (0.48, 0.04, 0.48)])
def test_a_row_that_lacks_the_telling_feature_gets_the_priors(priors):
    X, _ = normal(1000)
    y = np.random.default_rng(1).choice(len(priors), len(X), p=priors)
    X[:, 0] += 8 * y
    model = BayesProjection(1, pooling=0, ridge=0, refinement=0).fit(X, y).model_
    X[:, 0] = np.nan
    assert np.abs(model.predict_proba(X) - priors).mean() < 0.05
    even = model.with_priors("equal").model.predict_proba(X)
    np.testing.assert_allclose(even.mean(axis=0), 1 / len(priors), atol=0.05)


def test_a_feature_that_is_mostly_zero_is_imputed_as_zero():
    X, y = normal(1000, 3)
    X[:, 0] = np.maximum(X[:, 0] - 51, 0)
    columns = prepared(X, y).columns
    X[:, 0] = np.nan
    assert not columns(X)[:, 0].any()


def test_no_imputed_training_value_depends_on_a_label():
    X, y = normal(60, 300)
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    np.testing.assert_allclose(
        prepared(X, y).summary.sample.X, prepared(X, np.arange(60) // 30).summary.sample.X
    )


@pytest.mark.parametrize("value", [-9999, 9999, -3.4028235e38, np.inf, 1e200])
def test_a_conventional_code_is_missing_now_and_later(value):
    X, y = normal()
    X[[7, 20], 2] = value
    found = prepared(X, y)
    assert np.abs(found.summary.sample.X - 50).max() < 5 and found.columns.limits.maximum[2] < 55
    assert f"codes: 2 cells ({value:.7g}) in 'column 2'; rows: 7, 20." in found.notes[0]
    cells, _, outliers = found.columns.limits.screen(X)
    assert np.argwhere(np.isnan(cells)).tolist() == [[7, 2], [20, 2]] and outliers is None


def test_a_negative_code_is_missing_however_common_or_near():
    X, y = normal()
    X[:, 0] = np.exp(X[:, 0] - 40)
    clean = prepared(X, y).columns
    X[::3, 0] = -9999
    assert prepared(X, y).summary.sample.X.min() > 0
    assert np.isnan(clean.limits(X)).sum() == len(X[::3])


@pytest.mark.parametrize("value", [0, 5000.5])
def test_outliers_that_say_nothing_of_the_class_are_not_learnt_from_and_raise_no_flag(value):
    X, y = normal()
    X[[7, 20], 2] = value
    found = prepared(X, y)
    assert np.abs(found.summary.sample.X - 50).max() < 5 and not found.columns.flagged
    assert f"to the class: 2 cells ({value:.7g})" in found.notes[0]


@pytest.mark.parametrize("values", [(3100, 8800, 5000), (999, 999, 999)])
def test_outliers_that_mark_a_rare_class_are_evidence_and_a_blank_is_not(values):
    X, _ = normal(2000, 3)
    y = np.arange(2000) < 30
    X[:3, 2] = values
    with pytest.warns(UserWarning, match="bounded influence: 3 cells"):
        model = fitted(X, y, 3)
    assert model.columns(X).max() < 65 and not model.columns.flagged
    large, blank = model.predict_proba([[50, 50, values[0]], [50, 50, np.nan]])[:, 1]
    assert large > 0.9 and blank < 0.1
    # That holds even if the member itself has learnt nothing from so few rows.
    deaf = model.with_first_member(
        components=model.components_ * [1, 1, 0], centre=np.full(3, 50.0)
    )
    rows = [[50, 50, values[0]], [50, 50, 50]]
    high, usual = np.diff(deaf.predict_log_proba(rows))[:, 0]
    assert high - usual == pytest.approx(np.log((3 / 30 + 1 / 2000) * 2000))


def test_an_outlier_is_never_taken_for_the_blank_that_marks_a_class():
    X, y = normal(600, 3)
    X[:, 2] -= 4 * y
    X[(y == 1) & (np.arange(600) < 400), 2] = np.nan
    with pytest.warns(UserWarning, match="being missing there is a feature"):
        model = fitted(X, y)
    assert model.decide([[50, 50, np.nan], [50, 50, 1e4]]).codes.tolist() == [1, 0]


@pytest.mark.parametrize("value", [20_000, 65_535])
def test_a_new_outlier_is_read_both_as_an_extreme_and_as_a_mistake(value):
    X, y = normal(2000, 2)
    X += np.outer(y, [6, 6])
    model = fitted(X, y)
    # The other cell says class 0, nothing, a little for class 0, and class 1.
    rows = np.column_stack([[49, 53, 52.8, 57], np.full(4, value)])
    decisions = model.decide(rows, probabilities=True)
    assert decisions.codes[[0, 2, 3]].tolist() == [0, 2, 1]
    first, even, leaning, last = decisions.probabilities[:, 1]
    assert first < 0.01 and 0.6 < even < 0.9 and 0.2 < leaning < 0.8 and last > 0.99
    assert (model.decide(rows, reject=None).codes == model.predict_codes(rows)).all()
    np.testing.assert_allclose(model.transform(rows[:1]), model.transform([[49, X[:, 1].max()]]))


def test_a_row_of_outliers_counts_for_nothing_and_later_gets_no_label():
    X, y = normal()
    X[9] *= 100
    found = prepared(X, y)
    assert len(found.notes) == 1 and found.notes[0].startswith("Left out with their whole rows")
    np.testing.assert_allclose(found.summary.sample.class_counts(), [200, 199])
    assert fitted(X[10:], y[10:]).decide(X[9:10]).codes.tolist() == [2]


def test_far_classes_heavy_tails_and_rare_counts_are_no_outliers():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [1000, 1000, 4])
    far = rng.normal(size=(len(y), 3)) + 1000 * (y == 2)[:, None]
    tails = rng.lognormal(0, 2, (len(y), 10)), rng.standard_t(2, (len(y), 10))
    sparse = rng.integers(1, 256, (len(y), 10)) * (rng.random((len(y), 10)) < 0.003)
    assert not prepared(np.hstack([far, *tails, sparse]), y).notes
    assert not prepared(far, y).notes


@given(st.integers(0, 2**32), st.sampled_from([1e-8, 1e8]))
def test_a_change_of_unit_changes_no_outlier(seed, unit):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_cauchy((40, 5)) ** 3, np.arange(40) % 2
    X = X.clip(-1e10, 1e10)
    plain, scaled = (prepared(A, y).columns.limits.for_training(A) for A in (X, X * unit))
    np.testing.assert_allclose(scaled, plain * unit)


def test_every_value_can_be_taken_on_trust():
    X, y = normal()
    X[7, 2] = -9999
    found = fit_columns(Summary.of(replace(Rows.checked(X, y), nodata=None)))
    assert found.columns.limits.minimum[2] == -9999 and found.columns.limits.encloses(X)


def test_levels_become_indicators_and_unseen_ones_their_means():
    frame, y = homes()
    found = prepared(frame, y)
    names = ("age", "pets", "home=other", "home=own", "home=rent", "debt=yes")
    assert found.summary.sample.names == names
    assert found.columns.sources.tolist() == [0, 1, 2, 2, 2, 3]
    new = frame[:3].assign(home=[" RENT", "boat", None], debt=["Yes", "no", "?"]).iloc[:, ::-1]
    features = found.columns(Rows.checked(new[list(frame)], y[:3]).X)
    expected = [[0, 0, 1, 1], [0.25, 0.25, 0.5, 0], [0.25, 0.25, 0.5, 1 / 3]]
    np.testing.assert_allclose(features[:, 2:], expected)


def test_every_kind_of_frame_gives_the_same_features():
    frame, y = homes()
    expected = prepared(frame, y).summary.sample
    typed = frame.astype({"home": "category", "age": "Float64", "pets": "boolean"})
    others = [typed, frame.astype(object), pa.table(frame), pa.table(typed)]
    for other in others:
        found = prepared(other, y).summary.sample
        assert found.names == expected.names
        np.testing.assert_array_equal(found.X, expected.X)
    polars = pytest.importorskip("polars").from_arrow(pa.table(typed))
    np.testing.assert_array_equal(prepared(polars, y).summary.sample.X, expected.X)


def test_numbers_as_text_stay_numbers_and_a_typo_is_named():
    X, y = normal(40, 1)
    frame = pd.DataFrame({"mass": X[:, 0].astype(str)})
    frame.loc[1, "mass"] = "?"
    np.testing.assert_array_equal(Rows.checked(frame, y).X[:3, 0], [X[0, 0], np.nan, X[2, 0]])
    frame.loc[2, "mass"] = "5O.1"
    with pytest.raises(ValueError, match=r"'mass' should hold numbers, but holds '5O\.1'"):
        Rows.checked(frame, y)
    with pytest.raises(ValueError, match="column 'day' holds values such as '2024"):
        Rows.checked(pd.DataFrame({"day": pd.date_range("2024", periods=40)}), y)


def test_one_feature_to_a_column_names_the_categories_that_need_more():
    found = prepared(*homes(), expand=False)
    assert found.summary.sample.names == ("age", "pets", "home", "debt")
    assert not found.summary.sample.X[:, 2].any() and "'home'" in found.notes[0]


def test_blanks_that_tell_the_class_are_a_feature_unless_a_few_groups_explain_them():
    X, _ = normal()
    field = np.arange(400) // 50
    X[field == 0, 1] = np.nan
    X[::9, 3] = np.nan
    assert prepared(X, field % 2).columns.flagged == (1,)
    assert prepared(X, field % 2, groups=field).columns.flagged == ()


def test_a_stream_with_blanks_and_levels_gives_the_sample_of_the_whole(monkeypatch):
    monkeypatch.setattr(summaries, "SAMPLE_ROWS", 200)
    frame, y = homes(900)
    y[:300] = 0
    whole = Summary.of(Rows.checked(frame, y))
    parts = Summary.of_batches(
        Rows.checked(frame[a : a + 150], y[a : a + 150]) for a in range(0, 900, 150)
    )
    for summary in (whole, parts):
        np.testing.assert_array_equal(fit_columns(summary).summary.counts, np.bincount(y))
    np.testing.assert_array_equal(*(fit_columns(one).summary.sample.X for one in (whole, parts)))
    with pytest.raises(ValueError, match="'home' is a category"):
        ClassStatistics.from_data(frame, y)


def test_a_code_outside_the_sample_does_not_reach_the_fit(monkeypatch):
    monkeypatch.setattr(summaries, "SAMPLE_ROWS", 200)
    X, y = normal(1000)
    X[np.setdiff1d(np.arange(1000), Summary.of(Rows.checked(X, y)).positions)[0], 2] = -9999
    assert np.abs(fitted(X, y).centre_ - 50).max() < 0.2


def test_a_class_with_no_values_is_named():
    X, y = normal()
    X[:30], y[:30] = np.nan, 2
    assert any("No row of class 2" in note for note in prepared(X, y).notes)


@pytest.mark.parametrize("codes", [(-7777,), (-999.25, -888), (1e20,), (-1,), (500, 999)])
def test_a_table_may_have_codes_of_its_own(codes):
    X, y = normal()
    rng = np.random.default_rng(1)
    coded = rng.random(X.shape) < 0.3
    X[coded] = rng.choice(codes, coded.sum())
    found = prepared(X, y)
    assert np.abs(found.summary.sample.X - 50).max() < 5
    cells, _, outliers = found.columns.limits.screen(X)
    assert (np.isnan(cells) == coded).all() and outliers is None


def test_codes_on_a_short_scale_are_missing_but_a_class_or_a_zero_that_stands_apart_is_not():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    scale = rng.choice([1, 2, 3, 4, 5, 88, 99], (600, 1))
    assert prepared(scale, y).columns.limits.maximum.tolist() == [5]
    doses = rng.normal(1000, 5, 600) * (rng.random(600) < 0.7)
    saturated = np.where(y == 2, 4095, rng.normal(100, 5, 600))
    steps, scores = rng.choice([5, 10, 20, 500], 600), rng.integers(-1, 30, 600)
    years = rng.choice([97, 98, 99], 600), rng.choice([78, 88], 600)
    assert not prepared(np.column_stack([doses, saturated, steps, scores, *years]), y).notes


def test_a_row_is_not_too_sparse_if_many_training_rows_were_as_sparse():
    X, y = normal()
    assert prepared(X, y).columns.lacking(np.array([[50] + [np.nan] * 5])).all()
    X[:160, 1:] = np.nan
    assert not prepared(X, y).columns.lacking(X).any()


def test_a_long_upper_tail_excuses_nothing_far_below():
    X, y = normal()
    X = np.exp(1.5 * (X - 50))
    columns = prepared(X, y).columns
    assert (columns.limits.low > -30 * X.max(axis=0)).all()


def test_minus_is_a_level_beside_plus():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["+", "-"], (60, 3)), columns=list("abc"))
    columns = prepared(frame, np.arange(60) % 2).columns
    assert [category.levels for category in columns.categories] == [("+", "-")] * 3


def test_a_model_says_when_it_takes_named_columns_by_position(recwarn):
    X, y = normal(60, 2)
    frame = pd.DataFrame(X, columns=["height", "width"])
    model = BayesProjection(1, pooling=0, ridge=0, refinement=0).fit(frame, y).model_
    for method in (model.predict, model.transform, model.decision_function, model.decide):
        method(frame)
        assert not recwarn
        with pytest.warns(UserWarning, match="by position as 'height', 'width'") as caught:
            method(X)
        assert len(caught) == 1


@pytest.mark.parametrize("informative, n_levels", [(True, 150), (False, 64)])
def test_many_levels_are_learnt_where_they_tell_the_classes_apart(informative, n_levels):
    town = np.arange(3000) % 150
    y = town % 2 if informative else np.random.default_rng(0).integers(2, size=len(town))
    (category,) = prepared(pd.DataFrame({"town": [f"t{t}" for t in town]}), y).columns.categories
    assert len(category.levels) == n_levels


def test_the_step_and_the_novelty_of_many_levels_grow_in_step_with_them(tmp_path):
    sizes = []
    for n_levels in 100, 400:
        town = np.arange(8 * n_levels) % n_levels
        frame = pd.DataFrame({"town": [f"t{t}" for t in town]}).assign(
            size=normal(len(town))[0][:, 0]
        )
        fitted(frame, town % 2).save(tmp_path / "model.json")
        sizes.append((tmp_path / "model.json").stat().st_size)
    assert sizes[1] < 4 * sizes[0] < 1_500_000


@pytest.mark.parametrize("n_missing", [3, 60])
def test_rows_that_lack_the_same_features_are_imputed_as_each_is_alone(n_missing):
    X, y = normal(400, 80)
    X += np.random.default_rng(1).normal(size=(400, 1))
    columns = prepared(X, y).columns
    X[:300, :n_missing] = X[300:, -2] = np.nan
    alone = np.vstack([columns(X[[row]]) for row in range(0, 400, 40)])
    np.testing.assert_allclose(columns(X)[::40], alone)
