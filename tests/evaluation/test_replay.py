import time

import numpy as np
import pytest

from partcache import ModelError, scope
from partcache._evaluation import sweep
from partcache._evaluation.ledger import Vectors
from partcache._files import read_pairs
from partcache.evaluation import replay, same_text
from tests.evaluation.traffic import (
    MODELS,
    OTHER,
    RESET,
    SURE,
    UNSURE,
    embed,
    labelled,
    verify,
    write,
)
from tests.support.asking import put

DAY = 86_400
MIXED = [
    {"prompt": RESET, "group": "reset", "route": "faq"},
    {"prompt": RESET, "group": "reset", "route": "faq"},
    {"prompt": SURE, "group": "reset", "route": "faq"},
    {"prompt": SURE, "group": "reset", "route": "faq"},
    {"prompt": "how could I reset my password", "group": "policy", "route": "help"},
    {"prompt": UNSURE, "group": "reset"},
    {"prompt": OTHER, "group": "invoices"},
    {"prompt": OTHER, "temperature": 1},
]


@pytest.fixture
def played(tmp_path):
    return lambda rows, **options: replay(write(tmp_path / "log.jsonl", rows), **MODELS | options)


def outcomes(tally):
    return tally.exact, tally.semantic, tally.miss, tally.bypass


def at(settings, threshold):
    return next((s.right, s.wrong) for s in settings if s.threshold == threshold)


def test_it_counts_hits_wrong_hits_routes_and_reasons(played):
    found = played(MIXED)
    assert outcomes(found.total) == (1, 3, 3, 1)
    assert (found.total.judged, found.total.wrong) == (3, 1)
    assert {name: (*outcomes(t), t.wrong) for name, t in found.routes.items()} == {
        "faq": (1, 2, 1, 0, 0),
        "help": (0, 1, 0, 0, 1),
        "": (0, 0, 2, 1, 0),
    }
    assert found.misses == {"no_candidate": 2, "low_confidence": 1}
    assert found.bypasses == {"temperature": 1}
    assert [(c.stored_line, c.asked_line) for c in found.wrong_hits] == [(1, 5)]
    assert [c.confidence for c in found.barely_served] == [0.92, 0.97]
    assert [(c.asked, c.same) for c in found.barely_refused] == [(UNSURE, True)]


def test_the_sweep_counts_each_wording_once_at_every_setting(played):
    found = played(MIXED).sweep
    assert (found.new_wordings, found.sampled) == (5, 5)
    by_strictness = [at(found.by_strictness, level) for level in (0.98, 0.96, 0.9, 0.8)]
    assert by_strictness == [(0, 0), (1, 0), (1, 1), (2, 1)]
    assert [at(found.by_cosine, cosine) for cosine in (0.85, 0.8)] == [(0, 0), (2, 1)]


def test_cosine_ignores_identifiers_but_not_tenants_and_embeds_nothing_again(played):
    embedded = []

    def counting(texts):
        embedded.extend(texts)
        return embed(texts)

    rows = [
        {"prompt": f"where is my order number {number}", "group": number, "tenant": tenant}
        for number, tenant in ((4411, "acme"), (4412, "acme"), (4413, "globex"))
    ]
    found = played(rows, embedder=counting)
    assert outcomes(found.total) == (0, 0, 3, 0)
    assert at(found.sweep.by_cosine, 0.7) == (0, 1)
    assert sum("order" in text for text in embedded) == 3


def test_the_nearest_entry_is_the_one_that_a_full_search_finds():
    random = np.random.default_rng(0)
    numbers, vectors = np.arange(300), random.random((300, 8), np.float32)
    every = Vectors(numbers, random.integers(3, size=300), numbers + 40, vectors)
    blocks = [Vectors(*(part[start : start + 64] for part in every)) for start in numbers[::64]]
    for asked, (found, similarity) in enumerate(sweep._nearest(every, blocks)):
        live = range(max(0, asked - 39), asked)
        visible = [i for i in live if every.partitions[i] == every.partitions[asked]]
        if visible:
            assert found == max(visible, key=lambda i: vectors[i] @ vectors[asked])
        else:
            assert similarity == -1


def test_a_long_log_is_sampled_for_the_sweep_only(played, monkeypatch):
    monkeypatch.setattr(sweep, "SAMPLE_SIZE", 20)
    found = played({"prompt": pair[side]} for pair in labelled(30, "can", True) for side in "ab")
    assert (found.sweep.new_wordings, found.sweep.sampled, found.total.requests) == (60, 20, 60)
    assert "a random 20 of the 60" in found.html()


