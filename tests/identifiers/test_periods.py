from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from partcache._identifiers import period_end

BERLIN = ZoneInfo("Europe/Berlin")
WEDNESDAY = datetime(2024, 5, 15, 10, 30, 20, tzinfo=BERLIN).timestamp()
PHRASES = {
    "2024-05-15T10:31": "open right now|What time is it?|errors in the last hour|5 minutes ago",
    "2024-05-16": "Today's rate|tomorrow|3 days ago|in three days|the last 7 days|on Friday"
    "|next Monday|month to date|What day is it?|heute|hoy|aujourd’hui|今天天气|this year or today",
    "2024-05-18": "this weekend",
    "2024-05-19": "last week|cette semaine",
    "2024-06-01": "this\n month|上个月",
    "2024-07-01": "next quarter",
    "2025-01-01": "THIS YEAR|dieses Jahr",
}


@pytest.mark.parametrize(
    ("text", "end"), [(text, end) for end, texts in PHRASES.items() for text in texts.split("|")]
)
def test_a_period_ends_when_it_rolls_over(text, end):
    expected = datetime.fromisoformat(end).replace(tzinfo=BERLIN).timestamp()
    assert period_end(text, WEDNESDAY, BERLIN) == expected
    assert period_end(f"{'Some context. ' * 700}{text}", WEDNESDAY, BERLIN) == expected


@pytest.mark.parametrize(
    "text",
    ["", "What do I do now?", "every Friday", "5 March 2024", "What is the time complexity?"],
)
def test_timeless_text_has_no_end(text):
    assert period_end(text, WEDNESDAY, BERLIN) is None


@pytest.mark.parametrize(
    ("zone", "local_time", "hours_left"),
    [
        ("Europe/Berlin", "2024-03-31T01:00", 22),
        ("Europe/Berlin", "2024-10-27T01:00", 24),
        ("America/Santiago", "2024-09-07T12:00", 12),
    ],
)
def test_days_follow_clock_changes(zone, local_time, hours_left):
    now = datetime.fromisoformat(local_time).replace(tzinfo=ZoneInfo(zone)).timestamp()
    assert period_end("today", now, ZoneInfo(zone)) == now + hours_left * 3600
