"""A result as the object that `--json` prints."""

from dataclasses import asdict
from itertools import count
from typing import Any

import numpy as np

from bayesproj.cli.describe import class_counts, skipped_record
from bayesproj.model.fitted import FittedModel
from bayesproj.validation.confusion import Confusion, Roc
from bayesproj.validation.intervals import Estimate
from bayesproj.workflow.result import Result


def as_record(result: Result) -> dict[str, Any]:
    model, ours, lda, blocked = result.model, result.confusion, result.lda, result.blocked
    record = model.record
    return {
        "n_components": model.n_components_,
        "n_features": model.n_features_in_,
        "features": model.features.names,
        "class_counts": class_sizes(result),
        "priors": dict(zip(model.classes_.tolist(), model.priors_, strict=True)),
        "costs": model.costs_,
        "bayes_error": model.bayes_error_,
        "held_out_error": ours and ours.error,
        "lda_held_out_error": lda and lda.error,
        "held_out": ours and {"on": result.scored_on, **_scores(ours)},
        "lda": lda and _scores(lda),
        "blocked": blocked and _scores(blocked),
        "doubtful": [found._asdict() for found in result.doubtful],
        "importance": importances(model) or None,
        "preprocess": model.preprocessing and model.preprocessing.spec,
        "members": [
            {"kind": member.kind, "weight": weight}
            for member, weight in zip(model.ensemble.members, model.ensemble.weights, strict=True)
        ],
        "start": record.start,
        "pooling": record.pooling,
        "ridge": record.ridge,
        "refinement_steps": record.refinement_steps,
        "classifier_pooling": record.classifier_pooling,
        "classifier_ridge": record.classifier_ridge,
        "n_subclasses": record.n_subclasses,
        "training_steps": record.training_steps,
        "warp": model.warp is not None,
        "context": model.context and model.context.fields(),
        "error_by_dimension": list(map(asdict, record.error_by_dimension)),
        "skipped": skipped_record(result.skipped),
        "notes": result.notes,
    }


def importances(model: FittedModel) -> dict[str, float]:
    """Each input column's importance, by its name or its number from 1; empty if none is held."""
    shares = [] if model.feature_importances_ is None else model.feature_importances_.tolist()
    return dict(zip(model.features.names or map(str, count(1)), shares, strict=False))


def class_sizes(result: Result) -> dict[Any, Any]:
    """The rows that were fitted to or, for `evaluate`, the weight of those that were scored."""
    if result.trained and result.dataset:
        return class_counts(result.dataset)
    assert result.confusion
    labels, sums = result.confusion.labels.tolist(), result.confusion.counts.sum(axis=1).tolist()
    return {
        label: round(size) if size.is_integer() else size
        for label, size in zip(labels, sums, strict=True)
    }


def _scores(confusion: Confusion) -> dict[str, Any]:
    labels, roc = confusion.labels.tolist(), confusion.roc
    scores = {
        "rows": confusion.n_rows,
        "groups": confusion.n_groups,
        "accuracy": confusion.accuracy,
        "interval": confusion.interval,
        "mean_class_accuracy": confusion.mean_class_accuracy,
        **_estimate("error_under_priors", confusion.prior_error),
        **_estimate("mean_cost", confusion.mean_cost),
        "recall": dict(zip(labels, confusion.recall, strict=True)),
        "precision": dict(zip(labels, confusion.precision, strict=True)),
        "labels": labels,
        "confusion": confusion.counts,
    }
    if roc is None:
        return scores
    return scores | {
        "positive": labels[confusion.positive],
        "sensitivity": confusion.sensitivity,
        "specificity": confusion.specificity,
        "roc_auc": roc.area,
        "roc": _corners(roc),
    }


def _corners(roc: Roc) -> dict[str, Any]:
    """The curve without the points that lie within a horizontal or a vertical stretch."""
    rates = np.array(roc)
    turns = np.concatenate([[True], (rates[:, :-2] != rates[:, 2:]).all(axis=0), [True]])
    return dict(zip(roc._fields, rates[:, turns], strict=True))


def _estimate(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.value, f"{name}_interval": estimate and estimate[1:]}
