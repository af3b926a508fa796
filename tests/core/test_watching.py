import subprocess
import sys
import threading

import pytest
import tiktoken

from partcache import Reply, Usage, _tokens, scope
from tests.support.asking import QUESTION, REWORDED, eventually, put, request, status

LOOSELY = "What do I do to reset my password?"


def test_counts_tokens_and_money(make_cache):
    cache = make_cache(prices={"gpt-4o": {"input": 2, "output": 10}}, embedding_price=1)
    reply = Reply(
        "Use the link.", usage=Usage(100, 20, cache_read_tokens=10, cache_write_tokens=90)
    )
    with scope(tenant="acme", route="faq"):
        for question in (QUESTION, QUESTION, REWORDED):
            cache.get_or_call(request(question), lambda: reply)
    cache.get_or_call(request(), lambda: Reply("Hi", usage=Usage(cache_read_tokens=5)))
    stats = cache.stats()
    assert (stats.exact, stats.semantic, stats.miss, stats.bypass, stats.error) == (1, 1, 1, 1, 0)
    assert (
        stats.by_tenant["acme"] == stats.by_route["faq"] == {"miss": 1, "exact": 1, "semantic": 1}
    )
    assert stats.by_model["gpt-4o"]["bypass"] == stats.by_reason["no_tenant"]["bypass"] == 1
    assert (stats.tokens_saved, stats.hit_rate) == (240, 0.5)
    assert stats.money_saved == pytest.approx((2 * 400 - 14) / 1e6)
    assert stats.latency.keys() >= {"lookup", "fetch", "embed", "search", "verify", "store"}
    provider = stats.provider_cache
    assert (provider.read_tokens, provider.write_tokens, provider.breaks_even) == (15, 90, False)


def test_a_stalled_tiktoken_download_stalls_no_call(make_cache, monkeypatch):
    arrived = threading.Event()
    one_token_a_byte = tiktoken.Encoding(
        "bytes", pat_str=".", mergeable_ranks={bytes([n]): n for n in range(256)}, special_tokens={}
    )
    monkeypatch.setattr(tiktoken, "get_encoding", lambda _: arrived.wait() and one_token_a_byte)
    monkeypatch.setattr(_tokens, "_encodings", {})
    cache = make_cache(tenant="acme", token_encoding="o200k_base")

    def output_tokens():
        put(cache, answer="<|endoftext|>abc")
        return cache.lookup(request()).reply.usage.output_tokens

    assert output_tokens() == 4
    arrived.set()
    eventually(lambda: output_tokens() == 16)


def test_opentelemetry_gets_spans_and_metrics_without_private_text():
    program = f"""
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from partcache import Request, SemanticCache

reader, tracing = InMemoryMetricReader(), TracerProvider()
tracing.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
metrics.set_meter_provider(MeterProvider([reader]))
trace.set_tracer_provider(tracing)
cache = SemanticCache(tenant="acme")
for question in ({QUESTION!r}, {REWORDED!r}):
    cache.get_or_call(Request(question, model="gpt-4o"), lambda: "Use the link.")
print(reader.get_metrics_data().to_json())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    for expected in ('"partcache.status": "semantic"', "partcache.lookups", '"step": "embed"'):
        assert expected in output
    assert not any(private in output for private in ("password", "acme", "the link"))


def test_shadow_mode_serves_the_model_and_records_what_it_would_have(make_cache, location):
    cache = make_cache(tenant="acme", shadow=True, **location)
    put(cache, answer="Use the link.")
    result = cache.get_or_call(request(REWORDED), lambda: "Call your bank about the loan.")
    assert (result.status, result.provenance.reason) == ("miss", "shadow_semantic")
    assert result.text == "Call your bank about the loan."
    [pair] = cache.recorded_pairs()
    assert (pair.stored_question, pair.asked_question) == (QUESTION, REWORDED)
    assert (pair.cached_answer, pair.answers_agree) == ("Use the link.", False)
    assert [entry.question for entry in cache.entries()] == [QUESTION]


def test_an_audit_evicts_on_disagreement_and_estimates_the_wrong_rate(make_cache, location):
    cache = make_cache(tenant="acme", audit_rate=1, comparator=str.__eq__, **location)
    put(cache, answer="link")
    assert status(cache) == "exact"
    assert (
        cache.get_or_call(request(REWORDED), lambda: "link").provenance.reason == "audit_semantic"
    )
    assert status(cache) == "exact"
    cache.invalidate(entry_id=cache.lookup(request(REWORDED)).provenance.entry_id)
    assert cache.get_or_call(request(LOOSELY), lambda: "phone").text == "phone"
    assert [entry.question for entry in cache.entries()] == [LOOSELY]
    audit = cache.stats().audit
    assert (audit.compared, audit.wrong_rate) == (2, 0.5)
    assert audit.interval == pytest.approx((0.0945, 0.9055), abs=1e-3)


def test_close_calls_are_recorded_bounded_and_erased_with_their_tenant(make_cache, location):
    scores = iter([0.75, 0.85, 0.1, 0.79])
    settings = {"strictness": 0.8, "record_margin": 0.1, "max_recorded": 2}
    cache = make_cache(tenant="acme", verifier=lambda *_: next(scores), **settings, **location)
    put(cache)
    for opening in ("What do I do", "What steps are there", "Which way is there", "What is needed"):
        cache.lookup(request(f"{opening} to reset my password?"))
    cache._engine().parts.upkeep.run_round()
    recorded = sorted((pair.confidence, pair.accepted) for pair in cache.recorded_pairs())
    assert recorded == [(0.79, False), (0.85, True)]
    assert cache.clear() == 1
    assert list(cache.recorded_pairs()) == []
