from contextlib import ExitStack

import pytest
from hypothesis import settings
from qdrant_client import QdrantClient

from partcache import SemanticCache
from tests.support.qdrant_double import QdrantDouble

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def make_cache():
    """Builds caches that, unlike those of partcache.testing, follow the environment."""
    with ExitStack() as caches:
        yield lambda **options: caches.enter_context(SemanticCache(**options))


@pytest.fixture
def double():
    with QdrantDouble() as server:
        yield server


@pytest.fixture(params=["embedded", "local_mode"])
def location(request):
    """The options that choose each kind of store."""
    return {"client": QdrantClient(":memory:")} if request.param == "local_mode" else {}


@pytest.fixture
def cache(make_cache, location):
    return make_cache(tenant="acme", **location)
