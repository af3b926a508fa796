"""PartitionedKVStore, alone and under LlamaIndex's two caches."""

import copy
import pickle
import time

import pytest
import time_machine
from llama_index.core import Document
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.ingestion import IngestionCache, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from pydantic import PrivateAttr

from llama_index_partcache import PartitionedKVStore
from partcache import scope
from tests.llama_index_adapter.support import QUESTION, REWORDED, settled


class Asymmetric(BaseEmbedding):
    """Embeds a query differently from a text, as many retrieval models do."""

    scale: float = 1.0
    _seen: list = PrivateAttr(default_factory=list)

    def _get_text_embedding(self, text):
        self._seen.append(text)
        return [self.scale, len(text) / 7]

    def _get_query_embedding(self, query):
        return [-value for value in self._get_text_embedding(query)]

    async def _aget_query_embedding(self, query):
        return self._get_query_embedding(query)


@pytest.fixture
def store(cache):
    return PartitionedKVStore(cache)


@pytest.mark.parametrize("prefix", ["", "a"])
async def test_put_get_list_and_delete(store, prefix):
    def call(method, *arguments):
        return settled(getattr(store, prefix + method)(*arguments))

    await call("put", "key", {"n": 1})
    await call("put_all", [("key", {"n": 2**70}), ("empty", {})])
    await call("put", "key", {"n": 3}, "other")
    assert (await call("get", "key"), await call("get", "empty")) == ({"n": 2**70}, {})
    assert await call("get_all") == {"key": {"n": 2**70}, "empty": {}}
    assert [await call("delete", "key") for _ in range(2)] == [True, False]
    assert await call("get", "key") is None
    assert await call("get_all", "other") == {"key": {"n": 3}}


def test_keys_are_compared_exactly(store):
    keys = [QUESTION, REWORDED, "a b", "a  b", "", "Generate a random password", "\ud800" * 30_000]
    for number, key in enumerate(keys):
        assert store.get(key) is None
        store.put(key, {"number": number})
    assert [store.get(key)["number"] for key in keys] == list(range(len(keys)))


@pytest.mark.parametrize("other", [{"tenant": "other"}, {"user": "ann"}], ids=str)
def test_tenants_and_users_have_their_own_values(store, other):
    store.put("key", {"owner": "first"})
    with scope(**other):
        assert (store.get("key"), store.get_all(), store.delete("key")) == (None, {}, False)
        store.put("key", {"owner": "second"})
        assert store.get_all() == {"key": {"owner": "second"}}
    with scope(locale="fr", prompt_version="2"):
        assert store.get("key") == {"owner": "first"}
    assert store.get_all() == {"key": {"owner": "first"}}


def test_without_a_tenant_nothing_is_kept_or_listed(store):
    with scope(tenant=None):
        store.put("key", {"n": 1})
        assert store.get("key") is None
        with pytest.raises(ValueError, match="No tenant"):
            store.get_all()


def test_values_can_outlive_answers(make_cache):
    store = PartitionedKVStore(make_cache(tenant="acme", exact_only=True, ttl=60), ttl=600)
    store.put("key", {"n": 1})
    for seconds, expected in [(300, {"n": 1}), (601, None)]:
        with time_machine.travel(time.time() + seconds):
            assert store.get("key") == expected


@pytest.mark.parametrize("prefix", ["", "a"])
async def test_embeddings_are_kept_by_model_and_purpose(store, prefix):
    async def embed(model):
        text = await settled(getattr(model, f"{prefix}get_text_embedding")("Notes"))
        batch = await settled(getattr(model, f"{prefix}get_text_embedding_batch")(["Notes"]))
        query = await settled(getattr(model, f"{prefix}get_query_embedding")("Notes"))
        assert (text, query) == ([model.scale, 5 / 7], [-model.scale, -5 / 7])
        assert batch in ([text], text)
        return len(model._seen)

    for options in ({}, {"model_name": "other"}, {"scale": 2.0}):
        assert await embed(Asymmetric(embeddings_cache=store, **options)) == 2
        assert await embed(Asymmetric(embeddings_cache=store, embed_batch_size=3, **options)) == 0
    assert store.delete("Notes", "embeddings") and not store.get_all("embeddings")


def test_embeddings_are_not_served_to_an_unknown_model(store):
    Asymmetric(embeddings_cache=store).get_text_embedding("Notes")
    assert store.get_all("embeddings") and store.get("Notes", "embeddings") is None


def test_an_ingestion_pipeline_reuses_its_tenants_work(store):
    model, ingestion = Asymmetric(), IngestionCache(cache=store)

    def run():
        pipeline = IngestionPipeline(transformations=[SentenceSplitter(), model], cache=ingestion)
        return pipeline.run(documents=[Document(text="Notes", metadata={"page": 1})])

    assert run() == run()
    assert len(model._seen) == 1
    with scope(tenant="another ingester"):
        run()
    ingestion.clear()
    run()
    assert len(model._seen) == 3
    with scope(tenant="another ingester"):
        run()
    assert len(model._seen) == 3


def test_a_copy_shares_the_store_and_a_pickle_starts_empty(store):
    store.put("key", {"n": 1})
    assert copy.deepcopy(store).get("key") == {"n": 1}
    assert pickle.loads(pickle.dumps(IngestionCache(cache=store))).cache.get_all() == {}
