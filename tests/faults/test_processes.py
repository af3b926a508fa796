"""Crashes, forks, second openers and full disks, on the embedded store."""

import multiprocessing
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import time
from itertools import count
from textwrap import dedent

import pytest

from partcache import SemanticCache, StoreError
from partcache._store import folder
from tests.support.asking import REWORDED, put, reason, request, status

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")

PRELUDE = """
import os, sys
from partcache import SemanticCache
from tests.support.asking import *
"""


def run(program, *arguments, **environment):
    command = [sys.executable, "-c", PRELUDE + dedent(program), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | environment
    )


def test_entries_hit_in_a_new_process(make_cache, tmp_path):
    assert run("put(SemanticCache(tenant='acme', path=sys.argv[1]))", tmp_path).returncode == 0
    cache = make_cache(tenant="acme", path=tmp_path)
    assert [status(cache), status(cache, REWORDED)] == ["exact", "semantic"]


def constant_embedder(texts):
    return [[1.0] * 8 for _ in texts]


def write_until_killed(path, first, acknowledgements):
    models = {"embedder": constant_embedder, "verifier": lambda *_: 0.0}
    cache = SemanticCache(path=path, ttl=None, **models)
    for number in count(first):
        put(cache, f"Order {number}?", f"Answer {number}.", tenant=f"t{number % 5}")
        os.write(acknowledgements, b".")
        if number % 8 == 0:  # an erasure copies the shard, so kills land in that too
            put(cache, tenant="erased")
            cache.clear(tenant="erased")


def test_every_acknowledged_entry_survives_100_kills(tmp_path):
    program = """
        from tests.faults.test_processes import kill_repeatedly
        kill_repeatedly(sys.argv[1], 100)
    """
    outcome = run(program, tmp_path)
    assert outcome.returncode == 0, outcome.stderr


def kill_repeatedly(path, times):
    chance, acknowledged = random.Random(1), 0
    for _ in range(times):
        reading, writing = os.pipe()
        writer = multiprocessing.get_context("fork").Process(
            target=write_until_killed, args=(path, acknowledged, writing)
        )
        writer.start()
        os.close(writing)
        with open(reading, "rb", buffering=0) as pipe:
            assert pipe.read(1), "the store did not reopen"
            time.sleep(chance.choice([0.002, 0.01, 0.15]) * chance.random())
            writer.kill()
            writer.join()
            assert writer.exitcode == -signal.SIGKILL
            acknowledged += 1 + len(pipe.readall())
    with SemanticCache(path=path, exact_only=True) as cache:
        for number in range(acknowledged):
            asked = request(f"Order {number}?", tenant=f"t{number % 5}")
            assert cache.lookup(asked).text == f"Answer {number}."
        for entry in cache.entries(all_tenants=True):
            assert entry.tenant == "erased" or entry.reply.text[7:-1] == entry.question[6:-1]


@pytest.mark.parametrize(
    ("where", "in_child"),
    [("temporary", "miss semantic"), ("path", "bypass bypass"), ("url", "semantic semantic")],
)
def test_a_fork_neither_hangs_nor_harms_the_parent(tmp_path, double, where, in_child):
    program = """
        where, place = sys.argv[1:]
        cache = SemanticCache(tenant="acme", **{} if where == "temporary" else {where: place})
        put(cache)
        assert status(cache, "What do I do to reset my password?") == "semantic"
        for _ in range(2):
            if os.fork() == 0:
                before = status(cache, REWORDED)
                cache.store(request(), "Use the link.")
                print(before, status(cache, REWORDED), flush=True)
                sys.exit()
            assert os.wait()[1] == 0
        for number in range(300):
            put(cache, f"Order {number}?")
        assert len(list(cache.entries())) == 301
        if where == "path":
            reading, writing = os.pipe()
            if os.fork() == 0:  # a child that outlives the cache must not keep it locked
                os.close(writing)
                print("waiting", flush=True)
                os.read(reading, 1)
                sys.exit()
            import time; time.sleep(1)
            cache.close()
            assert len(list(SemanticCache(tenant="acme", path=place).entries())) == 301
    """
    outcome = run(program, where, double.url if where == "url" else tmp_path)
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stdout.splitlines()[:2] == [in_child] * 2
    assert ("url=" in outcome.stderr) == (where == "path")


