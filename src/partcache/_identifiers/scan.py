"""One pass over a text that offers each token to the readers that could start there."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from partcache._identifiers.dates import (
    CALENDAR_WORDS,
    read_calendar_word,
    read_date_or_time,
    read_spoken_date_or_time,
)
from partcache._identifiers.names import read_address, read_name, read_prefixed, read_whole_name
from partcache._identifiers.numerals import NUMERAL_WORDS
from partcache._identifiers.operators import (
    OPERATOR_SIGNS,
    OPERATOR_WORDS,
    read_operator,
    read_operator_word,
)
from partcache._identifiers.quantities import (
    NUMBER_WORDS,
    read_digits,
    read_number_words,
    read_vulgar_fraction,
)
from partcache._identifiers.quotes import QUOTE_MARKS, read_quote
from partcache._identifiers.span import Span
from partcache._identifiers.units import CURRENCIES

_VULGAR_FRACTIONS = "¼½¾⅓⅔⅕⅛⅜⅝⅞"
_TOKEN = re.compile(
    rf"""(?P<prose>[A-Z]?[a-z]++|[A-Z]++)(?![\w(@$#+\\]|[-./%:][\w/\\:.-])
    |[\d{_VULGAR_FRACTIONS}]
    |(?P<word>[xX](?<=\d.)(?=\d)|[^\W\d_]++(?!\w))
    |\w++
    |[^\s,;:?)\0]""",
    re.VERBOSE,
)
_NON_ASCII = re.compile(r"[^\0-\x7f]")
_LOOK_ALIKES = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{NON-BREAKING HYPHEN}": "-"}
_CUE_WORDS = CALENDAR_WORDS | NUMBER_WORDS | frozenset(OPERATOR_WORDS) | frozenset(CURRENCIES)
# Saying an id twice changes nothing, but 2 + 2 is not 2 + 2 + 2.
_COUNTED_KINDS = ("number", "operator")
_LONGEST_SHOWN = 120


def find_spans(text: str) -> list[Span]:
    """The identifiers in `text`, in order and without overlap, with their canonical values."""
    return list(_scan(text))


def extract_identifiers(
    text: str, extractors: Sequence[Callable[[str], Iterable[str]]] = ()
) -> tuple[str, ...]:
    """The sorted "kind:value" labels that two questions must share in order to match.

    A number or operator that occurs three times reads "number*3:2". Whatever one of the
    `extractors` finds in the text is added as "custom:value".
    """
    counts = Counter((span.kind, span.value) for span in _scan(text))
    labels = {
        _label(f"{kind}*{count}" if count > 1 and kind in _COUNTED_KINDS else kind, value)
        for (kind, value), count in counts.items()
    }
    for extractor in extractors:
        labels.update(_label("custom", value) for value in _custom_values(extractor, text))
    return tuple(sorted(labels))


def _custom_values(extractor: Callable[[str], Iterable[str]], text: str) -> list[str]:
    found: object = extractor(text)
    if isinstance(found, Iterable) and not isinstance(found, str):
        values = list(found)
        if all(isinstance(value, str) for value in values):
            return values
    name = getattr(extractor, "__name__", type(extractor).__name__)
    raise TypeError(f"The extractor {name} must return a list or other iterable of strings.")


def _label(kind: str, value: str) -> str:
    """Keep labels short and printable, since they are stored, indexed and shown."""
    if len(value) <= _LONGEST_SHOWN and value.isprintable():
        return f"{kind}:{value}"
    digest = hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()
    return f"{kind}#{digest}:{value[:40]!a}"


def _scan(original: str) -> Iterator[Span]:
    text = original if original.isascii() else _NON_ASCII.sub(_plain_character, original)
    position = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token.lastgroup == "prose":
            word = token[0].lower()
            if word not in _CUE_WORDS:
                continue
            spans = _read_word(text, token.start(), word)
        else:
            spans = _read_token(text, token)
        for span in spans:
            position = span.end
            if span.kind == "quoted":
                yield _as_written(original, span)
            elif span.kind:
                yield span


def _plain_character(found: re.Match[str]) -> str:
    """Stand in for one character, so that offsets hold."""
    character = found[0]
    if character.isdecimal():
        return str(int(character))
    if character.isalpha() and (character >= "\u2e80" or "\u0e00" <= character <= "\u0eff"):
        # These scripts put no space around numbers and names; their letters serve as one.
        return "\0"
    if "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)
    return _LOOK_ALIKES.get(character, character)


def _as_written(original: str, quote: Span) -> Span:
    """Restore the quotation's own characters. Backticks around one name only mark it as code."""
    marks = (quote.end - quote.start - len(quote.value)) // 2
    value = original[quote.start + marks : quote.end - marks]
    if original[quote.start] == "`" and value and QUOTE_MARKS.isdisjoint(value):
        inner = next(_scan(value), None)
        if inner and inner.kind != "number" and inner.value == value.removesuffix("()"):
            return quote._replace(kind=inner.kind, value=inner.value)
    return quote._replace(value=value)


def _read_word(text: str, start: int, word: str) -> list[Span]:
    if word in CALENDAR_WORDS:
        return read_calendar_word(text, start, word)
    if word in CURRENCIES:
        return read_digits(text, start)
    if word in OPERATOR_WORDS and (spans := read_operator_word(text, start, word)):
        return spans
    if word in NUMERAL_WORDS and (spans := read_spoken_date_or_time(text, start, word)):
        return spans
    return read_number_words(text, start, word) if word in NUMBER_WORDS else []


def _read_token(text: str, token: re.Match[str]) -> list[Span]:
    start = token.start()
    first = text[start]
    if first in QUOTE_MARKS:
        return read_quote(text, start)
    if first in _VULGAR_FRACTIONS:
        return read_vulgar_fraction(text, start)
    if not first.isalnum() and first != "_":
        return (
            read_digits(text, start)
            or read_prefixed(text, start)
            or (read_address(text, start) if first in "/\\.~" else [])
            or (read_operator(text, start) if first in OPERATOR_SIGNS else [])
        )
    if first.isdecimal():
        return (
            read_address(text, start)
            or read_date_or_time(text, start)
            or read_whole_name(text, start)
            or read_digits(text, start)
            or read_name(text, start)
        )
    word = token[0].lower()
    is_cue = token.lastgroup == "word" and word in _CUE_WORDS and len(word) == len(token[0])
    return (
        read_address(text, start)
        or read_whole_name(text, start)
        or read_digits(text, start)
        or (_read_word(text, start, word) if is_cue else [])
        or read_name(text, start)
    )