def test_savings_are_those_of_the_calls_that_were_spared(played):
    rows = [
        {"prompt": RESET, "model": model, "input_tokens": sent, "output_tokens": 10 * sent}
        for model in ("big", "small")
        for sent in (7, 100)
    ]
    prices = {"big": {"input": 2, "output": 10}}
    found = played(rows, prices=prices)
    assert (found.total.input_tokens_saved, found.total.output_tokens_saved) == (200, 2000)
    assert found.total.money_saved == pytest.approx(0.0102)
    assert "Hits on a model with no price, not counted as money: 1." in found.notes
    priced = played(rows, prices=prices | {"*": {"input": 1, "output": 1}})
    assert priced.total.money_saved == pytest.approx(0.0113)


def test_answers_judge_hits_where_there_are_no_groups(played):
    answers = {RESET: "Use the link.", SURE: "use  the LINK.", RESET.replace("do", "could"): "No."}
    rows = [{"prompt": prompt, "answer": answer} for prompt, answer in answers.items()]
    rows += [{"prompt": SURE}, {"prompt": RESET, "answer": "Ask an admin."}]
    for options in ({}, {"comparator": same_text}):
        found = played(rows, **options)
        assert (found.total.semantic, found.total.judged, found.total.wrong) == (3, 2, 1)
        assert "1 of the first 1 exact repeats disagree" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ({"choices": [{"message": {"content": "Use"}, "finish_reason": "length"}]}, (0, 0, 3, 0)),
        ({"choices": [{"message": {}, "finish_reason": "tool_calls"}]}, (1, 0, 2, 0)),
        ({"response_format": {"type": "json_object"}}, (1, 0, 2, 0)),
    ],
)
def test_replies_that_the_cache_would_not_share_are_not_shared(played, first, expected):
    found = played({"prompt": prompt} | first for prompt in (RESET, SURE, RESET))
    assert outcomes(found.total) == expected


def test_entries_age_by_the_clock_of_the_log(played):
    start = 20_000 * DAY
    asked = ((RESET, 0), (SURE, 3000), (UNSURE, 3601), (RESET, 9000), (RESET, 9001))
    rows = [{"prompt": prompt, "time": start + after} for prompt, after in asked]
    found = played(rows)
    assert outcomes(found.total) == (1, 1, 3, 0)
    assert found.sweep.by_cosine[-1].hits == 1
    assert outcomes(played(rows, ttl=None).total) == (2, 1, 2, 0)
    with pytest.raises(ValueError, match="Sort the log"):
        played(rows[::-1])


def test_an_answer_about_today_ends_with_the_day_of_the_log(played):
    midnight = 20_000 * DAY
    rows = [{"prompt": "what is on today", "time": midnight + after} for after in (-20, -10, 10)]
    assert outcomes(played(rows).total) == (1, 0, 2, 0)


def test_production_settings_do_not_reach_it(played, make_cache, tmp_path, monkeypatch, double):
    production = make_cache(path=tmp_path / "live", tenant="acme", **MODELS)
    put(production, OTHER)
    variables = {"TENANT": "acme", "SHADOW": "1", "TIMEOUT": "0.001", "TTL": "0.001"}
    for name, value in variables.items():
        monkeypatch.setenv(f"PARTCACHE_{name}", value)

    def slow(asked, stored):
        time.sleep(0.02)
        return verify(asked, stored)

    for name, location in (("PARTCACHE_PATH", tmp_path / "live"), ("PARTCACHE_URL", double.url)):
        monkeypatch.setenv(name, str(location))
        with scope(tenant="globex", bypass=True):
            assert outcomes(played(MIXED, verifier=slow).total) == (1, 3, 3, 1)
    assert [entry.question for entry in production.entries(all_tenants=True)] == [OTHER]
    assert not double.requests
    with pytest.raises(TypeError, match="take no path"):
        played(MIXED, path=tmp_path / "live")


def test_a_failing_part_stops_it_instead_of_counting_as_misses(played):
    with pytest.raises(ModelError, match="verifier_error"):
        played(MIXED, verifier=lambda asked, stored: 1 / 0)


def test_its_pairs_are_ready_to_calibrate(played, tmp_path):
    assert played(MIXED).write_pairs(tmp_path / "pairs.csv") == 3
    assert {(p.a, p.b, p.same, p.route) for p in read_pairs(tmp_path / "pairs.csv")} == {
        (RESET, SURE, True, "faq"),
        (RESET, "how could I reset my password", False, "help"),
        (RESET, UNSURE, True, None),
    }
