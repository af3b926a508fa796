"""Numbers in digits or words, with their sign, scale, unit or currency."""

import re
import unicodedata
from decimal import Context, Decimal

from partcache._identifiers.context import next_word, previous_word, text_before, words
from partcache._identifiers.idioms import is_figurative_count, is_figurative_ordinal
from partcache._identifiers.numerals import (
    DENOMINATORS,
    NUMERAL_WORDS,
    ROMAN,
    SCALES,
    read_numeral,
)
from partcache._identifiers.span import Span, idiom
from partcache._identifiers.units import CURRENCIES, TIME_UNITS, read_unit

_PHONE = re.compile(
    r"(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,5}|\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4})(?![\w-])"
)
_DOTTED = re.compile(r"[vV]?(\d++(?:\.\d++){2,8}+(?:-[A-Za-z][\w.]*\w)?)(?!\w)")
_IP = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_SAVINGS_PLAN = re.compile(r"(?i)(40[13]|457) ?(?:\(([bk])\)|([bk])\b)")
_DIGITS = re.compile(
    r"""(?P<sign>(?<![\w)\]%-])-)?
    (?:(?P<currency>[A-Za-z]{0,2}[$¢-¥₠-₿฿]|[A-Za-z]{3}|[Rr]s\.?)\s*+(?P<late_sign>-)?|[vV])?
    (?:(?P<grouped>[1-9]\d{0,2}(?:(?:,\d\d){1,8},\d{3}|(?:,\d{3}){1,12})(?!,?\d)(?:\.\d++)?)
      |(?P<fraction>\d++\ ?/\ ?\d++(?![.,/]?\d))
      |(?P<plain>(?<!\d,)\d++,\d++(?!,?\d)|\d++(?:\.\d++)?|(?<![\w.])\.\d++))
    (?P<exponent>[eE][+-]?\d{1,3}\b)?""",
    re.VERBOSE,
)
_ORDINAL_ENDING = re.compile(r"(?i)(?:st|nd|rd|th)\b")
_SCALE_LETTER = re.compile(r"(?:[kKMB]|\s?(?:bn|mn)|(?P<of_money>[mb]))\b")
_LETTER_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}\.\d{3}|0\d.*|.*[,/e].*")
_ID_GOES_ON = re.compile(
    r"(?<=\b0)[xX]|(?![xX]\d)\w|-(?:[A-Za-z]{1,2}|[A-Z]{3})\b|-\d++-\w*\d|-[A-Za-z]++\d"
)
_LONG_ID_GOES_ON = re.compile(r"(?<=\d{3}[1-9])-[A-Za-z]")
_AND_A_HALF = re.compile(r"(?i)\s++and\s++a\s++half\b")
_OF_AGE = re.compile(r"(?i)(?:[\s-]++olds?|\s++of\s++age)\b")
_ARTICLE = re.compile(r"(?i)\s++an?\b")
_BEFORE_A_DURATION = words("about after almost for in nearly over than under within")
_LONGEST_SCALED = 40
_EXACT = Context(prec=200)

NUMBER_WORDS = NUMERAL_WORDS | frozenset(ROMAN) | words("a an half twice thrice minus negative")


def read_digits(text: str, start: int) -> list[Span]:
    """Read a number in digits that starts, with any sign or currency, at `start`."""
    if found := _SAVINGS_PLAN.match(text, start):
        return [Span(start, found.end(), "id", found[1] + (found[2] or found[3]).upper())]
    if (found := _PHONE.match(text, start)) and len(found[0]) > 8:
        # The same kind as a plain number, since people also type the digits without gaps.
        return [Span(start, found.end(), "number", re.sub(r"[^\d+]", "", found[0]))]
    if found := _DOTTED.match(text, start):
        return [Span(start, found.end(), "ip" if _IP.fullmatch(found[1]) else "version", found[1])]
    found = _DIGITS.match(text, start)
    if not found:
        return []
    currency = CURRENCIES.get((found["currency"] or "").lower().rstrip("."), "")
    if found["currency"] and not currency:
        return []
    digits = found["plain"] or found["fraction"] or found["grouped"].replace(",", "")
    digits = digits.replace(" ", "") + (found["exponent"] or "").lower()
    end = found.end()
    if (ending := _ORDINAL_ENDING.match(text, end)) and digits.isdigit() and len(digits) < 10:
        return _ordinal(text, start, ending.end(), int(digits))
    sign = "-" if found["sign"] or found["late_sign"] else ""
    digits, end = _scaled(text, end, "0" * digits.startswith(".") + digits, bool(currency))
    spans = _quantity(text, start, end, sign + digits, currency)
    end = spans[0].end
    is_bare = " " not in spans[0].value
    if text[start].isalnum() and (is_bare or text[end : end + 1].isalnum()):
        runs_on = _ID_GOES_ON.match(text, end) or _LONG_ID_GOES_ON.match(text, end)
        return [] if runs_on else spans
    return spans


