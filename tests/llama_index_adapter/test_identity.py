"""Which models share answers, and which temperatures bypass."""

from typing import Any, ClassVar

import ollama
import openai
import pytest
from llama_index.core.llms import MockLLM
from pydantic import Field, PrivateAttr

from llama_index_partcache import CachedLLM
from tests.llama_index_adapter.support import (
    PROVIDERS,
    QUESTION,
    Homemade,
    ask,
    make_llm,
    provenance,
    status,
    user,
)
from tests.support.provider_stub import ProviderStub


@pytest.fixture
def outcomes(cache):
    return lambda *models: [status(CachedLLM(m, cache).chat(user(QUESTION))) for m in models]


@pytest.mark.parametrize(
    ("provider", "change"),
    [
        ("openai", {"model": "gpt-4o"}),
        ("openai", {"temperature": 0}),
        ("openai", {"max_tokens": 50}),
        ("openai", {"additional_kwargs": {"seed": 1}}),
        ("openai", {"default_headers": {"X-Deployment": "eu"}}),
        ("responses", {"instructions": "Be brief."}),
        ("responses", {"previous_response_id": "resp_9"}),
        ("anthropic", {"model": "claude-haiku-4-5"}),
        ("anthropic", {"default_headers": {"anthropic-beta": "long"}}),
        ("ollama", {"model": "qwen3"}),
        ("ollama", {"additional_kwargs": {"top_k": 5}}),
    ],
    ids=str,
)
def test_a_setting_that_shapes_the_answer_counts(outcomes, stub, provider, change):
    models = (make_llm(provider, stub, **options) for options in ({}, change, change))
    assert outcomes(*models) == ["miss", "miss", "exact"]


@pytest.mark.parametrize(
    ("provider", "change"),
    [
        ("openai", {"api_key": "new", "timeout": 5, "default_headers": {"Authorization": "x"}}),
        ("anthropic", {"api_key": "new", "max_retries": 1, "cache_idx": -1}),
        ("ollama", {"request_timeout": 5, "keep_alive": "1h"}),
    ],
    ids=str,
)
def test_credentials_and_transport_do_not_count(outcomes, stub, provider, change):
    assert outcomes(make_llm(provider, stub), make_llm(provider, stub, **change))[1] == "exact"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_endpoint_counts(outcomes, stub, provider):
    with ProviderStub() as other:
        assert outcomes(make_llm(provider, stub), make_llm(provider, other)) == ["miss", "miss"]


def test_an_endpoint_that_only_the_client_knows_counts(outcomes, stub, monkeypatch):
    def models(provider):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
        client = openai.OpenAI(base_url=provider.openai_url, api_key="test")
        yield make_llm("openai", stub, openai_client=client)
        yield make_llm("ollama", stub, client=ollama.Client(provider.url))
        yield make_llm("anthropic", stub, base_url=None)

    with ProviderStub() as other:
        assert outcomes(*models(stub), *models(other)) == ["miss"] * 6
        assert outcomes(*models(other)) == ["exact"] * 3


def test_a_changed_attribute_or_call_argument_counts(llm, stub):
    llm.complete(QUESTION)
    assert status(llm.complete(QUESTION, model="gpt-4o")) == "miss"
    assert status(llm.complete(QUESTION, stop=["."])) == "miss"
    assert status(llm.complete(QUESTION, timeout=9)) == "exact"
    llm.model = "gpt-4.1"
    assert status(llm.complete(QUESTION)) == "miss"
    assert stub.calls[-1].body["model"] == "gpt-4.1"


@pytest.mark.parametrize(
    ("provider", "options", "call"),
    [
        ("openai", {"temperature": 0.9}, {}),
        ("openai", {"temperature": 0.9}, {"temperature": 0}),
        ("openai", {}, {"temperature": 0.9}),
        ("openai", {"additional_kwargs": {"temperature": 0.9}}, {"temperature": 0}),
        ("openai", {"additional_kwargs": {"temperature": 0}}, {"temperature": 0.9}),
        ("openai", {"model": "gpt-5", "temperature": 0}, {}),
        ("responses", {"model": "gpt-5"}, {}),
        ("anthropic", {"additional_kwargs": {"temperature": 0.9}}, {"temperature": 0}),
        ("anthropic", {"additional_kwargs": {"temperature": 0}}, {"temperature": 0.9}),
        ("ollama", {"temperature": 0.9}, {"temperature": 0}),
        ("ollama", {}, {}),
    ],
    ids=str,
)
def test_the_temperature_that_is_sent_decides(stub, cache, provider, options, call):
    response = CachedLLM(make_llm(provider, stub, **options), cache).complete(QUESTION, **call)
    body = stub.calls[0].body
    sent = body.get("options", body).get("temperature") or 0
    assert status(response) == ("bypass" if sent > 0.3 else "miss")


