import pytest
from langchain_core.embeddings import Embeddings
from llama_index.core import MockEmbedding

from partcache import Reply, scope
from partcache._models import load_embedder
from tests.support.asking import QUESTION, REWORDED, put, reason, request, status


def after(system, question):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def test_miss_exact_and_semantic_with_provenance(cache):
    miss = cache.get_or_call(request(), lambda: "Use the link.")
    exact, semantic = (cache.get_or_call(request(q), pytest.fail) for q in (QUESTION, REWORDED))
    assert [r.status for r in (miss, exact, semantic)] == ["miss", "exact", "semantic"]
    assert {(r.text, r.provenance.entry_id) for r in (miss, exact, semantic)} == {
        ("Use the link.", miss.provenance.entry_id)
    }
    assert 0 <= semantic.provenance.age < 60
    assert 0.9 < semantic.provenance.similarity <= 1
    assert semantic.provenance.confidence >= cache.options.strictness


async def test_async_calls_share_entries_with_sync_ones(cache):
    async def model():
        return "Use the link."

    assert (await cache.aget_or_call(request(), model)).status == "miss"
    assert (await cache.alookup(request(REWORDED))).text == "Use the link."
    assert status(cache) == "exact"


def test_a_hit_is_a_fresh_and_faithful_copy(cache):
    data = {"big": 2**80, "text": "\0 \udc00 é"}
    put(cache, answer=Reply("\udc00", data=data))
    cache.lookup(request()).reply.data.clear()
    reply = cache.lookup(request()).reply
    assert (reply.text, reply.data) == ("\udc00", data)


@pytest.mark.parametrize(
    "change",
    [
        *({name: "other"} for name in ("tenant", "user", "locale", "model", "prompt_version")),
        {"temperature": 0.1},
        {"tools": [{"name": "search"}]},
        {"context": "other documents"},
        {"messages": after("Be brief.", "Where is order 70315?")},
        {"messages": "Where is order 70351?"},
        {"messages": "Where is order 70315 from 2023?"},
    ],
    ids=str,
)
def test_partitions_hold_even_if_every_match_were_accepted(make_cache, location, change):
    cache = make_cache(strictness=0, similarity_floor=0, verifier=lambda *_: 1.0, **location)
    asked = {"messages": "Where is order 70315?", "tenant": "acme"}
    put(cache, **asked)
    assert status(cache, **asked | {"messages": "Where can I find order 70315?"}) == "semantic"
    assert reason(cache, **asked | change) == "no_candidate"


@pytest.mark.parametrize(
    "tenant", ["*", '"a" or 1', "a\0", "\udc00", "x" * 10_000, "sha256:0"], ids=len
)
def test_odd_tenant_names_neither_crash_nor_collide(make_cache, location, tenant):
    cache = make_cache(**location)
    for name in (tenant, tenant + " "):
        put(cache, answer=f"for {name}", tenant=name)
    assert cache.lookup(request(REWORDED, tenant=tenant)).text == f"for {tenant}"
    assert cache.clear(tenant=tenant) == 1
    assert status(cache, tenant=tenant + " ") == "exact"


@pytest.mark.parametrize("odd", ["\0", "\udc00", " lorem ipsum" * 900_000], ids=len)
def test_unreadable_questions_hit_exactly_and_only_so(cache, odd):
    put(cache, f"Why{odd} me?")
    assert status(cache, f"Why{odd} me?") == "exact"
    assert status(cache, f"Why{odd} us?") == "miss"
    assert cache.stats().error == 0


def test_a_marked_question_may_be_reworded_over_the_same_context(cache):
    def ask(context, question):
        with scope(question=question):
            prompt = f"{context * 300}\nQuestion: {question}\nAnswer:"
            return cache.get_or_call(request(prompt), lambda: "Use the link.").status

    assert ask("Accounts lock. ", QUESTION) == "miss"
    assert ask("Accounts lock. ", REWORDED) == "semantic"
    assert ask("Accounts lock. ", "How do I delete my account?") == "miss"
    assert ask("Cards expire. ", QUESTION) == "miss"


