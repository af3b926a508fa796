"""What the adapter assumes of LangChain's private behaviour, and what it does without it."""

import gc
import inspect

import pytest
from langchain_core.caches import BaseCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, FakeListChatModel, FakeListLLM, llms
from langchain_core.load import dumps
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda

from langchain_partcache import CachedChatModel, _internals
from langchain_partcache._observer import observer
from tests.langchain_adapter.helpers import QUESTION, REWORDED, joined, of, openai, reason
from tests.support.provider_stub import Scripted


class Spy(BaseCache):
    def __init__(self):
        self.sites = []

    def lookup(self, prompt, llm_string, *_):
        self.sites.append(_internals.call_site(prompt, llm_string))

    async def alookup(self, *arguments):
        self.lookup(*arguments)

    update, aupdate, clear = lookup, alookup, None


def rename(monkeypatch, function, variable):
    """Makes the function as a later LangChain might have it, with one local variable renamed."""
    names = tuple(
        f"{name}_" if name == variable else name for name in function.__code__.co_varnames
    )
    monkeypatch.setattr(function, "__code__", function.__code__.replace(co_varnames=names))


@pytest.mark.parametrize("kind", [FakeListChatModel, FakeListLLM])
def test_the_live_call_is_found_at_lookup_and_update(kind, run):
    model = kind(responses=["One"], cache=(spy := Spy()))
    run.invoke(model, QUESTION, of("acme"), stop=["."], seed=1)
    lookup, update = spy.sites

    assert lookup.call.model is model
    assert lookup.call.arguments == {"stop": ["."], "seed": 1}
    assert lookup.call.prompt in (QUESTION, [HumanMessage(QUESTION)])
    assert lookup.run is update.run
    assert lookup.run.metadata["tenant"] == "acme"


def test_retries_are_tagged(run):
    seen = []

    class Tags(BaseCallbackHandler):
        def on_chain_start(self, *args, tags, **kwargs):
            seen.append(_internals.is_retry(tags))

    failing = RunnableLambda(int).with_retry(stop_after_attempt=2, wait_exponential_jitter=False)
    with pytest.raises(ValueError):
        run.invoke(failing, "x", {"callbacks": [Tags()]})
    assert seen == [False, False, True]


def test_every_private_method_that_is_delegated_still_exists():
    own = {name for name, item in vars(_internals.Delegate).items() if inspect.isfunction(item)}
    delegated = {name for name in own if "ask" not in name}
    assert len(delegated) >= 6
    assert all(hasattr(BaseChatModel, name) for name in delegated)


@pytest.mark.usefixtures("acme")
class TestChangedInternals:
    @pytest.mark.parametrize("variable", ["messages", "llm_string", "kwargs"])
    def test_a_chat_call_bypasses(self, cache, monkeypatch, variable):
        llm = FakeListChatModel(responses=["One", "Two", "Three"], cache=cache)
        assert [llm.invoke(QUESTION).text for _ in range(2)] == ["One", "One"]
        rename(monkeypatch, BaseChatModel._generate_with_cache, variable)
        assert [llm.invoke(QUESTION).text for _ in range(2)] == ["Two", "Three"]

    def test_a_string_llm_bypasses(self, cache, monkeypatch):
        llm = FakeListLLM(responses=["One", "Two"], cache=cache)
        assert [llm.invoke(QUESTION) for _ in range(2)] == ["One", "One"]
        rename(monkeypatch, llms.get_prompts, "i")
        assert llm.invoke(QUESTION) == "Two"

    def test_a_stream_bypasses(self, cache, monkeypatch):
        llm = CachedChatModel(FakeListChatModel(responses=["One", "Two"]), cache)
        assert [joined(list(llm.stream(QUESTION))).text for _ in range(2)] == ["One", "One"]
        rename(monkeypatch, BaseChatModel.stream, "run_manager")
        assert reason(joined(list(llm.stream(QUESTION)))) == "unknown_model"

    def test_a_call_handed_to_another_thread_bypasses(self, cache, async_run):
        class Forwarding(BaseCache):
            lookup, update, clear = cache.lookup, cache.update, cache.clear

        llm = FakeListChatModel(responses=["One", "Two"], cache=Forwarding())
        assert [llm.invoke(QUESTION).text for _ in range(2)] == ["One", "One"]
        assert async_run.invoke(llm, QUESTION).text == "Two"


def test_nothing_of_a_call_is_kept_once_it_has_ended(stub, cached, cache, run, acme):
    chain = ChatPromptTemplate([("human", "Be brief. {question}")]) | cached(openai(stub))

    def kept():
        gc.collect()
        return len(observer()._runs), len(observer()._rendered), len(cache._under_way)

    before = kept()
    stub.script(Scripted(status=500))
    assert any(
        isinstance(r, Exception) for r in run.batch(chain, ["a", "b"], return_exceptions=True)
    )
    run.stream(chain, QUESTION)
    assert all(now <= then for now, then in zip(kept(), before, strict=True))


def test_called_directly_the_llm_string_is_the_identity(cache, acme):
    answer = [ChatGeneration(message=AIMessage("Use the link."))]
    cache.update(QUESTION, "model a", answer)
    assert cache.lookup(REWORDED, "model a") == answer
    assert cache.lookup(QUESTION, "model b") is None

    stored, reworded = (dumps([HumanMessage(text, id="1")]) for text in (QUESTION, REWORDED))
    cache.update(stored, "model a", answer)
    assert cache.lookup(stored, "model a") == answer
    assert cache.lookup(reworded, "model a") is None
