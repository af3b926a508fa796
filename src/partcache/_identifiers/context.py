"""The words around a position, which tell "May 5" from "May I" and "one year" from "which one"."""

import re
from collections.abc import Mapping

_REACH = 40
_NEXT_WORD = re.compile(r"(?:\s++|-)([^\W\d_]++)")


def words(listing: str) -> frozenset[str]:
    """Read a set of words written with spaces between them."""
    return frozenset(listing.split())


def by_spelling(spellings: Mapping[str, str]) -> dict[str, str]:
    """Turn `{value: "its spellings"}` into a look-up from each spelling to its value."""
    return {word: value for value, listing in spellings.items() for word in listing.split()}


FUNCTION_WORDS = words(
    """a also an and any are as at be because been but by can could did do does for from had has
    have he hello help her hi his how i if in is it its me my no not now of on or our please she
    should so thank thanks that the their then there these they this those to was we were what
    whats when where which who whose why will with without would you your"""
)
NUMBERED_THINGS = words(
    """age chapter gate grade invoice level number option order page part phase purchase room round
    season size stage step terminal ticket tier top version zone"""
)


def text_before(text: str, position: int) -> str:
    """The last few characters before `position`, without trailing space."""
    return text[max(0, position - _REACH) : position].rstrip()


def words_before(text: str, position: int) -> list[str]:
    """The last few words before `position`, in lower case, with their punctuation."""
    return text_before(text, position).lower().split()


def previous_word(text: str, position: int) -> str:
    """The word before `position` in lower case, with its punctuation, or "" at the start."""
    before = words_before(text, position)
    return before[-1] if before else ""


def next_word(text: str, position: int) -> tuple[str, int]:
    """The word after a space or hyphen in lower case, and its end; "" if anything else follows."""
    found = _NEXT_WORD.match(text, position)
    return (found[1].lower(), found.end()) if found else ("", position)
