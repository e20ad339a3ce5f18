"""The kinds of value that options take, beyond Click's own."""

from typing import Any

import click


class NumberOr(click.ParamType):  # type: ignore[type-arg]
    """A number, or one of a few words such as "auto"."""

    name = "number"

    def __init__(self, number: click.IntRange | click.FloatRange, *words: str) -> None:
        self._number, self._words = number, words

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(["N" if isinstance(self._number, click.IntRange) else "X", *self._words])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).lower() in self._words:
            return str(value).lower()
        whole = isinstance(self._number, click.IntRange)
        try:
            (int if whole else float)(value)
        except ValueError:
            noun = "a whole number" if whole else "a number"
            self.fail(f"{value!r} is neither {noun} nor {' nor '.join(self._words)}.", param, ctx)
        return self._number.convert(value, param, ctx)


def nodata_codes(
    ctx: click.Context, param: click.Parameter, lists: tuple[str, ...]
) -> tuple[str, ...]:
    """The items of every --nodata list. The word "none" must stand alone."""
    codes = tuple(filter(None, (item.strip() for text in lists for item in text.split(","))))
    if "none" in codes and len(codes) > 1:
        raise click.BadParameter("none says that there is no code, so it can't be one of several.")
    return codes
