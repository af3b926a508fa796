"""CachedQueryEngine."""

import asyncio
from dataclasses import dataclass
from datetime import date

import pytest
from llama_index.core import Document, PromptTemplate, SummaryIndex, VectorStoreIndex
from llama_index.core.base.response.schema import (
    AsyncStreamingResponse,
    PydanticResponse,
    Response,
    StreamingResponse,
)
from llama_index.core.chat_engine import CondenseQuestionChatEngine
from llama_index.core.postprocessor import SimilarityPostprocessor
from llama_index.core.query_engine import CustomQueryEngine
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.tools import QueryEngineTool
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from pydantic import BaseModel

from llama_index_partcache import CachedQueryEngine
from partcache import scope
from tests.llama_index_adapter.support import (
    QUESTION,
    REWORDED,
    Files,
    Homemade,
    engine_over,
    make_llm,
    provenance,
    settled,
    status,
)
from tests.support.provider_stub import Scripted


class Advice(BaseModel):
    step: str


class Fixed(CustomQueryEngine):
    respond: object

    def custom_query(self, query_str):
        return self.respond()


@pytest.fixture
def cached(cache):
    defaults = {"name": "docs", "index_version": "7", "shared": True}
    return lambda engine, **options: CachedQueryEngine(engine, cache, **defaults | options)


@pytest.fixture
def model(stub):
    return make_llm("openai", stub)


def build_index():
    documents = [Document(text=f"Notes of {team}.", metadata={"team": team}) for team in "ab"]
    return VectorStoreIndex.from_documents(documents)


async def read(response):
    if hasattr(response, "response_gen"):
        return "".join(await settled(response.response_gen))
    return response.response


@pytest.mark.parametrize("method", ["query", "aquery"])
@pytest.mark.parametrize("streaming", [False, True])
async def test_a_reworded_question_skips_retrieval_and_keeps_its_sources(
    cached, any_llm, stub, method, streaming
):
    files = Files()
    query = getattr(cached(engine_over(files, any_llm.llm, streaming=streaming)), method)
    miss = await settled(query(QUESTION))
    text = await read(miss)
    hit = await settled(query(REWORDED))
    assert (status(miss), status(hit), await read(hit)) == ("miss", "semantic", text)
    assert (files.retrievals, stub.count) == (1, 1)
    assert type(hit) is type(miss)
    assert hit.source_nodes == miss.source_nodes != []
    assert hit.metadata["of-everyone"] == {"page": 3}


async def test_streaming_and_plain_engines_share_entries_and_keep_their_shape(cached, model):
    plain, streaming = (cached(engine_over(Files(), model, streaming=s)) for s in (False, True))
    text = str(streaming.query(QUESTION))
    hits = [plain.query(QUESTION), streaming.query(QUESTION), await streaming.aquery(QUESTION)]
    assert [type(hit) for hit in hits] == [Response, StreamingResponse, AsyncStreamingResponse]
    assert [await read(hit) for hit in hits] == [text] * 3


def test_the_name_and_the_index_version_count(cached, cache, model):
    engine = engine_over(Files(), model)
    options = [{}, {"name": "wiki"}, {"index_version": "8"}, {"index_version": 7}]
    outcomes = [status(cached(engine, **changed).query(QUESTION)) for changed in options]
    assert outcomes == ["miss", "miss", "miss", "exact"]
    assert cache.invalidate(tag="engine:docs") == 2


@pytest.mark.parametrize("shared", [False, True])
def test_users_of_a_per_user_retriever_get_their_own_documents(cached, model, shared):
    engine = cached(engine_over(Files(), model), shared=shared)
    for name, expected in [("ann", "miss"), ("bob", "miss"), ("ann", "exact")]:
        with scope(user=name):
            response = engine.query(QUESTION)
        assert (status(response), response.source_nodes[0].node_id) == (expected, f"of-{name}")


