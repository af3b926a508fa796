"""Quoted text, kept exactly as written whichever marks surround it."""

import re

from partcache._identifiers.span import Span

_FENCE = re.compile(r"```|\"\"\"|'''|``(?=[^`\s])")
_CLIPPED_WORD = re.compile(r"(?i)(?:\d\ds?|s|t|d|m|re|ve|ll|em|n|till?|cause|bout)(?![\w'’])")
_DOUBLE = re.compile(r'["“”„]')
_SINGLE = re.compile(r"(?<!\w)['‘’]|['‘’](?!\w)")
# Each pattern also stops at its own opening mark, so unclosed marks cost linear time in all.
_NEXT_MARK = {
    **dict.fromkeys('"“”„', _DOUBLE),
    **dict.fromkeys("'‘’", _SINGLE),
    **dict.fromkeys("«»", re.compile("[«»]")),
    "`": re.compile("`"),
    "「": re.compile("[「」]"),
    "『": re.compile("[『』]"),
}
QUOTE_MARKS = frozenset(_NEXT_MARK)


def read_quote(text: str, start: int) -> list[Span]:
    """Read the quotation that opens at `start`, unless the mark is an apostrophe or inch sign."""
    if (fence := _FENCE.match(text, start)) and (close := text.find(fence[0], fence.end())) > 0:
        return [Span(start, close + len(fence[0]), "quoted", text[fence.end() : close])]
    marks = _NEXT_MARK[text[start]]
    before = text[start - 1 : start]
    if before.isdigit() or ((before.isalnum() or before == "_") and marks is not _DOUBLE):
        return []
    if marks is _SINGLE and _is_clipped_word(text, start + 1):
        return []
    closing = marks.search(text, start + 1)
    if not closing or (marks is _SINGLE and text[closing.end() : closing.end() + 1].isalnum()):
        return []
    return [Span(start, closing.end(), "quoted", text[start + 1 : closing.start()])]


def _is_clipped_word(text: str, position: int) -> bool:
    """Whether the apostrophe opens '90s or 'em. In '10 Downing Street' it opens a quotation."""
    clipped = _CLIPPED_WORD.match(text, position)
    if not clipped or text[clipped.end() : clipped.end() + 1] in ("-", ":", "/"):
        return False
    return not clipped[0].isdigit() and not clipped[0].isupper()
