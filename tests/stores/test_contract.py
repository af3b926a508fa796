"""What every store must do. Set QDRANT_URL to run it on a real server too, over REST and gRPC."""

import os
from uuid import UUID, uuid4

import pytest
from qdrant_client import AsyncQdrantClient, QdrantClient

from partcache import StoreError
from partcache._options import Options
from partcache._store import Point, Where, scan
from partcache._store.opening import open_store

SERVER = os.environ.get("QDRANT_URL")
SIZE = 8
KINDS = ["embedded", "local_mode", "async_local_mode", "double", "async_client_on_double"]
KINDS += ["rest", "grpc"] if SERVER else []
EVERYTHING = Where()


@pytest.fixture(params=KINDS)
def options(request, tmp_path):
    kind = request.param
    if kind in ("rest", "grpc"):
        name, key = f"partcache-test-{uuid4().hex}", os.environ.get("QDRANT_API_KEY")
        yield Options.of(url=SERVER, api_key=key, collection=name, prefer_grpc=kind == "grpc")
        QdrantClient(url=SERVER, api_key=key).delete_collection(name)
    elif kind == "embedded":
        yield Options.of(path=tmp_path)
    elif kind.endswith("local_mode"):
        yield Options.of(
            client=(QdrantClient if kind == "local_mode" else AsyncQdrantClient)(":memory:")
        )
    elif kind == "double":
        yield Options.of(url=request.getfixturevalue("double").url)
    else:
        url = request.getfixturevalue("double").url
        yield Options.of(client=AsyncQdrantClient(url=url, check_compatibility=False))


@pytest.fixture
def store(options):
    opened = open_store(options, SIZE, forked=False)
    yield opened
    opened.close()


def point(number, direction=None, **payload):
    defaults = {"tenant": "acme", "bucket": "b", "expires_at": 100.0, "used_at": float(number)}
    vector = direction and [*direction, *[0.0] * (SIZE - len(direction))]
    return Point(str(UUID(int=number)), defaults | payload, vector)


def numbers(points):
    return [UUID(getattr(p, "id", p)).int for p in points]


def search(store, where, limit=5, floor=0.0):
    return store.search(point(0, [1.0]).vector, where, limit, floor)


def test_points_come_back_by_id_with_or_without_a_vector(store):
    stored = [point(1, [1.0], text="naïve 🙂 \0", tags=["x"], user=None), point(2)]
    store.put(stored)
    found = sorted(store.get([point(n).id for n in (1, 2, 3)]))
    assert [(p.id, p.payload) for p in found] == [(p.id, p.payload) for p in stored]


def test_a_write_replaces_the_whole_point(store):
    store.put([point(1, [1.0], old="yes")])
    store.put([point(1, bucket=None)])
    assert "old" not in store.get([point(1).id])[0].payload
    assert search(store, Where(equal={"bucket": "b"})) == []
    assert store.count(EVERYTHING) == 1


def test_search_is_ordered_limited_and_floored(store):
    store.put([point(1, [0.6, 0.8]), point(2, [1.0]), point(3, [0.8, 0.6]), point(4, [0.0, 1.0])])
    where = Where(equal={"bucket": "b"})
    found = search(store, where, floor=0.5)
    assert numbers(found) == [2, 3, 1]
    assert [p.score for p in found] == pytest.approx([1.0, 0.8, 0.6], abs=0.002)
    assert numbers(search(store, where, limit=2)) == [2, 3]


def test_nearer_points_outside_the_filter_hide_nothing(store):
    outside = [{"bucket": "other"}, {"tenant": "globex"}, {"expires_at": 50.0}] * 3
    store.put([point(n, [1.0], **fields) for n, fields in enumerate(outside, 1)])
    store.put([point(99, [0.8, 0.6])])
    where = Where(equal={"bucket": "b", "tenant": "acme"}, above={"expires_at": 50.0})
    assert numbers(search(store, where, limit=2)) == [99]


@pytest.mark.parametrize(
    ("where", "selected"),
    [
        (Where(equal={"tenant": "*"}), [3]),
        (Where(equal={"tenant": "acme", "user": "u"}), [1]),
        (Where(equal={"tags": "y"}), [2]),
        (Where(at_most={"used_at": 2.0}), [1, 2]),
        (Where(above={"used_at": 2.0}), [3]),
        (Where(equal={"tenant": "acme"}, ids=[point(2).id, point(3).id]), [2]),
        (EVERYTHING, [1, 2, 3]),
    ],
)
def test_count_scan_delete_and_matches_agree(store, where, selected):
    points = [point(1, user="u"), point(2, tags=["x", "y"]), point(3, tenant="*", user="u")]
    store.put(points)
    assert store.count(where) == len(selected)
    assert numbers(scan(store, where)) == numbers(filter(where.matches, points)) == selected
    store.delete(where)
    assert numbers(scan(store, EVERYTHING)) == [n for n in (1, 2, 3) if n not in selected]


def test_a_quick_count_of_one_condition_is_exact(store):
    store.put([point(n, kind="answer" if n % 3 else "pair") for n in range(1, 301)])
    store.put([point(n, kind="answer") for n in (1, 2, 3)])
    store.delete(Where(at_most={"used_at": 30.0}))
    assert store.count(Where(equal={"kind": "answer"}), exact=False) == 180
    assert len(list(scan(store, EVERYTHING))) == 270


def test_touch_reorders_and_revives_nothing(store):
    store.put([point(n) for n in (1, 2, 3)])
    store.touch([point(1).id, point(7).id], 50.0)
    assert numbers(store.least_used(EVERYTHING, 5)) == [2, 3, 1]


def test_maintenance_keeps_every_live_point(store):
    store.put([point(n, [1.0, n / 1000]) for n in range(1, 201)])
    store.delete(Where(above={"used_at": 150.0}))
    store.maintain(scrub=True)
    assert store.count(EVERYTHING) == 150
    assert len(search(store, Where(equal={"bucket": "b"}))) == 5


def test_settings_are_merged_and_kept(store, options):
    store.update_settings({"max_entries": 7})
    store.update_settings({"versions_x": ["a", "b"]})
    other = open_store(options, None, forked=False)
    expected = {"format": 1, "vector_size": SIZE, "max_entries": 7, "versions_x": ["a", "b"]}
    assert other.settings().items() >= expected.items()
    other.close()


def test_a_mismatch_is_refused_and_changes_nothing(store, options):
    store.put([point(1)])
    with pytest.raises(StoreError, match=r"size 8.*size 16"):
        open_store(options, 16, forked=False)
    store.update_settings({"format": 2})
    with pytest.raises(StoreError, match="format 2"):
        open_store(options, SIZE, forked=False)
    assert store.count(EVERYTHING) == 1
