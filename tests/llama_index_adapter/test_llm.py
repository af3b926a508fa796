"""Chat, completion and prediction through the real integrations."""

import copy
import json
import pickle

import pytest
from langchain_openai import ChatOpenAI
from llama_index.core import PromptTemplate, Settings
from llama_index.core.base.llms.types import (
    CacheControl,
    CachePoint,
    DocumentBlock,
    ImageBlock,
    TextBlock,
    ThinkingBlock,
)
from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.types import BaseOutputParser

from langchain_partcache import PartitionedSemanticCache
from llama_index_partcache import CachedLLM
from partcache import Reply, scope
from tests.llama_index_adapter.support import (
    QUESTION,
    REWORDED,
    Homemade,
    ask,
    make_llm,
    provenance,
    settled,
    status,
    user,
)
from tests.support.provider_stub import Scripted

CHATS = ("chat", "achat", "stream_chat", "astream_chat")
COMPLETIONS = ("complete", "acomplete", "stream_complete", "astream_complete")
PREDICTIONS = ("predict", "apredict", "stream", "astream")
RAG = PromptTemplate("Context: {context_str}\nQuestion: {query_str}\nAnswer: ")


@pytest.mark.parametrize("methods", [CHATS, COMPLETIONS])
async def test_plain_streamed_sync_and_async_calls_share_entries(any_llm, stub, methods):
    for calls, first in enumerate(methods, 1):
        with scope(prompt_version=first):
            text, outcome = await ask(any_llm, first)
            assert outcome == "miss" and f"number {calls}," in text
            for method in methods:
                assert await ask(any_llm, method) == (text, "exact")
                assert await ask(any_llm, method, REWORDED) == (text, "semantic")
        assert stub.count == calls


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Tell me a joke.", "What is the capital of France?"),
        ("What is 1+1?", "What is 21+1?"),
        ("What is the function of TV?", "What is the function of money?"),
        ("How do I enable two-factor login?", "How do I disable two-factor login?"),
        ("Where is order 48213?", "Where is order 48231?"),
        ("Some filler. " * 400 + "Say yes.", "Some filler. " * 400 + "Say no."),
    ],
    ids=["unrelated", "sum", "subject", "opposite", "order", "long"],
)
def test_other_questions_miss_behind_a_long_system_prompt(llm, first, second):
    system = ChatMessage(role="system", content="You answer politely and briefly. " * 40)
    outcomes = [status(llm.chat([system, *user(text)])) for text in (first, second, first)]
    assert outcomes == ["miss", "miss", "exact"]


def test_tenants_never_share_at_any_strictness(llm):
    for tenant, expected in [("north", "miss"), ("south", "miss"), ("north", "exact")]:
        with scope(tenant=tenant, strictness=0):
            assert status(llm.chat(user(QUESTION))) == expected


def test_without_a_tenant_or_on_request_the_model_answers(llm, stub):
    llm.complete(QUESTION)
    with scope(tenant=None):
        assert provenance(llm.complete(QUESTION))["reason"] == "no_tenant"
    with scope(bypass=True):
        assert status(llm.complete(QUESTION)) == "bypass"
    assert stub.count == 3


def test_the_history_counts(llm):
    def outcome(topic):
        turns = [ChatMessage(content=topic), ChatMessage(role="assistant", content="Cancel it?")]
        return status(llm.chat([*turns, *user("Yes, cancel it")]))

    assert [outcome(t) for t in ("My order", "My account", "My order")] == ["miss", "miss", "exact"]


@pytest.mark.parametrize("streamed_first", [False, True])
def test_the_second_turn_of_a_replayed_conversation_hits(any_llm, stub, streamed_first):
    stub.script(Scripted(reasoning="Let me think."))

    def converse(streamed):
        first = list(any_llm.stream_chat(user(QUESTION)))[-1] if streamed else None
        first = first or any_llm.chat(user(QUESTION))
        assert any(isinstance(block, ThinkingBlock) for block in first.message.blocks)
        second = any_llm.chat([*user(QUESTION), first.message, *user("And then?")])
        return status(first), status(second)

    assert converse(streamed_first) == ("miss", "miss")
    assert converse(not streamed_first) == ("exact", "exact")


@pytest.mark.parametrize("method", ["chat", "acomplete", "stream_complete", "astream_chat"])
@pytest.mark.parametrize("finish", ["length", "content_filter"])
async def test_truncated_and_filtered_replies_are_not_stored(any_llm, stub, method, finish):
    stub.script(Scripted(finish=finish))
    outcomes = [(await ask(any_llm, method))[1] for _ in range(3)]
    assert outcomes == ["miss", "miss", "exact"]


def test_the_models_error_reaches_the_caller_and_is_not_stored(llm, stub):
    stub.script(Scripted(status=400))
    with pytest.raises(Exception, match="Scripted failure"):
        llm.complete(QUESTION)
    assert status(llm.complete(QUESTION)) == "miss"


