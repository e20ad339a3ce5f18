"""Which members a model has: each is validated, they are weighed, and then fitted to all rows."""

from dataclasses import replace
from typing import NamedTuple

from bayesproj.model.ensemble import Ensemble, Member
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.model.record import CurvePoint
from bayesproj.projection.choices import choose_classifier, choose_projection
from bayesproj.projection.fit import fit_member
from bayesproj.projection.penalised import validated_penalised
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.projection.unvalidated import by_rule
from bayesproj.projection.workspace import Workspace


class Members(NamedTuple):
    """Fitted members, and what validation measured of them.

    Attributes
    ----------
    ensemble : the members with their weights
    held_out_error : of their average; None if nothing was validated
    curve : the error by number of axes, if that number was open
    """

    ensemble: Ensemble
    held_out_error: float | None = None
    curve: tuple[CurvePoint, ...] = ()


def fit_members(problem: Problem, settings: Settings) -> Members:
    """Settle each "auto" by validation, or failing that by rules of thumb, and fit all the rows."""
    error, penalised = None, validated_penalised(problem, settings)
    if penalised and penalised.sufficient:
        return Members(Ensemble((penalised.member,)), penalised.held_out_error)
    if settings.validates and problem.folds:
        aims_at_error = isinstance(settings, ClassifierSettings)
        chosen = (choose_classifier if aims_at_error else choose_projection)(problem, settings)
        parameters, curve, error = chosen.parameters, chosen.curve, chosen.held_out_error
    else:
        rows = problem.whole.training_set(settings.warp is True, settings.least_width)
        parameters, curve = by_rule(Workspace.of([rows], problem.priors, problem.costs), settings)
    if penalised and (error is None or penalised.held_out_error <= error):
        return Members(Ensemble((penalised.member,)), penalised.held_out_error)
    member = fit_member(problem.whole, parameters, problem.priors, problem.costs)
    return Members(Ensemble((member,)), error, curve)


def refit_members(problem: Problem, like: Ensemble) -> Ensemble:
    """Members with the same parameters and weights, fitted to other rows without validation."""

    def refitted(member: Member) -> Member:
        assert isinstance(member, GaussianMember)
        return fit_member(problem.whole, member.parameters, problem.priors, problem.costs)

    return replace(like, members=tuple(map(refitted, like.members)))
