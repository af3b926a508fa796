"""Whether a model sees all of a text."""

import unicodedata
from collections.abc import Callable

MAX_TOKENS = 128
"""For each text, not counting the markers around it."""

MAX_CHARACTERS = 100 * MAX_TOKENS
"""No token is longer than 100 characters, so a longer text need not be tokenised."""

Tokenize = Callable[[str], list[int]]


def unreadable(text: str, tokenize: Tokenize, unknown_id: int) -> str | None:
    if len(text) > MAX_CHARACTERS:
        return "too_long"
    if not (text.isascii() and text.isprintable()) and any(
        _is_dropped(character, tokenize) for character in set(unicodedata.normalize("NFC", text))
    ):
        return "unknown_tokens"
    ids = tokenize(text)
    if len(ids) > MAX_TOKENS:
        return "too_long"
    return "unknown_tokens" if unknown_id in ids else None


def _is_dropped(character: str, tokenize: Tokenize) -> bool:
    category = unicodedata.category(character)
    if character in "\t\n\r" or category.startswith("Z"):
        return False
    if category.startswith("C"):  # includes lone surrogates, on which tokenizers raise
        return True
    # An accent on a letter may be folded like its case, but the stroke of "≠" must be read.
    parts = character if category.startswith("L") else unicodedata.normalize("NFD", character)
    return not all(tokenize(part) for part in parts)
