"""Checks on answers: a core Result, or what LangChain or LlamaIndex returned."""

from collections.abc import Callable
from typing import Any, Literal
from uuid import uuid4

from partcache._cache import SemanticCache
from partcache._result import Provenance
from partcache._scope import current_scope
from partcache._semantics import margin_line
from partcache.testing._answers import content_of, parsed, provenance_of

_HITS = ("exact", "semantic")


def assert_hit(
    cache: SemanticCache, answer: object, status: Literal["exact", "semantic"] | None = None
) -> None:
    provenance = provenance_of(answer)
    if provenance.status not in ((status,) if status else _HITS):
        raise AssertionError(f"Expected {status or 'a hit'}, got {described(cache, provenance)}")


def assert_miss(cache: SemanticCache, answer: object) -> None:
    """A bypass fails too: it would prove nothing about matching."""
    provenance = provenance_of(answer)
    if provenance.status != "miss":
        raise AssertionError(f"Expected a miss, got {described(cache, provenance)}")


def assert_tenants_isolated(ask: Callable[[str], object]) -> None:
    """`ask(tenant)` sends one fixed question through your application, as that tenant."""
    first, second = (f"tenant-{uuid4().hex}" for _ in range(2))
    ask(first)
    if (repeat := provenance_of(ask(first))).status not in _HITS:
        raise AssertionError(f"A repeat did not hit, so nothing is proved: {_outcome(repeat)}.")
    if (other := provenance_of(ask(second))).status != "miss":
        raise AssertionError(
            f"Only the tenant differed, and the second got {_outcome(other)} instead of a miss."
        )


def assert_hit_equals_miss(
    miss: object, hit: object, *, by: Literal["bytes", "structure"] = "bytes"
) -> None:
    """By structure, JSON text and tool calls need only have the same fields and types."""
    outcomes = provenance_of(miss), provenance_of(hit)
    if outcomes[0].status != "miss" or outcomes[1].status not in _HITS:
        raise AssertionError(
            f"Expected a miss and a hit, got {' and '.join(map(_outcome, outcomes))}."
        )
    if not isinstance(hit, type(miss)):
        raise AssertionError(f"The type differs: {type(miss).__name__}, {type(hit).__name__}.")
    contents = [content_of(answer) for answer in (miss, hit)]
    if by == "structure":
        contents = [_shape(content | {"text": parsed(content["text"])}) for content in contents]
    for field, expected in contents[0].items():
        if contents[1][field] != expected:
            raise AssertionError(f"The {field} differs: {expected!r}, {contents[1][field]!r}.")


def described(cache: SemanticCache, provenance: Provenance) -> str:
    floor, strictness = (
        cache.options.similarity_floor,
        cache.options.strictness_for(current_scope()),
    )
    lines = [_outcome(provenance)]
    if provenance.similarity is not None:
        lines.append(margin_line("similarity", provenance.similarity, "floor", floor))
    if provenance.confidence is not None:
        lines.append(margin_line("confidence", provenance.confidence, "strictness", strictness))
    if provenance.reason == "no_candidate":
        lines.append(f"Nothing in its partition reached the floor of {floor}. Try cache.explain().")
    return "\n".join(lines)


def _outcome(provenance: Provenance) -> str:
    return f"{provenance.status} ({provenance.reason})"


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shape(item) for name, item in value.items()}
    return [_shape(item) for item in value] if isinstance(value, list) else type(value).__name__
