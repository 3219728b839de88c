"""Dates as people write them, as days since 1970."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Sequence

import numpy as np

from .errors import DataError, first_line

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
SECONDS_A_DAY = 86_400
_PIVOT = 69  # as in strptime: 68 is 2068, and 69 is 1969

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3], name[:4])}
_PART = rf"(\d{{1,4}}|{'|'.join(_MONTHS)})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? )?"
_TIME = r"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt|([-+]\d\d):?(\d\d)?)?)?"
_DATE = re.compile(rf"{_WEEKDAY}{_PART}([-/., ]{{1,2}}){_PART}(?:[-/., ]{{1,2}}{_PART})?{_TIME}", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_SERIAL = re.compile(r"[2-5]\d{4}(?:[.,]\d+)?")  # a spreadsheet's count of days, from 1954 to 2064
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_NO_DATE = (0, 0, 0)
Day = tuple[int, int, int]  # year, month, day


def days_of(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def is_date(cell: str) -> bool:
    return any(day != _NO_DATE for day in _split(cell)[0])


def parse_with_format(cells: Sequence[str], codes: str) -> np.ndarray:
    """By `strptime`, with NaN for each cell that does not fit."""

    def parse(cell: str) -> float:
        try:
            moment = datetime.datetime.strptime(cell, codes)
        except (ValueError, re.error) as error:
            if isinstance(error, re.error) or (
                not str(error).startswith(("time data", "unconverted")) and "%" in str(error)
            ):
                raise DataError(f"--date-format {codes!r} cannot be used: {first_line(error)}") from None
            return math.nan
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / SECONDS_A_DAY

    return np.array(list(map(parse, cells)))


def readings(cells: Sequence[str]) -> dict[str, np.ndarray]:
    """The cells under each order, with NaN where one is no date. 2020-02-01 and 1 Feb 2020 are the same under all."""
    if all(map(_ISO.fullmatch, cells)):
        try:
            return dict.fromkeys(ORDERS, days_of(np.array(cells, "datetime64[us]")))
        except ValueError:  # such as 30 February
            pass
    days, times = zip(*map(_split, cells))
    year, month, day = np.array(days).T  # each (orders, cells)
    start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    date = start.astype("datetime64[D]") + (day - 1)
    exists = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == start)
    return dict(zip(ORDERS, np.where(exists, days_of(date) + np.array(times), np.nan)))


def likely_orders(found: dict[str, np.ndarray], cells: Sequence[str]) -> list[str]:
    """The orders under which the most cells are dates, less those that hardly anyone would mean."""
    valid = {order: np.isfinite(days).sum() for order, days in found.items()}
    orders = [order for order in found if valid[order] == max(valid.values())]
    if "dmy" in orders and "mdy" in orders and all("." in cell[:3] for cell in cells):
        orders.remove("mdy")  # 01.02.2020 is February wherever dates have dots
    if "ymd" in orders and len(orders) > 1 and valid["ymd"]:
        # 25/03/20 may be in 2025, but not if that scatters the column over more years than the usual order does.
        spans = {order: np.nanmax(found[order]) - np.nanmin(found[order]) for order in orders}
        if spans["ymd"] >= min(span for order, span in spans.items() if order != "ymd"):
            orders.remove("ymd")
    return orders


def _split(cell: str) -> tuple[list[Day], float]:
    """The day that the cell means under each order, and the time from its start, in days."""
    if _SERIAL.fullmatch(cell):
        return [(1899, 12, 30)] * 3, float(cell.replace(",", "."))
    if compact := _COMPACT.fullmatch(cell):
        return [_day(*compact.groups())] * 3, 0.0
    match = _DATE.fullmatch(" ".join(cell.lower().split()))
    if not match:
        return [_NO_DATE] * 3, 0.0
    a, separator, b, c, *clock = match.groups()
    if c is None:  # a month: 2020-02, 02/2020 or Feb 2020, but not the number 2020.02
        year, month = (a, b) if len(a) == 4 and a.isdigit() else (b, a)
        is_month = year[:2] in ("19", "20") and len(year) == 4 and (month in _MONTHS or separator in ("-", "/"))
        days = [_day(year, month, "1") if is_month else _NO_DATE] * 3
    elif a in _MONTHS:
        days = [_day(c, a, b)] * 3
    elif len(a) == 4:
        days = [_day(a, b, c)] * 3
    elif b in _MONTHS:
        days = [_day(c, b, a)] * 3
    else:
        days = [_day(c, b, a), _day(c, a, b), _day(a, b, c)]
    return days, _time(*clock)


def _day(year: str, month: str, day: str) -> Day:
    if not (year.isdigit() and len(year) in (2, 4) and day.isdigit() and len(day) <= 2):
        return _NO_DATE
    century = 0 if len(year) == 4 else 2000 if int(year) < _PIVOT else 1900
    return century + int(year), _MONTHS.get(month) or int(month), int(day)


def _time(*clock: str | None) -> float:
    """In UTC, if the cell gives its zone."""
    hour, minute, second, half, zone_hours, zone_minutes = (part or "0" for part in clock)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    if hours > 24 or int(minute) > 59:
        return math.nan
    zone = int(zone_hours) * 60 + int(zone_minutes) * (-1 if zone_hours[0] == "-" else 1)
    return ((hours * 60 + int(minute) - zone) * 60 + float(second.replace(",", "."))) / SECONDS_A_DAY
