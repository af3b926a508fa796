import pytest
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import FakeListLLM
from langchain_ollama import OllamaLLM
from langchain_openai import OpenAI

from partcache import scope
from tests.langchain_adapter.helpers import OLLAMA_CLIENT, QUESTION, REWORDED, of, openai
from tests.support.provider_stub import Scripted


@pytest.fixture(params=["openai", "ollama"])
def llm(request, stub, cache):
    set_llm_cache(cache)
    if request.param == "openai":
        return OpenAI(base_url=stub.openai_url, api_key="test", temperature=0, max_retries=0)
    return OllamaLLM(base_url=stub.url, model="llama3", client_kwargs=OLLAMA_CLIENT)


def test_a_repeat_and_a_paraphrase_hit(stub, llm, run, acme):
    assert len({run.invoke(llm, text) for text in (QUESTION, QUESTION, REWORDED)}) == 1
    assert stub.count == 1
    info = llm.generate([QUESTION]).generations[0][0].generation_info
    assert info["cache"]["status"] == "exact"
    assert "context" not in info


def test_a_model_named_in_the_call_counts(stub, llm, acme):
    first, second, third = (llm.invoke(QUESTION, model=name) for name in "aab")
    assert first == second != third


def test_each_batch_item_has_its_own_tenant(llm, run):
    of_a = run.invoke(llm, QUESTION, of("a"))
    mixed = run.batch(llm, [QUESTION] * 4, [of("b"), of("a"), of("c"), {}])

    assert mixed[1] == of_a
    assert len(set(mixed)) == 4
    assert [run.invoke(llm, QUESTION, of(name)) for name in "bac"] == mixed[:3]


def test_the_tenant_of_an_earlier_chat_call_is_not_used(stub, llm):
    answer = llm.invoke(QUESTION, of("acme"))
    openai(stub).invoke(QUESTION, of("acme"))
    assert llm.invoke(QUESTION) != answer


def test_a_batch_with_duplicates_does_not_wait_on_itself(llm, run, acme):
    answers = run.batch(llm, [QUESTION, QUESTION])
    assert llm.invoke(QUESTION) in answers


def test_a_truncated_reply_is_not_stored(stub, llm, acme):
    stub.script(Scripted(finish="length"))
    first, second, third = (llm.invoke(QUESTION) for _ in range(3))
    assert first != second == third


def test_a_fake_llm_is_cached(cache):
    llm = FakeListLLM(responses=["One", "Two"], cache=cache)
    with scope(tenant="acme"):
        assert [llm.invoke(QUESTION), llm.invoke(QUESTION)] == ["One", "One"]
