"""The times in a log, however its writer or a spreadsheet spelt them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

from dateutil import parser

from partcache._files.table import Row

# Ten digits are seconds. Any more are milliseconds, or finer.
_EPOCH = re.compile(r"(\d{10})(\d{3}|\d{6}|\d{9}|)(?:[.,](\d+))?")
_SECONDS = re.compile(r"\d{1,10}([.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2\d\d")
_NO_DATE = datetime(1, 1, 1)
_ADVICE = "Write it as 2026-03-05T14:30:00Z, or ignore it with --column time="


class Times:
    """Whether 03/04/2026 is in March or April is settled by the file's other dates."""

    def __init__(self, all_rows: Callable[[], Iterable[Row]]) -> None:
        self._all_rows = all_rows

    def seconds(self, row: Row) -> float | None:
        """Since the epoch. A time without an offset is in UTC."""
        if (text := row.name("time")) is None:
            return None
        if epoch := _EPOCH.fullmatch(text):
            return float(f"{epoch[1]}.{epoch[2]}{epoch[3] or ''}")
        if _SECONDS.fullmatch(text):
            return float(text.replace(",", "."))
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._spelt(text, row)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    def _spelt(self, text: str, row: Row) -> datetime:
        orders = _day_first_readings(text)
        if len(orders) > 1 and len(orders := self._file_orders) != 1:
            cause = "and the file's other dates do not show whether the day or the month is first"
            raise row.error(f"time is {text[:40]!r}, {cause}. {_ADVICE}")
        with suppress(ValueError, OverflowError):
            moment = parser.parse(text, default=_NO_DATE, dayfirst=True in orders, tzinfos=_zone)
            if moment.year > _NO_DATE.year:
                return moment
        raise row.error(f"time is {text[:40]!r}, which is not a date with a known zone. {_ADVICE}")

    @cached_property
    def _file_orders(self) -> set[bool]:
        readings = (_day_first_readings(row.name("time") or "") for row in self._all_rows())
        return {order for orders in readings if len(orders) == 1 for order in orders}


def _day_first_readings(text: str) -> set[bool]:
    """Both where the date is ambiguous, and neither where the order does not matter."""
    found = _DAY_AND_MONTH.search(text)
    if found is None or int(found[1]) == int(found[3]):
        return set()
    months = {True: int(found[3]), False: int(found[1])}
    return {day_first for day_first, month in months.items() if month <= 12}


def _zone(name: str | None, offset: int | None) -> int | None:
    if name is not None and offset is None:  # CST alone has three meanings
        raise ValueError(name)
    return offset
