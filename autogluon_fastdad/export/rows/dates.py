"""Dates and times of every type, as a count of ticks since 1970 in UTC.

Text is read as pandas reads it, since AutoGluon does so. The usual spellings need no pandas here.
"""

from __future__ import annotations

import re
import warnings
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from importlib.util import find_spec
from typing import Any
from zoneinfo import ZoneInfo

NOT_A_TIME = -(2**63)
NANOSECONDS = 10**9
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": NANOSECONDS}
EPOCH = datetime(1970, 1, 1)

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {spelt: number for number, name in enumerate(MONTH_NAMES.split(), 1) for spelt in (name, name[:3])}
OFFSET = r"(?P<sign>[+-])(?P<zone_hours>[01]\d|2[0-3])(?::?(?P<zone_minutes>[0-5]\d))?"
CLOCK = (
    r"(?:[t ](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,9}))?)?"
    rf"(?: ?(?P<half>[ap]m))?(?: ?(?:(?P<utc>z|utc)|{OFFSET}))?)?"
)
DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)(?P<year>[1-9]\d{3})",
    r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
    r"(?P<day>\d\d?)(?P<mark>[- ])(?P<month>[a-z]{3,9})(?P=mark)(?P<year>[1-9]\d{3})",
    r"(?P<month>[a-z]{3,9}) (?P<day>\d\d?),? (?P<year>[1-9]\d{3})",
)
SPELLINGS = [
    re.compile(pattern, re.ASCII) for pattern in (*(day + CLOCK for day in DAYS), r"(?P<year>\d{4})-(?P<month>\d\d)")
]
MISSING_WORDS = ("nat", "nan")


class OutOfRange(ValueError):
    pass


class UnknownSpelling(ValueError):
    """The text may well be a date to pandas, so it must not pass for a missing one."""


def read_time(value: Any, ticks_per_second: int, zone: str | None) -> int:
    nanoseconds = _from_text(value, zone) if isinstance(value, str) else _from_object(value, zone)
    if nanoseconds is None:
        return NOT_A_TIME
    ticks = nanoseconds // (NANOSECONDS // ticks_per_second)
    if abs(ticks) >= -NOT_A_TIME:
        raise OutOfRange("it is outside the range of the column's timestamps")
    return ticks


def _from_object(value: Any, zone: str | None) -> int:
    if isinstance(value, datetime):
        return _nanoseconds(value, zone) + getattr(value, "nanosecond", 0)
    if isinstance(value, date):
        return _nanoseconds(datetime(value.year, value.month, value.day), zone)
    if type(value).__name__ != "datetime64":
        raise TypeError("a bare number has no unit" if isinstance(value, (int, float)) else "it is not a date")
    seconds = value.astype("datetime64[s]")
    if not isinstance(moment := seconds.item(), datetime):
        raise OutOfRange("it is outside the years 1 to 9999")
    return _nanoseconds(moment, zone) + int((value - seconds).astype("timedelta64[ns]").astype("int64"))


def _nanoseconds(moment: datetime, zone: str | None) -> int:
    clock = datetime(*moment.timetuple()[:6], moment.microsecond)
    offset = moment.utcoffset()
    if offset is None and zone is not None:
        offset, other = (clock.replace(tzinfo=_zone(zone), fold=fold).utcoffset() for fold in (0, 1))
        if offset != other:
            raise ValueError(f"the clocks of {zone} skip or repeat that time")
    return (clock - EPOCH - (offset or timedelta())) // timedelta(microseconds=1) * 1000


@lru_cache
def _zone(name: str) -> tzinfo:
    if match := re.fullmatch(OFFSET, name):
        return _fixed_zone(match.groupdict())
    try:
        return ZoneInfo(name)
    except KeyError as error:
        raise UnknownSpelling(
            f"this machine does not know the zone {name}. Give an offset, or install tzdata"
        ) from error


def _fixed_zone(parts: dict[str, Any]) -> tzinfo:
    offset = timedelta(hours=int(parts["zone_hours"]), minutes=int(parts["zone_minutes"] or 0))
    return timezone(offset if parts["sign"] == "+" else -offset)


def _from_text(text: str, zone: str | None) -> int | None:
    if len(text) > 100:
        raise ValueError("it is too long for a date")
    plain = text.strip().lower()
    if plain in MISSING_WORDS:
        return None
    if not any(char.isdigit() and char != "0" for char in plain) and ":" not in plain and plain not in ("now", "today"):
        raise ValueError("it is not a date")
    for spelling in SPELLINGS:
        if match := spelling.fullmatch(plain):
            try:
                moment, nanoseconds = _moment(match.groupdict())
            except ValueError:
                break  # pandas tries other orders
            return _nanoseconds(moment, zone) + nanoseconds
    return _from_object(_read_by_pandas(text), zone)


def _moment(parts: dict[str, Any]) -> tuple[datetime, int]:
    year = int(parts["year"])
    if len(parts["year"]) == 2:  # the nearest such year
        earliest = date.today().year - 50
        year = earliest + (year - earliest) % 100
    if "first" in parts:  # the month is first, unless it cannot be
        month, day = int(parts["first"]), int(parts["next"])
        month, day = (day, month) if month > 12 else (month, day)
    else:
        month, day = MONTHS.get(parts["month"]) or int(parts["month"]), int(parts.get("day", 1))
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    if parts.get("half"):
        if not 1 <= hour <= 12:
            raise ValueError("no such hour")
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = _fixed_zone(parts) if parts.get("sign") else timezone.utc if parts.get("utc") else None
    return datetime(year, month, day, hour, minute, second, tzinfo=offset), int(
        (parts.get("fraction") or "").ljust(9, "0")
    )


def _read_by_pandas(text: str) -> datetime:
    if find_spec("pandas") is None:
        raise UnknownSpelling("only pandas can tell what this spelling means. Write it in ISO 8601, or install pandas")
    import pandas

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        moment = pandas.to_datetime(text, format="mixed", errors="coerce")
    if moment is pandas.NaT:
        raise ValueError("it is not a date")
    return moment
