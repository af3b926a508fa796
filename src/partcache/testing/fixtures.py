"""pytest fixtures. Enable them with `pytest_plugins = ["partcache.testing.fixtures"]`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any
from uuid import uuid4

import pytest

from partcache._cache import SemanticCache
from partcache._evaluation.sandbox import SCRATCH
from partcache._scope import scope


@pytest.fixture
def make_semantic_cache() -> Iterator[Callable[..., SemanticCache]]:
    """Builds empty caches with the given options, and closes them after the test."""
    with ExitStack() as caches:

        def make(**options: Any) -> SemanticCache:
            return caches.enter_context(SemanticCache(**SCRATCH | options))

        yield make


@pytest.fixture
def semantic_cache(make_semantic_cache: Callable[..., SemanticCache]) -> SemanticCache:
    """An empty cache on the real store and models. Calls need a tenant, as in production."""
    return make_semantic_cache()


@pytest.fixture
def cache_tenant() -> Iterator[str]:
    """A new tenant, in scope for the test."""
    with scope(tenant=(tenant := f"tenant-{uuid4().hex}")):
        yield tenant
