import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from bayesproj.search.descent import descend


def rosenbrock(point):
    return rosen(point), rosen_der(point)


def test_it_finds_the_minimum_of_rosenbrocks_function():
    found = descend(rosenbrock, np.full(6, 0.3), tolerance=1e-14)
    assert found.stop == "converged"
    assert found.point == pytest.approx(np.ones(6), abs=1e-5)


def test_it_says_when_it_ran_out_of_steps():
    found = descend(rosenbrock, np.full(6, 0.3), max_steps=3)
    assert (found.stop, found.n_steps) == ("step limit", 3)
