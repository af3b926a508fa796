"""When an answer about "today", "this month" or "right now" goes stale."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

_MONDAY, _SATURDAY, _SUNDAY = 0, 5, 6
_MOMENT_SECONDS = 60
_REACH = 48


def _next_day(today: date) -> date:
    return today + timedelta(days=1)


def _next_of(today: date, *weekdays: int) -> date:
    return today + timedelta(days=min((day - today.weekday() - 1) % 7 + 1 for day in weekdays))


def _next_week(today: date) -> date:
    # Weeks start on Sunday in some countries and on Monday in others.
    return _next_of(today, _SUNDAY, _MONDAY)


def _next_weekend_edge(today: date) -> date:
    return _next_of(today, _SATURDAY, _MONDAY)


def _after_months(today: date, length: int) -> date:
    years, month = divmod(((today.month - 1) // length + 1) * length, 12)
    return date(today.year + years, month + 1, 1)


def _next_month(today: date) -> date:
    return _after_months(today, 1)


def _next_quarter(today: date) -> date:
    return _after_months(today, 3)


def _next_year(today: date) -> date:
    return _after_months(today, 12)


class _Rule(NamedTuple):
    """Phrases that go stale together. The pattern is tried only near one of the cues."""

    rollover: Callable[[date], date] | None
    cues: str
    pattern: str


_THIS = r"\b(?:this|next|last|current|previous|prior|coming|(?:end|start|rest) of the) "
_FISCAL = r"(?:fiscal |financial |calendar |tax )?"
_COUNT = r"(?:\d[\d.,]*|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|few)"
_COUNT = rf"(?:{_COUNT}|[a-z]+teen|[a-z]+ty(?:[ -][a-z]+)?|a few|(?:a )?couple(?: of)?|half an?)"


def _rolling(units: str) -> str:
    """Spans measured from the present, which move along with it."""
    units = rf"(?:business |working )?(?:{units})s?\b"
    return (
        rf"\b(?:(?:last|past|next|previous|coming|in) {_COUNT} ?{units}"
        rf"|(?:past|the last|the next) {units}(?! of)"
        rf"|{units} (?:ago|from now|until|till|left (?:in|until)|since))"
    )


_RULES = (
    _Rule(
        None,
        "now time moment hour min sec hrs",
        r"\b(?:(?:right|just|open|closed|time|from|of|happening|available) now|at th(?:e|is) moment"
        r"|what time is it|what(?:'?s| is) the time(?= in\b|\W*$| ?[?.!,])|current (?:local )?time"
        r"|time it is|(?:this|last|next) hour)\b|" + _rolling("hour|hr|minute|min|second"),
    ),
    _Rule(
        None,
        "jetzt uhr spät ahora hora maintenant heure agora adesso сейчас 现在 現在 几点 何時 지금",
        r"\b(?:jetzt|wie ?viel uhr ist|wie spät|ahora|qu[eé] horas? (?:es|são)|maintenant"
        r"|quelle heure est|agora|adesso|сейчас)\b|现在|現在|几点了|今何時|지금",
    ),
    _Rule(
        _next_day,
        "day morrow morow tmrw nig nite morning noon evening date td",
        r"\b(?:todays?|tomm?orr?ows?|tmrw|yesterdays?|toni(?:ght|te)s?|last night|[ymqw]td"
        r"|this (?:morning|afternoon|evening)|(?:week|month|quarter|year)[ -]to[ -]date"
        r"|(?<!every )(?<!each )(?:mon|tues|wednes|thurs|fri|satur|sun)day"
        r"|(?:what|which) (?:day|date)(?: of the \w+)? (?:is it|it is|are we)|current (?:date|day)"
        r"|what(?:'?s| is) the (?:date|day)(?=\W*$| ?[?.!,]))\b",
    ),
    _Rule(
        _next_day,
        "day week month quarter year",
        _rolling("day|week|month|quarter|year") + r"|so far this|(?:week|month|year) so far",
    ),
    _Rule(
        _next_day,
        """heute morgen gestern hoy mañana ayer aujourd demain hier hoje amanhã ontem oggi domani
        ieri vandaag сегодня завтра вчера 今 明 昨 오늘 내일 어제 आज اليوم""",
        r"\b(?:heute|(?<!guten )(?:über)?morgen|(?:vor)?gestern|hoy|mañana|ayer|aujourd|demain"
        r"|(?:d'|avant-)hier|hier (?:soir|matin)|hoje|amanhã|ontem|oggi|domani|ieri|vandaag"
        r"|сегодня|завтра|вчера|आज|اليوم)\b|[今明昨][天日晚夜]|오늘|내일|어제",
    ),
    _Rule(_next_weekend_edge, "weekend", rf"{_THIS}weekend"),
    _Rule(
        _next_week,
        "week woche semana semaine 周 週",
        rf"{_THIS}weeks?\b|(?:what|which) week is it|(?:diese|nächste|letzte)[nr]? woche"
        r"|(?:esta|próxima) semana|semana (?:pas+ada|que v)|cette semaine|semaine (?:proch|derni)"
        r"|[本这這上下今来先][周週]",
    ),
    _Rule(
        _next_month,
        "month monat mes mês mois 月",
        rf"{_THIS}month|(?:what|which) month is it|(?:diese|nächste|letzte)[nmr] monat"
        r"|(?:este|próximo) m[eê]s\b|m[eê]s (?:pas+ado|que v)|\bce mois|mois (?:proch|derni)"
        r"|[本这這上下今来先][个個]?月",
    ),
    _Rule(_next_quarter, "quarter", rf"{_THIS}{_FISCAL}quarter"),
    _Rule(
        _next_year,
        "year jahr año ano année 年",
        rf"{_THIS}{_FISCAL}year|(?:what|which) year is it|(?:diese|nächste|letzte)[ns] jahr"
        r"|(?:este|próximo) a[ñn]o\b|a[ñn]o (?:pas+ado|que v)|cette année|année (?:proch|derni)"
        r"|[今明去来昨]年",
    ),
)


def period_end(text: str, now: float, zone: tzinfo) -> float | None:
    """The first moment after `now` at which a relative period in `text` means something else.

    Both are seconds since the epoch; days end at midnight in `zone`. Without a relative period
    the result is None.
    """
    lowered = text.lower().replace("’", "'")
    ends = [_end(rule, now, zone) for rule in _RULES if _is_mentioned(rule, lowered)]
    return min(ends, default=None)


def _is_mentioned(rule: _Rule, text: str) -> bool:
    return any(re.search(rule.pattern, passage) for passage in _passages(text, rule.cues))


def _passages(text: str, cues: str) -> Iterator[str]:
    """The words around each cue. A plain substring search is far cheaper than the patterns."""
    for cue in cues.split():
        position = text.find(cue)
        while position >= 0:
            yield " ".join(text[max(0, position - _REACH) : position + 2 * _REACH].split())
            position = text.find(cue, position + _REACH)


def _end(rule: _Rule, now: float, zone: tzinfo) -> float:
    if rule.rollover is None:
        return (now // _MOMENT_SECONDS + 1) * _MOMENT_SECONDS
    midnight = datetime.combine(
        rule.rollover(datetime.fromtimestamp(now, zone).date()), time(), zone
    )
    # Where clocks go back across midnight, it comes twice.
    return (
        midnight.timestamp() if midnight.timestamp() > now else midnight.replace(fold=1).timestamp()
    )
