import json
import time

import pytest
from langchain_core.language_models import ParrotFakeChatModel

from langchain_partcache import PartitionedSemanticCache
from partcache import Request, SemanticCache
from tests.cli.conftest import ORDER, RESET, RESET_REWORDED


@pytest.fixture
def answers(tmp_path):
    def save(content=f"Question;Answer\n{RESET};Use the link.\n"):
        (tmp_path / "answers.csv").write_text(content)
        return tmp_path / "answers.csv"

    return save


@pytest.fixture
def export(cli, at, filled, tmp_path):
    path = tmp_path / "export.jsonl"
    assert cli("export", path, *at, "--json").json == {"exported": 3}
    return path


def served(place, tenant="acme"):
    with SemanticCache(**place) as cache:
        result = cache.lookup(Request(RESET_REWORDED, model="small", tenant=tenant))
        return result.status, result.text


def test_an_export_moves_a_cache_to_a_server(cli, export, double):
    assert export.stat().st_mode & 0o777 == 0o600
    outcome = cli("import", export, "--url", double.url, "--collection", "moved", "--json")
    assert outcome.json == {"stored": 3, "skipped": {}}
    moved = {"url": double.url, "collection": "moved"}
    assert served(moved) == ("semantic", "Use the link.")
    assert served(moved, "globex") == ("semantic", "Ask IT.")


def test_an_export_of_one_tenant_to_standard_output(cli, at, filled):
    _, *lines = cli("export", "-", *at, "--tenant", "globex").out.splitlines()
    assert [json.loads(line)["tenant"] for line in lines] == ["globex"]


def test_an_empty_selection_keeps_the_earlier_export(cli, at, export):
    before = export.read_text()
    assert cli("export", export, *at, "--tenant", "typo").failed(1, "nothing was written")
    assert export.read_text() == before


def test_expired_entries_need_a_new_lifetime(cli, export, tmp_path, time_machine):
    time_machine.move_to(time.time() + 7200)
    target = ["--path", tmp_path / "new", "--json"]
    outcome = cli("import", export, *target)
    assert (outcome.code, outcome.json) == (1, {"stored": 0, "skipped": {"expired": 3}})
    assert cli("import", export, *target, "--ttl", "none").json["stored"] == 3
    assert cli("stats", *target).json["without_expiry"] == 3


def test_an_import_says_when_it_does_not_fit(cli, export, tmp_path, monkeypatch):
    monkeypatch.setenv("PARTCACHE_MAX_ENTRIES", "2")
    assert "keeps only 2 entries" in cli("import", export, "--path", tmp_path / "new").err
    monkeypatch.setenv("PARTCACHE_MAX_ENTRIES", "3")
    assert cli("import", export, "--path", tmp_path / "new").err == ""
    assert cli("stats", "--path", tmp_path / "new", "--json").json["entries"] == 3


def test_a_damaged_export_imports_nothing(cli, export, tmp_path):
    export.write_text(export.read_text()[:-20])
    assert cli("import", export, "--path", tmp_path / "new").failed(2, "Line 4")
    assert not (tmp_path / "new").exists()


def test_warm_for_a_model(cli, at, place, answers):
    path = answers(f"prompt,answer,tenant\n{RESET},Use the link.,\n{RESET},Ask IT.,globex\nHi,,\n")
    outcome = cli("warm", path, *at, "--model", "small", "--tenant", "acme", "--ttl", "60")
    assert outcome.out == "Stored 2 entries.\nSkipped: 1 empty.\n"
    assert served(place) == ("semantic", "Use the link.")
    assert served(place, "globex") == ("semantic", "Ask IT.")
    with SemanticCache(**place, exact_only=True) as cache:
        assert {round(e.expires_at - e.created_at) for e in cache.entries(tenant="acme")} == {60}


def test_warm_skips_a_row_that_would_bypass(cli, at, answers):
    path = answers(f"prompt,answer,temperature\n{ORDER},Who knows,0.9\n{RESET},Use the link.,0\n")
    outcome = cli("warm", path, *at, "--model", "small", "--tenant", "acme", "--json")
    assert outcome.json == {"stored": 1, "skipped": {"temperature": 1}}


def test_warm_like_an_entry_reaches_a_langchain_program(cli, at, place, answers):
    def program(question):
        with SemanticCache(**place, tenant="acme") as cache:
            llm = ParrotFakeChatModel(cache=PartitionedSemanticCache(cache))
            return llm.invoke([("system", "Be brief."), ("user", question)])

    entry_id = program(ORDER).response_metadata["cache"]["entry_id"]
    assert cli("warm", answers(), *at, "--like", entry_id).out.startswith("Stored 1 entry.")
    reply = program(RESET_REWORDED)
    assert (reply.response_metadata["cache"]["status"], reply.text) == ("semantic", "Use the link.")


def test_warm_like_refuses_answers_made_for_another_partition(cli, at, filled, answers):
    [entry] = cli("list", *at, "--tenant", "globex", "--json").json
    like = [*at, "--like", entry["id"]]
    for column in ("tenant", "user", "model", "prompt_version", "system", "locale", "context"):
        path = answers(f"prompt,answer,{column}\nWho are you?,A shop.,\nWho am I?,Ann.,other\n")
        assert cli("warm", path, *like).failed(2, "line 3"), column
    assert cli("warm", answers(), *like, "--tenant", "acme").failed(2, "belongs to 'globex'")
    assert cli("stats", *at, "--json").json["entries"] == 3


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("prompt,answer\na,b\n", "--tenant acme", "line 2: it names no model"),
        ("prompt,answer\na,b\n", "--model small", "line 2: it names no tenant"),
        ("prompt,antwort\na,b\n", "--model small --tenant acme", "--column answer="),
    ],
)
def test_a_bad_warm_up_creates_nothing(cli, answers, tmp_path, content, arguments, message):
    outcome = cli("warm", answers(content), "--path", tmp_path / "new", *arguments.split())
    assert outcome.failed(2, message)
    assert not (tmp_path / "new").exists()