@pytest.mark.parametrize("method", PREDICTIONS)
@pytest.mark.parametrize("chat_model", [True, False])
async def test_only_query_str_may_be_reworded(llm, cache, method, chat_model):
    llm = llm if chat_model else CachedLLM(Homemade(), cache)

    async def predict(question, context):
        prompt = RAG.partial_format(query_str=question)
        return "".join(await settled(getattr(llm, method)(prompt, context_str=context)))

    answer = await predict(QUESTION, "You can use the settings page.")
    assert await predict(REWORDED, "You can use the settings page.") == answer
    assert await predict(QUESTION, "You may use the settings page.") != answer
    assert await predict("How do I close my account?", "You can use the settings page.") != answer


@pytest.mark.parametrize(
    ("template", "variables"),
    [("{context_str}", {}), ("{context_str} {query_str}", {"query_str": "password"})],
    ids=["no question", "question also in context"],
)
def test_context_is_exact_when_the_question_cannot_be_marked(llm, stub, template, variables):
    for context in (QUESTION, QUESTION, REWORDED):
        llm.predict(PromptTemplate(template), context_str=context, **variables)
    assert stub.count == 2


def test_the_question_variable_can_be_named(stub, cache):
    llm = CachedLLM(make_llm("openai", stub), cache, question_variable="asked")
    prompt = PromptTemplate("Our customer asks: {asked}")
    assert llm.predict(prompt, asked=QUESTION) == llm.predict(prompt, asked=REWORDED)


@pytest.mark.parametrize("method", ["predict", "apredict"])
async def test_a_retry_after_a_parse_error_reaches_the_model(stub, cache, method):
    class Number(BaseOutputParser):
        def parse(self, output):
            return int(output)

    llm = CachedLLM(make_llm("openai", stub, output_parser=Number()), cache)
    predict = getattr(llm, method)
    stub.script("many", " 7 ")
    with pytest.raises(ValueError, match="many"):
        await settled(predict(PromptTemplate("How many days has a week?")))
    for _ in range(2):
        assert await settled(predict(PromptTemplate("How many days has a week?"))) == "7"
    assert stub.count == 2


def test_the_provider_is_sent_what_it_would_be_sent_without_the_cache(any_llm, stub):
    any_llm.system_prompt = "Answer in French."
    for model in (any_llm, any_llm.llm):
        model.predict(RAG, context_str="None.", query_str=QUESTION)
    assert stub.calls[0].body == stub.calls[1].body
    assert "Answer in French." in str(stub.calls[0].body)


def test_a_changed_system_prompt_misses(llm, stub):
    for system_prompt in ("Be brief.", "Be thorough.", "Be brief."):
        llm.llm.system_prompt = system_prompt
        llm.predict(PromptTemplate(QUESTION))
    assert stub.count == 2


def test_a_models_own_predict_is_kept(cache):
    class Shouting(Homemade):
        def predict(self, prompt, **variables):
            return super().predict(prompt, **variables).upper()

    assert CachedLLM(Shouting(), cache).predict(PromptTemplate(QUESTION)) == "PLAIN ANSWER 1"
    assert cache.stats().by_reason["overridden_method"]


def test_token_counters_count_a_miss_once_and_a_hit_as_nothing(any_llm, cache):
    counter = TokenCountingHandler()
    Settings.callback_manager = CallbackManager([counter])
    Settings.llm = any_llm
    saved = cache.stats().output_tokens_saved
    assert [status(Settings.llm.chat(user(QUESTION))) for _ in range(2)] == ["miss", "exact"]
    assert counter.total_llm_token_count == 30
    assert cache.stats().output_tokens_saved - saved == 10


def test_a_hit_is_a_fresh_copy_that_reports_no_usage(llm):
    miss = llm.chat(user(QUESTION))
    text = miss.message.content
    assert miss.additional_kwargs["total_tokens"] == 30
    miss.message.content = "changed"
    llm.chat(user(QUESTION)).message.content = "changed"
    hit = llm.chat(user(QUESTION))
    assert (hit.message.content, hit.additional_kwargs["total_tokens"]) == (text, 0)
    assert provenance(hit)["entry_id"] == provenance(miss)["entry_id"]
    assert "cache" not in hit.message.additional_kwargs


def test_an_integrations_own_response_fields_survive(stub, cache):
    llm = CachedLLM(make_llm("anthropic", stub), cache)
    miss, hit = (llm.chat(user(QUESTION)) for _ in range(2))
    assert status(hit) == "exact" and hit.citations == miss.citations == []


def test_no_credential_or_provider_id_is_stored(any_llm, stub, cache):
    stub.script(Scripted(reasoning="Let me think."))
    any_llm.chat(user(QUESTION))
    _header, entry = cache.export_entries()
    assert not any(s in entry for s in ("sk-test-secret", "chatcmpl-", "resp_1", "msg_1", "rs_1"))


