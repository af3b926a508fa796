import logging
import threading
import time

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.rate_limiters import BaseRateLimiter
from pydantic import BaseModel

from langchain_partcache import CachedChatModel, PartitionedSemanticCache
from partcache import current_scope, scope
from tests.langchain_adapter.helpers import (
    QUESTION,
    REWORDED,
    Tokens,
    anthropic,
    joined,
    of,
    openai,
    status,
)
from tests.support.provider_stub import Scripted

pytestmark = pytest.mark.usefixtures("acme")


class City(BaseModel):
    name: str


@pytest.fixture
def llm(stub, cache):
    return CachedChatModel(openai(stub), cache)


def test_a_streamed_answer_is_replayed_and_shared_with_plain_calls(stub, cache, provider, run):
    llm, tokens = CachedChatModel(provider(), cache), Tokens()
    miss = joined(run.stream(llm, QUESTION))
    chunks = run.stream(llm, REWORDED, {"callbacks": [tokens]})
    hit, plain = joined(chunks), run.invoke(llm, QUESTION)

    assert [status(reply) for reply in (miss, hit, plain)] == ["miss", "semantic", "exact"]
    assert stub.count == 1
    assert miss.text == hit.text == plain.text == tokens.text
    assert max(len(chunk.text) for chunk in chunks) == 24
    assert len({chunk.id for chunk in chunks}) == 1
    assert hit.id != miss.id
    assert (miss.usage_metadata["total_tokens"], hit.usage_metadata["total_tokens"]) == (30, 0)
    assert hit.response_metadata["model_name"] == miss.response_metadata["model_name"]


@pytest.mark.parametrize("first", ["invoke", "stream"])
def test_tool_calls_and_reasoning_are_the_same_either_way(stub, cache, provider, first):
    llm = CachedChatModel(provider(), cache).bind_tools([City])
    stub.script(Scripted("Looking.", [("City", {"name": n}) for n in "AB"], reasoning="Two."))
    miss = llm.invoke(QUESTION) if first == "invoke" else joined(list(llm.stream(QUESTION)))
    hits = [llm.invoke(QUESTION), joined(list(llm.stream(QUESTION)))]

    for hit in hits:
        assert (status(hit), hit.text) == ("exact", "Looking.")
        assert [call["args"] for call in hit.tool_calls] == [{"name": "A"}, {"name": "B"}]
    assert len({call["id"] for reply in (miss, *hits) for call in reply.tool_calls}) == 6

    def next_turn(reply):
        results = [
            {"role": "tool", "tool_call_id": c["id"], "content": "OK"} for c in reply.tool_calls
        ]
        return status(llm.invoke([QUESTION, reply, *results]))

    assert [next_turn(reply) for reply in (*hits, miss)] == ["miss", "exact", "exact"]


def test_a_miss_passes_tokens_on_as_they_arrive(stub, llm, cache, run):
    stub.script(Scripted(hold=(release := threading.Event())))
    stream = run.open(llm, QUESTION)
    assert run.next(stream).text + run.next(stream).text == "This"
    assert not list(cache.cache.entries())
    release.set()
    run.drain(stream)
    assert len(list(cache.cache.entries())) == 1


