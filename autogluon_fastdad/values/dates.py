"""Text as a count of ticks since 1970 in UTC. It is the plain statement of what ``c/runtime/times.c`` does.

No answer depends on pandas or on the clock. A spelling that is not here is an error.
"""

from __future__ import annotations

import calendar
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from autogluon_fastdad.rows.tables import NOT_A_TIME, TICKS_PER_SECOND

NANOSECONDS = TICKS_PER_SECOND["ns"]
NO_LEVEL_TIME = NOT_A_TIME + 1
EPOCH = datetime(1970, 1, 1)
SECOND, DAY = timedelta(seconds=1), 86_400
ZONE_YEARS = (1900, 2100)
"""An export holds a zone's changes of offset between these."""

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {spelt: number for number, name in enumerate(MONTH_NAMES.split(), 1) for spelt in (name, name[:3])}
MONTH = f"(?P<month>{'|'.join(MONTHS)})"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|monday|tuesday|wednesday|thursday|friday|saturday|sunday),? )?"
OFFSET = r"(?P<sign>[+-])(?P<zone_hours>[01]\d|2[0-3])(?::?(?P<zone_minutes>[0-5]\d))?"
CLOCK = (
    r"(?:[t ](?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.(?P<fraction>\d{1,9}))?)?"
    rf"(?: ?(?P<half>[ap]m))?(?: ?(?:(?P<utc>z|utc|gmt)|{OFFSET}))?)?"
)
DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)(?P<mark>[- ]){MONTH}(?P=mark)(?P<year>\d{{4}}|\d\d)",
    rf"{MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
PATTERNS = (*(WEEKDAY + day + CLOCK for day in DAYS), WEEKDAY + r"(?P<year>\d{4})-(?P<month>\d\d)")
SPELLINGS = [re.compile(pattern, re.ASCII) for pattern in PATTERNS]

NOT_A_DATE = "it is not a date in a spelling that every machine reads alike. Write it in ISO 8601"
AMBIGUOUS = "its day, month or century could be another. Write it in ISO 8601"
OUT_OF_RANGE = "it is outside the range of the column's timestamps"
HAS_A_ZONE = "it has a time zone, and training had none"
NOT_LOCAL = "the zone's clocks skip or repeat that time, or it is outside 1900 to 2100. Give its offset"


@dataclass(frozen=True)
class TimeParsing:
    """docs/exports.md describes these, as keys of a column's description."""

    unit: str = "ns"
    zone: str | None = None
    takes_zones: bool = True
    unreadable_is_missing: bool = False
    earliest_year: int | None = None

    def ticks(self, text: str, *, is_level: bool = False) -> int:
        """``text`` is folded, and is no word for a missing value."""
        parts = next((match.groupdict() for spelling in SPELLINGS if (match := spelling.fullmatch(text))), None)
        has_no_day = not re.search("[1-9]", text) and text not in ("now", "today")
        if self.unreadable_is_missing and has_no_day and (parts is not None or ":" not in text):
            return NOT_A_TIME  # a placeholder, as pandas sees it in training
        if parts is None:
            raise ValueError(NOT_A_DATE)
        (year, month, day), hour = self._day(parts), int(parts.get("hour") or 0)
        if parts.get("half"):
            hour = hour % 12 + 12 * (parts["half"] == "pm") if 1 <= hour <= 12 else 24
        if not (year and 1 <= month <= 12 and 1 <= day <= 31 and hour < 24):
            raise ValueError(NOT_A_DATE)
        if day > calendar.monthrange(year, month)[1]:
            return self._unreadable(NOT_A_DATE)
        clock = datetime(year, month, day, hour, int(parts.get("minute") or 0), int(parts.get("second") or 0))
        seconds, per_second = (clock - EPOCH) // SECOND - self._offset(parts, clock), TICKS_PER_SECOND[self.unit]
        if abs(seconds) >= (2**63 - 1) // per_second:
            return NO_LEVEL_TIME if is_level else self._unreadable(OUT_OF_RANGE)
        return seconds * per_second + int((parts.get("fraction") or "").ljust(9, "0")) // (NANOSECONDS // per_second)

    def _unreadable(self, reason: str) -> int:
        if not self.unreadable_is_missing:
            raise ValueError(reason)
        return NOT_A_TIME

    def _day(self, parts: dict[str, Any]) -> tuple[int, int, int]:
        year, is_ambiguous = int(parts["year"]), len(parts["year"]) == 2
        if "first" in parts:  # the month is first, unless it cannot be
            month, day = int(parts["first"]), int(parts["next"])
            is_ambiguous |= month != day and max(month, day) <= 12
            month, day = (day, month) if month > 12 else (month, day)
        else:
            month, day = MONTHS.get(parts["month"]) or int(parts["month"]), int(parts.get("day", 1))
        if self.earliest_year is None:
            if is_ambiguous:
                raise ValueError(AMBIGUOUS)
        elif len(parts["year"]) == 2:
            year = self.earliest_year + (year - self.earliest_year) % 100
        return year, month, day

    def _offset(self, parts: dict[str, Any], clock: datetime) -> int:
        if parts.get("sign") or parts.get("utc"):
            if not self.takes_zones:
                raise ValueError(HAS_A_ZONE)
            return _fixed_offset(parts) if parts["sign"] else 0
        zone = _zone(self.zone)
        first, second = (_offset_at(clock.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
        earliest, latest = (-(2**62), 2**62) if isinstance(zone, timezone) else _zone_seconds()
        if first != second or not earliest <= (clock - EPOCH) // SECOND - first < latest:
            raise ValueError(NOT_LOCAL)
        return first


@lru_cache
def zone_periods(name: str | None) -> tuple[tuple[int, int], ...]:
    """The second in UTC at which each of a zone's offsets starts, and that offset. The last only ends the others."""
    zone = _zone(name)
    if isinstance(zone, timezone):
        return (-(2**62), zone.utcoffset(None) // SECOND), (2**62, 0)

    def offset(second: int) -> int:
        return _offset_at((EPOCH + second * SECOND).replace(tzinfo=timezone.utc).astimezone(zone))

    earliest, latest = _zone_seconds()
    periods = [(earliest, offset(earliest))]
    for day in range(earliest, latest, DAY):
        low, high = day, day + DAY
        if offset(high) != periods[-1][1]:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset(middle) == periods[-1][1] else (low, middle)
            periods.append((high, offset(high)))
    return (*periods, (latest, 0))


def _zone_seconds() -> list[int]:
    return [(datetime(year, 1, 1) - EPOCH) // SECOND for year in ZONE_YEARS]


def _offset_at(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // SECOND


def _zone(name: str | None) -> tzinfo:
    if name is None:
        return timezone.utc
    match = re.fullmatch(OFFSET, name)
    return timezone(_fixed_offset(match.groupdict()) * SECOND) if match else ZoneInfo(name)


def _fixed_offset(parts: dict[str, Any]) -> int:
    return (3600 * int(parts["zone_hours"]) + 60 * int(parts["zone_minutes"] or 0)) * (
        1 if parts["sign"] == "+" else -1
    )
