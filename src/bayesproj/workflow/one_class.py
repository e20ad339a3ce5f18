"""A model of one genuine class, which accepts or rejects a row by its typicality."""

from dataclasses import replace

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.model.decision import check_rejection
from bayesproj.model.ensemble import Ensemble
from bayesproj.model.fitted import FittedModel
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.preprocessing import Spec
from bayesproj.model.record import MemberParameters
from bayesproj.projection.problem import Problem
from bayesproj.runtime.threads import single_threaded_blas
from bayesproj.statistics.summary import Summary
from bayesproj.validation.splits import Split
from bayesproj.workflow.ensemble import Members
from bayesproj.workflow.fitting import assembled
from bayesproj.workflow.preprocessing import preprocessed


def fit_one_class(
    summary: Summary, preprocess: Spec | None, reject: float, splits: list[Split] | None = None
) -> FittedModel:
    """Fit to rows that all have one label. The model's axes are their first principal components.

    By default it rejects the rows whose typicality is below `reject`.
    """
    check_rejection(reject)
    if len(summary.labels) > 1 or len(summary.sample) < 3:
        raise ValueError(
            f"a one-class model needs 3 or more samples of a single class, but there are "
            f"{len(summary.sample)} sample(s) of {len(summary.labels)} class(es)."
        )
    with single_threaded_blas():
        rows, step = preprocessed(summary, preprocess)
        problem = Problem.of(rows, None, None, splits)
        columns = problem.prepared.columns
        assert columns.imputer is not None
        gaussian = columns.imputer.gaussian
        axes = (gaussian.directions * gaussian.inverse_scales)[::-1][:2]
        covariance = np.diag(gaussian.variances[::-1][:2] + gaussian.noise)
        classes = GaussianClasses.single(np.zeros((1, len(axes))), covariance[None], np.ones(1))
        parameters = MemberParameters(len(axes))
        member = GaussianMember(columns, None, gaussian.centre, axes, classes, parameters)
        members = Members(Ensemble((member,)))
        model = assembled(summary, problem, problem.prepared, members, [], True, step)
    return replace(model, decision=replace(model.decision, reject=reject))
