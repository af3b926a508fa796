"""Checks on the provider's own prompt cache. The calls run with partcache bypassed."""

from collections.abc import Callable, Iterable

from partcache._request import Usage
from partcache._scope import scope
from partcache._stats import READ_COST, WRITE_COST, ProviderCache, break_even_ratio
from partcache.testing._answers import usage_of

_NOTHING_WRITTEN = (
    "The provider wrote nothing to its prompt cache. A prefix under its minimum length (commonly "
    "1,024 tokens, more for some models) is silently left uncached. Check that and cache_control."
)


def assert_provider_cache_is_read(call: Callable[[], object]) -> None:
    """Of two equal calls, the second reads the prefix that the first wrote."""
    first, second = _usage(call), _usage(call)
    # Some providers report no writes, so the read is the proof.
    if second.cache_read_tokens == 0:
        raise AssertionError(
            f"The first call wrote {first.cache_write_tokens} tokens, but the second read none. "
            "Something in the prefix, such as a timestamp, changes between calls."
            if first.cache_write_tokens
            else _NOTHING_WRITTEN
        )


def assert_provider_cache_is_reset(
    call: Callable[[], object], call_with_other_tools: Callable[[], object]
) -> None:
    """The prefix is read for equal calls, and no longer once the tools have changed."""
    assert_provider_cache_is_read(call)
    if read := _usage(call_with_other_tools).cache_read_tokens:
        raise AssertionError(f"The provider read {read} cached tokens although the tools changed.")


def assert_provider_cache_breaks_even(
    calls: Iterable[Callable[[], object]],
    *,
    write_cost: float = WRITE_COST,
    read_cost: float = READ_COST,
) -> None:
    """Over these calls, reads repay writes. The costs are multiples of the plain input price."""
    usages = [_usage(call) for call in calls]
    totals = ProviderCache(
        sum(usage.cache_read_tokens for usage in usages),
        sum(usage.cache_write_tokens for usage in usages),
        break_even_ratio(write_cost, read_cost),
    )
    if not totals.read_tokens and not totals.write_tokens:
        raise AssertionError(_NOTHING_WRITTEN)
    if not totals.breaks_even:
        raise AssertionError(
            f"{totals.read_tokens} tokens were read for {totals.write_tokens} written: a ratio of "
            f"{totals.ratio:.2f}, and breaking even needs {totals.break_even_ratio:.2f}."
        )


def _usage(call: Callable[[], object]) -> Usage:
    with scope(bypass=True):
        return usage_of(call())
