"""A cache for measuring: the user's matching options, but none of their stores or deadlines."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from partcache._cache import SemanticCache
from partcache._scope import Scope

# Given as arguments, these outrank the PARTCACHE_* variables of a production shell.
SCRATCH: dict[str, Any] = {
    **dict.fromkeys(("path", "url", "client", "api_key", "tenant")),
    "timeout": 86_400,
    "exact_only": False,
    "shadow": False,
    "audit_rate": 0,
    "record_margin": 0,
    "token_encoding": None,
}


@contextmanager
def sandbox(options: Mapping[str, Any]) -> Iterator[SemanticCache]:
    """An empty cache in a temporary folder, outside the caller's scope."""
    if refused := sorted(options.keys() & SCRATCH.keys()):
        raise TypeError(
            f"Replay and calibration use a temporary cache of their own, and take no {refused[0]}."
        )
    with Scope().restored(), SemanticCache(**options, **SCRATCH) as cache:
        yield cache
