"""Which numbers of axes to try."""

from collections.abc import Callable

from bayesproj.model.record import CurvePoint

MOST_AXES = 32
_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, MOST_AXES)
_PATIENCE = 2


def explore(
    point: Callable[[int], CurvePoint], fewest: Callable[[], int], width: int, beyond: int = 0
) -> tuple[CurvePoint, ...]:
    """Climb until more axes stop helping, then close in on the fewest that will do.

    `fewest` picks among the sizes that `point` has been given. The curve always includes the size
    `beyond`, if that is not 0, and goes on past it.
    """
    curve: dict[int, CurvePoint] = {}
    idle, lowest = 0, float("inf")
    sizes = {min(size, width) for size in (*_LADDER, beyond) if size}
    for size in sorted(sizes):
        curve[size] = last = point(size)
        idle = 0 if last.error < lowest - last.standard_error / 2 or size <= beyond else idle + 1
        lowest = min(lowest, last.error)
        if idle == _PATIENCE or (lowest == 0 and size > beyond):
            break
    while True:
        chosen = fewest()
        below = max((size for size in curve if size < chosen), default=0)
        if chosen - below == 1:
            return tuple(curve[size] for size in sorted(curve))
        middle = (below + chosen) // 2
        curve[middle] = point(middle)
