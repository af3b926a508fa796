import gc

import pytest
from llama_index.core import Settings
from llama_index.core.embeddings import MockEmbedding

from llama_index_partcache import CachedLLM
from partcache import SemanticCache, scope
from tests.llama_index_adapter.support import PROVIDERS, make_llm
from tests.support.provider_stub import ProviderStub


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    monkeypatch.setattr(Settings, "__dict__", vars(type(Settings)()))
    Settings.embed_model = MockEmbedding(embed_dim=4)


@pytest.fixture(autouse=True, scope="package")
def _no_clients_left():
    """Collected later, a provider's async client would log an error in another package's test."""
    yield
    gc.collect()


@pytest.fixture
def stub():
    with ProviderStub() as provider:
        yield provider


@pytest.fixture(scope="package")
def _one_cache():
    with SemanticCache() as cache:
        yield cache


@pytest.fixture
def cache(_one_cache, request):
    """One cache serves the package, since its models are slow to load. Each test is a tenant."""
    with scope(tenant=request.node.nodeid):
        yield _one_cache


@pytest.fixture
def llm(stub, cache):
    return CachedLLM(make_llm("openai", stub), cache)


@pytest.fixture(params=PROVIDERS)
def any_llm(request, stub, cache):
    return CachedLLM(make_llm(request.param, stub), cache)