def test_without_a_user_or_shared_nothing_is_cached(cache, model, stub):
    engine = CachedQueryEngine(engine_over(Files(), model), cache, name="docs", index_version="7")
    assert [provenance(engine.query(QUESTION))["reason"] for _ in range(2)] == ["no_user"] * 2
    assert stub.count == 2 and not list(cache.entries())


@pytest.mark.parametrize(
    "change",
    [
        {"filters": MetadataFilters(filters=[MetadataFilter(key="team", value="a")])},
        {"similarity_top_k": 1},
        {"vector_store_kwargs": {"namespace": "a"}},
        {"node_postprocessors": [SimilarityPostprocessor(similarity_cutoff=0.1)]},
        {"text_qa_template": PromptTemplate("In French: {context_str} {query_str}")},
        {"response_mode": "tree_summarize"},
        {"llm": Homemade()},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_can_be_seen_of_the_engine_counts(cached, model, change):
    engines = (build_index().as_query_engine(**{"llm": model} | c) for c in ({}, change, change))
    assert [status(cached(engine).query(QUESTION)) for engine in engines] == [
        "miss",
        "miss",
        "exact",
    ]


def test_a_retriever_limited_to_some_nodes_counts(cached, model):
    index = build_index()
    for node_id in index.index_struct.nodes_dict:
        retriever = type(index.as_retriever())(index, node_ids=[node_id])
        response = cached(engine_over(retriever, model)).query(QUESTION)
        assert [found.node_id for found in response.source_nodes] == [node_id]


def test_prompts_can_be_updated_through_the_wrapper(cached, model, stub):
    engine = cached(SummaryIndex.from_documents([Document(text="Notes")]).as_query_engine(model))
    assert [status(engine.query(QUESTION)) for _ in range(2)] == ["miss", "exact"]
    name = "response_synthesizer:text_qa_template"
    assert name in engine.get_prompts()
    engine.update_prompts({name: PromptTemplate("In French: {context_str} {query_str}")})
    assert status(engine.query(QUESTION)) == "miss"
    assert "In French" in str(stub.calls[-1].body)


@dataclass
class FilteredBundle(QueryBundle):
    team: str | None = None


@pytest.mark.parametrize(
    "fields",
    [{"embedding": [1.0, 0.0]}, {"custom_embedding_strs": ["billing"]}, {"team": "a"}],
    ids=lambda fields: next(iter(fields)),
)
def test_the_rest_of_a_query_bundle_must_be_equal(cached, model, fields):
    engine = cached(engine_over(Files(), model))
    bundles = [
        QUESTION,
        *(FilteredBundle(text, **fields) for text in (QUESTION, REWORDED, QUESTION)),
    ]
    assert [status(engine.query(bundle)) for bundle in bundles] == ["miss"] * 3 + ["exact"]


def test_a_bundles_image_counts_by_content(cached, model, tmp_path):
    engine, image = cached(engine_over(Files(), model)), tmp_path / "photo.png"
    for content, expected in [(b"one", "miss"), (b"two", "miss"), (b"one", "exact")]:
        image.write_bytes(content)
        assert status(engine.query(QueryBundle(QUESTION, image_path=str(image)))) == expected


def test_one_bundle_can_be_asked_twice(cached, model):
    engine, bundle = cached(build_index().as_query_engine(model)), QueryBundle(QUESTION)
    assert [status(engine.query(bundle)) for _ in range(2)] == ["miss", "exact"]


@pytest.mark.parametrize("method", ["query", "aquery"])
@pytest.mark.parametrize("streaming", [False, True])
async def test_an_answer_from_a_truncated_reply_is_not_stored(
    cached, any_llm, stub, method, streaming
):
    query = getattr(cached(engine_over(Files(), any_llm, streaming=streaming)), method)
    stub.script(Scripted(finish="length"))
    for expected in ("miss", "miss", "exact"):
        response = await settled(query(QUESTION))
        await read(response)
        assert status(response) == expected


def test_an_abandoned_stream_is_not_stored(cached, cache, model):
    stream = cached(engine_over(Files(), model, streaming=True)).query(QUESTION).response_gen
    next(stream), stream.close()
    assert not list(cache.entries())


def test_a_swallowed_error_is_not_stored(cached, cache):
    class Failing(Homemade):
        def _answer(self, prompt):
            raise ValueError("down")

    assert str(cached(engine_over(Files(), Failing())).query(QUESTION)) == "Empty Response"
    assert not list(cache.entries())


def test_a_hot_model_bypasses(cached, stub):
    engine = cached(engine_over(Files(), make_llm("openai", stub, temperature=0.9)))
    assert provenance(engine.query(QUESTION))["reason"] == "temperature"


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_a_hit_counts_the_tokens_that_it_saved(cached, cache, stub, provider):
    llm = make_llm(provider, stub)
    engine = cached(Fixed(respond=lambda: llm.complete("One").text + llm.complete("Two").text))
    saved = cache.stats().input_tokens_saved
    engine.query(QUESTION), engine.query(QUESTION)
    assert cache.stats().input_tokens_saved - saved == 40


@pytest.mark.parametrize("way", ["output_cls", "structured llm"])
def test_a_structured_answer_returns_its_class(cached, model, way):
    if way == "output_cls":
        engine = cached(engine_over(Files(), model, output_cls=Advice))
    else:
        engine = cached(engine_over(Files(), model.as_structured_llm(Advice)))
    miss, hit, reworded = (engine.query(text) for text in (QUESTION, QUESTION, REWORDED))
    assert (status(hit), status(reworded)) == ("exact", "miss")
    assert type(hit) is PydanticResponse and hit.response == miss.response == Advice(step="value 1")


def test_a_custom_engines_stream_is_replayed_as_a_stream(cached):
    engine = cached(Fixed(respond=lambda: StreamingResponse(iter(["One ", "two"]))))
    assert str(engine.query(QUESTION)) == "One two"
    hit = engine.query(QUESTION)
    assert (status(hit), list(hit.response_gen)) == ("exact", ["One two"])


class OwnNode(TextNode):
    secret: str = "kept"


@pytest.mark.parametrize(
    "response",
    [
        Response("Text", metadata={"day": date(2030, 1, 1)}),
        Response("Text", metadata={"rows": {1: "one"}}),
        Response("Text", [NodeWithScore(node=OwnNode(text="Notes"))]),
    ],
    ids=["date", "integer key", "node class"],
)
def test_a_response_that_would_come_back_changed_is_not_stored(cached, cache, response):
    stream = StreamingResponse(iter(["Text"]), response.source_nodes, response.metadata)
    for answer in (response, stream):
        assert str(cached(Fixed(respond=lambda answer=answer: answer)).query(QUESTION)) == "Text"
    assert not list(cache.entries())


async def test_fifty_identical_queries_retrieve_once(cached, model, stub):
    files = Files()
    engine = cached(engine_over(files, model))
    await asyncio.gather(*(engine.aquery(QUESTION) for _ in range(50)))
    assert (files.retrievals, stub.count) == (1, 1)


def test_it_serves_a_condensing_chat_engine(cached, model, stub):
    engine = cached(engine_over(Files(), model, streaming=True))
    chats = (CondenseQuestionChatEngine.from_defaults(engine, llm=model) for _ in range(2))
    first, second = ("".join(chat.stream_chat(QUESTION).response_gen) for chat in chats)
    assert first == second != "" and stub.count == 1


def test_it_serves_as_a_tool_and_still_retrieves(cached, model):
    engine = cached(engine_over(Files(), model))
    tool = QueryEngineTool.from_defaults(engine)
    assert tool(QUESTION).content == tool(REWORDED).content
    assert engine.retrieve(QueryBundle(QUESTION))[0].node_id == "of-everyone"


@pytest.mark.parametrize(
    "bad", [{"name": ""}, {"index_version": None}, {"shared": "no"}, {"replay_pause": -1}], ids=str
)
def test_bad_options_are_named(cached, model, bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        cached(engine_over(Files(), model), **bad)
