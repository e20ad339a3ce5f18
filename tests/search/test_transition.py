"""The move from Fisher's regime to Fukunaga's."""

import runpy
import sys

import numpy as np
import pytest
from baselines import fisher_axes, fukunaga_axes
from gaussian_support import sine
from support import ROOT, random_classes

from bayesproj import GaussianClasses, best_projection
from bayesproj.search.perturbation import transition


def diagonal(along, across):
    """A unit gap on the first axis, and covariances I ± diag(along, across)."""
    excess = np.diag([along, across])
    return GaussianClasses([[0.5, 0], [-0.5, 0]], [np.eye(2) + excess, np.eye(2) - excess])


def test_a_jump_comes_where_the_two_regimes_are_equally_good():
    # On the two axes the distances are gap² / 8 − log(1 − along²) / 4 and −log(1 − across²) / 4.
    found = transition(diagonal(0.0, 0.8))
    assert found.kind == "jump"
    assert found.scale == pytest.approx(np.sqrt(-2 * np.log(1 - 0.8**2)), rel=1e-6)
    assert found.jump == pytest.approx(np.pi / 2)


def test_a_gap_near_fukunagas_axis_turns_smoothly():
    base = diagonal(0.0, 0.8)
    tilted = base.with_moments(np.array([[0.3, 0.4], [-0.3, -0.4]]), base.covariances)
    found = transition(tilted)
    assert (found.kind, found.jump) == ("smooth", 0)
    turns = np.abs(np.diff(found.angles))
    assert found.scales[turns.argmax() + 1] <= found.scale <= found.scales[turns.argmax()]
    assert turns.max() < 0.1


@pytest.mark.parametrize("criterion", ["bayes", "bhattacharyya"])
def test_the_path_is_the_optimum_at_each_scale(criterion):
    classes = random_classes(1, 2, 4).with_priors([0.5, 0.5])
    found = transition(classes, criterion)
    for index in (20, 40, 60):
        scaled = classes.with_moments(classes.means * found.scales[index], classes.covariances)
        best = best_projection(scaled, 1, criterion)
        assert found.values[index] == pytest.approx(best.value)
        assert sine(found.axes[index], best.components) < 1e-5
    assert sine(found.axes[-1], fukunaga_axes(classes, 1)) < 0.01
    if criterion == "bhattacharyya":
        assert sine(found.axes[0], fisher_axes(classes, 1)) < 0.01 > found.angles[0]


def test_equal_covariances_never_leave_fishers_axis():
    found = transition(diagonal(0, 0))
    assert (found.kind, found.scale) == ("none", None)


def test_needs_two_classes_with_a_gap():
    with pytest.raises(ValueError, match="there are 3 classes"):
        transition(random_classes(0))
    with pytest.raises(ValueError, match="means are equal"):
        transition(random_classes(0, 2, gap=0))


def test_the_example_draws_both_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["transition_figures.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "benchmarks" / "transition_figures.py"), run_name="__main__")
    assert {path.name for path in tmp_path.iterdir()} == {"transition.png", "perturbation.png"}
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["smooth", "jump"]
