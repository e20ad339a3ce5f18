"""What validation decides, on problems whose right answer is known."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from support import cross_validate, draw, random_classes

from bayesproj import BayesProjection, GaussianClasses, bayes_error
from bayesproj.projection.settings import Settings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.evaluation import confusion_of
from bayesproj.validation.splits import make_splits
from bayesproj.workflow import fitting
from bayesproj.workflow.fitting import fit_baseline


@given(st.integers(0, 2**31), st.integers(2, 30))
def test_splits_keep_groups_apart_and_every_class_in_training(seed, n_groups):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, n_groups, 120)
    y = rng.integers(0, 4, n_groups)[groups]
    tested = []
    for train, test in make_splits(
        Summary.of(Rows.checked(y[:, None], y, None, groups), seed=seed)
    ):
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y)
        tested += list(test)
    testable = [c for c in set(y) if len(set(groups[y == c])) > 1]
    assert sorted(tested) == list(np.flatnonzero(np.isin(y, testable)))


def test_the_baseline_is_scikit_learns_lda():
    X, y = draw(random_classes(0, 4, 8, gap=0.5), 2_000)
    ours = fit_baseline(Summary.of(Rows.checked(X, y))).predict_proba(X)
    assert ours == pytest.approx(LinearDiscriminantAnalysis().fit(X, y).predict_proba(X), abs=2e-3)


def test_on_wide_noise_the_held_out_error_is_chance_and_the_models_own_is_not():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    models = [BayesProjection(1).fit(rng.normal(size=(80, 300)), y) for _ in range(6)]
    assert np.mean([model.held_out_error_ for model in models]) == pytest.approx(0.5, abs=0.06)
    assert np.mean([model.bayes_error_ for model in models]) < 0.4


def speakers():
    """Rows that tell their group, and nothing of a label that is fixed for each group."""
    rng = np.random.default_rng(1)
    groups = np.arange(600) // 15
    return rng.normal(size=(40, 50))[groups] + 0.3 * rng.normal(size=(600, 50)), groups % 2, groups


def test_groups_keep_the_held_out_error_honest():
    X, y, groups = speakers()
    assert BayesProjection(1).fit(X, y).held_out_error_ < 0.05
    assert BayesProjection(1).fit(X, y, groups=groups).held_out_error_ > 0.3
    splits = list(GroupKFold(4).split(X, y, groups))
    assert BayesProjection(1, cv=splits).fit(X, y).held_out_error_ > 0.3


def test_the_outer_evaluation_honours_groups_and_widens_its_interval():
    X, y, groups = speakers()
    summary = Summary.of(Rows.checked(X, y, None, groups))
    for fit in (partial(fitting.fit, settings=Settings(1, refinement=0)), fit_baseline):
        found = cross_validate(summary, fit).confusion()
        assert found.error > 0.3 and np.ptp(found.interval) > 0.2
        assert (found.n_rows, found.n_groups) == (600, 40)


def test_classes_that_are_each_one_group_get_no_held_out_figure():
    X, y = draw(random_classes(2), 200)
    with pytest.warns(UserWarning, match="within one group"):
        assert BayesProjection(2).fit(X, y, groups=y).held_out_error_ is None


def test_a_confusion_counts_batches_and_unknown_classes():
    X, y = draw(random_classes(3, 4), 400)
    model = BayesProjection(2).fit(X[y != 1], y[y != 1]).model_
    batches = [Rows.checked(X[part], y[part]) for part in (y > 1, y <= 1)]
    confusion = confusion_of(model, batches)
    assert confusion.error == pytest.approx(np.mean(model.predict(X) != y))
    assert confusion.recall[1] == 0


def test_auto_finds_the_number_of_axes_that_matter():
    means = np.zeros((4, 12))
    means[1:, :3] = 3 * np.eye(3)
    X, y = draw(GaussianClasses(means, [np.eye(12)] * 4), 3_000)
    model = BayesProjection().fit(X, y)
    errors = {point.size: point.error for point in model.error_by_dimension_}
    assert model.n_components_ == 3
    assert errors[2] > 1.2 * errors[3]


def test_refinement_repairs_classes_with_outliers():
    rng = np.random.default_rng(4)
    y = np.arange(6_000) % 2
    X = rng.normal(size=(6_000, 6)) + np.outer(y, [2.5, 0, 0, 0, 0, 0])
    X[(y == 1) & (rng.random(6_000) < 0.03), 1] *= 300
    refined, papers = (
        BayesProjection(1, refinement=steps).fit(X[:3_000], y[:3_000]).score(X[3_000:], y[3_000:])
        for steps in ("auto", 0)
    )
    assert refined > 0.87
    assert refined >= papers


@pytest.mark.parametrize("n_subclasses", [2, "auto"])
def test_subclasses_solve_what_one_gaussian_cannot(n_subclasses):
    means = np.outer([-6, -2, 2, 6], np.eye(5)[0])
    truth = GaussianClasses(means, [np.eye(5)] * 4, owners=[0, 1, 0, 1])
    X, y = draw(truth, 4_000)
    model = BayesProjection(1, n_subclasses=n_subclasses).fit(X[:2_000], y[:2_000])
    best = bayes_error(truth, np.eye(5)[:1]).value
    assert 1 - model.score(X[2_000:], y[2_000:]) == pytest.approx(best, abs=0.015)
    assert model.bayes_error_ == pytest.approx(best, abs=0.015)


def test_probabilities_are_calibrated_on_heavy_tails():
    rng = np.random.default_rng(5)
    y = np.arange(4_000) % 3
    X = rng.standard_t(3, size=(4_000, 20)) + 2 * np.eye(20)[y]
    tuned, plain = (
        log_loss(y[400:], model.fit(X[:400], y[:400]).predict_proba(X[400:]))
        for model in (BayesProjection(4), BayesProjection(4, pooling=0, ridge=0, refinement=0))
    )
    assert tuned < 0.8 * plain


def test_a_large_input_gets_close_to_the_best_error():
    truth = random_classes(6, 3, 6, gap=0.5)
    X, y = draw(truth, 60_000)
    model = BayesProjection(5).fit(X, y)
    assert model.held_out_error_ == pytest.approx(1 - model.score(X, y), abs=0.02)
    assert bayes_error(truth, model.components_).value < 1.15 * bayes_error(truth).value


def test_splits_that_test_only_unlearnt_classes_validate_nothing():
    X, y = draw(random_classes(7), 200)
    splits = [(np.flatnonzero(y < 2), np.flatnonzero(y == 2))]
    with pytest.warns(UserWarning, match="nothing was validated"):
        assert BayesProjection(2, cv=splits).fit(X, y).held_out_error_ is None


def test_a_few_features_that_differ_only_in_variance_are_found_among_many():
    y = np.arange(5_000) % 2
    X = np.random.default_rng(8).normal(size=(5_000, 300))
    X[y == 1, :4] *= 4
    assert BayesProjection(4).fit(X[:4_000], y[:4_000]).score(X[4_000:], y[4_000:]) > 0.93
