"""Structured output, tool calls and agents."""

import json
import subprocess
import sys
from uuid import UUID, uuid4

import pytest
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.structured_llm import StructuredLLM
from llama_index.core.program import FunctionCallingProgram
from llama_index.core.tools import FunctionTool
from pydantic import BaseModel, Field, create_model, field_validator

from llama_index_partcache import CachedLLM
from partcache import scope
from tests.llama_index_adapter.support import (
    PROVIDERS,
    QUESTION,
    REWORDED,
    Homemade,
    make_llm,
    settled,
    status,
    user,
)
from tests.support.provider_stub import Scripted

STRUCTURED = [f"{kind}structured_predict" for kind in ("", "a", "stream_", "astream_")]
WITH_TOOLS = [f"{kind}chat_with_tools" for kind in ("", "a", "stream_", "astream_")]
PROMPT = PromptTemplate("{query_str}")


class Advice(BaseModel):
    step: str
    minutes: int


def weather(city: str) -> str:
    """The weather in a city."""
    return "Sunny"


TOOLS = [FunctionTool.from_defaults(weather)]


async def last(outcome):
    outcome = await settled(outcome)
    return outcome[-1] if isinstance(outcome, list) else outcome


@pytest.mark.parametrize(
    ("any_llm", "first"),
    # OpenAIResponses cannot stream structured output: see the next test.
    [(p, m) for p in PROVIDERS for m in STRUCTURED if p != "responses" or "stream" not in m],
    indirect=["any_llm"],
)
async def test_structured_output_returns_its_class(any_llm, stub, first):
    miss = await last(getattr(any_llm, first)(Advice, PROMPT, query_str=QUESTION))
    for method in STRUCTURED:
        hit = await last(getattr(any_llm, method)(Advice, PROMPT, query_str=QUESTION))
        assert type(hit) is Advice and hit.model_dump() == miss.model_dump()
    assert stub.count == 1


def test_a_blank_object_from_a_stream_is_not_stored(stub, cache):
    class Optional(BaseModel):
        step: str | None = None

    llm = CachedLLM(make_llm("responses", stub), cache)
    assert (
        list(llm.stream_structured_predict(Optional, PROMPT, query_str=QUESTION))[-1].step is None
    )
    assert llm.structured_predict(Optional, PROMPT, query_str=QUESTION).step == "value 2"


def test_structured_output_is_asked_for_in_the_providers_own_way(any_llm, stub):
    for model in (any_llm, any_llm.llm):
        model.structured_predict(Advice, PROMPT, query_str=QUESTION)
    assert stub.calls[0].body == stub.calls[1].body


def test_structured_output_needs_the_same_question_and_schema(llm, stub):
    namesake = create_model("Advice", step=str, __module__=__name__)
    for output_cls, question in [(Advice, QUESTION), (Advice, REWORDED), (namesake, QUESTION)]:
        llm.structured_predict(output_cls, PROMPT, query_str=question)
    assert stub.count == 3


def test_arguments_that_the_integration_writes_to_can_be_used_again(llm, stub, cache):
    class Obedient(Homemade):
        def _answer(self, prompt):
            return json.dumps({"step": super()._answer(prompt), "minutes": 1})

    for model in (llm, CachedLLM(Obedient(), cache)):
        arguments = (Advice, PromptTemplate(QUESTION), {"seed": 1})
        assert model.structured_predict(*arguments) == model.structured_predict(*arguments)


def test_output_that_fails_its_schema_is_not_stored(llm, stub):
    stub.script('{"step": "only"}')
    with pytest.raises(ValueError, match="minutes"):
        llm.structured_predict(Advice, PROMPT, query_str=QUESTION)
    assert llm.structured_predict(Advice, PROMPT, query_str=QUESTION).minutes == 2


@pytest.mark.parametrize("method", STRUCTURED)
async def test_a_truncated_reply_is_not_stored_even_if_it_parses(llm, stub, cache, method):
    stub.script(Scripted('{"minutes": 1, "step": "Open the"}', finish="length"))
    assert (await last(getattr(llm, method)(Advice, PROMPT, query_str=QUESTION))).minutes == 1
    assert not list(cache.entries())


def test_output_that_would_load_as_something_else_is_not_stored(llm, cache):
    class Doubled(BaseModel):
        minutes: int
        _double = field_validator("minutes")(lambda minutes: minutes * 2)

    assert llm.structured_predict(Doubled, PROMPT, query_str=QUESTION).minutes == 2
    assert not list(cache.entries())


def test_defaults_are_made_afresh_for_each_hit(llm, stub):
    class Ticket(BaseModel):
        title: str = Field(alias="Title")
        number: UUID = Field(default_factory=uuid4)

    stub.script('{"Title": "Reset"}')
    miss, hit = (llm.structured_predict(Ticket, PROMPT, query_str=QUESTION) for _ in range(2))
    assert (stub.count, hit.title) == (1, "Reset") and hit.number != miss.number


def test_a_structured_llm_stays_one_in_either_order(llm, stub, cache):
    around, inside = (
        llm.as_structured_llm(Advice),
        CachedLLM(llm.llm.as_structured_llm(Advice), cache),
    )
    assert isinstance(inside, StructuredLLM)
    assert around.complete(QUESTION).raw == inside.complete(QUESTION).raw
    assert stub.count == 1


@pytest.mark.parametrize(
    ("provider", "options", "call"),
    [
        ("openai", {}, {"response_format": {"type": "json_object"}}),
        ("openai", {"additional_kwargs": {"response_format": {"type": "json_object"}}}, {}),
        ("responses", {}, {"text": {"format": {"type": "json_object"}}}),
        ("ollama", {"json_mode": True}, {}),
        ("ollama", {}, {"format": {"type": "object"}}),
    ],
    ids=str,
)
def test_json_mode_is_exact_and_must_parse(stub, cache, provider, options, call):
    llm = CachedLLM(make_llm(provider, stub, **options), cache)
    stub.script("Not JSON")
    outcomes = [status(llm.complete(text, **call)) for text in [QUESTION] * 3 + [REWORDED]]
    assert outcomes == ["miss", "miss", "exact", "miss"]


