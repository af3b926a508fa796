"""What hits, and what a hit looks like."""

import json

import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.globals import set_llm_cache
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from langchain_partcache import CachedChatModel, PartitionedSemanticCache
from partcache import Reply, scope
from tests.langchain_adapter.helpers import (
    QUESTION,
    REWORDED,
    Tokens,
    anthropic,
    ollama,
    openai,
    reason,
    responses,
    status,
)
from tests.support.provider_stub import Scripted

pytestmark = pytest.mark.usefixtures("acme")


def test_a_repeat_and_a_paraphrase_make_no_call(stub, cached, provider, run):
    llm = cached(provider())
    replies = [run.invoke(llm, question) for question in (QUESTION, QUESTION, REWORDED)]

    assert [status(reply) for reply in replies] == ["miss", "exact", "semantic"]
    assert stub.count == 1
    assert len({reply.text for reply in replies}) == 1
    assert len({reply.id for reply in replies} - {None}) == 3
    assert [reply.usage_metadata["total_tokens"] for reply in replies] == [30, 0, 0]
    assert replies[1].response_metadata["model_name"] == replies[0].response_metadata["model_name"]
    assert "id" not in replies[1].response_metadata


def test_usage_callbacks_count_only_the_miss(stub, cached):
    llm = cached(openai(stub))
    with get_usage_metadata_callback() as usage:
        llm.invoke(QUESTION)
        hit = llm.invoke(QUESTION)

    assert status(hit) == "exact"
    assert usage.usage_metadata["gpt-4o"]["total_tokens"] == 30
    assert hit.response_metadata["token_usage"]["total_tokens"] == 0


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Tell me a joke", "I am bored, what should I do?"),
        ("Tell me a joke", "What is the capital of France?"),
        ("What is the function of TV?", "What is the function of money?"),
        ("Can I use my card abroad?", "Can I not use my card abroad?"),
        ("How do I convert kg to lb?", "How do I convert lb to kg?"),
        ("How do I cancel my plan?", "How do I cancel my delivery?"),
        ("What is the return policy in Europe?", "What is the return policy in Asia?"),
        ("How do I enable two-factor login?", "How do I disable two-factor login?"),
    ],
)
@pytest.mark.parametrize("system", [[], [SystemMessage("You help our customers kindly. " * 40)]])
def test_near_misses_reach_the_model(stub, cache, system, stored, asked):
    llm = openai(stub, cache=cache)
    replies = [llm.invoke([*system, HumanMessage(text)]) for text in (stored, stored, asked)]
    assert [status(reply) for reply in replies] == ["miss", "exact", "miss"]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Where is order 70315?", "Where is order 70351?"),
        ("What is the refund policy?", "What is the refund policy for 2023?"),
        ("What is 1+1?", "What is 21+1?"),
        ("Our terms follow. " * 400 + "May I leave?", "Our terms follow. " * 400 + "Must I pay?"),
    ],
    ids=["order", "year", "sum", "long"],
)
def test_some_differences_miss_at_the_loosest_setting(stub, cache, stored, asked):
    llm = openai(stub, cache=cache)
    with scope(strictness=0):
        assert [status(llm.invoke(q)) for q in (stored, stored, asked)] == ["miss", "exact", "miss"]


def test_only_the_question_is_stored_as_the_question(stub, cache):
    openai(stub, cache=cache).invoke([SystemMessage("Be brief."), HumanMessage(QUESTION)])
    assert [entry.question for entry in cache.cache.entries()] == [QUESTION]


def test_message_ids_and_text_blocks_do_not_matter(stub, cached):
    llm = cached(openai(stub))
    llm.invoke([HumanMessage(QUESTION, id="first")])
    blocks = HumanMessage([{"type": "text", "text": QUESTION}], id="second")
    assert status(llm.invoke([blocks])) == "exact"


