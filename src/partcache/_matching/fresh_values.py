"""Recognises requests whose answer must differ every time."""

import re

_REQUEST = re.compile(
    r"^(?!how\b).*\b(?:(?:generate|create|give me|pick)\b.{0,30}\b(?:random|password|uuid|token)"
    r"|roll (?:a|the) di(?:e|ce)|flip a coin)",
    re.IGNORECASE,
)


def wants_fresh_value(question: str) -> bool:
    """Whether the question asks for a random or secret value."""
    return _REQUEST.search(question) is not None
