import json
import time

import pytest

from partcache import Reply, scope
from partcache._entry import NEVER
from tests.support.asking import QUESTION, REWORDED, put, request, status


def test_warm_up_stores_what_may_be_stored(cache):
    orders = [(request(f"Where is order {n}?"), f"Depot {n}.") for n in range(70)]
    assert cache.warm([*orders, (request(), "Link."), (request("Empty?"), "")], ttl=None) == 71
    assert cache.lookup(request("Where is order 69?")).text == "Depot 69."
    assert status(cache, REWORDED) == "semantic"
    assert {entry.expires_at for entry in cache.entries()} == {NEVER}


def test_warm_up_like_an_entry_joins_its_partition(cache):
    entry_id = cache.get_or_call(request("Hi", context="x"), lambda: "Hello").provenance.entry_id
    assert cache.warm([(QUESTION, "Link.")], like=entry_id) == 1
    assert [status(cache, q, context="x") for q in (QUESTION, REWORDED)] == ["exact", "semantic"]
    assert status(cache) == "miss"


def test_warm_up_without_a_tenant_is_an_error(make_cache):
    with pytest.raises(ValueError, match="no tenant"):
        make_cache().warm([(request(), "Link.")])


def test_an_export_moves_a_cache_to_a_server(make_cache, double):
    embedded, server = make_cache(), make_cache(url=double.url)
    with scope(tenant="acme", user="u", tags=["faq"], route="help"):
        put(embedded)
        put(embedded, "Call \udc00 it", Reply(data={"n": 2**70}, structured=True))
    put(embedded, tenant="globex")
    lines = list(embedded.export_entries(tenant="acme"))
    assert server.import_entries(lines) == 2
    assert list(server.export_entries(all_tenants=True)) == lines
    assert status(server, REWORDED, tenant="acme", user="u") == "semantic"
    server.import_entries(lines, ttl=5)
    assert all(entry.expires_at <= time.time() + 5 for entry in server.entries(tenant="acme"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda header, entry: [entry], "Line 1.*not a partcache export"),
        (lambda header, entry: [{"partcache_export": 2}, entry], "Line 1.*format 2"),
        (lambda header, entry: [header, entry | {"expires_at": "soon"}], "Line 2.*expires_at"),
        (lambda header, entry: [header, entry | {"used_at": float("nan")}], "Line 2.*times"),
        (lambda header, entry: [header, entry | {"question": "Other?"}], "Line 2.*question"),
        (lambda header, entry: [header, {"key": "x"}], "Line 2.*'reply' is missing"),
    ],
)
def test_a_bad_export_names_the_line_and_the_cause(make_cache, spoil, message):
    cache = make_cache(tenant="acme")
    put(cache)
    spoiled = spoil(*map(json.loads, cache.export_entries()))
    with pytest.raises(ValueError, match=message):
        cache.import_entries(map(json.dumps, spoiled))
    assert status(cache) == "exact"
