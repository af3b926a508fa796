"""Retrieval: the question inside a template, and a whole chain behind the cache."""

from operator import itemgetter

import pytest
from langchain_core.documents import Document
from langchain_core.globals import set_llm_cache
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import (
    ConfigurableField,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
)
from langchain_core.tools import tool
from langchain_openai import OpenAI
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from langchain_partcache import CachedChain, CachedChatModel, PartitionedSemanticCache
from partcache import current_scope, scope
from tests.langchain_adapter.helpers import QUESTION, REWORDED, joined, of, openai, status
from tests.support.provider_stub import Scripted

pytestmark = pytest.mark.usefixtures("acme")

TEMPLATE = "Answer from these pages.\n\n{context}\n\nQuestion: {question}"
PROMPT = ChatPromptTemplate([("human", TEMPLATE)])
PAGES = "Passwords are reset from the login page, and parcels are tracked online. " * 60
OTHER_PAGES = PAGES + "Resets are suspended."
ASKED = [
    {"question": QUESTION, "context": PAGES},
    {"question": REWORDED, "context": PAGES},
    {"question": QUESTION, "context": OTHER_PAGES},
    {"question": "Where is my parcel?", "context": PAGES},
]
EXPECTED = ["miss", "semantic", "miss", "miss"]


class TestTemplate:
    @pytest.mark.parametrize(
        "prompt", [PROMPT, PromptTemplate.from_template(TEMPLATE)], ids=["chat", "text"]
    )
    def test_only_the_question_may_be_reworded(self, stub, cached, run, prompt):
        chain = prompt | cached(openai(stub))
        assert [status(run.invoke(chain, asked)) for asked in ASKED] == EXPECTED

    def test_a_streamed_chain(self, stub, cache, run):
        chain = PROMPT | CachedChatModel(openai(stub), cache)
        assert [status(joined(run.stream(chain, asked))) for asked in ASKED] == EXPECTED

    def test_a_prompt_invoked_by_itself(self, stub, cached):
        llm = cached(openai(stub))
        assert [status(llm.invoke(PROMPT.invoke(a).to_messages())) for a in ASKED] == EXPECTED

    def test_a_string_llm(self, stub, cache, run):
        chain = PROMPT | OpenAI(base_url=stub.openai_url, api_key="x", temperature=0, cache=cache)
        answers = [run.invoke(chain, asked) for asked in ASKED]
        assert answers[0] == answers[1]
        assert len(set(answers)) == 3

    def test_the_variable_can_be_named_or_switched_off(self, stub, cache):
        prompt = ChatPromptTemplate([("human", PAGES + "{input}")])
        for name, expected in (("input", "semantic"), (None, "miss")):
            set_llm_cache(PartitionedSemanticCache(cache.cache, question_variable=name))
            replies = [(prompt | openai(stub)).invoke(text) for text in (QUESTION, REWORDED)]
            assert [status(reply) for reply in replies] == ["miss", expected]

    def test_a_question_reaches_no_other_item_branch_or_later_call(self, stub, cached, cache, run):
        llm = cached(openai(stub))
        quoting = RunnableLambda(lambda asked: f"Who asked: {asked['question']}") | llm
        later = PROMPT | llm | (lambda _: f"We were asked: {QUESTION}") | llm
        run.batch(RunnableParallel(later=later, quoting=quoting), [ASKED[0], ASKED[3]])

        assert {entry.question for entry in cache.cache.entries()} == {
            *(QUESTION, f"Who asked: {QUESTION}", f"We were asked: {QUESTION}"),
            *("Where is my parcel?", "Who asked: Where is my parcel?"),
        }


class PerUserRetriever(BaseRetriever):
    shelf: str = "help"
    queries: list[str] = []  # noqa: RUF012

    def _get_relevant_documents(self, query):
        self.queries.append(query)
        return [Document(f"For {current_scope().user}", id="7", metadata={"shelf": self.shelf})]