def test_an_abandoned_stream_stores_nothing(stub, llm, run):
    stream = run.open(llm, QUESTION)
    run.next(stream), run.next(stream)
    run.abandon(stream)
    assert [status(run.invoke(llm, QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_a_broken_or_truncated_stream_stores_nothing(stub, cache, provider, run):
    llm = CachedChatModel(provider(), cache)
    stub.script(Scripted(break_stream=True), Scripted(finish="length"))
    with pytest.raises(Exception, match=r"(?i)connection|incomplete"):
        run.stream(llm, QUESTION)
    assert [status(joined(run.stream(llm, QUESTION))) for _ in range(3)] == [
        "miss",
        "miss",
        "exact",
    ]


@pytest.mark.parametrize(
    "derive",
    [
        lambda llm: llm,
        lambda llm: llm.bind(seed=1),
        lambda llm: llm.with_config(tags=["x"]),
        lambda llm: llm.bind_tools([City]).with_config(tags=["x"]),
        lambda llm: llm.with_structured_output(City, method="function_calling"),
    ],
    ids=["model", "bound", "configured", "tools", "structured"],
)
def test_a_stream_belongs_to_the_scope_that_created_it(llm, cache, run, derive):
    stream = run.open(derive(llm), QUESTION)
    with scope(tenant="other"):
        run.drain(stream)
        assert current_scope().tenant == "other"
    assert [entry.tenant for entry in cache.cache.entries(all_tenants=True)] == ["acme"]


def test_a_pipe_streams_under_the_tenant_of_its_config(stub, llm, run):
    chain = ChatPromptTemplate([("human", "{question}")]) | llm | StrOutputParser()
    with scope(tenant=None):
        first, second, third = ("".join(run.stream(chain, QUESTION, of(t))) for t in "aab")
    assert first == second != third


def test_events_report_a_hit_as_one_streamed_run(llm, async_run):
    miss = llm.invoke(QUESTION)
    stream = llm.astream_events(QUESTION)
    with scope(tenant="other"):
        events = async_run.drain(stream)

    kinds = [event["event"].removeprefix("on_chat_model_") for event in events]
    assert kinds == ["start", *["stream"] * 4, "end"]
    assert joined([event["data"]["chunk"] for event in events[1:-1]]).text == miss.text


@pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainBetaWarning")
def test_version_3_events_share_entries_and_keep_their_scope(stub, llm):
    stream = llm.stream_events(QUESTION, version="v3")
    with scope(tenant="other"):
        miss = stream.output
    hit = llm.stream_events(QUESTION, version="v3").output

    assert [status(miss), status(hit)] == ["miss", "exact"]
    assert llm.invoke(QUESTION).content == hit.text == miss.text


def test_a_hit_can_be_paced(stub, cache, monkeypatch):
    llm, pauses = CachedChatModel(openai(stub), cache, replay_pause=0.25), []
    llm.invoke(QUESTION)
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert pauses == [0.25] * (len(list(llm.stream(QUESTION))) - 1) != []


def test_a_model_that_cannot_stream_is_still_cached(cache, run):
    llm = CachedChatModel(ParrotFakeChatModel(), cache)
    assert [status(*run.stream(llm, QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_streaming_past_the_global_cache_is_reported_once(stub, make_cache, caplog, run):
    cache = PartitionedSemanticCache(make_cache(exact_only=True))
    set_llm_cache(cache)
    with caplog.at_level(logging.WARNING, "partcache"):
        run.stream(CachedChatModel(openai(stub), cache), QUESTION)
        run.stream(openai(stub, cache=False), QUESTION)
        run.invoke(openai(stub, streaming=True), QUESTION)
        assert not caplog.messages
        run.stream(openai(stub), QUESTION), run.stream(openai(stub), QUESTION)
    assert ["CachedChatModel" in message for message in caplog.messages] == [True]


def test_fallbacks_and_retries_work(stub, llm, cache, run):
    stub.script(*[Scripted(status=500)] * 3)
    retried = llm.with_retry(stop_after_attempt=2, wait_exponential_jitter=False)
    chain = retried.with_fallbacks(
        [CachedChatModel(anthropic(stub), cache).with_retry(wait_exponential_jitter=False)]
    )
    assert run.invoke(chain, QUESTION).response_metadata["model_provider"] == "anthropic"
    assert [status(run.invoke(chain, QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_the_models_callbacks_fire_once_and_only_misses_are_rate_limited(stub, cache, run):
    seen = []

    class Starts(BaseCallbackHandler):
        def on_chat_model_start(self, *args, metadata, **kwargs):
            seen.append(metadata["ls_model_name"])

    class Limiter(BaseRateLimiter):
        def acquire(self):
            seen.append("limited")

        async def aacquire(self):
            self.acquire()

    llm = CachedChatModel(openai(stub, callbacks=[Starts()], rate_limiter=Limiter()), cache)
    run.invoke(llm, QUESTION), run.stream(llm, QUESTION), run.stream(llm, "Where is my parcel?")
    assert seen == ["gpt-4o", "limited", "gpt-4o", "gpt-4o", "limited"]