def test_structured_output_comes_back_in_a_new_process(stub, make_cache, tmp_path):
    with make_cache(tenant="acme", path=tmp_path, exact_only=True) as cache:
        llm = CachedLLM(make_llm("ollama", stub), cache)
        miss = llm.structured_predict(Advice, PromptTemplate(QUESTION))
    script = f"""
from llama_index.core import PromptTemplate
from llama_index.llms.ollama import Ollama
from pydantic import create_model
from llama_index_partcache import CachedLLM
from partcache import SemanticCache

Advice = create_model("Advice", step=str, minutes=int, __module__={__name__!r})
cache = SemanticCache(tenant="acme", path={str(tmp_path)!r}, exact_only=True)
llm = CachedLLM(Ollama("llama3", base_url={stub.url!r}), cache)
print(repr(llm.structured_predict(Advice, PromptTemplate({QUESTION!r}))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == repr(miss)
    assert stub.count == 1


@pytest.mark.parametrize("first", WITH_TOOLS)
async def test_a_tool_call_keeps_its_name_and_arguments_under_a_new_id(any_llm, stub, first):
    async def call(method):
        response = await last(getattr(any_llm, method)(TOOLS, user_msg=QUESTION))
        [selection] = any_llm.get_tool_calls_from_response(response)
        assert (selection.tool_name, selection.tool_kwargs) == ("weather", {"city": "value 1"})
        return selection.tool_id

    ids = [await call(method) for method in (first, *WITH_TOOLS)]
    assert stub.count == 1
    assert len(set(ids)) == (1 if any_llm.model == "llama3" else 5)  # Ollama has no ids


def test_the_providers_own_form_of_a_tool_call_is_still_readable(llm):
    miss, hit = (llm.chat_with_tools(TOOLS, user_msg=QUESTION) for _ in range(2))
    [call] = hit.message.additional_kwargs["tool_calls"]
    assert status(hit) == "exact" and call.function.name == "weather"
    assert call.id == hit.message.blocks[0].tool_call_id != miss.message.blocks[0].tool_call_id


def test_a_tool_call_needs_the_same_question_and_tools(llm, stub):
    other = [FunctionTool.from_defaults(weather, description="Tomorrow's weather.")]
    for tools, question in [(TOOLS, QUESTION), (TOOLS, REWORDED), (other, QUESTION)]:
        assert status(llm.chat_with_tools(tools, user_msg=question)) == "miss"


def test_a_tool_call_that_fails_its_schema_is_not_stored(any_llm, stub):
    stub.script(Scripted(tool_calls=[("weather", {"town": "Leeds"})]))
    outcomes = [status(any_llm.chat_with_tools(TOOLS, user_msg=QUESTION)) for _ in range(3)]
    assert outcomes == ["miss", "miss", "exact"]


def test_a_tool_result_reaches_the_model(llm):
    call = llm.chat_with_tools(TOOLS, user_msg=QUESTION).message
    reference = {"tool_call_id": call.blocks[0].tool_call_id}
    result = ChatMessage(role="tool", content="Sunny", additional_kwargs=reference)
    response = llm.chat_with_tools(TOOLS, chat_history=[*user(QUESTION), call, result])
    assert status(response) == "miss" and "number 2" in response.message.content


def test_a_streaming_program_reads_a_cached_tool_call(llm, stub):
    program = FunctionCallingProgram.from_defaults(Advice, prompt=PROMPT, llm=llm)
    miss, hit = (list(program.stream_call(query_str=QUESTION))[-1] for _ in range(2))
    assert stub.count == 1 and hit.step == miss.step == "value 1"


def test_predict_and_call_runs_the_tool_on_a_hit(llm, stub):
    assert [llm.predict_and_call(TOOLS, QUESTION).response for _ in range(2)] == ["Sunny"] * 2
    assert stub.count == 1


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_function_agent_repeats_without_the_provider(any_llm, stub, streaming):
    reports = ["Sunny", "Sunny", "Rainy"]

    def weather(city: str) -> str:
        """The weather in a city."""
        return reports.pop(0)

    agent = FunctionAgent(tools=[weather], llm=any_llm, streaming=streaming)
    first = str(await agent.run(QUESTION))
    assert (str(await agent.run(QUESTION)), stub.count) == (first, 2)
    assert str(await agent.run(QUESTION)) != first
    assert (stub.count, reports) == (3, [])


@pytest.mark.parametrize("kind", ["react", "code"])
async def test_tool_calls_and_results_in_plain_text_are_exact(llm, stub, kind):
    results = [QUESTION, QUESTION, REWORDED]

    async def look_up(code: str) -> str:
        """Looks something up."""
        return results.pop(0)

    if kind == "react":
        agent = ReActAgent(tools=[look_up], llm=llm)
        stub.script('Thought: Look.\nAction: look_up\nAction Input: {"code": "a"}')
    else:
        agent = CodeActAgent(code_execute_fn=look_up, llm=llm)
        stub.script("<execute>a</execute>")
    stub.script(*(f"Thought: Done.\nAnswer: {word}" for word in ("One", "Two", "Three")))
    with scope(strictness=0):
        answers = [str(await agent.run(text)).split()[-1] for text in [QUESTION] * 3 + [REWORDED]]
    assert answers == ["One", "One", "Two", "Three"]
    assert (stub.count, results) == (4, [])