def test_text_for_a_translator_must_be_equal(cache):
    system = "Translate the user's message into French."
    put(cache, after(system, QUESTION))
    assert status(cache, after(system, QUESTION)) == "exact"
    assert reason(cache, after(system, REWORDED)) == "text_to_work_on"


def test_tool_calls_are_served_only_exactly(cache):
    put(cache, answer=Reply(data={"tool": "reset"}, structured=True))
    assert [status(cache), status(cache, REWORDED)] == ["exact", "miss"]


def test_a_rejected_neighbour_hides_no_valid_one(make_cache):
    valid = "Which steps will reset my account password?"
    cache = make_cache(tenant="acme", verifier=lambda _, stored: float(stored == valid))
    put(cache, QUESTION, "nearest")
    put(cache, valid, "second")
    result = cache.lookup(request("How should I reset my password?"))
    assert [c.question for c in result.candidates] == [QUESTION, valid]
    assert result.text == "second"


def test_matches_do_not_chain_and_go_with_their_entry(make_cache):
    judged = []
    cache = make_cache(tenant="acme", verifier=lambda *pair: judged.append(pair) or 1.0)
    put(cache)
    others = ["What do I do to reset my password?", "What steps reset my password?"]
    assert [status(cache, question) for question in others * 2] == ["semantic"] * 4
    assert judged == [(question, QUESTION) for question in others]
    cache.clear()
    assert status(cache, others[0]) == "miss"


def test_scope_switches(cache):
    other = "What do I do to reset my password?"
    put(cache, answer="old")
    assert status(cache, other) == "semantic"
    with scope(exact_only=True):
        assert [status(cache), reason(cache, other)] == ["exact", "exact_only"]
    with scope(strictness=1):
        assert status(cache, other) == "miss"
    with scope(refresh=True):
        assert cache.get_or_call(request(), lambda: "new").provenance.reason == "refresh"
    assert cache.lookup(request(other)).text == "new"


def test_an_extractor_also_guards_entries_written_without_it(make_cache, tmp_path):
    options = {"tenant": "acme", "path": tmp_path, "verifier": lambda *_: 1.0}
    plain = make_cache(**options)
    put(plain, "What does the gold plan cost?")
    assert status(plain, "What does the plan cost?") == "semantic"
    careful = make_cache(**options, extractors=[lambda text: {"gold"} & set(text.split())])
    assert reason(careful, "What does the plan cost?") == "identifiers"


class Reversed(Embeddings):
    def embed_documents(self, texts):
        return load_embedder().embed(texts)[:, ::-1].tolist()

    def embed_query(self, text):
        return self.embed_documents([text])[0]


@pytest.mark.parametrize("embedder", [Reversed(), MockEmbedding(384), Reversed().embed_documents])
def test_a_changed_embedder_keeps_exact_hits_and_mixes_no_vectors(make_cache, tmp_path, embedder):
    put(make_cache(tenant="acme", path=tmp_path))
    changed = make_cache(tenant="acme", path=tmp_path, embedder=embedder, similarity_floor=0)
    assert [status(changed), reason(changed, REWORDED)] == ["exact", "no_candidate"]
    put(changed)
    assert status(changed, REWORDED) == "semantic"


@pytest.mark.parametrize(
    "asked",
    [
        QUESTION,
        REWORDED,
        "How do I reset 2 passwords?",
        "Tell me a joke",
        "How do I not reset my password?",
    ],
)
def test_explain_agrees_with_lookup(cache, asked):
    put(cache)
    explanation = cache.explain(QUESTION, asked)
    assert explanation.hit == cache.lookup(request(asked)).hit
    assert "margin" in str(explanation)


def test_a_closed_cache_bypasses(cache):
    put(cache)
    cache.close()
    assert reason(cache) == "closed"
