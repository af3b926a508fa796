import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import StructuredOutputValidationError
from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import PydanticOutputParser
from pydantic import BaseModel, ValidationError, field_validator

from tests.langchain_adapter.helpers import QUESTION, REWORDED, openai, status
from tests.support.provider_stub import Scripted

pytestmark = pytest.mark.usefixtures("acme")

BAD = '{"name": "nowhere"}'


class City(BaseModel):
    name: str

    @field_validator("name")
    @classmethod
    def exists(cls, name):
        if name == "nowhere":
            raise ValueError("No such city")
        return name


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_a_hit_returns_the_pydantic_type_and_only_to_the_same_question(
    stub, cached, provider, method
):
    llm = cached(provider()).with_structured_output(City, method=method)
    replies = [llm.invoke(question) for question in (QUESTION, QUESTION, REWORDED)]
    assert replies == [City(name="value 1"), City(name="value 1"), City(name="value 2")]


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_streamed_and_raw_structured_output_hit(stub, cached, provider, run):
    llm = cached(provider())
    miss = run.invoke(llm.with_structured_output(City), QUESTION)
    hit = run.invoke(llm.with_structured_output(City, include_raw=True), QUESTION)
    assert (status(hit["raw"]), hit["parsed"]) == ("exact", miss)
    if hasattr(llm, "semantic_cache"):
        assert run.stream(llm.with_structured_output(City), QUESTION)[-1] == miss


def test_a_retry_after_a_parse_error_reaches_the_model(stub, cached, run):
    stub.script(BAD, '{"name": "Rome"}')
    chain = cached(openai(stub)) | PydanticOutputParser(pydantic_object=City)
    retried = chain.with_retry(wait_exponential_jitter=False)
    assert [run.invoke(retried, QUESTION).name for _ in range(2)] == ["Rome", "Rome"]
    assert stub.count == 2


def test_a_retry_after_any_check_reaches_the_model(stub, cached, run):
    stub.script("many", "3")
    retried = (cached(openai(stub)) | (lambda reply: int(reply.text))).with_retry(
        wait_exponential_jitter=False
    )
    assert [run.invoke(retried, QUESTION) for _ in range(2)] == [3, 3]
    assert stub.count == 2


def test_output_that_fails_its_parser_does_not_stay(stub, cached, run):
    stub.script(Scripted(tool_calls=[("City", {"name": "nowhere"})]))
    llm = cached(openai(stub)).with_structured_output(City, method="function_calling")
    with pytest.raises((ValidationError, OutputParserException)):
        run.invoke(llm, QUESTION)
    assert [run.invoke(llm, QUESTION).name for _ in range(2)] == ["value 2", "value 2"]


def test_a_parse_error_that_is_only_reported_removes_the_entry_too(stub, cached, run):
    stub.script(Scripted(tool_calls=[("City", {"name": "nowhere"})]))
    llm = cached(openai(stub))
    llm = llm.with_structured_output(City, method="function_calling", include_raw=True)
    replies = [run.invoke(llm, QUESTION) for _ in range(3)]
    assert replies[0]["parsing_error"]
    assert [status(reply["raw"]) for reply in replies] == ["miss", "miss", "exact"]


def test_a_parse_error_spares_the_other_items_of_a_batch(stub, cached, run):
    stub.script('{"name": "Rome"}', BAD)
    llm = cached(openai(stub))
    llm.invoke("Name a city in Italy")
    chain = llm | PydanticOutputParser(pydantic_object=City)
    run.batch(chain, ["Name a city in Italy", QUESTION], return_exceptions=True)
    assert [status(run.invoke(llm, q)) for q in (QUESTION, "Name a city in Italy")] == [
        "miss",
        "exact",
    ]


@pytest.mark.parametrize(
    ("arguments", "script"),
    [
        ({"response_format": {"type": "json_object"}}, Scripted("Not JSON")),
        (
            {
                "tools": [
                    {
                        "type": "function",
                        "function": {"name": "City", "parameters": City.model_json_schema()},
                    }
                ]
            },
            Scripted(tool_calls=[("City", {})]),
        ),
    ],
    ids=["text", "tool call"],
)
def test_output_that_fails_its_schema_is_never_stored(stub, cached, arguments, script):
    stub.script(script)
    llm = cached(openai(stub)).bind(**arguments)
    assert [status(llm.invoke(QUESTION)) for _ in range(3)] == ["miss", "miss", "exact"]


PROGRAM = """
import sys
from langchain_core.globals import set_llm_cache
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from langchain_partcache import PartitionedSemanticCache

class City(BaseModel):
    name: str

_, path, url, question = sys.argv
set_llm_cache(PartitionedSemanticCache(tenant="acme", path=path))
llm = ChatOpenAI(model="gpt-4o", base_url=url, api_key="test")
print(repr(llm.with_structured_output(City).invoke("Name a city")), llm.invoke(question).text)
"""


def test_entries_hit_in_a_new_process(stub, tmp_path):
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM, tmp_path, stub.openai_url, question]
        )
        for question in (QUESTION, REWORDED)
    )
    assert stub.count == 2
    assert first == second
    assert second.startswith(b"City(name='value 1')")


def test_an_agents_response_that_fails_validation_does_not_stay(stub, cached):
    stub.script(BAD)
    agent = create_agent(cached(openai(stub)), [], response_format=City)
    with pytest.raises(StructuredOutputValidationError):
        agent.invoke({"messages": QUESTION})
    assert agent.invoke({"messages": QUESTION})["structured_response"] == City(name="value 2")
