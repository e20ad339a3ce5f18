"""The HTML report, from Python."""

from copy import copy
from dataclasses import replace
from typing import Any

from bayesproj.report.page import write_page
from bayesproj.report.style import fitted_step, levels_of
from bayesproj.runtime.arrays import to_host
from bayesproj.runtime.files import PathLike, check_output
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow.result import Result, evaluate_model, with_positive
from bayesproj.workflow.training import train


def write_report(
    estimator: Any,
    X: Any,
    y: Any,
    path: PathLike,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    positive: Any = None,
    title: str | None = None,
) -> Result:
    """Write the page that `--report` writes.

    Parameters
    ----------
    estimator : estimator, Pipeline or FittedModel
        A fitted one is scored on X and y, as by `bayesproj evaluate`, so give it rows that it has
        not seen. An unfitted `BayesClassifier`, `BayesProjection` or `BayesSelector` lends its
        settings to a fit that is cross-validated beside LDA, as by `bayesproj fit`.
    X : array or data frame of shape (rows, features)
    y : array of shape (rows,)
    path : str or path
    sample_weight, groups : arrays of shape (rows,), optional
        The rows of a group are held out together, and count as one source in the intervals.
    positive : label, optional
        Of two classes, the one whose recall is the sensitivity. By default it is the rarer.
    title : str, optional
        By default, the estimator's class.

    Returns
    -------
    Result
        The page's figures, such as `confusion.accuracy`, and the `model`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from bayesproj import BayesProjection
    >>> X, y = load_iris(return_X_y=True)
    >>> with TemporaryDirectory() as folder:
    ...     result = write_report(BayesProjection(2), X, y, f"{folder}/iris.html")
    >>> result.confusion.accuracy > 0.9
    True
    """
    check_output(path)
    grouping = None if groups is None else "group"
    if hasattr(estimator, "model_") or not hasattr(estimator, "_settings"):
        model, X = fitted_step(estimator, X)
        rows = Rows.checked(model.columns_read(to_host(model.matched(X))), y, sample_weight, groups)
        rows = replace(rows, levels=levels_of(model.narrowed(), X))
        result = evaluate_model(
            model, [rows], "the given rows", Dataset(Summary.of(rows), grouping=grouping)
        )
    else:
        summary, _ = copy(estimator)._summarise(X, y, sample_weight, groups)
        selects = hasattr(estimator, "get_support")  # its options name columns
        settings = estimator._settings(summary) if selects else estimator._settings()
        result = train(Dataset(summary, grouping=grouping), settings, curve=True)
    result = with_positive(result, positive)
    write_page(path, result, title or type(estimator).__name__)
    return result
