"""Dates as files and bands are named by them, and the periods of composites."""

import re
from contextlib import suppress
from datetime import date, timedelta

#: 2023-05-01, 20230501, a day of the year as in A2023121, or a month as in 2023-05. A time of day
#: may follow. Before a day of the year may stand the path and row of an old Landsat scene id.
DATE = re.compile(
    r"(?:(?<!\d)|(?<=L[CEMOT]\d{7}))(?P<year>(?:19|20)\d\d)"
    r"(?:([-_./]?)(?P<month>[01]\d)\2(?P<day>[0-3]\d)|[-_]?(?P<of_year>[0-3]\d\d)"
    r"|[-_](?P<whole_month>[01]\d))(?:T[\d:.]+Z?|\d{6})?(?!\d)"
)


def date_in(text: str) -> date | None:
    """The first date in a text. A month stands for its 15th day."""
    for found in DATE.finditer(text):
        year, month = int(found["year"]), found["month"] or found["whole_month"]
        with suppress(ValueError):  # such as a 13th month
            if month:
                return date(year, int(month), int(found["day"] or 15))
            if 1 <= int(found["of_year"]) <= 366:
                return date(year, 1, 1) + timedelta(int(found["of_year"]) - 1)
    return None


def date_of_file(path: str) -> date | None:
    """The date in a file's name, or else in the nearest of its folders that has one."""
    return next(filter(None, map(date_in, reversed(path.split("/")))), None) or date_in(path)


def middle_of_period(day: date, every: str) -> date:
    """Periods of some days are counted from 1 January, so that every year has the same ones.

    The days left over at the end of a year are a period, unless they are under half of one.
    """
    if every == "month":
        return day.replace(day=15)
    found = re.fullmatch(r"([1-9]\d*)d", every)
    if not found or (length := int(found[1])) > 366:
        raise ValueError(f"can't make composites every {every!r}. Give month, or days such as 16d.")
    new_year = date(day.year, 1, 1)
    period = min((day - new_year).days // length, round(365 / length) - 1)
    return new_year + timedelta(period * length + length // 2)
