import numpy as np

from bayesproj.gaussians.shrinkage import Shrinkage
from bayesproj.model.record import MemberParameters
from bayesproj.projection.axes import AxisSearch
from bayesproj.projection.workspace import TrainingSet, Workspace
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


def test_a_narrow_training_set_keeps_the_common_width_when_searched_alone():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 5)) + y[:, None]
    sets = [TrainingSet.of(Summary.of(Rows.checked(own, y)), 0) for own in (X[:, :3], X)]
    space = Workspace.of(sets, np.ones(2) / 2, None).part(slice(1))
    axes = AxisSearch(space, Shrinkage(1.0, 0.01)).find(MemberParameters(2, refinement_steps=3))
    assert axes.shape == (1, 2, 5) and np.abs(axes[0, :, 3:]).max() < 1e-9
