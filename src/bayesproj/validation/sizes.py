"""Which numbers of axes to try, and which of them to take."""

from collections.abc import Callable, Iterable

from bayesproj.model.record import CurvePoint

MOST_AXES = 32
_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, MOST_AXES)
_PATIENCE = 2


def explore(
    point: Callable[[int], CurvePoint], width: int, least: int = 1, beyond: int = 0
) -> tuple[CurvePoint, ...]:
    """Climb from `least` until more axes stop helping, then close in on the fewest that will do.

    The curve always includes the size `beyond`, if that is not 0, and goes on past it.
    """
    curve: dict[int, CurvePoint] = {}
    idle, lowest = 0, 1.0
    sizes = {min(max(size, least), width) for size in (*_LADDER, beyond) if size}
    for size in sorted(sizes):
        curve[size] = last = point(size)
        idle = 0 if last.error < lowest - last.standard_error / 2 or size <= beyond else idle + 1
        lowest = min(lowest, last.error)
        if idle == _PATIENCE or (lowest == 0 and size > beyond):
            break
    while True:
        chosen = fewest_within_error(curve.values())
        below = max((size for size in curve if size < chosen), default=min(sizes) - 1)
        if chosen - below == 1:
            return tuple(curve[size] for size in sorted(curve))
        middle = (below + chosen) // 2
        curve[middle] = point(middle)


def fewest_within_error(curve: Iterable[CurvePoint]) -> int:
    """The least size whose error is within a standard error of the lowest."""
    points = sorted(curve, key=lambda point: (point.error, point.size))
    return min(p.size for p in points if p.error <= points[0].error + points[0].standard_error)
