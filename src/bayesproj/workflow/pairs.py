"""How well each pair of classes separates, among these rows and on new sources."""

import warnings
from dataclasses import replace
from typing import Any

from bayesproj.diagnostics.separability import ClassPair, class_pairs
from bayesproj.runtime.wording import FitNote
from bayesproj.statistics.copies import merged
from bayesproj.statistics.summary import Summary
from bayesproj.validation.blocks import neighbour_blocks
from bayesproj.validation.held_out import CLEAR


def compare_classes(summary: Summary) -> tuple[list[ClassPair], dict[Any, float]]:
    """Every pair, the worst first, and their errors with blocks of rows held out, by their labels.

    The second is empty unless neighbouring rows are alike, and that flatters some pair.
    """
    pairs, summary = class_pairs(summary), merged(summary)
    if (blocks := neighbour_blocks(summary)) is None:
        return pairs, {}
    grouped = replace(blocks.summary, sample=replace(summary.sample, groups=blocks.numbers))
    with warnings.catch_warnings(action="ignore", category=FitNote):  # they were given above
        errors = {pair[:2]: pair.held_out_error for pair in class_pairs(grouped)}
    flattered = any(
        errors[pair[:2]] > pair.held_out_error + CLEAR * pair.standard_error for pair in pairs
    )
    return pairs, errors if flattered else {}
