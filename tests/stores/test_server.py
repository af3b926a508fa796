from concurrent.futures import ThreadPoolExecutor

import pytest
from qdrant_client import QdrantClient, models

from partcache import StoreError, scope
from partcache._store import Where
from partcache._store.server import ServerStore
from partcache._upkeep import Upkeep
from tests.support import qdrant_double
from tests.support.asking import REWORDED, eventually, put, request, status
from tests.support.qdrant_double import QdrantDouble


def test_the_collection_follows_the_multitenancy_rules(make_cache, double):
    make_cache(url=double.url, shard_number=3, replication_factor=2)
    [created] = double.created
    assert (created["shard_number"], created["replication_factor"]) == (3, 2)
    assert created["hnsw_config"] == {"m": 0, "payload_m": 16}
    indexes = double.indexes["partcache"]
    assert indexes["tenant"]["is_tenant"]
    assert indexes.keys() >= {"tenant", "model", "prompt_version", "identifiers", "expires_at"}


def test_workers_that_start_at_once_share_one_collection(make_cache, double, caplog):
    with ThreadPoolExecutor(8) as pool:
        workers = list(pool.map(lambda _: make_cache(url=double.url, tenant="acme"), range(8)))
    put(workers[0])
    assert [status(worker, REWORDED) for worker in workers] == ["semantic"] * 8
    assert workers[1].clear() == 1
    assert [status(worker, REWORDED) for worker in workers] == ["miss"] * 8
    assert not caplog.records


def test_round_trips(make_cache, double, monkeypatch):
    monkeypatch.setattr(Upkeep, "run_round", lambda _: None)
    cache = make_cache(url=double.url, tenant="acme")

    def trips(action, *arguments):
        double.requests.clear()
        return action(*arguments), len(double.requests)

    miss, count = trips(cache.lookup, request())
    assert (miss.status, count) == ("miss", 2)
    assert trips(cache.store, miss, "Use the link.") == (True, 1)
    assert trips(status, cache) == ("exact", 1)
    assert trips(status, cache, REWORDED) == ("semantic", 2)
    assert trips(status, cache, REWORDED) == ("semantic", 1)


def test_every_selector_uses_an_index(make_cache, double):
    cache = make_cache(url=double.url)
    with scope(tenant="acme", user="u", prompt_version="7", tags=["faq"]):
        put(cache)
        selector = {"user": "u", "model": "gpt-4o", "prompt_version": "7", "tag": "faq"}
        assert cache.invalidate(older_than=0, **selector) == 1


def test_several_workers_hold_one_cap(make_cache, double):
    workers = [
        make_cache(url=double.url, tenant="acme", exact_only=True, max_entries=20) for _ in "ab"
    ]
    for number in range(80):
        put(workers[number % 2], f"Where is order {number}?")
    eventually(lambda: len(list(workers[0].entries())) <= 20)
    assert status(workers[0], "Where is order 79?") == "exact"


def test_workers_that_evict_at_once_remove_the_excess_only_once(make_cache, double, monkeypatch):
    monkeypatch.setattr(Upkeep, "_work", lambda _: None)
    slow, quick = (make_cache(url=double.url, tenant="acme", exact_only=True) for _ in "ab")
    questions = [f"Where is order {number}?" for number in range(10)]
    for question in questions:
        put(slow, question)
    least_used = ServerStore.least_used

    def overtaken(*arguments):
        monkeypatch.setattr(ServerStore, "least_used", least_used)
        quick.resize(4)
        return least_used(*arguments)

    monkeypatch.setattr(ServerStore, "least_used", overtaken)
    slow.resize(4)
    assert ServerStore.least_used is least_used
    assert [status(slow, question) for question in questions] == ["miss"] * 6 + ["exact"] * 4


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_a_refused_api_key_is_an_error_at_start(make_cache):
    with QdrantDouble(api_key="right") as server:
        with pytest.raises(StoreError, match="refused the API key") as refusal:
            make_cache(url=server.url, api_key="s3cret")
        assert "s3cret" not in str(refusal.value)
        put(make_cache(url=server.url, api_key="right", tenant="acme"))


def test_another_programs_collection_is_left_alone(make_cache):
    client = QdrantClient(":memory:")
    client.create_collection("partcache", models.VectorParams(size=4, distance="Dot"))
    with pytest.raises(StoreError, match="not made by partcache"):
        make_cache(client=client)
    assert not client.get_collection("partcache").config.metadata


def test_the_double_refuses_a_filter_without_an_index(make_cache, double):
    store = make_cache(url=double.url)._engine().parts.store
    with pytest.raises(StoreError, match="Index required"):
        store.count(Where(equal={"question": "x"}))


@pytest.mark.skipif(not qdrant_double.SPECIFICATION.exists(), reason="set QDRANT_OPENAPI")
def test_the_double_notices_an_unknown_key():
    assert not qdrant_double._violations("POST", "/points/count", {}, {"exact": True})
    assert qdrant_double._violations("POST", "/points/count", {}, {"exactly": True})
