"""Which model and which caller a call belongs to."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import httpx
import pytest
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import (
    FakeListChatModel,
    FakeMessagesListChatModel,
    GenericFakeChatModel,
    SimpleChatModel,
)
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import ConfigurableField, RunnableLambda, RunnableParallel
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from pydantic import create_model

from langchain_partcache import PartitionedSemanticCache
from partcache import scope
from tests.langchain_adapter.helpers import QUESTION, anthropic, of, ollama, openai, reason, status
from tests.support.provider_stub import ProviderStub

TOOL = {"name": "look_up", "description": "Finds a page.", "parameters": {"type": "object"}}


def statuses(*models):
    return [status(model.invoke(QUESTION)) for model in models]


def apart(first, second):
    return statuses(first, first, second, second) == ["miss", "exact", "miss", "exact"]


class Own(SimpleChatModel):
    partcache_ignore: ClassVar = {"notes"}

    greeting: str = "Hello"
    helper: Any = None
    calls: int = 0
    notes: list[str] = []  # noqa: RUF012
    history: list[str] | None = None
    _style: str = "plain"

    @property
    def _llm_type(self):
        return "own"

    def _call(self, messages, stop=None, **kwargs):
        self.calls += 1
        self.notes.append(messages[-1].text)
        if self.history is not None:
            self.history.append(messages[-1].text)
        return f"{self.greeting} {self.calls}"


class Backend:
    def __init__(self):
        self.weights = "small"
        self.lock = threading.Lock()


@pytest.mark.usefixtures("acme")
class TestModel:
    @pytest.mark.parametrize("change", [{"model": "other"}, {"temperature": 0.1}, {"top_p": 0.5}])
    def test_each_setting_counts(self, cached, provider, change):
        assert apart(
            cached(provider(temperature=0)), cached(provider(**{"temperature": 0} | change))
        )

    def test_equal_models_share_whatever_their_transport(self, stub, cached):
        noise = {"api_key": "other", "timeout": 5, "streaming": True, "name": "x", "tags": ["y"]}
        for build in (openai, anthropic):
            assert statuses(cached(build(stub)), cached(build(stub, **noise))) == ["miss", "exact"]

    def test_a_copied_or_changed_model_answers_for_itself(self, stub, cached):
        llm = openai(stub)
        assert statuses(cached(llm), cached(llm)) == ["miss", "exact"]
        assert statuses(cached(llm.model_copy(update={"model_name": "gpt-4.1"}))) == ["miss"]
        wrapped = cached(llm)
        llm.model_kwargs["seed"] = 1
        assert statuses(wrapped) == ["miss"]

    def test_configured_fields_count(self, stub, cache):
        llm = openai(stub, cache=cache).configurable_fields(model_name=ConfigurableField("model"))
        assert apart(llm, llm.with_config(configurable={"model": "gpt-4.1"}))

    @pytest.mark.parametrize("argument", [{"model": "other"}, {"stop": ["."]}, {"seed": 1}])
    def test_call_arguments_count(self, stub, cached, argument):
        llm = cached(openai(stub))
        assert apart(llm, llm.bind(**argument))

    def test_the_tool_set_counts(self, stub, cached):
        llm = cached(openai(stub))
        assert apart(llm.bind_tools([TOOL]), llm.bind_tools([TOOL, TOOL | {"name": "search"}]))

    def test_two_schemas_with_one_name_are_apart(self, stub, cached):
        llm = cached(openai(stub))
        schemas = (create_model("Answer", city=str), create_model("Answer", town=str))
        assert apart(*(llm.bind(response_format=schema) for schema in schemas))

    def test_an_address_from_the_environment_counts(self, stub, cached, monkeypatch):
        def at(url):
            monkeypatch.setenv("OPENAI_BASE_URL", url)
            return cached(ChatOpenAI(model="gpt-4o", api_key="test"))

        with ProviderStub() as other:
            assert apart(at(stub.openai_url), at(other.openai_url))

    def test_a_copy_that_keeps_its_old_client_does_not_answer_for_the_new_address(
        self, stub, cached
    ):
        llm = anthropic(stub)
        cached(llm).invoke("Hello")
        with ProviderStub() as other:
            copy = llm.model_copy(update={"anthropic_api_url": other.url})
            assert apart(cached(copy), cached(anthropic(other)))

    def test_azure_deployments_are_apart(self, stub, cached):
        settings = {"azure_endpoint": stub.url, "api_key": "test", "api_version": "2024-10-21"}
        assert apart(*(cached(AzureChatOpenAI(azure_deployment=d, **settings)) for d in "ab"))

    def test_routing_headers_count(self, stub, cached):
        assert apart(*(cached(openai(stub, default_headers={"X-Route": r})) for r in "ab"))
        clients = [httpx.Client(headers={"X-Route": route}, verify=False) for route in "ab"]
        assert apart(*(cached(openai(stub, http_client=client)) for client in clients))

    def test_a_high_temperature_bypasses_wherever_it_is_set(self, stub, cached):
        hot = {"temperature": 0.9}
        models = [
            cached(openai(stub, **hot)),
            cached(openai(stub, extra_body=hot)),
            cached(openai(stub, temperature=0)).bind(**hot),
            cached(ollama(stub, temperature=0)).bind(options=hot),
            cached(Own(helper=openai(stub, **hot))),
        ]
        assert {reason(model.invoke(QUESTION)) for model in models} == {"temperature"}
        assert statuses(models[0].bind(temperature=0)) == ["miss"]

    def test_fake_models_are_cached(self, cached):
        for llm in (
            FakeListChatModel(responses=["One", "Two"]),
            FakeMessagesListChatModel(responses=[AIMessage("One"), AIMessage("Two")]),
            GenericFakeChatModel(messages=iter(["One", "Two"])),
        ):
            assert [cached(llm).invoke(QUESTION).text for _ in range(2)] == ["One", "One"]

    def test_a_class_of_ones_own_is_known_by_its_fields(self, cached):
        assert statuses(cached(Own()), cached(Own(calls=7))) == ["miss", "exact"]
        formal = Own()
        formal._style = "formal"
        assert apart(cached(Own(greeting="Hi")), cached(formal))

    def test_an_unknown_object_equals_only_itself_while_unchanged(self, cached):
        backend = Backend()
        assert apart(cached(Own(helper=backend)), cached(Own(helper=Backend())))
        assert apart(cached(Own(helper=lambda: 1)), cached(Own(helper=lambda: 2)))
        backend.weights = "large"
        assert statuses(cached(Own(helper=backend))) == ["miss"]

    def test_classes_made_by_one_function_are_apart(self, cached):
        def model_saying(text):
            class Saying(Own):
                def _call(self, *args, **kwargs):
                    return text

            return cached(Saying())

        assert apart(model_saying("Yes"), model_saying("No"))

    def test_a_model_too_large_to_compare_bypasses(self, cached):
        backend = Backend()
        backend.owner = backend
        assert reason(cached(Own(helper=backend)).invoke(QUESTION)) == "unknown_model"

    def test_a_model_that_keeps_a_history_is_not_stored(self, cached, cache):
        assert statuses(cached(Own(history=[])), cached(Own(history=[]))) == ["miss", "miss"]
        assert not list(cache.cache.entries())

    def test_system_prompt_and_history_count_at_the_loosest_setting(self, stub, cached):
        llm = cached(openai(stub))
        openings = [[], [SystemMessage("Be brief.")], [SystemMessage("Be kind.")]]
        openings += [[topic, AIMessage("Shall I cancel it?")] for topic in ("My plan", "My order")]
        with scope(strictness=0):
            seen = [status(llm.invoke([*opening, "Yes, cancel it"])) for opening in openings * 2]
        assert seen == ["miss"] * 5 + ["exact"] * 5


class TestCaller:
    @pytest.fixture
    def llm(self, stub, cached):
        return cached(openai(stub))

    @pytest.mark.parametrize("field", ["tenant", "user", "locale", "prompt_version"])
    def test_scope_and_metadata_name_the_same_partition(self, llm, run, field):
        caller = {"tenant": "acme", "user": "ann", "locale": "en", "prompt_version": "1"}
        with scope(**caller):
            run.invoke(llm, QUESTION)
        with scope(strictness=0):
            assert status(run.invoke(llm, QUESTION, {"metadata": caller})) == "exact"
            assert status(run.invoke(llm, QUESTION, {"metadata": caller | {field: "x"}})) == "miss"

    def test_each_batch_item_has_its_own_tenant(self, llm, run):
        first = run.batch(llm, [QUESTION] * 2, [of("a"), of("b")])
        second = run.batch(llm, [QUESTION] * 4, [of("b"), of("a"), of("c"), {}])

        assert [status(reply) for reply in second] == ["exact", "exact", "miss", "bypass"]
        assert [second[1].text, second[0].text] == [reply.text for reply in first]
        assert first[0].text != first[1].text

    def test_parallel_branches_keep_their_tenants(self, llm, run):
        both = RunnableParallel({name: llm.with_config(of(name)) for name in "ab"})
        first, second = run.invoke(both, QUESTION), run.invoke(both, QUESTION)
        assert first["a"].text == second["a"].text != second["b"].text == first["b"].text

    def test_a_nested_call_has_its_own_tenant_and_leaves_the_outer_one(self, llm, run):
        chain = RunnableLambda(lambda q: [llm.invoke(q, of("inner")), llm.invoke(q)])
        inner, outer = run.invoke(chain, QUESTION, of("outer"))
        assert llm.invoke(QUESTION, of("inner")).text == inner.text != outer.text
        assert llm.invoke(QUESTION, of("outer")).text == outer.text

    def test_a_nested_call_with_a_config_of_its_own_keeps_the_user(self, llm, run):
        chain = RunnableLambda(lambda q: llm.invoke(q, {"callbacks": [], "metadata": {"step": 1}}))
        with scope(tenant="acme"):
            seen = [run.invoke(chain, QUESTION, {"metadata": {"user": u}}) for u in "aab"]
        assert [status(reply) for reply in seen] == ["miss", "exact", "miss"]

    def test_a_tenant_does_not_outlive_its_call_or_reach_a_plain_thread(self, llm, run):
        run.invoke(llm, QUESTION, of("acme"))
        assert reason(run.invoke(llm, QUESTION)) == "no_tenant"
        with scope(tenant="acme"), ThreadPoolExecutor(1) as pool:
            assert reason(pool.submit(llm.invoke, QUESTION).result()) == "no_tenant"
            assert status(pool.submit(llm.invoke, QUESTION, of("acme")).result()) == "exact"

    def test_sources_that_disagree_bypass(self, stub, cached, llm):
        with scope(tenant="a"):
            assert reason(llm.invoke(QUESTION, of("b"))) == "tenant_conflict"
        labelled = cached(openai(stub, metadata={"tenant": "a"}))
        assert reason(labelled.invoke(QUESTION, of("b"))) == "tenant_conflict"
        assert status(labelled.invoke(QUESTION)) == "miss"

    def test_a_tenant_that_is_no_name_bypasses(self, llm):
        assert reason(llm.invoke(QUESTION, of(object()))) == "malformed_request"

    def test_a_cache_with_its_own_tenant_serves_no_user(self, stub, make_cache):
        set_llm_cache(PartitionedSemanticCache(make_cache(tenant="acme", exact_only=True)))
        llm = openai(stub)
        assert statuses(llm, llm) == ["miss", "exact"]
        assert reason(llm.invoke(QUESTION, {"metadata": {"user": "ann"}})) == "user_on_shared_cache"

    def test_clear_acts_on_one_tenant(self, llm, cache):
        llm.batch([QUESTION] * 2, [of("a"), of("b")])
        with pytest.raises(ValueError, match="all_tenants"):
            cache.clear()
        with scope(tenant="a"):
            cache.clear()
        assert [status(llm.invoke(QUESTION, of(name))) for name in "ab"] == ["miss", "exact"]
