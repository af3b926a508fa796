"""Each helper passes on a sound cache and fails, usefully, on a broken one."""

from dataclasses import replace

import pytest
from langchain_core.language_models import FakeListChatModel
from llama_index.core.llms import MockLLM

from langchain_partcache import PartitionedSemanticCache
from llama_index_partcache import CachedLLM
from partcache import Reply, key_for, scope, testing
from tests.support.asking import QUESTION, REWORDED, request

PAIRS = [
    (QUESTION, REWORDED, True),
    ("How do I upgrade my plan?", "How do I downgrade my plan?", False),
    ("What does the dental plan cover?", "What does the vision plan cover?", False),
]


def fails(message):
    return pytest.raises(AssertionError, match=message)


def ask(cache, question=QUESTION, answer="Use the link."):
    return cache.get_or_call(request(question), lambda: answer)


def test_keys():
    def forgets_the_user(asked):
        return key_for(replace(asked, user=None))

    def counts_the_timeout(asked):
        return key_for(replace(asked, params={f"x{k}": v for k, v in asked.params.items()}))

    testing.assert_same_key(request(), request(f" {QUESTION}", params={"timeout": 3}))
    testing.assert_different_key(request(), request(user="u"))
    testing.assert_key_is_complete(request())
    with fails(r"differ in: params\.xtimeout"):
        testing.assert_same_key(request(), request(params={"timeout": 3}), key=counts_the_timeout)
    with fails("Both requests have the key"):
        testing.assert_different_key(request(), request(user="u"), key=forgets_the_user)
    with fails(r"^user does not change the key\.$"):
        testing.assert_key_is_complete(request(), key=forgets_the_user)
    with fails("timeout changes the key"):
        testing.assert_key_is_complete(request(), key=counts_the_timeout)


@pytest.mark.parametrize("interface", ["core", "langchain", "llama_index"])
def test_answers_of_every_interface_are_understood(semantic_cache, interface):
    cache = semantic_cache
    call = {
        "core": lambda question: ask(cache, question),
        "langchain": FakeListChatModel(
            responses=["Link."], cache=PartitionedSemanticCache(cache)
        ).invoke,
        "llama_index": CachedLLM(MockLLM(), cache).complete,
    }[interface]

    def as_tenant(tenant, question=QUESTION):
        with scope(tenant=tenant):
            return call(question)

    miss, hit = as_tenant("acme"), as_tenant("acme", REWORDED)
    testing.assert_miss(cache, miss)
    testing.assert_hit(cache, hit, "semantic")
    testing.assert_hit_equals_miss(miss, hit)
    testing.assert_tenants_isolated(as_tenant)


def test_a_wrong_outcome_shows_score_threshold_and_margin(make_semantic_cache, cache_tenant):
    loosely = "What do I do to reset my password?"
    timid, reckless = (
        make_semantic_cache(verifier=lambda *_, score=score: score, strictness=0.8)
        for score in (0.5, 1)
    )
    ask(timid), ask(reckless)
    with fails(r"0\.500 +strictness 0\.800 +margin -0\.300"):
        testing.assert_hit(timid, ask(timid, loosely))
    with fails(r"(?s)got semantic.*margin \+0\.200"):
        testing.assert_miss(reckless, ask(reckless, loosely))
    with fails(r"bypass \(no_tenant\)"), scope(tenant=None):
        testing.assert_miss(timid, ask(timid))
    with fails("no provenance"):
        testing.assert_hit(timid, "plain text")


def test_an_application_that_drops_the_tenant_is_caught(make_semantic_cache):
    shared, unscoped = make_semantic_cache(tenant="everyone"), make_semantic_cache()
    with fails("Only the tenant differed"):
        testing.assert_tenants_isolated(lambda tenant: ask(shared))
    with fails("nothing is proved"):
        testing.assert_tenants_isolated(lambda tenant: ask(unscoped))


def test_a_hit_that_was_altered_is_caught(semantic_cache, cache_tenant):
    miss = ask(semantic_cache, answer='{"city": "Oslo"}')
    hit = ask(semantic_cache)
    hit.reply = Reply('{"city":"Bergen"}')
    testing.assert_hit_equals_miss(miss, hit, by="structure")
    with fails("The text differs"):
        testing.assert_hit_equals_miss(miss, hit)
    hit.reply = Reply('{"town": "Oslo"}')
    with fails("town"):
        testing.assert_hit_equals_miss(miss, hit, by="structure")
    with fails("Expected a miss and a hit"):
        testing.assert_hit_equals_miss(miss, miss)


def test_a_wrong_hit_budget(make_semantic_cache):
    sound = make_semantic_cache(tenant="acme")
    testing.assert_wrong_hits_within(sound, PAIRS)
    assert list(sound.entries()) == []
    with fails(r"(?s)near misses were served.*vision plan.*margin"):
        reckless = make_semantic_cache(verifier=lambda *_: 1.0, similarity_floor=0)
        testing.assert_wrong_hits_within(reckless, PAIRS)
    with fails("Only 0 of 1"):
        testing.assert_wrong_hits_within(make_semantic_cache(exact_only=True), PAIRS)
