import pytest
from langchain_core.globals import set_llm_cache

from langchain_partcache import CachedChatModel, PartitionedSemanticCache
from partcache import scope
from tests.langchain_adapter.helpers import PROVIDERS, Async, Sync
from tests.support.provider_stub import ProviderStub


@pytest.fixture(scope="package")
def _running_stub():
    with ProviderStub() as stub:
        yield stub


@pytest.fixture
def stub(_running_stub):
    _running_stub.reset()
    return _running_stub


@pytest.fixture(scope="package")
def _shared_cache():
    cache = PartitionedSemanticCache()
    yield cache
    cache.cache.close()


@pytest.fixture
def cache(_shared_cache):
    """An empty cache with no tenant of its own."""
    yield _shared_cache
    _shared_cache.cache.invalidate(older_than=0, all_tenants=True)


@pytest.fixture(autouse=True)
def _no_global_cache_afterwards():
    yield
    set_llm_cache(None)


@pytest.fixture
def acme():
    with scope(tenant="acme"):
        yield


@pytest.fixture(params=["global", "wrapper"])
def cached(request, cache):
    """Puts a chat model behind the cache, in either way."""
    if request.param == "wrapper":
        return lambda llm: CachedChatModel(llm, cache)
    set_llm_cache(cache)
    return lambda llm: llm


@pytest.fixture(params=PROVIDERS)
def provider(request, stub):
    return lambda **settings: PROVIDERS[request.param](stub, **settings)


@pytest.fixture(scope="package")
def async_run():
    driver = Async()
    yield driver
    driver.close()


@pytest.fixture(params=["sync", "async"])
def run(request, async_run):
    """Calls a runnable through its sync or its async methods."""
    return Sync() if request.param == "sync" else async_run
