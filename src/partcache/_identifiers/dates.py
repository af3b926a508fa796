"""Dates, times of day, months, weekdays and periods relative to now."""

import re

from partcache._identifiers.context import (
    by_spelling,
    next_word,
    previous_word,
    words,
)
from partcache._identifiers.numerals import NUMERAL_WORDS, read_numeral
from partcache._identifiers.span import Span
from partcache._identifiers.units import TIME_UNITS

_MONTH_NAMES = """january february march april may june july august september october november
    december"""
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9}
_DAY_NAMES = words("monday tuesday wednesday thursday friday saturday sunday")
_WEEKDAYS = {spelling: day for day in _DAY_NAMES for spelling in (day, day + "s", day[:3])} | {
    "tues": "tuesday",
    "thur": "thursday",
    "thurs": "thursday",
}
_RELATIVE_DAYS = by_spelling(
    {
        "today": "today todays",
        "tonight": "tonight tonights tonite",
        "tomorrow": "tomorrow tomorrows tomorow tommorow tommorrow tmrw",
        "yesterday": "yesterday yesterdays",
        "ago": "ago",
        "month to date": "mtd",
        "quarter to date": "qtd",
        "year to date": "ytd",
    }
)
_DIRECTIONS = by_spelling(
    {"this": "this current", "next": "next", "last": "last previous prior", "past": "past"}
)
_PERIODS = words("week weekend month quarter year morning afternoon evening night")
_NAMED_TIMES = {"noon": "12:00 pm", "midday": "12:00 pm", "midnight": "12:00 am"}
_BEFORE_A_DATE = words(
    """after and before between by during early every for from in last late mid next of on or
    since this through till to until"""
)
_AFTER_MODAL_MAY = words("a also be have he i it not she the they we you")
_RUNNING_PERIODS = words("week month quarter year")
CALENDAR_WORDS = _RUNNING_PERIODS.union(
    _MONTHS, _WEEKDAYS, _RELATIVE_DAYS, _DIRECTIONS, _NAMED_TIMES
)

_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:T(?=\d)|(?![\w-]|\.\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<!\.)\d\d)(?![\w-]|\.\d)")
_DAY = r"(3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?:\s*+(?:-|to|and|until|through)\s*+{_DAY})?"
_DAYS_THEN_MONTH = re.compile(rf"(?ai){_DAYS}(?:\s++of\s++|\s*+|-)([a-z]{{3,9}})\b")
_DAYS_AFTER_MONTH = re.compile(
    rf"(?ai)\.?\s*+(?:the\s++)?{_DAYS}(?![\w%]|[:.,]\d\d?\d?\b|\s?[ap]m\b)"
)
_YEAR = re.compile(r"(?i)(?:\s*+,\s*+|\.?\s++(?:of\s++)?|-)([12]\d{3})\b")
_MERIDIEM = r"\s*+(?P<half>[ap])(?:m|\.\s?m)\b"
_CLOCK = re.compile(
    rf"""(?aix)(?P<hour>2[0-4]|[01]?\d)
    (?:(?::|\.(?=\d\d\s*+[ap]\.?m\b))(?P<minute>[0-5]\d)(?P<second>:[0-5]\d(?:\.\d++)?)?)?
    (?:{_MERIDIEM}|(?P<oclock>\s*+o['’\ ]?clock\b)|(?(minute)(?![\d:]\d|\d)|(?!)))"""
)
_SPOKEN_HOUR = re.compile(rf"(?ai){_MERIDIEM}|\s++o['’ ]?clock\b")
_ZONE = re.compile(r"(?ai)\s*+(utc|gmt|z|[ecmp][sd]?t|ces?t|bst|ist|jst|ae[sd]t)\b")
_TO_DATE = re.compile(r"(?i)[\s-]++to[\s-]++date\b")
_COUNT = re.compile(r"\s++(?:\d{1,6}|[A-Za-z-]{3,20})")


def read_date_or_time(text: str, start: int) -> list[Span]:
    """Read a date or a time of day that starts with a digit."""
    if found := _YEAR_FIRST.match(text, start):
        year, month, day = found[1], int(found[3]), int(found[4])
        if 1 <= month <= 12 and 1 <= day <= 31:
            return [Span(start, found.end(), "date", _date(year, month, day))]
    if found := _YEAR_LAST.match(text, start):
        return [Span(start, found.end(), "date", _year_last(found))]
    if found := _CLOCK.match(text, start):
        return [_time(text, start, found)]
    if (found := _DAYS_THEN_MONTH.match(text, start)) and _is_month(text, found[3], found.end()):
        year, end = _year(text, found.end())
        return _day_spans(found, start, end, year, _MONTHS[found[3].lower()])
    return []


