"""The summary that `fit`, `select` and `evaluate` print: the model, its classes and its scores."""

from functools import partial

from bayesproj.cli.describe import print_doubtful
from bayesproj.cli.printing import say, table
from bayesproj.cli.record import class_sizes, importances
from bayesproj.runtime.quoting import quote
from bayesproj.runtime.wording import counted, percent
from bayesproj.validation.confusion import Confusion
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