def test_a_second_process_is_refused_and_the_owner_unharmed(make_cache, tmp_path):
    owner = make_cache(tenant="acme", path=tmp_path)
    put(owner)
    refusal = run("SemanticCache(path=sys.argv[1], exact_only=True)", tmp_path).stderr
    assert "held by another process" in refusal
    assert "url=" in refusal
    put(owner, "Order 1?")
    owner.close()
    assert len(list(make_cache(tenant="acme", path=tmp_path).entries())) == 2


def test_a_set_up_cell_can_run_again(make_cache, tmp_path):
    path = tmp_path / "cache"
    first = make_cache(tenant="acme", path=path)
    put(first)
    second = make_cache(tenant="acme", path=path)
    first.close()
    assert status(second) == "exact"
    shutil.rmtree(path)
    third = make_cache(tenant="acme", path=path)
    second.close()
    assert status(third) == "miss"
    put(third)
    assert status(make_cache(tenant="acme", path=path)) == "exact"


def test_temporary_stores_are_removed_even_after_a_kill(tmp_path):
    def stores():
        return list(tmp_path.glob("partcache-store-*"))

    run("cache = SemanticCache(exact_only=True); os.kill(os.getpid(), 9)", TMPDIR=str(tmp_path))
    [abandoned] = stores()
    assert stat.S_IMODE(abandoned.stat().st_mode) == 0o700
    program = """
        first, second = (SemanticCache(tenant="acme", exact_only=True) for _ in "ab")
        put(first)
        first._engine().parts.upkeep.run_round()
    """
    assert run(program, TMPDIR=str(tmp_path)).returncode == 0
    assert stores() == []


def test_a_cache_folder_is_private(make_cache, tmp_path):
    path = tmp_path / "cache"
    put(make_cache(tenant="acme", path=path))
    assert not any(item.stat().st_mode & 0o077 for item in (path, *path.iterdir()))


def test_a_nearly_full_disk_stops_writes_but_not_hits(make_cache, monkeypatch, caplog):
    cache = make_cache(tenant="acme")
    put(cache)
    with monkeypatch.context() as full:
        usage = shutil.disk_usage(".")._replace(free=folder.RESERVED_BYTES - 1)
        full.setattr(shutil, "disk_usage", lambda _: usage)
        assert not cache.store(request("Order 1?"), "x")
        assert "nearly full" in caplog.text
        assert status(cache, REWORDED) == "semantic"
        with pytest.raises(StoreError, match="are removed, but their text may still be"):
            cache.clear()
        assert status(cache) == "miss"
    put(cache, "Order 1?")
    assert reason(cache, "Order 1?") == "same_key"


def test_a_store_is_not_loaded_without_room_for_its_sparse_files(make_cache, tmp_path, monkeypatch):
    make_cache(path=tmp_path, exact_only=True).close()
    usage = shutil.disk_usage(".")._replace(free=folder.RESERVED_BYTES)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(StoreError, match="nearly full"):
        make_cache(path=tmp_path)


def test_damaged_settings_are_named(make_cache, tmp_path):
    make_cache(path=tmp_path, exact_only=True).close()
    (tmp_path / "partcache.json").write_text("{")
    with pytest.raises(StoreError, match=r"partcache\.json is damaged"):
        make_cache(path=tmp_path)


def test_files_stay_bounded_under_endless_writes(make_cache, tmp_path):
    cache = make_cache(tenant="acme", path=tmp_path, max_entries=200, exact_only=True)
    sizes = []
    for lap in range(4):
        cache.warm((request(f"Order {lap}-{n}?"), "x" * 500) for n in range(2500))
        cache._engine().parts.upkeep.run_round()
        sizes.append(sum(path.stat().st_blocks for path in tmp_path.rglob("*")))
    assert 190 <= len(list(cache.entries())) <= 200
    assert sizes[-1] < 1.5 * sizes[0]
