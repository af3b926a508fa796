"""Whatever breaks, the caller gets the model's answer or a right hit."""

import asyncio
import threading
import time

import pytest

from partcache import StoreError
from partcache._models import load_embedder
from partcache._store import Point, Where, scan
from tests.support.asking import QUESTION, REWORDED, eventually, put, reason, request, status

TIMEOUT = 0.5
LOOSELY = "What do I do to reset my password?"


class Breakable:
    def __init__(self, working, not_a_number):
        self.fault, self._working, self._not_a_number = None, working, not_a_number
        self.end = threading.Event()

    def __call__(self, *arguments):
        if self.fault == "hang":
            self.end.wait()  # outlives the fault, as a dead connection does
        if self.fault == "raise":
            raise OSError("broken")
        return self._not_a_number if self.fault == "nan" else self._working(*arguments)


@pytest.fixture
def parts():
    embedder = Breakable(load_embedder().embed, [[float("nan")] * 384])
    parts = {"embedder": embedder, "verifier": Breakable(lambda *_: 1.0, float("nan"))}
    yield parts
    for part in parts.values():
        part.end.set()


def answered_by_the_model(cache, number):
    """Returns the miss reason."""
    started = time.monotonic()
    result = cache.get_or_call(request(LOOSELY, context=number), lambda: "fresh")
    assert time.monotonic() - started < 8 * TIMEOUT  # generous: only a hang may fail this
    assert (result.status, result.text) == ("miss", "fresh")
    return result.provenance.reason


@pytest.mark.parametrize("fault", ["hang", "raise", "nan"])
@pytest.mark.parametrize("part", ["embedder", "verifier"])
def test_a_broken_model(make_cache, parts, caplog, part, fault):
    cache = make_cache(tenant="acme", timeout=TIMEOUT, **parts)
    cache.warm((request(context=number), "cached") for number in range(6))
    parts[part].fault = fault
    first = f"{part}_{'timeout' if fault == 'hang' else 'error'}"
    reasons = [answered_by_the_model(cache, number) for number in range(4)]
    assert reasons == [first] * 3 + [f"{part}_unavailable"]
    assert cache.stats().by_reason[first]["error"] == 3
    assert first in caplog.text
    assert status(cache, context=0) == status(cache, LOOSELY, context=0) == "exact"
    parts[part].fault = None
    eventually(lambda: status(cache, LOOSELY, context=5) == "semantic")


@pytest.mark.parametrize("fault", ["down", "hang", "garbage", 429, 500])
def test_a_broken_server(make_cache, double, caplog, fault):
    cache = make_cache(tenant="acme", url=double.url, timeout=TIMEOUT)
    cache.warm([(request(), "cached")])
    double.fault = fault
    reasons = [answered_by_the_model(cache, number) for number in range(4)]
    assert reasons[0] == ("store_timeout" if fault == "hang" else "store_error")
    assert reasons[-1] == "store_unavailable"
    assert cache.stats().error >= 4
    assert reasons[0] in caplog.text
    if fault != "hang":
        with pytest.raises(StoreError):
            cache.clear()
    double.fault = None
    eventually(lambda: status(cache, REWORDED) == "semantic")


def test_a_server_that_is_down_at_start_or_loses_the_collection(make_cache, double):
    double.fault = "down"
    cache = make_cache(tenant="acme", url=double.url)
    assert reason(cache) == "store_error"
    double.fault = None
    for _ in range(2):
        eventually(lambda: cache.store(request(), "cached"))
        assert status(cache, REWORDED) == "semantic"
        double.drop("partcache")
        assert status(cache) == "miss"


async def test_a_hung_part_does_not_block_the_event_loop(make_cache, parts):
    cache = make_cache(tenant="acme", timeout=60, **parts)
    put(cache)
    parts["embedder"].fault = "hang"
    stuck = asyncio.create_task(cache.alookup(request(REWORDED)))
    await asyncio.sleep(0.05)
    assert (await cache.alookup(request())).status == "exact"
    assert not stuck.done()
    parts["embedder"].end.set()
    assert (await stuck).status == "semantic"


@pytest.mark.parametrize(
    "damage",
    [
        {"reply_json": '{"text": "Use the li'},
        {"question": "How do I delete my account?"},
        {"expires_at": "never"},
        {"checksum": None},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_entry_is_a_counted_miss_and_is_replaced(cache, damage):
    put(cache)
    store = cache._engine().parts.store
    [point] = scan(store, Where())
    store.put(
        [Point(point.id, point.payload | damage, load_embedder().embed([QUESTION])[0].tolist())]
    )
    assert status(cache, REWORDED) == "miss"
    assert cache.get_or_call(request(), lambda: "fresh").text == "fresh"
    assert cache.stats().by_reason["damaged_entry"]["error"] >= 1
    assert cache.lookup(request(REWORDED)).text == "fresh"


def test_a_store_that_ignores_its_filter_leaks_nothing(make_cache, monkeypatch):
    cache = make_cache()
    put(cache, tenant="acme")
    store = cache._engine().parts.store
    everything = list(scan(store, Where()))
    monkeypatch.setattr(store, "get", lambda *_: everything)
    monkeypatch.setattr(store, "search", lambda *_: everything)
    assert [status(cache, tenant="acme"), status(cache, tenant="globex")] == ["exact", "miss"]
