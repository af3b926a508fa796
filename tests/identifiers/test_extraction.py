import itertools
import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from partcache._identifiers import Span, extract_identifiers, find_spans

# Spellings on one line are equal; no two lines are.
TABLE = """
5 | five | ٥ | ５ | #5
-5 | minus 5 | negative five | −5
1,000 | 1000 | one thousand | 1k
1.000
2 million | 2,000,000 | 2M | two million
121 | one hundred and twenty-one
12 | a dozen
0.5 | .5
1/2 | ½ | half
007
7
21st | twenty-first
15% | 15 percent | 15 per cent | fifteen percent
$5 | 5 dollars | $5.00 | five dollars
USD 5 | 5 USD | US$5 | 5 US dollars
€5 | 5 euros | EUR 5 | 5€
5 kg | 5kg | 5 kilograms | 5 KG
5 lb | 5 lbs
5 mW
5 MW | 5 megawatts
5 Mb
5 MB | 5 megabytes
20°C | 20 degrees Celsius
6 month | 6-month | six months
6 years
5 March 2024 | March 5th, 2024 | 2024-03-05 | the fifth of March 2024
03/04/2024
04/03/2024
2024-03-04
25/12/2024 | 12/25/2024 | Dec 25 2024
12 to 15 August | August 12-15
2pm | 2 PM | 2:00 p.m. | 14:00 | two pm
2am | 02:00
2:00 | 2 o'clock
2pm EST
Friday | fri
next Friday
last month | previous month
year to date | YTD
month to date
UA915 | ua915 | UA-915
UA951
2023 W-2 | W2 for 2023
order 70315 | order #70315 | order70315
3.10
3.1 | v3.1
10.0.0.1
0x10
ann@example.com | Ann@Example.com
https://example.com/a?b=1 | https://EXAMPLE.com/a?b=1
https://example.com/A?b=1
(555) 123-4567 | 555-123-4567 | 5551234567
/etc/hosts | `/etc/hosts`
report.pdf
user_id | `user_id`
userId
os.path.join | os.path.join()
--force
C++ | c++
C#
7 // 2 | 7//2
7 / 2 | 7/2
7 + 2 | 7 plus 2
7 + 2 + 2
7 - 2 | 7-2 | 7 minus 2
7 * 2 | 7 × 2 | 7x2 | seven times two
2-7 | 2 to 7
total > 10
total >= 10 | total ≥ 10
"Refund" | 'Refund' | “Refund” | ‘Refund’ | `Refund`
"refund"
"can't  pay" | 'can't  pay'
"can't pay"
"""
GROUPS = [line.split(" | ") for line in TABLE.strip().splitlines()]
SPELLINGS = list(itertools.chain(*GROUPS))
seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group[0])
def test_equal_spellings_agree_whatever_punctuation_follows(group):
    expected = extract_identifiers(f"What about {group[0]}")
    assert expected
    for spelling, ending in itertools.product(group, ["", ".", "?", " ?", "!", ", please", " ."]):
        assert extract_identifiers(f"What about {spelling}{ending}") == expected, spelling + ending


def test_different_values_differ():
    seen = {}
    for spelling, *_ in GROUPS:
        assert seen.setdefault(extract_identifiers(f"What about {spelling}"), spelling) == spelling


@pytest.mark.parametrize(
    "text",
    [
        "Which one is best? One of my cards is lost and I need a new one.",
        "Wait a second, may I change my first name?",
        "May I book a one-way ticket, or must I log in first?",
        "Is two-factor the same as 2FA?",
        "It's the students' and teachers' room, isn't it?",
        "Cards, e.g. in the U.S. and/or elsewhere",
        "Does PayPal work on an iPhone with JavaScript, macOS or Node.js?",
        "I lost my card - what now? It was **very** new.",
        "You charged me twice.Why?",
        "Move money from one account to another",
    ],
)
def test_figures_of_speech_are_not_identifiers(text):
    assert extract_identifiers(text) == ()


def test_spans_give_order_and_offsets():
    assert find_spans("2 adults and one child, 订单７") == [
        Span(0, 1, "number", "2"),
        Span(13, 16, "number", "1"),
        Span(26, 27, "number", "7"),
    ]


def test_repeats_count_for_numbers_only():
    assert extract_identifiers("UA915, UA915: 2 and 2") == ("id:UA915", "number*2:2")


def test_custom_extractors_add_labels():
    assert extract_identifiers("gold 5", [lambda text: text.split()[:1]]) == (
        "custom:gold",
        "number:5",
    )


@pytest.mark.parametrize("result", ["gold", None, [5]])
def test_an_extractor_with_a_wrong_result_is_named(result):
    def plans(text):
        return result

    with pytest.raises(TypeError, match="plans"):
        extract_identifiers("gold", [plans])


def test_long_values_get_short_labels_that_still_differ():
    (first,), (second,) = (extract_identifiers("9" * 1_000_000 + last) for last in "12")
    assert first != second
    assert len(first) < 200


PIECES = st.sampled_from([*SPELLINGS, *" \n\0\ud800İ²'\"`-./:,x$@(", "may ", "a ", "last "])


@seeded
@given(st.lists(PIECES | st.text(max_size=3), max_size=10).map("".join))
def test_any_text_gives_ordered_spans_and_storable_labels(text):
    position = 0
    for span in find_spans(text):
        assert position <= span.start < span.end <= len(text)
        position = span.end
    labels = list(extract_identifiers(text))
    assert json.loads(json.dumps(labels, ensure_ascii=False).encode()) == sorted(labels)


@seeded
@given(st.integers(-(10**12), 10**12))
def test_thousands_separators_never_change_a_number(number):
    assert extract_identifiers(f"Is it {number:,}?") == (f"number:{number}",)


@seeded
@given(st.dates(date(1000, 1, 1), date(2999, 12, 31)))
def test_a_date_in_words_equals_its_iso_form(day):
    assert extract_identifiers(f"On {day:%B} {day.day}, {day.year}.") == (f"date:{day}",)