def test_an_unknown_integration_is_judged_by_its_highest_temperature(cache):
    response = CachedLLM(Homemade(temperature=0.9), cache).complete(QUESTION, temperature=0)
    assert provenance(response)["reason"] == "temperature"


def test_a_conversation_held_by_the_provider_bypasses(stub, cache):
    llm = CachedLLM(make_llm("responses", stub, track_previous_responses=True), cache)
    assert provenance(llm.complete(QUESTION))["reason"] == "stateful_model"
    llm = CachedLLM(make_llm("responses", stub), cache)
    assert provenance(llm.complete(QUESTION, conversation="conv_1"))["reason"] == "stateful_model"


def test_a_users_model_is_known_by_class_and_fields(outcomes, cache):
    class Other(Homemade):
        pass

    models = [Homemade(), Homemade(style="bold"), Other(), MockLLM(), MockLLM(max_tokens=2)]
    assert outcomes(*models) == ["miss"] * 5
    assert outcomes(Homemade(), MockLLM(max_tokens=2)) == ["exact"] * 2
    assert cache.invalidate(model="Homemade") == 2


def test_classes_from_a_factory_are_told_apart(outcomes):
    def model():
        class Made(Homemade):
            pass

        return Made()

    first = model()
    assert outcomes(first, model(), first) == ["miss", "miss", "exact"]


def test_tallies_and_listed_fields_do_not_count(outcomes):
    class Noting(Homemade):
        partcache_ignore: ClassVar = ("note",)
        calls: int = 0
        note: str = ""
        password_policy: str = "short"

    models = (Noting(), Noting(calls=3, note="new"), Noting(password_policy="long"))
    assert outcomes(*models) == ["miss", "exact", "miss"]


@pytest.mark.parametrize("value", ["pirate", 3, ["pirate"], {"persona": "pirate"}], ids=str)
def test_private_settings_count(outcomes, value):
    class Configured(Homemade):
        _config: Any = None

    changed = Configured()
    changed._config = value
    assert outcomes(Configured(), changed, Configured()) == ["miss", "miss", "exact"]


def test_a_model_held_privately_by_another_counts(outcomes):
    class Bridge(Homemade):
        _inner: Any = PrivateAttr()

    def bridge(**options):
        model = Bridge()
        model._inner = Homemade(**options)
        return model

    models = (bridge(), bridge(style="bold"), bridge(temperature=0.9), bridge())
    assert outcomes(*models) == ["miss", "miss", "bypass", "exact"]


def test_prompt_formatters_count_by_what_they_write(outcomes):
    def model(prefix):
        return Homemade(messages_to_prompt=lambda messages: prefix + messages[-1].content)

    assert outcomes(model("A: "), model("B: "), model("A: ")) == ["miss", "miss", "exact"]


def test_a_field_of_unknown_meaning_bypasses_unless_it_is_ignored(cache):
    class Connected(Homemade):
        session: Any = None

    model = Connected(session=object())
    assert provenance(CachedLLM(model, cache).complete(QUESTION))["reason"] == "unknown_value"
    llm = CachedLLM(model, cache, ignore_fields=["session"])
    assert [status(llm.complete(QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_a_field_that_changes_with_each_call_is_named_and_can_be_ignored(cache, caplog):
    class Counting(Homemade):
        asked: list = Field(default_factory=list)

        def _answer(self, prompt):
            self.asked.append(prompt)
            return super()._answer(prompt)

    CachedLLM(Counting(), cache).complete(QUESTION)
    assert "`asked` changed during the call" in caplog.text and not list(cache.entries())
    llm = CachedLLM(Counting(), cache, ignore_fields=["asked"])
    assert [status(llm.complete(QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_a_model_that_cannot_be_read_bypasses(cache):
    llm = CachedLLM(Homemade(messages_to_prompt=lambda messages: 1 / 0), cache)
    assert provenance(llm.complete(QUESTION))["reason"] == "malformed_request"


@pytest.mark.parametrize("model", [Homemade(), MockLLM(max_tokens=3)], ids=["deltas", "lagging"])
async def test_a_stream_is_stored_as_it_was_read_whatever_its_last_chunk_holds(cache, model):
    llm = CachedLLM(model, cache)
    for method in ("chat", "complete"):
        text, _ = await ask(llm, f"stream_{method}")
        assert await ask(llm, method) == (text, "exact")


def test_an_unknown_private_object_equals_only_itself(outcomes):
    class Piped(Homemade):
        _pipeline: Any = None

    def piped(pipeline):
        model = Piped()
        model._pipeline = pipeline
        return model

    models = (piped(str.upper), piped(str.lower), piped(str.upper))
    assert outcomes(*models) == ["miss", "miss", "exact"]


def test_a_count_is_a_setting_unless_it_starts_at_zero(outcomes):
    class Suggesting(Homemade):
        count: int = 3
        counter: int = 0

    models = (Suggesting(), Suggesting(count=5), Suggesting(counter=7))
    assert outcomes(*models) == ["miss", "miss", "exact"]
