"""Tell numbers that count something from figures of speech, which rewordings drop freely."""

from partcache._identifiers.context import (
    FUNCTION_WORDS,
    NUMBERED_THINGS,
    next_word,
    previous_word,
    words,
    words_before,
)

_LABELS = NUMBERED_THINGS - {"order", "purchase"}
_BEFORE_A_COUNT = words(
    "and by day equals exactly for from is just minus of only or plan plus than times to"
)
_BEFORE_PRONOUN = words(
    """another any can could current different do does each every existing last might must my new
    next no old other right same should some that the this what which would wrong"""
)
_AFTER_ONE = words("another click off sided stop time way")
_AFTER_FIRST = words("aid name names thing time")
_DETERMINERS = words("her his its my our the their your")
_BILLING = words("billed charge charged charging debited deducted paid taken")


def is_figurative_count(text: str, start: int, end: int, value: str) -> bool:
    """Whether a bare number is as in "which one", "at least one" or "two-factor"."""
    if value not in ("1", "2"):
        return False
    following, following_end = next_word(text, end)
    before = words_before(text, start)
    if value == "2":
        if following == "times" or text[start:end].lower() == "twice":
            return not _BILLING.isdisjoint(before[-4:])
        return following == "factor" or (
            following == "step" and next_word(text, following_end)[0].startswith(("ver", "auth"))
        )
    second_following = next_word(text, following_end)[0]
    if before[-2:] == ["at", "least"] or (following, second_following) == ("or", "more"):
        return True
    if text[start].isdigit():
        return following == "way"
    previous = before[-1] if before else ""
    if following in ("plus", "minus", "times", "divided") or previous in _LABELS:
        return False
    if previous in _BEFORE_PRONOUN or (following in _AFTER_ONE and previous != "than"):
        return True
    if following == "of" or (previous, second_following) == ("from", "to"):
        return True
    if "one" in (second_following, *before[-2:-1]):
        return True
    return (not following or following in FUNCTION_WORDS) and previous not in _BEFORE_A_COUNT


def is_figurative_ordinal(text: str, start: int, end: int, value: int) -> bool:
    """Whether an ordinal is as in "first name", "log in first", "a second" or "third party"."""
    following, following_end = next_word(text, end)
    previous = previous_word(text, start)
    if value == 1:
        if text[end : end + 1] == ",":
            following, following_end = next_word(text, end + 1)
        if following in ("and", "or"):
            following = next_word(text, following_end)[0]
        if following in ("last", "middle") or following in _AFTER_FIRST:
            return True
        is_adverb = not following or following in FUNCTION_WORDS
        return is_adverb and previous not in _DETERMINERS and text[start].isalpha()
    if value == 2:
        return previous in ("a", "per", "every", "each")
    return value == 3 and following in ("party", "parties")
