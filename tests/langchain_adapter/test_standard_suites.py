"""LangChain's own test suites for caches and chat models."""

import pytest
from langchain_openai import ChatOpenAI
from langchain_tests.integration_tests import AsyncCacheTestSuite, SyncCacheTestSuite
from langchain_tests.unit_tests import ChatModelUnitTests

from langchain_partcache import CachedChatModel, PartitionedSemanticCache


@pytest.fixture(scope="module")
def own_tenant():
    cache = PartitionedSemanticCache(tenant="acme")
    yield cache
    cache.cache.close()


class TestSyncCache(SyncCacheTestSuite):
    @pytest.fixture
    def cache(self, own_tenant):
        own_tenant.cache.invalidate(older_than=0)
        return own_tenant


class TestAsyncCache(AsyncCacheTestSuite):
    @pytest.fixture
    async def cache(self, own_tenant):
        own_tenant.cache.invalidate(older_than=0)
        return own_tenant


class TestChatModel(ChatModelUnitTests):
    @pytest.fixture(autouse=True)
    def _cache(self, own_tenant):
        self.cache = own_tenant

    @property
    def chat_model_class(self):
        cache = self.cache

        class CachedChatOpenAI(CachedChatModel):
            """The suite builds a model from a provider's settings."""

            def __init__(self, **settings):
                llm = ChatOpenAI(**{"model": "gpt-4o", "api_key": "test"} | settings)
                super().__init__(llm, cache)

        return CachedChatOpenAI
