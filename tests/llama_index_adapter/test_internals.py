"""Fails when LlamaIndex or an integration changes something private that the adapter leans on."""

import inspect

import pytest
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.agent.react.types import ActionReasoningStep, ObservationReasoningStep
from llama_index.core.agent.workflow import CodeActAgent
from llama_index.core.llms import LLM, MockLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.query_engine import RouterQueryEngine
from llama_index.core.response_synthesizers import get_response_synthesizer
from llama_index.core.storage.kvstore import SimpleKVStore
from llama_index.core.tools import QueryEngineTool
from llama_index.core.vector_stores import MetadataFilters
from pydantic import BaseModel

from llama_index_partcache import _internals
from llama_index_partcache._internals import ToolHooks
from tests.llama_index_adapter.support import PROVIDERS, QUESTION, Homemade, make_llm, settled
from tests.llama_index_adapter.test_kvstore import Asymmetric


def private_methods(cls):
    members = vars(cls).items()
    return {n for n, m in members if inspect.isfunction(m) and n.startswith("_") and n[1] != "_"}


def test_every_private_tool_hook_is_forwarded():
    assert private_methods(FunctionCallingLLM) == private_methods(ToolHooks)


def test_every_private_step_of_predict_is_known():
    others = {"_log_template_data", "_structured_stream_call", "_structured_astream_call"}
    assert private_methods(LLM) - others == set(_internals._PREDICT_STEPS)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_integrations_tell_what_they_will_send_and_where(stub, provider):
    llm = make_llm(provider, stub, temperature=0.2)
    llm.complete(QUESTION)
    assert _internals.sent_parameters(llm, {})["temperature"] == 0.2
    urls = [url for url, _ in _internals.connections(llm)]
    assert urls and all(url.startswith(stub.url) for url in urls)
    assert not any(_internals.has_own(type(llm), m) for m in ("predict", "chat_with_tools"))


def test_a_client_shows_its_custom_headers(stub):
    llm = make_llm("anthropic", stub, default_headers={"X-Region": "eu"})
    assert [headers["X-Region"] for _, headers in _internals.connections(llm)] == ["eu", "eu"]


def test_agents_still_spell_tool_calls_and_results_this_way():
    observation, code_result = _internals.TEXT_TOOL_RESULTS
    assert ObservationReasoningStep(observation="x").get_content().startswith(observation)
    assert code_result in inspect.getsource(CodeActAgent.handle_tool_call_results)
    action = ActionReasoningStep(thought="t", action="a", action_input={})
    assert _internals.TEXT_TOOL_CALL.search(action.get_content())


def test_an_engine_without_nodes_answers_with_the_known_text():
    response = get_response_synthesizer(llm=MockLLM()).synthesize(QUESTION, [])
    assert str(response) == _internals.EMPTY_RESPONSE


@pytest.mark.parametrize("prefix", ["", "a"])
async def test_the_embedding_model_is_found_from_its_cache(prefix):
    seen = []

    class Spy(SimpleKVStore):
        def get(self, key, collection):
            seen.append((collection, *_internals.calling_embedder()))

    model = Asymmetric(embeddings_cache=Spy())
    await settled(getattr(model, f"{prefix}get_query_embedding")("a"))
    await settled(getattr(model, f"{prefix}get_text_embedding")("a"))
    await settled(getattr(model, f"{prefix}get_text_embedding_batch")(["a"]))
    collection = _internals.EMBEDDINGS_COLLECTION
    assert seen == [(collection, model, purpose) for purpose in ("query", "text", "text")]


def test_an_engines_model_filters_and_shape_can_be_seen():
    class Advice(BaseModel):
        step: str

    llm, filters = Homemade(), MetadataFilters(filters=[])
    index = VectorStoreIndex.from_documents([Document(text="Notes")])
    engine = index.as_query_engine(llm, filters=filters, streaming=True, output_cls=Advice)
    assert _internals.answer_shape(engine) == (True, Advice)
    router = RouterQueryEngine.from_defaults([QueryEngineTool.from_defaults(engine)], llm=llm)
    for outer in (engine, router):
        parts = dict(_internals.engine_parts(outer))
        assert (parts["llm"], parts["filters"], parts["similarity_top_k"]) == (llm, filters, 2)
        assert "text_qa_template" in parts and "node_ids" not in parts
