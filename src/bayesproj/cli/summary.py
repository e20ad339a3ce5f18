"""The result that `fit`, `select` and `evaluate` print, as text and as JSON."""

from dataclasses import asdict
from functools import partial
from itertools import count
from typing import Any

from bayesproj.cli.describe import class_counts, print_doubtful, skipped_record
from bayesproj.cli.printing import say, table
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import counted, percent, quote
from bayesproj.validation.confusion import Confusion, Estimate
from bayesproj.workflow import phrases
from bayesproj.workflow.result import Result


def print_summary(result: Result) -> None:
    model, ours = result.model, result.confusion
    k, n, m = model.n_components_, model.n_features_in_, len(model.classes_)
    size = f"{k} of" if result.selects else f"{counted(k, 'axis')} from"
    say(f"{size} {counted(n, 'feature')}, for {counted(m, 'class')}{phrases.extras(model)}")
    if sentence := phrases.preprocessing(model):
        say(f"Preprocessing: {sentence}")
    if sentence := phrases.members(model):
        say(f"Members: {sentence}")
    say()
    _print_classes(result)
    say()
    if ours is not None:
        _print_scores(result, ours)
    if not model.record.classifier:
        own = percent(model.bayes_error_)
        say(f"The model's own Bayes error, true only if the classes are its Gaussians: {own}.")
    if result.trained and not result.selects:
        ranked = sorted(importances(model).items(), key=lambda pair: -pair[1])[:5]
        say(f"Most important: {', '.join(f'{name} ({percent(share)})' for name, share in ranked)}.")
    if result.unit == "pixel" and not model.context:
        say("Spatial context: none.")
    if result.lda and k < min(m - 1, n):
        say(f"LDA has all of its {counted(min(m - 1, n), 'axis')}.")
    say()
    print_doubtful(result.doubtful, result.grouping or result.unit)


def _print_classes(result: Result) -> None:
    classes, scores = result.model.classes_.tolist(), result.confusion
    columns = {
        f"{result.unit}s": {label: f"{size:,.10g}" for label, size in class_sizes(result).items()},
        "prior": dict(zip(classes, map(percent, result.model.priors_), strict=True)),
    }
    if scores is not None:
        classes = scores.labels.tolist()
        for name, shares in (("recall", scores.recall), ("precision", scores.precision)):
            columns[name] = dict(zip(classes, map(percent, shares), strict=True))
    table(
        ("class", *columns),
        [(label, *(column.get(label, "-") for column in columns.values())) for label in classes],
    )


def _print_scores(result: Result, ours: Confusion) -> None:
    named = {"model": ours, "LDA": result.lda, "in blocks": result.blocked}
    scored = {name: scores for name, scores in named.items() if scores}
    error = "held-out error" if result.trained else "error"
    for figures_of in (partial(_main_figures, error), _further_figures):
        if figures := figures_of(ours):
            rows = [(name, *figures_of(scores).values()) for name, scores in scored.items()]
            table(("", *figures), rows)
            say()
    tested = f"{counted(ours.n_rows, result.unit)} ({result.scored_on})"
    caution = "They are held out only if the model was not fitted to them."
    say(f"Held out: {tested}." if result.trained else f"Scored: {tested}. {caution}")
    if ours.risk is not ours.plain_error:
        say(f"Judge by the {phrases.risk_name(ours)}, which the model minimises.")
    if ours.roc:
        say(f"Sensitivity is the recall of {quote(ours.labels.tolist()[ours.positive])}.")
    for sentence in phrases.caveats(result):
        say(sentence)


def _main_figures(error: str, scores: Confusion) -> dict[str, str]:
    return {
        error: percent(scores.error),
        "overall accuracy": percent(scores.accuracy),
        "95% interval": " to ".join(map(percent, scores.interval)),
        "mean per-class accuracy": percent(scores.mean_class_accuracy),
    }


def _further_figures(scores: Confusion) -> dict[str, str]:
    """What was minimised, unless that is plain error, and the figures of two classes."""
    figures = {}
    if scores.risk is not scores.plain_error:
        value, low, high = (phrases.risk_text(scores, figure) for figure in scores.risk)
        figures = {phrases.risk_name(scores): value, "95% interval": f"{low} to {high}"}
    if scores.roc:
        figures["sensitivity"] = percent(scores.sensitivity)
        figures["specificity"] = percent(scores.specificity)
        figures["area under ROC"] = f"{scores.roc.area:.3f}"
    return figures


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
        **record.parameters._asdict(),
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
        "roc": roc._asdict(),
    }


def _estimate(name: str, estimate: Estimate | None) -> dict[str, Any]:
    return {name: estimate and estimate.value, f"{name}_interval": estimate and estimate[1:]}
