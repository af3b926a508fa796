import os
import subprocess
import sys

import pytest

from partcache import SemanticCache
from partcache._terminal import clipped, safe, width_of
from tests.cli.conftest import RESET, RESET_REWORDED


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "partcache", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "invalidate" in done.stdout
    assert "partcache" in imported
    assert not imported & {"numpy", "onnxruntime", "qdrant_client", "langchain_core", "tqdm"}


def test_no_arguments_show_the_help(cli):
    assert "exit codes" in cli().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lst"], "invalid choice"),
        (["stats"], "--path or --url"),
        (["stats", "--path", ""], "it is empty"),
        (["stats", "--path", "a", "--api-key", "b"], "unrecognized"),
        (["stats", "--path", "a", "--older-than", "soon"], "not a time"),
        (["stats", "--path", "a", "--collection", "b"], "is for a server"),
        (["import", "missing.jsonl", "--path", "a"], "missing.jsonl: No such file"),
        (["import", "a", "--ttl", "0"], "above 0"),
        (["explain", "a", " "], "empty"),
        (["explain", "a", "b", "--strictness", "90"], "between 0 and 1"),
    ],
)
def test_bad_usage_is_one_line(cli, arguments, message):
    assert cli(*arguments).failed(2, message)


def test_a_bad_variable_is_one_line(cli, monkeypatch):
    monkeypatch.setenv("PARTCACHE_TTL", "soon")
    assert cli("stats", "--path", "a").failed(2, "ttl")


def test_missing_models_are_one_line(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PARTCACHE_EMBEDDER_PATH", str(tmp_path))
    assert cli("explain", "a", "b").failed(3, str(tmp_path))


def test_a_closed_pipe_is_quiet(tmp_path):
    SemanticCache(path=tmp_path, exact_only=True).close()
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "partcache", "stats", "--path", tmp_path]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_is_quiet(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SemanticCache, "explain", interrupt)
    assert cli("explain", "a", "b") == (130, "", "")


def test_explain_a_hit(cli):
    outcome = cli("explain", RESET, RESET_REWORDED)
    assert outcome.code == 0
    assert outcome.out.startswith("hit")
    assert "margin" in outcome.out


def test_explain_a_miss_without_touching_the_configured_store(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PARTCACHE_PATH", str(tmp_path / "cache"))
    outcome = cli("explain", "Where is order 70315?", "Where is order 70351?", "--json")
    assert (outcome.code, outcome.json["reason"]) == (1, "identifiers")
    assert not (tmp_path / "cache").exists()


def test_explain_takes_a_strictness(cli):
    outcome = cli("explain", RESET, RESET_REWORDED, "--strictness", "0.97", "--json")
    assert outcome.json["strictness"] == 0.97


def test_control_characters_are_spelled_out():
    assert safe("a\x1b[2J\r\n\x9b\u202e\u2066\ud800") == r"a\x1b[2J\r\n\x9b\u202e\u2066\ud800"
    assert safe("café\xa0密码 👩\u200d🎨") == "café\xa0密码 👩\u200d🎨"


@pytest.mark.parametrize("text", ["x" * 50, "密" * 50, "\x1b" * 50, "e\u0301" * 50])
def test_clipped_text_fits_its_columns(text):
    assert clipped(text, 11).endswith("…")
    assert width_of(clipped(text, 11)) <= 11