def test_both_turns_of_a_replayed_conversation_hit(stub, cached, provider):
    llm = cached(provider())

    def converse():
        first = llm.invoke(QUESTION)
        return [status(first), status(llm.invoke([QUESTION, first, "And my username?"]))]

    stub.script(Scripted(reasoning="They have forgotten it."))
    assert [converse(), converse()] == [["miss", "miss"], ["exact", "exact"]]


def test_changing_a_hit_does_not_change_the_next(stub, cached):
    llm = cached(anthropic(stub))
    stub.script(Scripted("Use the link.", reasoning="Easy."))
    llm.invoke(QUESTION)
    llm.invoke(QUESTION).content[1]["text"] = "Changed."
    hit = llm.invoke(QUESTION)
    assert (status(hit), hit.text) == ("exact", "Use the link.")


@pytest.mark.parametrize("build", [anthropic, responses, lambda s: ollama(s, reasoning=True)])
def test_reasoning_survives(stub, cached, build):
    llm = cached(build(stub))
    stub.script(Scripted(reasoning="They have forgotten it."))
    miss, hit = llm.invoke(QUESTION), llm.invoke(QUESTION)

    assert status(hit) == "exact"
    assert hit.content_blocks == miss.content_blocks
    assert hit.content_blocks[0]["reasoning"] == "They have forgotten it."


def test_several_choices_survive(stub, cached):
    llm = cached(openai(stub, n=2))
    miss, hit = (llm.generate([[HumanMessage(QUESTION)]]).generations[0] for _ in range(2))

    assert [status(choice.message) for choice in hit] == ["exact", "exact"]
    assert [choice.text for choice in hit] == [choice.text for choice in miss]
    assert hit[0].text != hit[1].text


def test_standard_content_blocks_stay_so(stub, cached, provider):
    llm = cached(provider(output_version="v1"))
    miss, hit = llm.invoke(QUESTION), llm.invoke(QUESTION)
    assert status(hit) == "exact"
    assert [(block["type"], block["text"]) for block in hit.content] == [("text", miss.text)]


@pytest.mark.parametrize("kind", ["image", "file"])
def test_attachments_count_by_content(stub, cached, kind):
    llm = cached(anthropic(stub))

    def ask(data):
        mime_type = "image/png" if kind == "image" else "application/pdf"
        attachment = {"type": kind, "base64": data, "mime_type": mime_type}
        return status(llm.invoke([HumanMessage([attachment, {"type": "text", "text": QUESTION}])]))

    assert [ask("AAAA"), ask("AAAA"), ask("AAAB")] == ["miss", "exact", "miss"]


def test_token_handlers_see_a_hit(stub, cached, run):
    llm, miss, hit = cached(openai(stub, streaming=True)), Tokens(), Tokens()
    run.invoke(llm, QUESTION, {"callbacks": [miss]})
    reply = run.invoke(llm, QUESTION, {"callbacks": [hit]})

    assert status(reply) == "exact"
    assert hit.text == miss.text == reply.text


@pytest.mark.parametrize("script", [Scripted(finish="length"), Scripted(" ")], ids=["cut", "empty"])
def test_unfinished_replies_are_not_stored(stub, cached, provider, script):
    llm = cached(provider())
    stub.script(script)
    assert [status(llm.invoke(QUESTION)) for _ in range(3)] == ["miss", "miss", "exact"]


@pytest.mark.parametrize("build", [openai, responses, anthropic])
def test_filtered_replies_are_not_stored(stub, cached, build):
    llm = cached(build(stub))
    stub.script(Scripted(finish="content_filter"))
    assert [status(llm.invoke(QUESTION)) for _ in range(3)] == ["miss", "miss", "exact"]


def test_no_provider_conversation_is_continued_from_a_hit(stub, cached):
    llm = cached(responses(stub, use_previous_response_id=True))
    llm.invoke(QUESTION)
    hit = llm.invoke(QUESTION)
    llm.invoke([QUESTION, hit, "And my username?"])

    assert status(hit) == "exact"
    assert "previous_response_id" not in stub.calls[-1].body
    assert "msg_1" not in json.dumps(stub.calls[-1].body)


