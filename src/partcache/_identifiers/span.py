"""The result of reading one identifier."""

from typing import NamedTuple


class Span(NamedTuple):
    """An identifier at `text[start:end]`. Equal spellings have the same kind and value."""

    start: int
    end: int
    kind: str
    value: str


def idiom(start: int, end: int) -> list[Span]:
    """Mark text that only looks like an identifier, so that no other reader claims it."""
    return [Span(start, end, "", "")]
