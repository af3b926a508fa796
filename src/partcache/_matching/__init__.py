"""Decides whether one answer serves two questions: rules first, then a cross-encoder."""

from partcache._matching.fresh_values import wants_fresh_value
from partcache._matching.instructions import works_on_input
from partcache._matching.matcher import (
    DEFAULT_SIMILARITY_FLOOR,
    DEFAULT_STRICTNESS,
    MAX_CANDIDATES,
    Matcher,
    Verdict,
    Verifier,
    default_verifier,
)
from partcache._matching.verbatim import is_verbatim
from partcache._matching.wording import search_text

__all__ = [
    "DEFAULT_SIMILARITY_FLOOR",
    "DEFAULT_STRICTNESS",
    "MAX_CANDIDATES",
    "Matcher",
    "Verdict",
    "Verifier",
    "default_verifier",
    "is_verbatim",
    "search_text",
    "wants_fresh_value",
    "works_on_input",
]
