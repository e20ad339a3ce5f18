"""The one rule that finds a model's classes among labels from a file."""

import numpy as np
import pytest

from bayesproj.statistics.labels import match


@pytest.mark.parametrize(
    ("classes", "labels", "expected"),
    [
        ([1, 2], ["1", "2.0", 1.0, "7", np.uint8(2)], [1, 2, 1, 7, 2]),
        (["1", "2"], [1, 2.0, "1.0", 7], ["1", "2", "1", "7"]),
        (["1.1", "1.10", "007"], ["1.10", "1.1", "7"], ["1.10", "1.1", "7"]),
        ([False, True], ["TRUE", 0], [True, False]),
        (["FALSE", "TRUE"], [True, "false"], ["TRUE", "FALSE"]),
        (["=a", "oak"], ["'=a", " oak", "elm"], ["=a", "oak", "elm"]),
    ],
)
def test_labels_take_the_type_of_the_classes(classes, labels, expected):
    assert repr(match(labels, np.array(classes))) == repr(expected)


@pytest.mark.parametrize(
    ("classes", "label"), [([1, 2], "oak"), ([1, 2], 1.5), (["ash", "oak"], 1), ([False, True], 2)]
)
def test_labels_of_another_kind_are_refused(classes, label):
    with pytest.raises(ValueError, match="can't be a class of the model"):
        match([label], np.array(classes))
