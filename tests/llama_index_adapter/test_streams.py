"""Streams, and identical calls under way at once."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.llms import ChatResponse

from llama_index_partcache import CachedLLM, CachedQueryEngine
from partcache import current_scope, scope
from tests.llama_index_adapter.support import (
    QUESTION,
    Files,
    Homemade,
    ask,
    engine_over,
    make_llm,
    settled,
    status,
    user,
)
from tests.support.provider_stub import Scripted


def test_a_miss_is_passed_on_as_it_arrives(any_llm, stub):
    hold = threading.Event()
    stub.script(Scripted(hold=hold))
    stream = any_llm.stream_chat(user(QUESTION))
    assert next(chunk for chunk in stream if chunk.delta).delta == "This"
    hold.set()
    stream.close()


def test_a_hit_replays_in_growing_chunks_with_provenance(llm, stub):
    stub.script(Scripted(reasoning="Let me think."))
    text = llm.chat(user(QUESTION)).message.content
    thought, *chunks = llm.stream_chat(user(QUESTION))
    assert thought.additional_kwargs["thinking_delta"] == "Let me think."
    assert [chunk.message.content for chunk in chunks] == [text[:24], text[:48], text]
    assert {status(chunk) for chunk in chunks} == {"exact"}


def test_a_replay_can_be_paced(cache, monkeypatch):
    llm = CachedLLM(Homemade(style="long " * 10), cache, replay_pause=0.125)
    llm.complete(QUESTION)
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    assert len(list(llm.stream_complete(QUESTION))) - 1 == pauses.count(0.125) == 2


async def test_an_abandoned_stream_stores_nothing(any_llm, cache):
    stream = any_llm.stream_chat(user(QUESTION))
    next(stream), stream.close()
    stream = await any_llm.astream_chat(user(QUESTION))
    await anext(stream), await stream.aclose()
    assert not list(cache.entries())


@pytest.mark.parametrize("method", ["stream_chat", "astream_complete"])
async def test_a_broken_stream_fails_and_stores_nothing(any_llm, stub, cache, method):
    stub.script(Scripted(break_stream=True))
    with pytest.raises(Exception, match=r"(?i)connection"):
        await ask(any_llm, method)
    assert not list(cache.entries())


def test_a_stream_that_ends_without_its_finish_reason_stores_nothing(cache):
    class Cut(Homemade):
        def stream_chat(self, messages, **kwargs):
            raw = {"choices": [{"finish_reason": None}]}
            yield ChatResponse(message=user("Half an")[0], delta="Half an", raw=raw)

    assert len(list(CachedLLM(Cut(), cache).stream_chat(user(QUESTION)))) == 1
    assert not list(cache.entries())


async def _query(engine, method):
    return (await settled(getattr(engine, method)(QUESTION))).response_gen


def _streaming(llm):
    return engine_over(Files(), llm, streaming=True)


def _cached(llm):
    options = {"name": "docs", "index_version": 1, "shared": True}
    return CachedQueryEngine(_streaming(llm.llm), llm.cache, **options)


async def _created(stream):
    return stream


CREATORS = {
    "stream_chat": lambda llm: _created(llm.stream_chat(user(QUESTION))),
    "astream_complete": lambda llm: llm.astream_complete(QUESTION),
    "engine": lambda llm: _query(_streaming(llm), "query"),
    "async engine": lambda llm: _query(_streaming(llm), "aquery"),
    "cached engine": lambda llm: _query(_cached(llm), "query"),
    "async cached engine": lambda llm: _query(_cached(llm), "aquery"),
    "chat engine": lambda llm: _created(
        ContextChatEngine.from_defaults(Files(), llm=llm).stream_chat(QUESTION).response_gen
    ),
}


@pytest.mark.parametrize("kind", CREATORS)
async def test_a_stream_belongs_to_the_scope_that_created_it(llm, cache, kind):
    stream = await CREATORS[kind](llm)
    with scope(tenant=f"reader of {kind}"):
        assert await settled(stream)
        assert current_scope().tenant == f"reader of {kind}"
        assert not list(cache.entries())
    assert len(list(cache.entries())) == 1


@pytest.mark.parametrize("kind", CREATORS)
async def test_a_stream_created_without_a_tenant_does_not_borrow_its_readers(llm, stub, kind):
    await settled(await CREATORS[kind](llm))
    with scope(tenant=None):
        stream = await CREATORS[kind](llm)
    await settled(stream)
    assert stub.count == 2


def test_a_stream_answers_the_messages_as_they_were_when_it_was_created(llm, stub):
    messages = user(QUESTION)
    stream = llm.stream_chat(messages)
    messages += user("Something else")
    list(stream)
    assert len(stub.calls[0].body["messages"]) == 1
    assert status(llm.chat(user(QUESTION))) == "exact"


@pytest.mark.parametrize("method", ["chat", "stream_complete"])
def test_fifty_threads_make_one_call_for_each_tenant(llm, stub, method):
    hold = threading.Event()
    stub.script(Scripted(hold=hold), Scripted(hold=hold))

    def work(number):
        with scope(tenant=f"{method} {number % 2}"):
            return asyncio.run(ask(llm, method))[0]

    with ThreadPoolExecutor(50) as pool:
        answers = pool.map(work, range(50))
        stub.wait_for_calls(2)
        hold.set()
        answers = list(answers)
    assert stub.count == len(set(answers)) == 2
    assert len(set(answers[::2])) == 1


@pytest.mark.parametrize("method", ["achat", "astream_complete"])
async def test_fifty_tasks_make_one_call(llm, stub, method):
    answers = await asyncio.gather(*(ask(llm, method) for _ in range(50)))
    assert stub.count == len({text for text, _ in answers}) == 1


@pytest.mark.timeout(40)  # well short of the 60 seconds after which a waiter gives up
@pytest.mark.parametrize("method", ["achat", "astream_chat"])
@pytest.mark.parametrize("fate", ["fails", "is cancelled"])
async def test_waiters_go_on_when_the_first_call_ends_badly(llm, stub, method, fate):
    hold = threading.Event()
    stub.script(Scripted(hold=hold, status=400))
    first = asyncio.create_task(ask(llm, method))
    await asyncio.to_thread(stub.wait_for_calls, 1)
    waiter = asyncio.create_task(ask(llm, method))
    await asyncio.sleep(0.05)
    assert stub.count == 1
    hold.set() if fate == "fails" else first.cancel()
    assert (await waiter)[1] == "miss"
    hold.set()
    await asyncio.gather(first, return_exceptions=True)


@pytest.mark.timeout(40)
async def test_unread_and_interleaved_streams_keep_nobody_waiting(llm):
    unread = llm.stream_chat(user(QUESTION))
    with ThreadPoolExecutor(1) as pool:
        assert status(pool.submit(copy_context().run, llm.chat, user(QUESTION)).result()) == "miss"
    assert status(next(unread)) == "exact"
    assert list(zip(llm.stream_complete("Hello"), llm.stream_complete("Hello"), strict=True))
    engine = _cached(llm)
    for response in await asyncio.gather(engine.aquery(QUESTION), engine.aquery(QUESTION)):
        assert await settled(response.response_gen)


async def test_the_event_loop_runs_while_the_cache_works(stub, make_cache):
    loop = asyncio.get_running_loop()

    def embed(texts):
        if QUESTION in texts:
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(10)
        return [[1.0, 0.0] for _ in texts]

    cache = make_cache(tenant="acme", embedder=embed, verifier=lambda a, b: 1.0)
    llm = CachedLLM(make_llm("openai", stub), cache)
    assert (await ask(llm, "achat"))[1] == (await ask(llm, "astream_complete"))[1] == "miss"
    assert cache.stats().error == 0
