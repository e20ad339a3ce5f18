"""Lists of names on the command line: `a,b`, patterns such as `band*`, and ranges `b1:b9`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from bayesproj.runtime.quoting import not_found


def match_names(lists: Iterable[str], names: Sequence[str], flag: str) -> list[str]:
    """The names that the lists pick, in the order of `names`. Every item must pick some.

    An exact name always means itself, whatever commas, colons or stars it holds.
    """
    place = {name: index for index, name in enumerate(names)}
    picked: set[str] = set()
    for text in lists:
        for item in [text] if text in place else filter(None, map(str.strip, text.split(","))):
            first, _, last = item.partition(":")
            if item in place:
                picked.add(item)
            elif first in place and last in place:
                start, stop = sorted((place[first], place[last]))
                picked.update(names[start : stop + 1])
            elif found := [name for name in names if fnmatchcase(name, item)]:
                picked.update(found)
            else:
                raise ValueError(f"{flag}: {not_found(item, names)}")
    return [name for name in names if name in picked]
