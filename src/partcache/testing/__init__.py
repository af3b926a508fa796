"""Assertions for your own test suite. They raise AssertionError and need no test framework."""

from partcache.testing._hits import (
    assert_hit,
    assert_hit_equals_miss,
    assert_miss,
    assert_tenants_isolated,
)
from partcache.testing._keys import assert_different_key, assert_key_is_complete, assert_same_key
from partcache.testing._pairs import assert_wrong_hits_within
from partcache.testing._provider import (
    assert_provider_cache_breaks_even,
    assert_provider_cache_is_read,
    assert_provider_cache_is_reset,
)

__all__ = [
    "assert_different_key",
    "assert_hit",
    "assert_hit_equals_miss",
    "assert_key_is_complete",
    "assert_miss",
    "assert_provider_cache_breaks_even",
    "assert_provider_cache_is_read",
    "assert_provider_cache_is_reset",
    "assert_same_key",
    "assert_tenants_isolated",
    "assert_wrong_hits_within",
]
