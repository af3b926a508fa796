import json
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from langchain_partcache import CachedChatModel
from partcache import scope
from tests.langchain_adapter.helpers import (
    QUESTION,
    REWORDED,
    anthropic,
    of,
    openai,
    responses,
    status,
)

ASKED = {"messages": [{"role": "user", "content": QUESTION}]}


@pytest.fixture
def weather():
    reports, asked = ["Sunny"], []

    @tool
    def weather(city: str) -> str:
        """Today's weather."""
        asked.append(city)
        return reports[-1]

    return weather, reports, asked


def graph_of(llm, **options):
    builder = StateGraph(MessagesState)
    builder.add_node("answer", lambda state: {"messages": llm.invoke(state["messages"][-1:])})
    return builder.add_edge(START, "answer").compile(**options)


def test_a_repeated_run_makes_no_call_but_runs_its_tools(stub, cached, provider, run, weather):
    weather_tool, reports, asked = weather
    agent = create_agent(cached(provider()), [weather_tool])
    first, second = (run.invoke(agent, ASKED, of("acme"))["messages"] for _ in range(2))

    assert [status(message) for message in second[1::2]] == ["exact", "exact"]
    assert (stub.count, len(asked)) == (2, 2)
    assert second[-1].text == first[-1].text

    reports.append("Rainy")
    third = run.invoke(agent, ASKED, of("acme"))["messages"]
    sent = json.dumps(stub.calls[-1].body)
    assert [status(message) for message in third[1::2]] == ["exact", "miss"]
    assert "Rainy" in sent
    assert first[1].tool_calls[0]["id"] not in sent
    # Once in the call and once in its result. Ollama's client sends no ids.
    assert sent.count(third[1].tool_calls[0]["id"]) == (0 if "/api/" in stub.calls[-1].path else 2)


def test_a_tool_call_is_not_served_to_a_reworded_question(stub, cached, weather, acme):
    llm = cached(openai(stub)).bind_tools([weather[0]])
    assert [status(llm.invoke(q)) for q in (QUESTION, QUESTION, REWORDED)] == [
        "miss",
        "exact",
        "miss",
    ]


def test_a_question_repeated_in_one_thread_is_appended(stub, cached, run, acme):
    graph = graph_of(cached(openai(stub)), checkpointer=InMemorySaver())
    for _ in range(3):
        state = run.invoke(graph, ASKED, {"configurable": {"thread_id": "1"}})
    assert [status(message) for message in state["messages"][1::2]] == ["miss", "exact", "exact"]


def test_a_graph_streams_a_hit_as_tokens(stub, cached, run):
    graph = graph_of(cached(openai(stub)))
    miss, hit = (
        [chunk.text for chunk, _ in run.stream(graph, ASKED, of("acme"), stream_mode="messages")]
        for _ in range(2)
    )
    assert stub.count == 1
    assert "".join(hit) == "".join(miss)
    assert len(hit) > 2


@pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainBetaWarning")
def test_version_3_events_do_not_change_the_shape_of_plain_hits(stub, cached, acme):
    llm = cached(openai(stub))
    graph = graph_of(llm)
    texts = [
        ["".join(message.text) for message in graph.stream_events(ASKED, version="v3").messages]
        for _ in range(2)
    ]
    assert stub.count == 1
    assert texts[0] == texts[1] != []
    assert isinstance(llm.invoke(QUESTION).content, str)


def test_an_agents_structured_response_is_cached(stub, cached, provider, acme):
    class Steps(BaseModel):
        first: str

    agent = create_agent(cached(provider()), [], response_format=Steps)
    first, second = (agent.invoke(ASKED)["structured_response"] for _ in range(2))
    assert first == second == Steps(first="value 1")


def test_middleware_can_take_the_tenant_from_the_runtime_context(stub, cached):
    @dataclass
    class Context:
        tenant: str

    @wrap_model_call
    def in_tenants_scope(request, handler):
        with scope(tenant=request.runtime.context.tenant):
            return handler(request)

    agent = create_agent(
        cached(openai(stub)), middleware=[in_tenants_scope], context_schema=Context
    )
    replies = [agent.invoke(ASKED, context=Context(tenant))["messages"][-1] for tenant in "aab"]
    assert [status(reply) for reply in replies] == ["miss", "exact", "miss"]


@pytest.mark.parametrize("build", [openai, responses, anthropic])
def test_the_wrapper_sends_what_the_model_would_send(stub, cache, weather, acme, build):
    class Steps(BaseModel):
        first: str

    llm = build(stub)
    for model in (llm, CachedChatModel(llm, cache)):
        stub.script('{"first": "Log in"}')
        create_agent(model, [weather[0]], response_format=Steps).invoke(ASKED)
    assert stub.calls[0].body == stub.calls[1].body