def read_spoken_date_or_time(text: str, start: int, word: str) -> list[Span]:
    """Read "fifth of March" or "two pm", which start with one of `NUMERAL_WORDS`."""
    value, end, is_ordinal = read_numeral(text, word, start + len(word))
    if not is_ordinal:
        found = _SPOKEN_HOUR.match(text, end) if 1 <= value <= 12 else None
        if not found:
            return []
        half = f" {found['half'].lower()}m" if found["half"] else ""
        return [_in_zone(text, start, found.end(), f"{value}:00{half}")]
    link, end = next_word(text, end)
    month, end = next_word(text, end)
    if link != "of" or month not in _MONTHS:
        return []
    year, end = _year(text, end)
    return [Span(start, end, "date", _date(year, _MONTHS[month], value))]


def read_calendar_word(text: str, start: int, word: str) -> list[Span]:
    """Read what starts with `word`, one of `CALENDAR_WORDS`."""
    end = start + len(word)
    if word in _DIRECTIONS:
        return _relative_period(text, start, end, _DIRECTIONS[word])
    if word in _RUNNING_PERIODS:
        found = _TO_DATE.match(text, end)
        return [Span(start, found.end(), "relative", f"{word} to date")] if found else []
    if word in _MONTHS:
        return _from_month(text, start, word)
    if word in _RELATIVE_DAYS:
        return [Span(start, end, "relative", _RELATIVE_DAYS[word])]
    if word in _NAMED_TIMES:
        return [_in_zone(text, start, end, _NAMED_TIMES[word])]
    if word in ("sat", "sun", "wed") and previous_word(text, start) not in _BEFORE_A_DATE:
        return []
    return [Span(start, end, "weekday", _WEEKDAYS[word])]


def _relative_period(text: str, start: int, end: int, direction: str) -> list[Span]:
    period, period_end = next_word(text, end)
    period = period.removesuffix("s") if period[:-1] in _PERIODS and direction != "past" else period
    if period in _PERIODS or period in _DAY_NAMES:
        return [Span(start, period_end, "relative", f"{direction} {period}")]
    count = _COUNT.match(text, end)
    if count and direction != "this" and next_word(text, count.end())[0] in TIME_UNITS:
        return [Span(start, end, "relative", "next" if direction == "next" else "last")]
    return []


def _from_month(text: str, start: int, word: str) -> list[Span]:
    month, end = _MONTHS[word], start + len(word)
    if found := _DAYS_AFTER_MONTH.match(text, end):
        year, end = _year(text, found.end())
        return _day_spans(found, start, end, year, month)
    day_word, day_end = next_word(text, end)
    if day_word in NUMERAL_WORDS and (day := read_numeral(text, day_word, day_end)).is_ordinal:
        year, end = _year(text, day.end)
        return [Span(start, end, "date", _date(year, month, day.value))]
    if word == "may" and not _YEAR.match(text, end):
        previous = previous_word(text, start)
        is_capitalised = text[start:end] == "May" and previous[-1:].isalpha()
        is_month = previous in ("in", "of", "since", "until", "during", "for", "last", "next") or (
            (is_capitalised or previous in _BEFORE_A_DATE) and _is_month(text, word, end)
        )
        if not is_month:
            return []
    return [Span(start, end, "month", _MONTH_NAMES.split()[month - 1])]


def _is_month(text: str, word: str, end: int) -> bool:
    word = word.lower()
    return word in _MONTHS and (word != "may" or next_word(text, end)[0] not in _AFTER_MODAL_MAY)


def _day_spans(days: re.Match[str], start: int, end: int, year: str, month: int) -> list[Span]:
    """One date, or both ends of a range such as "12 to 15 August"."""
    first = _date(year, month, int(days[1]))
    if not days[2]:
        return [Span(start, end, "date", first)]
    last = _date(year, month, int(days[2]))
    return [Span(start, days.end(1), "date", first), Span(days.start(2), end, "date", last)]


def _year(text: str, position: int) -> tuple[str, int]:
    found = _YEAR.match(text, position)
    return (found[1], found.end()) if found else ("", position)


def _date(year: str, month: int, day: int) -> str:
    return f"{year or '-'}-{month:02}-{day:02}"


def _year_last(found: re.Match[str]) -> str:
    """The date if only one order of day and month is possible, else the spelling itself."""
    month, day = sorted((int(found[1]), int(found[3])))
    if len(found[4]) == 4 and 1 <= month <= 12 and (12 < day <= 31 or day == month):
        return _date(found[4], month, day)
    return found[0]


def _time(text: str, start: int, found: re.Match[str]) -> Span:
    """Spell a time with am or pm where that is known: a bare 2:30 could be either."""
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    if hour > 12 or found["hour"].startswith("0"):
        half = half or ("p" if 12 < hour < 24 else "a")
        hour = hour if hour == 24 else hour % 12 or 12
    second = "" if found["second"] in (None, ":00") else found["second"]
    value = f"{hour}:{found['minute'] or '00'}{second}" + (f" {half}m" if half else "")
    return _in_zone(text, start, found.end(), value)


def _in_zone(text: str, start: int, end: int, time: str) -> Span:
    if zone := _ZONE.match(text, end):
        return Span(start, zone.end(), "time", f"{time} {zone[1].upper()}")
    return Span(start, end, "time", time)