class TestChain:
    @pytest.fixture
    def retriever(self):
        return PerUserRetriever()

    @pytest.fixture
    def rag(self, stub, retriever):
        finding = RunnableParallel(question=RunnablePassthrough(), context=retriever)
        return finding.assign(answer=PROMPT | openai(stub) | StrOutputParser())

    @pytest.fixture
    def behind_cache(self, cache):
        defaults = {"name": "help", "index_version": "1", "shared": True}
        return lambda chain, **options: CachedChain(chain, cache, **defaults | options)

    def test_a_reworded_question_skips_retrieval_and_keeps_its_sources(
        self, stub, rag, retriever, behind_cache, run
    ):
        chain = behind_cache(rag)
        miss, hit = run.invoke(chain, QUESTION), run.invoke(chain, REWORDED)

        assert [miss["cache"]["status"], hit["cache"]["status"]] == ["miss", "semantic"]
        assert (stub.count, retriever.queries) == (1, [QUESTION])
        assert (hit["answer"], hit["context"]) == (miss["answer"], miss["context"])
        assert hit["question"] == REWORDED

    @pytest.mark.parametrize("change", [{"name": "sales"}, {"index_version": "2"}])
    def test_another_name_or_index_version_misses(self, rag, behind_cache, change):
        chains = [behind_cache(rag), behind_cache(rag), behind_cache(rag, **change)]
        assert [c.invoke(QUESTION)["cache"]["status"] for c in chains] == ["miss", "exact", "miss"]

    def test_an_unshared_chain_needs_a_user_and_keeps_users_apart(self, rag, behind_cache, run):
        chain, seen = behind_cache(rag, shared=False), []
        for user in ("ann", "bob", "ann", None):
            with scope(user=user):
                output = run.invoke(chain, QUESTION)
            assert output["context"][0].page_content == f"For {user}"
            seen.append(output["cache"]["status"])
        assert seen == ["miss", "miss", "exact", "bypass"]
        assert run.invoke(chain, QUESTION, of("acme", user="bob"))["cache"]["status"] == "exact"

    def test_other_inputs_and_configured_fields_count(self, retriever, behind_cache):
        shelves = retriever.configurable_fields(shelf=ConfigurableField("shelf"))
        chain = behind_cache(RunnablePassthrough.assign(found=itemgetter("question") | shelves))

        def ask(earlier, **configurable):
            asked = {"question": QUESTION, "history": [HumanMessage(earlier)]}
            return chain.invoke(asked, {"configurable": configurable})["cache"]["status"]

        seen = [
            ask("Hi"),
            ask("Hi"),
            ask("Hello"),
            ask("Hi", shelf="staff"),
            ask("Hi", session_id="1"),
        ]
        assert seen == ["miss", "exact", "miss", "miss", "bypass"]

    def test_streams_share_entries_and_keep_their_scope(self, stub, rag, behind_cache, run):
        chain = behind_cache(rag)
        stream = run.open(chain, QUESTION)
        with scope(tenant="other"):
            miss = joined(run.drain(stream))
        hit, plain = joined(run.stream(chain, REWORDED)), run.invoke(chain, QUESTION)

        assert [o["cache"]["status"] for o in (miss, hit, plain)] == ["miss", "semantic", "exact"]
        assert miss["answer"] == hit["answer"] == plain["answer"]
        assert (hit["question"], hit["context"]) == (REWORDED, miss["context"])

    def test_strings_messages_and_pydantic_outputs(self, stub, behind_cache, run):
        class Steps(BaseModel):
            first: str

        llm = openai(stub)
        text = behind_cache(llm | StrOutputParser(), name="text")
        assert "".join(run.stream(text, QUESTION)) == run.invoke(text, REWORDED)
        message = behind_cache(llm, name="message")
        replies = [joined(run.stream(message, QUESTION)), run.invoke(message, REWORDED)]
        assert [status(reply) for reply in replies] == ["miss", "semantic"]
        typed = behind_cache(llm.with_structured_output(Steps, method="function_calling"))
        assert run.invoke(typed, QUESTION) == run.invoke(typed, QUESTION) == Steps(first="value 3")

    def test_streamed_json_ends_in_the_whole_and_matches_only_exactly(
        self, stub, behind_cache, run
    ):
        chain = behind_cache(openai(stub) | JsonOutputParser())
        stub.script(*['{"steps": [1, 2], "note": "Use the link"}'] * 2)
        last = [run.stream(chain, text)[-1] for text in (QUESTION, QUESTION, REWORDED)]
        assert [output.pop("cache")["status"] for output in last] == ["miss", "exact", "miss"]
        assert last[0] == last[1] == {"steps": [1, 2], "note": "Use the link"}

    def test_a_chain_that_works_on_the_wording_matches_only_exactly(self, stub, behind_cache):
        prompt = ChatPromptTemplate([("human", "Translate this into French: {question}")])
        chain = behind_cache(prompt | openai(stub))
        seen = [status(chain.invoke(text)) for text in (QUESTION, QUESTION, REWORDED)]
        assert seen == ["miss", "exact", "miss"]

    def test_identical_runs_under_way_make_one_call(self, stub, rag, behind_cache, run):
        outputs = run.batch(behind_cache(rag), [QUESTION] * 8)
        assert stub.count == len({output["answer"] for output in outputs}) == 1

    def test_the_chains_provenance_replaces_its_models(self, stub, cache, behind_cache):
        chain = behind_cache(CachedChatModel(openai(stub), cache))
        chain.chain.invoke(QUESTION)
        assert status(joined(list(chain.stream(QUESTION)))) == "miss"

    def test_it_is_shared_by_the_threads_of_a_graph(self, stub, rag, behind_cache):
        chain = behind_cache(rag)
        builder = StateGraph(dict).add_node("answer", lambda state: chain.invoke(state["question"]))
        graph = builder.add_edge(START, "answer").compile()
        outputs = [graph.invoke(ASKED[0], {"configurable": {"thread_id": t}}) for t in "ab"]
        assert [output["cache"]["status"] for output in outputs] == ["miss", "exact"]

    def test_a_graph_is_cached_but_its_stream_of_updates_is_not(self, behind_cache):
        builder = StateGraph(dict).add_node(
            "find", lambda state: state | {"answer": "Use the link."}
        )
        graph = builder.add_edge(START, "find").compile()
        chain, asked = behind_cache(graph, provenance_key=None), {"question": QUESTION}
        assert chain.invoke(asked) == graph.invoke(asked)
        assert behind_cache(graph).invoke(asked)["cache"]["status"] == "exact"
        assert list(chain.stream(asked)) == list(graph.stream(asked))

        nested = behind_cache(RunnableLambda(lambda _: graph), name="nested")
        list(nested.stream(asked))
        assert nested.invoke(asked)["answer"] == "Use the link."

    @pytest.mark.parametrize(
        "script", [Scripted(finish="length"), Scripted(" ")], ids=["cut", "empty"]
    )
    def test_an_unfinished_answer_is_not_stored(self, stub, rag, behind_cache, script):
        stub.script(script)
        chain = behind_cache(rag)
        assert [chain.invoke(QUESTION)["cache"]["status"] for _ in range(3)] == [
            "miss",
            "miss",
            "exact",
        ]

    def test_what_a_hit_could_not_stand_for_is_not_stored(self, stub, cache, behind_cache):
        @tool
        def send(text: str) -> str:
            """Sends a message."""
            return "Sent"

        stub.script(Scripted(status=500))
        apology = RunnableLambda(lambda _: AIMessage("Sorry, try later."))
        for chain in (
            openai(stub).with_fallbacks([apology]),
            openai(stub, temperature=1),
            send,
            RunnableLambda(lambda _: object()),
        ):
            assert behind_cache(chain).invoke(QUESTION)
        assert not list(cache.cache.entries())

    def test_an_input_without_a_question_bypasses(self, behind_cache):
        output = behind_cache(RunnablePassthrough()).invoke({"query": QUESTION})
        assert output["cache"]["reason"] == "no_question"
