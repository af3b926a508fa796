from datetime import UTC, datetime

import pytest
import time_machine

from partcache import Reply, scope
from partcache._store import Where
from tests.support.asking import QUESTION, REWORDED, eventually, put, request, status


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 3, 5, 22, 50, tzinfo=UTC)) as traveller:
        yield traveller


def order(number):
    return f"Where is order {number}?"


def stored(cache, **selector):
    return sorted(entry.question for entry in cache.entries(**selector))


def test_hits_never_renew_the_ttl(make_cache, location, clock):
    cache = make_cache(tenant="acme", ttl=60, **location)
    put(cache)
    clock.shift(50)
    assert [status(cache), status(cache, REWORDED)] == ["exact", "semantic"]
    with scope(ttl=30):
        assert status(cache) == "miss"
    clock.shift(11)
    assert [status(cache), status(cache, REWORDED)] == ["miss", "miss"]
    parts = cache._engine().parts
    parts.upkeep.run_round()
    assert parts.store.count(Where()) == 0


def test_today_ends_at_midnight_in_the_configured_zone(make_cache, clock):
    paris, utc = make_cache(tenant="a", timezone="Europe/Paris"), make_cache(tenant="a")
    question = "Who is on call today?"
    put(utc, question)
    put(paris, question)
    slow = paris.lookup(request("What is due today?"))
    clock.shift(11 * 60)
    paris.store(slow, "Yesterday's list.")
    assert [status(paris, question), status(utc, question)] == ["miss", "exact"]
    assert status(paris, "What is due today?") == "miss"


def test_a_question_about_now_is_not_served_an_older_answer(make_cache, clock):
    cache = make_cache(tenant="acme", verifier=lambda *_: 1.0)
    put(cache, "How long is the queue?")
    assert status(cache, "How long is the queue right now?") == "semantic"
    clock.shift(600)
    assert status(cache, "How long is the queue right now?") == "miss"


def test_the_least_recently_used_go_first(make_cache, location):
    cache = make_cache(tenant="acme", max_entries=3, exact_only=True, **location)
    for number in range(3):
        put(cache, order(number))
    assert status(cache, order(0)) == "exact"
    put(cache, order(3))
    eventually(lambda: stored(cache) == [order(0), order(2), order(3)])


def test_a_tenants_cap_protects_the_others(make_cache, location):
    cache = make_cache(max_entries=6, max_entries_per_tenant=4, exact_only=True, **location)
    put(cache, tenant="quiet")
    for number in range(20):
        put(cache, order(number), tenant="busy")
    eventually(lambda: len(stored(cache, tenant="busy")) == 4)
    assert status(cache, tenant="quiet") == "exact"


def test_a_smaller_client_evicts_nothing_until_it_resizes(make_cache, location, tmp_path, caplog):
    shared = {"tenant": "acme", "exact_only": True} | (location or {"path": tmp_path})
    large = make_cache(max_entries=50, **shared)
    large._engine().parts.upkeep.run_round()
    small = make_cache(max_entries=2, **shared)
    for number in range(10):
        put(small, order(number))
    small._engine().parts.upkeep.run_round()
    assert len(stored(large)) == 10
    assert "max_entries=50" in caplog.text
    small.resize(4)
    assert len(stored(large)) == 4


@pytest.mark.parametrize(
    "selector",
    [{"user": "u"}, {"model": "old"}, {"prompt_version": 7}, {"tag": "faq"}, {"older_than": 50}],
)
def test_invalidate_selects_inside_one_tenant(make_cache, location, clock, selector):
    cache = make_cache(**location)
    for tenant in ("acme", "globex"):
        with scope(tenant=tenant, user="u", prompt_version="7", tags=["faq", "x"]):
            put(cache, order(1), model="old")
    clock.shift(60)
    with scope(tenant="acme"):
        put(cache, order(2))
        assert cache.invalidate(dry_run=True, **selector) == cache.invalidate(**selector) == 1
        assert stored(cache) == [order(2)]
    assert cache.invalidate(all_tenants=True, **selector) == 1


