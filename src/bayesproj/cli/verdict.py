"""The scores of a model, as text and as JSON."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bayesproj.cli.describe import class_counts, losses_record
from bayesproj.cli.outcome import Outcome
from bayesproj.cli.printing import counted, percent, say, table

if TYPE_CHECKING:
    from bayesproj.validation.evaluation import Confusion


def as_record(outcome: Outcome) -> dict[str, Any]:
    model, ours, lda = outcome.model, outcome.confusion, outcome.lda
    return {
        "n_components": model.n_components_,
        "n_features": model.n_features_in_,
        "features": model.features.names,
        "class_counts": _sizes(outcome),
        "priors": _priors(outcome),
        "bayes_error": model.bayes_error_,
        "held_out_error": ours and ours.error,
        "lda_held_out_error": lda and lda.error,
        "held_out": ours and {"on": outcome.scored_on, **_scores(ours)},
        "lda": lda and _scores(lda),
        "pooling": model.record.pooling,
        "ridge": model.record.ridge,
        "refinement_steps": model.record.refinement_steps,
        "error_by_dimension": list(map(asdict, model.record.error_by_dimension)),
        "skipped": losses_record(outcome.losses),
        "notes": outcome.notes,
    }


def print_scores(outcome: Outcome) -> None:
    model, ours = outcome.model, outcome.confusion
    k = model.n_components_
    size = f"{counted(k, 'axis')} from" if model.features.selected is None else f"{k} of"
    say(
        f"{size} {counted(model.n_features_in_, 'feature')}, "
        f"for {counted(len(model.classes_), 'class')}"
    )
    say()
    _print_classes(outcome)
    say()
    if ours is not None:
        scored = {"model": ours} | ({"LDA": outcome.lda} if outcome.lda else {})
        error = "held-out error" if outcome.trained else "error"
        table(
            ("", error, "overall accuracy", "95% interval", "mean per-class accuracy"),
            [
                (
                    name,
                    percent(scores.error),
                    percent(scores.accuracy),
                    " to ".join(map(percent, scores.interval)),
                    percent(scores.mean_class_accuracy),
                )
                for name, scores in scored.items()
            ],
        )
        say()
        rows = f"{counted(ours.n_rows, _unit(outcome))} ({outcome.scored_on})"
        say(
            f"Held out: {rows}."
            if outcome.trained
            else f"Scored: {rows}. They are held out only if the model was not fitted to them."
        )
    say(
        f"The model's own Bayes error, true only if the classes are its Gaussians: "
        f"{percent(model.bayes_error_)}."
    )
    if outcome.lda and k < (full := min(len(model.classes_) - 1, model.n_features_in_)):
        say(f"LDA has all of its {counted(full, 'axis')}.")
    say()


def _print_classes(outcome: Outcome) -> None:
    sizes, priors, scores = _sizes(outcome), _priors(outcome), outcome.confusion
    columns = {
        f"{_unit(outcome)}s": {label: f"{size:,.10g}" for label, size in sizes.items()},
        "prior": {label: percent(prior) for label, prior in priors.items()},
    }
    if scores is not None:
        for name, shares in (("recall", scores.recall), ("precision", scores.precision)):
            columns[name] = dict(zip(scores.labels.tolist(), map(percent, shares), strict=True))
    labels = scores.labels.tolist() if scores else priors
    table(
        ("class", *columns),
        [(label, *(column.get(label, "-") for column in columns.values())) for label in labels],
    )


def _scores(confusion: Confusion) -> dict[str, Any]:
    labels = confusion.labels.tolist()
    return {
        "rows": confusion.n_rows,
        "accuracy": confusion.accuracy,
        "interval": confusion.interval,
        "mean_class_accuracy": confusion.mean_class_accuracy,
        "recall": dict(zip(labels, confusion.recall, strict=True)),
        "precision": dict(zip(labels, confusion.precision, strict=True)),
        "labels": labels,
        "confusion": confusion.counts,
    }


def _sizes(outcome: Outcome) -> dict[Any, Any]:
    """The rows that were fitted to or, for `evaluate`, the weight of those that were scored."""
    if outcome.trained or outcome.confusion is None:
        return class_counts(outcome.dataset)
    labels, sums = outcome.confusion.labels.tolist(), outcome.confusion.counts.sum(axis=1).tolist()
    return {
        label: round(size) if size.is_integer() else size
        for label, size in zip(labels, sums, strict=True)
    }


def _priors(outcome: Outcome) -> dict[Any, float]:
    return dict(zip(outcome.model.classes_.tolist(), outcome.model.priors_.tolist(), strict=True))


def _unit(outcome: Outcome) -> str:
    return outcome.dataset.unit if outcome.trained else "sample"
