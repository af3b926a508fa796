"""One spelling for equal values, and a digest of it."""

import json
import re
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from partcache._errors import Uncacheable
from partcache._matching import is_verbatim

MAX_REQUEST_CHARS = 32_000_000
MAX_NESTING = 64
MAX_PROSE_CHARS = 10_000
"""A longer text is a document, whose spacing is left as it is."""

_VALUE_CHARS = 16  # charged for every value, so that a huge list of nothings has a size too
_IRREGULAR_SPACING = re.compile(r"  |[^\S ]| [,.;:!?]")
_QUOTED_OR_SPACING = re.compile(
    r"""(?P<quoted> "[^"]*" | `[^`]*` | “[^“”]*” | „[^„“]*“ | «[^«»]*» | ‘[^‘’]*’
            | (?<!\w)'(?:[^']|(?<=\w)'(?=\w))*+' )
        | (?P<before_punctuation> \s++(?=[,.;:!?]++(?:\s|$)) )
        | \s++""",
    re.VERBOSE,
)
_encode = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def digest(value: object) -> str:
    """SHA-256 of plain JSON data. Lone surrogates stay distinct from the characters they spell."""
    return sha256(_encode(value).encode("utf-8", "surrogatepass")).hexdigest()


def trimmed(text: str) -> str:
    """Without whitespace at the ends, except the indentation of the first of several lines."""
    stripped = text.strip()
    if "\n" not in stripped:
        return stripped
    start = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, start) + 1 : start] + stripped


def tidied(text: str) -> str:
    """Prose with regular spacing. Code, quotations and text to be worked on keep theirs."""
    return trimmed(text) if len(text) > MAX_PROSE_CHARS else _tidied(text)


@lru_cache(maxsize=1024)  # a conversation sends its earlier turns again and again
def _tidied(text: str) -> str:
    stripped = text.strip()
    if not _IRREGULAR_SPACING.search(stripped):
        return stripped
    if is_verbatim(text):
        return trimmed(text)
    return _QUOTED_OR_SPACING.sub(
        lambda match: match["quoted"] or ("" if match["before_punctuation"] else " "), stripped
    )


class Flattener:
    """Turns the values of one request into plain JSON data, within the limits on a request."""

    def __init__(self) -> None:
        self.chars = 0

    def text(self, text: str) -> str:
        self._charge(len(text))
        return text

    def plain(self, value: object, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self.text(value)
        self._charge(0)
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return int(value) if value.is_integer() else value
        if depth >= MAX_NESTING:
            raise Uncacheable("too_deep", f"A request may nest {MAX_NESTING} levels deep.")
        if isinstance(value, list | tuple):
            return [self.plain(item, depth + 1) for item in value]
        if isinstance(value, Mapping):
            return {self._name(key): self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, bytes | bytearray):
            self._charge(len(value))
            return {"\0bytes": sha256(value).hexdigest()}
        return self.plain(_described(value), depth + 1)

    def _name(self, key: object) -> str:
        # NUL marks what JSON cannot spell, so a user's own leading NUL is escaped.
        if isinstance(key, str):
            return self.text("\0" + key if key.startswith("\0") else key)
        return "\0key" + _encode(self.plain(key))

    def _charge(self, chars: int) -> None:
        self.chars += chars + _VALUE_CHARS
        if self.chars > MAX_REQUEST_CHARS:
            raise Uncacheable("too_large", f"A request may hold {MAX_REQUEST_CHARS:,} characters.")


def _described(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, type) and issubclass(value, BaseModel):
        return _schema_of(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    raise Uncacheable(
        "unknown_value",
        f"The request holds a {type(value).__name__}, whose effect on the answer is unknown. "
        "Pass JSON data, bytes or pydantic models.",
    )


@lru_cache(maxsize=256)
def _schema_of(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()