def test_history_held_by_the_provider_counts(stub, cached):
    llm = cached(responses(stub, use_previous_response_id=True))

    def after(response_id):
        return status(llm.invoke([AIMessage("OK", response_metadata={"id": response_id}), "Go on"]))

    assert [after("resp_a"), after("resp_a"), after("resp_b")] == ["miss", "exact", "miss"]
    assert reason(llm.invoke(QUESTION, conversation="conv_1")) == "provider_conversation"


def test_nothing_of_the_first_call_is_stored(stub, cached, cache):
    headers = {"Authorization": "Bearer hush", "X-Gateway-Key": "hush"}
    llm = cached(
        openai(stub, api_key="hush", default_headers=headers, include_response_headers=True)
    )
    llm.invoke(QUESTION)
    _, stored = cache.cache.export_entries()

    assert "answer number 1" in stored
    assert not [part for part in ("hush", "chatcmpl", "content-length") if part in stored.lower()]


def test_a_new_model_version_retires_the_old_answers(stub, cached):
    llm = cached(openai(stub, model=f"drifting-{id(cached)}"))
    stub.script(Scripted(model="v1"), Scripted(model="v2"), Scripted(model="v2"))
    asked = (QUESTION, QUESTION, "Where is my parcel?", QUESTION)
    assert [status(llm.invoke(text)) for text in asked] == ["miss", "exact", "miss", "miss"]


def test_one_entry_can_be_removed_and_the_cache_bypassed(stub, cached, cache):
    llm = cached(openai(stub))
    llm.invoke("Where is my parcel?")
    entry_id = llm.invoke(QUESTION).response_metadata["cache"]["entry_id"]
    with scope(bypass=True):
        assert status(llm.invoke(QUESTION)) == "bypass"

    assert cache.cache.invalidate(entry_id=entry_id) == 1
    assert [status(llm.invoke(q)) for q in (QUESTION, "Where is my parcel?")] == ["miss", "exact"]


def test_warmed_plain_answers_are_served(stub, cached, cache):
    llm = cached(openai(stub))
    like = llm.invoke("Where is my parcel?").response_metadata["cache"]["entry_id"]
    cache.cache.warm([(QUESTION, "Use the link.")], like=like)
    hit = llm.invoke(QUESTION)
    assert (status(hit), hit.content) == ("exact", "Use the link.")


def test_an_entry_that_cannot_be_rebuilt_is_a_miss(stub, cached, cache, run):
    llm = cached(openai(stub))
    like = llm.invoke("Where is my parcel?").response_metadata["cache"]["entry_id"]
    cache.cache.warm([(QUESTION, Reply("Use the link.", data="not generations"))], like=like)
    assert [status(run.invoke(llm, QUESTION)) for _ in range(2)] == ["miss", "exact"]


def test_a_broken_embedder_is_counted_and_the_model_answers(stub, make_cache, run):
    def embedder(texts):
        if QUESTION in texts:
            raise RuntimeError("down")
        return [[1.0, 0.0]] * len(texts)

    core = make_cache(embedder=embedder)
    reply = run.invoke(openai(stub, cache=PartitionedSemanticCache(core)), QUESTION)
    assert status(reply) == "miss"
    assert core.stats().error == 1


def test_the_wrapper_and_the_global_cache_share_entries_and_count_once(stub, make_cache, run):
    cache = PartitionedSemanticCache(make_cache())
    set_llm_cache(cache)
    llm = openai(stub)
    wrapper = CachedChatModel(llm, cache)

    assert [status(run.invoke(m, QUESTION)) for m in (wrapper, llm)] == ["miss", "exact"]
    assert status(run.stream(wrapper, QUESTION)[0]) == "exact"
    assert cache.cache.stats().by_tenant["acme"] == {"miss": 1, "exact": 2}
