import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.asking import request

PATIENT = {"coalesce_timeout": 500}  # so that a waiter that is never released hangs the test


def test_identical_misses_in_threads_make_one_call_for_each_tenant(make_cache, location):
    cache, calls, together = make_cache(**PATIENT, **location), [], threading.Barrier(50)

    def ask(tenant):
        def model():
            calls.append(tenant)
            time.sleep(0.05)
            return tenant

        together.wait()
        return cache.get_or_call(request(tenant=tenant), model).text

    tenants = ["acme", "globex"] * 25
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(ask, tenants)) == tenants
    assert sorted(calls) == ["acme", "globex"]
    assert (cache.stats().miss, cache.stats().exact) == (2, 48)


async def test_identical_misses_in_tasks_make_one_call(cache):
    calls = []

    async def model():
        calls.append(1)
        return "answer"

    results = await asyncio.gather(*(cache.aget_or_call(request(), model) for _ in range(50)))
    assert ({result.text for result in results}, len(calls)) == ({"answer"}, 1)


@pytest.mark.parametrize("ending", ["error", "cancel"])
async def test_waiters_go_on_when_the_first_call_ends_badly(make_cache, ending):
    cache = make_cache(tenant="acme", **PATIENT)
    calling, fail = asyncio.Event(), asyncio.Event()

    async def failing():
        calling.set()
        await fail.wait()
        raise ConnectionError

    async def working():
        return "answer"

    leader = asyncio.create_task(cache.aget_or_call(request(), failing))
    await calling.wait()
    waiters = [asyncio.create_task(cache.aget_or_call(request(), working)) for _ in range(5)]
    await asyncio.sleep(0.05)
    assert not any(waiter.done() for waiter in waiters)
    waiters.pop().cancel()
    fail.set() if ending == "error" else leader.cancel()
    results = await asyncio.wait_for(asyncio.gather(*waiters), 60)
    assert [result.text for result in results] == ["answer"] * 4
    with pytest.raises((ConnectionError, asyncio.CancelledError)):
        await leader


@pytest.mark.timeout(60)
def test_a_caller_never_waits_for_itself(make_cache):
    cache = make_cache(tenant="acme", **PATIENT)
    outer = cache.get_or_call(request(), lambda: cache.get_or_call(request(), lambda: "inner").text)
    assert outer.text == "inner"
