"""What a first look at some rows needs of a model."""

from collections.abc import Callable
from typing import NamedTuple

from bayesproj.model.typicality.gauge import Gauge
from bayesproj.runtime.arrays import Array


class Passage(NamedTuple):
    gauge: Gauge
    narrowed: Callable[[Array], Array]
