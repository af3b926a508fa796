import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import HumanMessage
from openai import InternalServerError

from langchain_partcache import CachedChatModel, PartitionedSemanticCache
from tests.langchain_adapter.helpers import QUESTION, joined, of, openai, status
from tests.support.provider_stub import Scripted

# Below `coalesce_timeout`, so that a waiter who is never released fails the test.
pytestmark = pytest.mark.timeout(40)


@pytest.fixture
def llm(stub, cached):
    return cached(openai(stub))


def test_identical_misses_make_one_call_for_each_tenant(stub, llm, run):
    release = threading.Event()
    stub.script(Scripted(hold=release), Scripted(hold=release))
    threading.Thread(target=lambda: (stub.wait_for_calls(2), release.set())).start()
    replies = run.batch(llm, [QUESTION] * 50, [of(t) | {"max_concurrency": 50} for t in "ab" * 25])

    assert stub.count == 2
    assert len({r.text for r in replies[::2]}) == len({r.text for r in replies[1::2]}) == 1
    assert replies[0].text != replies[1].text


def test_identical_streams_make_one_call(stub, cache):
    llm = CachedChatModel(openai(stub), cache)
    with ThreadPoolExecutor(10) as pool:
        replies = pool.map(lambda _: joined(list(llm.stream(QUESTION, of("a")))), range(10))
    assert sorted(map(status, replies)) == ["exact"] * 9 + ["miss"]


def test_threads_go_on_when_the_call_fails(stub, llm):
    stub.script(Scripted(status=500, hold=(release := threading.Event())))
    with ThreadPoolExecutor(2) as pool:
        leader = pool.submit(llm.invoke, QUESTION, of("a"))
        stub.wait_for_calls(1)
        waiter = pool.submit(llm.invoke, QUESTION, of("a"))
        release.set()
    assert isinstance(leader.exception(), InternalServerError)
    assert status(waiter.result()) == "miss"


def test_tasks_go_on_when_the_call_is_cancelled(stub, llm, async_run):
    stub.script(Scripted(hold=(release := threading.Event())))

    async def main():
        leader = asyncio.create_task(llm.ainvoke(QUESTION, of("a")))
        await asyncio.to_thread(stub.wait_for_calls, 1)
        waiter = asyncio.create_task(llm.ainvoke(QUESTION, of("a")))
        await asyncio.sleep(0.05)
        assert stub.count == 1
        leader.cancel()
        return await waiter

    assert status(async_run.wait(main())) == "miss"
    release.set()


def test_a_failing_call_does_not_hold_up_its_twin_in_one_generate(stub, llm, async_run):
    stub.script(Scripted(status=500))
    with pytest.raises(InternalServerError):
        async_run.wait(llm.agenerate([[HumanMessage(QUESTION)]] * 2, **of("a")))
    assert stub.count == 2


def test_an_unread_stream_does_not_hold_up_its_own_thread(stub, cache):
    llm = CachedChatModel(openai(stub), cache)
    stream = llm.stream(QUESTION, of("a"))
    next(stream)
    assert status(llm.invoke(QUESTION, of("a"))) == "miss"
    stream.close()


def test_the_async_runs_while_the_embedder_works(stub, make_cache, async_run):
    working, release = threading.Event(), threading.Event()

    def embedder(texts):
        if QUESTION in texts:
            working.set()
            assert release.wait(20)
        return [[1.0, 0.0]] * len(texts)

    core = make_cache(embedder=embedder)
    llm = openai(stub, cache=PartitionedSemanticCache(core))

    async def main():
        call = asyncio.create_task(llm.ainvoke(QUESTION, of("a")))
        await asyncio.to_thread(working.wait, 20)
        release.set()
        return await call

    assert status(async_run.wait(main())) == "miss"
    assert core.stats().error == 0
