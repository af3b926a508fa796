import os
from contextlib import ExitStack

import pytest
from hypothesis import settings
from qdrant_client import QdrantClient

from partcache import SemanticCache
from tests.support.qdrant_double import QdrantDouble

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _patient_and_offline():
    """A busy machine must not turn a hit into a timeout, and tiktoken must download nothing."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - {"PARTCACHE_HOME"}:
            if name.startswith("PARTCACHE_") and not name.endswith(
                ("EMBEDDER_PATH", "VERIFIER_PATH")
            ):
                patch.delenv(name)
        patch.setenv("PARTCACHE_TIMEOUT", "30")
        patch.setenv("PARTCACHE_TOKEN_ENCODING", "none")
        yield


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