def test_a_bad_answer_is_removed_by_its_id(cache):
    put(cache)
    put(cache, order(1))
    entry_id = cache.lookup(request(REWORDED)).provenance.entry_id
    assert cache.invalidate(entry_id=entry_id, tenant="globex") == 0
    assert cache.invalidate(entry_id=entry_id) == 1
    assert [status(cache, REWORDED), status(cache, order(1))] == ["miss", "exact"]
    cache.discard(cache.lookup(request(order(1))))
    assert stored(cache) == []


@pytest.mark.parametrize(
    "selector",
    [
        {},
        {"all_tenants": True},
        {"tenant": None},
        {"tenant": "acme", "user": None},
        {"tenant": "acme", "tag": ""},
        {"tenant": "acme", "tags": "x"},
        {"tenant": "acme", "entry_id": "7"},
        {"tenant": "acme", "all_tenants": True},
        {"model": "gpt-4o"},
    ],
    ids=str,
)
def test_a_doubtful_selector_removes_nothing(make_cache, selector):
    cache = make_cache()
    put(cache, tenant="acme")
    with pytest.raises((ValueError, TypeError)):
        cache.invalidate(**selector)
    with pytest.raises(ValueError, match="No tenant"):
        cache.clear()
    assert status(cache, tenant="acme") == "exact"


def test_a_call_in_flight_does_not_write_back(cache):
    def slow_model(tenant):
        cache.clear(tenant=tenant)
        return "stale"

    cache.get_or_call(request(), lambda: slow_model("acme"))
    asked = request()
    assert not cache.lookup(asked).hit
    assert not cache.store(asked, slow_model("acme"))
    cache.get_or_call(request(), lambda: slow_model("globex"))
    assert status(cache) == "exact"


def test_erasure_leaves_no_prompt_on_disk(make_cache, tmp_path):
    def on_disk(text):
        return any(text in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    cache = make_cache(path=tmp_path)
    put(cache, "Where is parcel zq7kx93wv?", tenant="acme", user="leaver")
    put(cache, tenant="acme", user="stayer")
    assert on_disk(b"zq7kx93wv")
    assert cache.invalidate(tenant="acme", user="leaver") == 1
    assert not on_disk(b"zq7kx93wv")
    assert status(cache, REWORDED, tenant="acme", user="stayer") == "semantic"


def test_a_new_model_version_retires_older_answers_without_thrashing(
    make_cache, location, tmp_path
):
    first, second = (make_cache(tenant="acme", **(location or {"path": tmp_path})) for _ in "ab")

    def answer(cache, number, version):
        return cache.store(request(order(number)), Reply("ok", model_version=version))

    assert answer(first, 0, "may")
    put(first, model="another")
    assert answer(second, 1, "june")
    assert [status(first, order(0)), status(first, model="another")] == ["miss", "exact"]
    first._engine().parts.upkeep.run_round()
    for number in range(2, 60, 2):
        assert [answer(first, number, "may"), answer(first, number + 1, "june")] == [False, True]
    assert status(first, order(1)) == "exact"

    rolled_back = [answer(first, number, "may") for number in range(100, 125)]
    assert rolled_back == [False] * 19 + [True] * 6
    assert status(first, order(1)) == "miss"


def test_a_probe_finds_drift_that_no_version_reports(cache):
    probes = [request("What is the capital of Peru?"), request("Can I return shoes?")]
    answers = dict(zip(probes, ["Lima is the capital.", "Yes, you can return them."], strict=True))
    put(cache)
    assert cache.check_drift(probes, answers.get).compared == 0
    answers[probes[0]] = "The capital is Lima."
    steady = cache.check_drift(probes, answers.get)
    assert (steady.compared, steady.drifted, stored(cache)) == (2, False, [QUESTION])
    answers[probes[1]] = "No, you can't return them."
    moved = cache.check_drift(probes, answers.get)
    assert (moved.changed, moved.drifted, stored(cache)) == (("Can I return shoes?",), True, [])
    assert not cache.check_drift(probes, answers.get).drifted