def test_one_bad_answer_can_be_removed(llm, cache):
    llm.complete("What is the capital of France?")
    cache.invalidate(entry_id=provenance(llm.complete(QUESTION))["entry_id"])
    assert status(llm.complete(QUESTION)) == "miss"
    assert status(llm.complete("What is the capital of France?")) == "exact"


def test_a_new_model_version_retires_old_answers(llm, stub):
    llm.complete(QUESTION)
    stub.script(Scripted(model="gpt-4o-mini-2"))
    list(llm.stream_complete("What is the capital of France?"))
    assert status(llm.complete(QUESTION)) == "miss"


@pytest.mark.parametrize("block_class", [ImageBlock, DocumentBlock])
def test_files_count_by_content(llm, tmp_path, block_class):
    def outcome(name, content):
        (tmp_path / name).write_bytes(content)
        blocks = [block_class(path=tmp_path / name), TextBlock(text="What is this?")]
        return status(llm.chat([ChatMessage(blocks=blocks)]))

    assert outcome("a.png", b"\x89one") == "miss"
    assert outcome("a.png", b"\x89two") == "miss"
    assert outcome("b.png", b"\x89one") == "exact"


def test_cache_points_do_not_count(stub, cache):
    llm = CachedLLM(make_llm("anthropic", stub), cache)
    llm.chat(user(QUESTION))
    blocks = [TextBlock(text=QUESTION), CachePoint(cache_control=CacheControl(type="ephemeral"))]
    assert status(llm.chat([ChatMessage(blocks=blocks)])) == "exact"


async def test_warmed_answers_are_served(llm, cache):
    for method in ("chat", "complete"):
        response = getattr(llm, method)(user("Hello") if method == "chat" else "Hello")
        cache.warm([(QUESTION, "Use the link.")], like=provenance(response)["entry_id"])
        assert await ask(llm, method) == await ask(llm, f"stream_{method}")
        assert await ask(llm, method) == ("Use the link.", "exact")


@pytest.mark.parametrize("method", ["chat", "achat"])
async def test_an_entry_that_cannot_be_rebuilt_is_a_miss_and_is_replaced(llm, cache, method):
    broken = Reply("Old", data={"message": {"blocks": [{"block_type": "hologram"}]}})
    assert cache.warm([(QUESTION, broken)], like=provenance(llm.chat(user("Hello")))["entry_id"])
    assert [(await ask(llm, method))[1] for _ in range(2)] == ["miss", "exact"]


def test_a_broken_embedder_never_fails_the_call(stub, make_cache):
    def embed(texts):
        if QUESTION in texts:
            raise OSError("down")
        return [[1.0, 0.0] for _ in texts]

    cache = make_cache(tenant="acme", embedder=embed, verifier=lambda a, b: 1.0)
    assert status(CachedLLM(make_llm("openai", stub), cache).complete(QUESTION)) == "miss"
    assert cache.stats().error == 1


def test_entries_never_cross_between_frameworks(llm, stub, cache):
    other = ChatOpenAI(model=llm.model, temperature=0.1, base_url=llm.api_base, api_key="test")
    other.cache = PartitionedSemanticCache(cache)
    ways = [
        lambda text: other.invoke(text).text,
        lambda text: llm.chat(user(text)).message.content,
        lambda text: llm.complete(text).text,
    ]
    for order in (1, -1):
        with scope(prompt_version=order, strictness=0):
            answers = [way(QUESTION) for way in ways[::order]]
            assert len(set(answers)) == 3
            assert [way(REWORDED) for way in ways[::order]] == answers
    assert stub.count == 6


def test_the_wrapper_is_of_the_wrapped_models_kind(llm, cache):
    plain = CachedLLM(MockLLM(), cache)
    assert isinstance(llm, FunctionCallingLLM) and isinstance(llm, CachedLLM)
    assert not isinstance(plain, FunctionCallingLLM)
    assert not hasattr(plain, "chat_with_tools")
    assert not plain.metadata.is_function_calling_model
    assert (llm.model, llm.metadata) == ("gpt-4o-mini", llm.llm.metadata)


def test_copies_share_the_cache_and_pickles_leave_it_behind(cache):
    llm = CachedLLM(Homemade(), cache)
    llm.complete(QUESTION)
    assert type(pickle.loads(pickle.dumps(llm))) is Homemade
    for twin in (llm, copy.copy(llm), copy.deepcopy(llm), llm.model_copy()):
        assert status(twin.complete(QUESTION)) == "exact"
    assert llm.model_copy(update={"style": "bold"}).complete(QUESTION).text.startswith("bold")
    assert json.loads(llm.to_json())["llm"]["style"] == "plain"


def test_bad_arguments_are_named(cache):
    with pytest.raises(TypeError, match="llm must be a LlamaIndex LLM, not str"):
        CachedLLM("gpt-4o", cache)
    with pytest.raises(TypeError, match="cache must be a partcache"):
        CachedLLM(MockLLM(), None)
    with pytest.raises(ValueError, match="replay_pause"):
        CachedLLM(MockLLM(), cache, replay_pause=-1)