def read_vulgar_fraction(text: str, start: int) -> list[Span]:
    """Read ½ and its kin."""
    fraction = unicodedata.normalize("NFKC", text[start]).replace("\N{FRACTION SLASH}", "/")
    return _quantity(text, start, start + 1, fraction)


def read_number_words(text: str, start: int, word: str) -> list[Span]:
    """Read a number that starts with `word`, one of `NUMBER_WORDS`."""
    end = start + len(word)
    if word in ("a", "an"):
        return _one_period(text, start, end)
    if word in ("minus", "negative"):
        return _negated(text, start, end)
    if word == "half":
        if previous_word(text, start) == "in" and not _ARTICLE.match(text, end):
            return []
        article = _ARTICLE.match(text, end)
        if article and (scale := next_word(text, article.end()))[0] in SCALES:
            return _quantity(text, start, scale[1], str(SCALES[scale[0]] // 2))
        return _quantity(text, start, article.end() if article else end, "1/2")
    if word not in NUMERAL_WORDS:
        value = ROMAN.get(word) or (2 if word == "twice" else 3)
        return _bare(text, start, end, str(value))
    value, end, is_ordinal = read_numeral(text, word, end)
    if is_ordinal:
        return _ordinal(text, start, end, value)
    following, following_end = next_word(text, end)
    if following in DENOMINATORS and value < DENOMINATORS[following]:
        return _quantity(text, start, following_end, f"{value}/{DENOMINATORS[following]}")
    digits, end = _scaled(text, end, str(value), is_money=False)
    return _quantity(text, start, end, digits)


def _one_period(text: str, start: int, end: int) -> list[Span]:
    """Read "in a week" and "a week ago" as 1 week. In "calls a week" it is only a rate."""
    period, end = next_word(text, end)
    if period not in ("minute", "hour", "day", "week", "month", "year"):
        return []
    if half := _AND_A_HALF.match(text, end):
        return [Span(start, half.end(), "number", f"1.5 {period}")]
    if previous_word(text, start) in _BEFORE_A_DURATION or next_word(text, end)[0] == "ago":
        return [Span(start, end, "number", f"1 {period}")]
    return []


def _negated(text: str, start: int, end: int) -> list[Span]:
    word, word_end = next_word(text, end)
    if word in NUMERAL_WORDS:
        spans = read_number_words(text, word_end - len(word), word)
    else:
        spans = read_digits(text, end + 1) if text[end : end + 1] == " " else []
    is_subtraction = text_before(text, start)[-1:].isdigit()
    if not spans or spans[0].kind != "number" or is_subtraction:
        return []
    if previous_word(text, start) in NUMERAL_WORDS:
        return []
    return [Span(start, spans[0].end, "number", "-" + spans[0].value)]


def _scaled(text: str, end: int, digits: str, is_money: bool) -> tuple[str, int]:
    """Apply "and a half", "million" or the k of 5k."""
    if digits.isdigit() and (half := _AND_A_HALF.match(text, end)):
        digits, end = digits + ".5", half.end()
    word, scale_end = next_word(text, end)
    scale = SCALES.get(word)
    if (letter := _SCALE_LETTER.match(text, end)) and (is_money or not letter["of_money"]):
        # Without a currency, 12B is more often a seat or a flat than twelve billion.
        if letter[0] == "B" and not is_money:
            return digits, end
        scale, scale_end = _LETTER_SCALES[letter[0].strip().lower()], letter.end()
    if not scale or len(digits) > _LONGEST_SCALED or _AMBIGUOUS.fullmatch(digits):
        return digits, end
    return _without_trailing_zeros(f"{_EXACT.multiply(Decimal(digits), scale):f}"), scale_end


def _quantity(text: str, start: int, end: int, value: str, currency: str = "") -> list[Span]:
    unit, unit_end = read_unit(text, end)
    if currency:
        # "$5 CAD" names the dollar; in "$5 monthly" and "$5 day pass" the next word is no unit.
        if currency != "dollar" or unit not in CURRENCIES.values():
            unit, unit_end = currency, end
    elif unit == TIME_UNITS["year"] and (age := _OF_AGE.match(text, unit_end)):
        return [Span(start, age.end(), "number", value)]
    if not unit:
        return _bare(text, start, end, value)
    # Trailing zeros mean nothing in an amount, whereas a bare 3.10 may be a version.
    if not _AMBIGUOUS.fullmatch(value.lstrip("-")):
        value = _without_trailing_zeros(value)
    return [Span(start, unit_end, "number", f"{value} {unit}")]


def _bare(text: str, start: int, end: int, value: str) -> list[Span]:
    if is_figurative_count(text, start, end, value):
        return idiom(start, end)
    return [Span(start, end, "number", value)]


def _ordinal(text: str, start: int, end: int, value: int) -> list[Span]:
    following, following_end = next_word(text, end)
    if following == "quarter" and value <= 4:
        return [Span(start, following_end, "id", f"Q{value}")]
    if is_figurative_ordinal(text, start, end, value):
        return idiom(start, end)
    return [Span(start, end, "ordinal", str(value))]


def _without_trailing_zeros(value: str) -> str:
    return value.rstrip("0").rstrip(".") if "." in value else value
