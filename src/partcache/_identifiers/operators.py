"""Operators between operands, as opposed to dashes, slashes and stars in prose."""

import re

from partcache._identifiers.context import next_word, text_before
from partcache._identifiers.numerals import NUMERAL_WORDS
from partcache._identifiers.span import Span, idiom

OPERATOR_SIGNS = frozenset("+-*/%^&|<>=!~×÷≤≥≠±√")
OPERATOR_WORDS = {
    "plus": "+",
    "minus": "-",
    "times": "*",
    "x": "*",
    "multiplied": "*",
    "divided": "/",
}
_SPELLINGS = {"×": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="}
_OPERATOR = re.compile(r"(?:!(?==)|[+*/%^&|<>=~×÷≤≥≠±√]|-(?!\d)|(?<![+*/%^&|<>=~])-){1,8}")
_TERM_BEFORE = re.compile(r"(?:[\d)\]\"%]|(?<![\w'’])[A-Za-z])$")
_TERM_AFTER = re.compile(r"\s*+(?:-?[$€£.]?\d|[(\[\"]|(?![Ia] [a-z]|I['’])[A-Za-z]\b)")
_RANGE_START = re.compile(r"(?<![\d.])(?:[1-9]\d{0,3}|0)$")
_RANGE_END = re.compile(r"[$€£]?([1-9]\d{0,3})(?!\d)")
_PROSE_SIGNS = frozenset("-/*&|~%")


def read_operator(text: str, start: int) -> list[Span]:
    """Read the operator written in signs at `start`."""
    found = _OPERATOR.match(text, start)
    if not found:
        return []
    sign, end = found[0], found.end()
    is_also_prose = _PROSE_SIGNS.issuperset(sign) and sign not in ("&&", "||")
    if is_also_prose and (not _is_between_terms(text, start, end) or _is_range(text, start, end)):
        return idiom(start, end) if len(sign) > 1 else []
    return [Span(start, end, "operator", _SPELLINGS.get(sign, sign))]


def read_operator_word(text: str, start: int, word: str) -> list[Span]:
    """Read "plus" or another of `OPERATOR_WORDS` between two numbers."""
    end = start + len(word)
    following, following_end = next_word(text, end)
    if following == "by":
        end = following_end
    before = text_before(text, start).lower()
    follows_number = before[-1:].isdigit() or before.rpartition(" ")[2] in NUMERAL_WORDS
    leads_number = text[end : end + 8].lstrip()[:1].isdigit()
    if follows_number and (leads_number or next_word(text, end)[0] in NUMERAL_WORDS):
        return [Span(start, end, "operator", OPERATOR_WORDS[word])]
    return []


def _is_between_terms(text: str, start: int, end: int) -> bool:
    return bool(_TERM_AFTER.match(text, end) and _TERM_BEFORE.search(text_before(text, start)))


def _is_range(text: str, start: int, end: int) -> bool:
    """Whether this is the dash of 10-20, which reads the same as "10 to 20"."""
    if text[start:end] != "-":
        return False
    low, high = _RANGE_START.search(text, max(0, start - 4), start), _RANGE_END.match(text, end)
    return bool(low and high and int(low[0]) < int(high[1]))
