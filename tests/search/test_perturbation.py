"""Noh, Hamm and Lee's expansions, and the baselines that they compare with."""

import numpy as np
import pytest
from baselines import chernoff_axes, fisher_axes, fukunaga_axes
from gaussian_support import random_axes, sine
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh, logm, sqrtm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import draw, random_classes

from bayesproj import GaussianClasses, best_projection, bhattacharyya_bound, perturbation_projection

ABOVE, BELOW = [5.0, 2.0, 1.3, 0.7], [0.1, 0.5, 0.9, 1.6]
GAP = np.array([0.5, -0.8, 0.6, 0.7])


def pair(ratios, gap):
    """Eigenvalues `ratios` of Σ₁ against Σ₂, and a gap in their eigenbasis, in mixed features."""
    n = len(ratios)
    plain = GaussianClasses([gap, np.zeros(n)], [np.diag(ratios), np.eye(n)])
    return plain.project(np.eye(n) + 0.3 * random_axes(0, n, n))


def optimum(classes, k=1):
    return best_projection(classes, k, "bhattacharyya").components


def miss(classes, around, k=1):
    return sine(perturbation_projection(classes, k, around).components, optimum(classes, k))


@pytest.mark.parametrize("ratios", [ABOVE, BELOW])
@pytest.mark.parametrize("k", [1, 2])
def test_halving_the_gap_cuts_the_error_sixteenfold(ratios, k):
    errors = [miss(pair(ratios, size * GAP), "fukunaga", k) for size in (0.2, 0.1)]
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.15)


@pytest.mark.parametrize("ratios", [ABOVE, BELOW])
def test_halving_the_covariance_difference_cuts_the_error_sixteenfold(ratios):
    excess = np.diag((np.array(ratios) - 1) / (np.array(ratios) + 1))
    errors = [
        miss(GaussianClasses([GAP, -GAP], [np.eye(4) + e, np.eye(4) - e]), "fisher")
        for e in (0.4 * excess, 0.2 * excess)
    ]
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.15)


def test_the_printed_factor_is_wrong_for_small_eigenvalues():
    classes = pair(BELOW, 0.05 * GAP)
    ratios, vectors = eigh(*classes.covariances)
    gaps = (classes.means[0] - classes.means[1]) @ vectors
    change = vectors[:, 1:] @ (gaps[1:] * gaps[0] / 4 / (ratios[0] - ratios[1:]))
    right, printed, none = (
        vectors[:, 0] + factor * change
        for factor in (4 * ratios[0] / (ratios[0] - 1), 4 * (1 + 1 / ratios[0]), 0)
    )
    best = optimum(classes)
    assert sine(printed, best) > 50 * sine(none, best) > 5000 * sine(right, best)
    ours = perturbation_projection(classes, 1, "fukunaga").components
    assert sine(ours, right) < sine(none, best) / 100


@given(st.integers(0, 10_000), st.integers(1, 5), st.floats(-2, 0.7))
def test_never_worse_than_unperturbed_and_auto_takes_the_better(seed, k, log_gap):
    classes = random_classes(seed, 2, 5, 10**log_gap)
    found = {
        name: perturbation_projection(classes, k, name) for name in ("fisher", "fukunaga", "auto")
    }
    for result in found.values():
        assert result.components.shape == (k, 5)
        assert result.value == pytest.approx(bhattacharyya_bound(classes, result.components))
    equal = classes.with_priors([0.5, 0.5])
    slack = 1 + 1e-7
    assert found["fisher"].value <= bhattacharyya_bound(classes, fisher_axes(equal, 1)) * slack
    assert (
        found["fukunaga"].value <= bhattacharyya_bound(classes, fukunaga_axes(classes, k)) * slack
    )
    assert found["auto"].value == min(found["fisher"].value, found["fukunaga"].value)


@pytest.mark.parametrize(
    ("ratios", "gap"),
    [
        pytest.param([4, 4, 4, 0.8], 0.2 * GAP, id="repeated eigenvalues"),
        pytest.param([4, 4 + 1e-7, 1, 1], 0.2 * GAP, id="nearly repeated"),
        pytest.param([4, 4, 1, 1], [0, 0.3, 0, 0], id="gap along one of two"),
        pytest.param([1, 1, 1, 1], GAP, id="equal covariances"),
        pytest.param([3, 3, 3, 3], GAP, id="proportional covariances"),
        pytest.param(ABOVE, 0 * GAP, id="equal means"),
        pytest.param([1, 1, 1, 1], 0 * GAP, id="equal classes"),
    ],
)
@pytest.mark.parametrize("k", [1, 2])
def test_degenerate_problems_get_the_optimum(ratios, gap, k):
    classes = pair(ratios, gap)
    best = bhattacharyya_bound(classes, optimum(classes, k))
    for around in ("auto", "fukunaga"):
        assert perturbation_projection(classes, k, around).value == pytest.approx(best, rel=1e-5)
    assert best * (1 - 1e-9) <= perturbation_projection(classes, k, "fisher").value <= 0.5 + 1e-12


def test_more_classes_are_sent_to_the_other_solver():
    with pytest.raises(ValueError, match=r'there are 3 classes\. Use solver="auto"'):
        perturbation_projection(random_classes(0), 1)
    base = random_classes(0)
    with pytest.raises(ValueError, match="2 classes made of 3 Gaussians"):
        perturbation_projection(GaussianClasses(base.means, base.covariances, owners=[0, 1, 1]), 1)
    with pytest.raises(ValueError, match="around must be"):
        perturbation_projection(random_classes(0, 2), 1, "chernoff")


def test_fishers_axes_are_scikit_learns():
    X, y = draw(random_classes(0, 4), 500)
    groups = [X[y == label] for label in range(4)]
    moments = [g.mean(axis=0) for g in groups], [np.cov(g.T, bias=True) for g in groups]
    axes = fisher_axes(GaussianClasses(*moments, np.bincount(y) / 500), 2)
    assert sine(axes, LinearDiscriminantAnalysis().fit(X, y).scalings_[:, :2].T) < 1e-7


def test_fukunagas_axes_are_best_for_equal_means():
    classes = pair([5.0, 2.0, 0.3, 0.9], 0 * GAP)
    ratios, vectors = eigh(*classes.covariances)
    expected = vectors.T[np.argsort(-ratios - 1 / ratios)[:2]]
    assert sine(fukunaga_axes(classes, 2), expected) < 1e-9
    assert sine(optimum(classes, 2), expected) < 1e-5


def test_chernoff_axes_follow_the_two_class_formula_and_reduce_to_fishers():
    classes = random_classes(0, 2)
    whitener = np.linalg.inv(sqrtm(classes.pooled_covariance))
    gap = whitener @ (classes.means[0] - classes.means[1])
    logs = [logm(whitener @ covariance @ whitener) for covariance in classes.covariances]
    matrix = np.outer(gap, gap) - np.tensordot(classes.priors, logs, 1) / classes.priors.prod()
    assert sine(chernoff_axes(classes, 2), eigh(matrix)[1].T[-2:] @ whitener) < 1e-8
    base = random_classes(1, 4)
    shared = base.with_moments(base.means, base.covariances[[0] * 4])
    assert sine(chernoff_axes(shared, 2), fisher_axes(shared, 2)) < 1e-8
