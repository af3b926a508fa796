"""Token counts for replies whose provider reported none."""

import logging
import threading
from collections.abc import Iterable
from typing import Any

logger = logging.getLogger("partcache")

_SAMPLE_CHARS = 8000
_CHARS_PER_TOKEN = 4

_encodings: dict[str, Any] = {}


def count_tokens(texts: Iterable[str], encoding_name: str | None) -> int:
    """By tiktoken, scaled up from a sample for long text. Estimated until the encoding is there."""
    chars, sample = 0, ""
    for text in texts:
        chars += len(text)
        sample += text[: _SAMPLE_CHARS - len(sample)]
    encoding = _encoding(encoding_name) if encoding_name and sample else None
    if encoding is None:
        return estimate_tokens(chars)
    return round(len(encoding.encode_ordinary(sample)) * chars / len(sample))


def estimate_tokens(chars: int) -> int:
    return -(-chars // _CHARS_PER_TOKEN)


def _encoding(name: str) -> Any:
    # tiktoken downloads with no timeout, so no caller ever waits for it.
    if name not in _encodings:
        _encodings[name] = None
        threading.Thread(target=_load, args=(name,), name="partcache-tiktoken", daemon=True).start()
    return _encodings[name]


def _load(name: str) -> None:
    try:
        import tiktoken

        _encodings[name] = tiktoken.get_encoding(name)
    except Exception as error:
        logger.info("Token counts are estimated: tiktoken's %s did not load (%s).", name, error)
