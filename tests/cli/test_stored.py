import subprocess
import sys

import pytest

from partcache import Request, SemanticCache
from tests.cli.conftest import ORDER, RESET
from tests.support.qdrant_double import QdrantDouble

UNKNOWN_ID = "00000000-0000-4000-8000-000000000000"


def test_stats(cli, at, filled):
    stats = cli("stats", *at, "--json").json
    assert stats["entries"] == 3
    assert stats["by_tenant"] == {"acme": 2, "globex": 1}
    assert stats["by_model"] == {"small": 2, "large": 1}
    assert (stats["by_prompt_version"], stats["by_route"]) == ({"v2": 1}, {"shop": 1})
    assert cli("stats", *at, "--tenant", "globex").out.split()[:2] == ["Entries", "1"]


def test_stats_of_nothing(cli, at, filled):
    outcome = cli("stats", *at, "--tenant", "nobody", "--json")
    assert (outcome.code, outcome.json["entries"], outcome.json["oldest"]) == (0, 0, None)


def test_list_shows_the_newest_first(cli, at, filled):
    outcome = cli("list", *at, "--limit", 2, "--json")
    assert [(e["tenant"], e["question"]) for e in outcome.json] == [
        ("globex", RESET),
        ("acme", ORDER),
    ]
    assert "--limit" in outcome.err
    assert cli("list", *at, "--tag", "none").failed(1, "No entry")


def test_show(cli, at, filled):
    [listed] = cli("list", *at, "--user", "ann", "--json").json
    assert cli("show", listed["id"], *at, "--json").json["reply"]["text"] == "In Leeds."
    assert f"Question\n  {ORDER}\n\nAnswer\n  In Leeds.\n" in cli("show", listed["id"], *at).out
    assert cli("show", UNKNOWN_ID, *at).failed(1, "no entry")
    assert cli("show", "7", *at).failed(2, "not an entry id")


def test_the_environment_names_the_cache_and_the_tenant(cli, place, filled, monkeypatch):
    for name, value in (place | {"tenant": "globex"}).items():
        monkeypatch.setenv(f"PARTCACHE_{name.upper()}", str(value))
    assert cli("stats", "--json").json["by_tenant"] == {"globex": 1}
    assert cli("stats", "--all-tenants", "--json").json["entries"] == 3
    assert cli("invalidate").failed(2, "Nothing is selected")
    assert cli("invalidate", "--model", "small", "--json").json["removed"] == 1


def test_stored_text_stays_text(cli, tmp_path):
    text = "Hi \x1b]0;title\x07 \u202eevil\r\x9b2J"
    with SemanticCache(path=tmp_path, exact_only=True) as cache:
        assert cache.store(Request(text, model=text, tenant=text), text)
        [entry] = cache.entries(all_tenants=True)
    for command in (["list"], ["show", entry.id], ["show", entry.id, "--json"], ["export", "-"]):
        out = cli(*command, "--path", tmp_path).out
        assert "evil" in out
        assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "command",
    [
        ["stats"],
        ["list"],
        ["show", UNKNOWN_ID],
        ["export", "-"],
        ["invalidate", "--tenant", "acme"],
        ["warm", "answers.csv", "--like", UNKNOWN_ID],
    ],
)
def test_a_mistyped_place_is_not_created(cli, command, tmp_path, double):
    assert cli(*command, "--path", tmp_path / "typo").failed(3, "no cache at")
    assert cli(*command, "--path", tmp_path).failed(3, "no cache at")
    assert cli(*command, "--url", double.url).failed(3, "no collection 'partcache'")
    assert not list(tmp_path.iterdir())
    assert not double.created


def test_reading_changes_no_limit_and_loads_no_model(cli, at, place, filled, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("PARTCACHE_MAX_ENTRIES", "9000")
        patch.setenv("PARTCACHE_EMBEDDER_PATH", str(tmp_path / "no-models"))
        assert cli("stats", *at, "--json").json["max_entries"] == 50
    with SemanticCache(**place, exact_only=True) as cache:
        assert cache.max_entries == 50


def test_any_vector_size_fits(cli, at, place):
    with SemanticCache(**place, embedder=lambda texts: [[1, len(t)] for t in texts]) as cache:
        assert cache.store(Request(RESET, model="m", tenant="acme"), "Use the link.")
    assert cli("stats", *at, "--json").json["entries"] == 1


def test_a_path_that_a_program_holds(make_cache, tmp_path):
    cache, request = make_cache(path=tmp_path, exact_only=True), Request("a", model="m", tenant="t")
    assert cache.store(request, "b")
    command = [sys.executable, "-m", "partcache", "list", "--path", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "held by another process" in done.stderr
    assert cache.lookup(request).hit


@pytest.mark.parametrize("fault", ["down", "garbage", 500])
def test_a_failing_server(cli, double, fault):
    double.fault = fault
    assert cli("stats", "--url", double.url).failed(3, "Qdrant failed")


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_the_key_comes_from_the_environment(cli, monkeypatch):
    with QdrantDouble(api_key="right") as server:
        SemanticCache(url=server.url, api_key="right", exact_only=True).close()
        assert cli("stats", "--url", server.url).failed(3, "PARTCACHE_API_KEY")
        monkeypatch.setenv("PARTCACHE_API_KEY", "right")
        assert cli("stats", "--url", server.url).code == 0
