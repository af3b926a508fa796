import json
import subprocess
import sys

import pytest
from langchain_core.globals import get_llm_cache

from tests.cli.conftest import ORDER, RESET, RESET_REWORDED


@pytest.fixture
def traffic(tmp_path):
    def save(*rows):
        path = tmp_path / "traffic.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return save


def test_the_demo_decides_for_itself(cli):
    report = cli("demo", "--json").json
    decisions = {decision["number"]: decision for decision in report["decisions"]}
    hits = [decision for decision in decisions.values() if decision["served"]]
    assert {hit["status"] for hit in hits} == {"exact", "semantic"}
    assert all(decisions[hit["served"]]["tenant"] == hit["tenant"] for hit in hits)
    assert report["calls_saved"] == len(hits)
    assert report["tokens_saved"] > len(hits)
    [swapped] = (decision for decision in decisions.values() if "70351" in decision["prompt"])
    assert swapped["status"] == "miss"
    assert "70315" in decisions[swapped["cosine_served"]]["prompt"]
    assert get_llm_cache() is None


@pytest.mark.parametrize("columns", [80, 100])
def test_the_demo_fits_a_terminal(cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    out = cli("demo").out
    assert "stand-in" in out
    assert "WRONG" in out
    assert max(map(len, out.splitlines())) <= columns


def test_the_demo_leaves_a_configured_store_alone(cli, monkeypatch, double):
    monkeypatch.setenv("PARTCACHE_URL", double.url)
    monkeypatch.setenv("PARTCACHE_TENANT", "production")
    assert cli("demo", "--json").json["outcomes"]["bypass"] == 0
    assert not double.requests


def test_own_traffic_keeps_its_partitions(cli, traffic):
    usage = {"input_tokens": 100, "output_tokens": 11}
    others = [{name: "other"} for name in ("tenant", "user", "model", "system", "context")]
    path = traffic(
        {"prompt": RESET, "usage": usage},
        {"prompt": RESET},
        {"prompt": RESET_REWORDED},
        {"prompt": RESET, "temperature": 1},
        *({"prompt": RESET} | other for other in others),
    )
    report = cli("demo", "--traffic", path, "--json").json
    assert report["outcomes"] == {"exact": 1, "semantic": 1, "miss": 6, "bypass": 1}
    assert report["median_ms"].keys() == report["outcomes"].keys()
    assert report["tokens_saved"] == 222
    assert [decision["cosine_served"] for decision in report["decisions"]] == [None] + [1] * 8


def test_long_traffic_is_summed_up(cli, traffic):
    out = cli("demo", "--traffic", traffic(*[{"text": ORDER}] * 60)).out
    assert ORDER not in out
    assert "saved 59 of 60 model calls" in out


def test_own_prompts_stay_text(cli, traffic):
    path = traffic(
        {"prompt": "Hi \x1b[2J\u202e\ud800", "tenant": "\x1b[1m"}, {"prompt": "x" * 9999}
    )
    out = cli("demo", "--traffic", path).out
    assert r"Hi \x1b[2J\u202e" in out
    assert out.replace("\n", "").isprintable()


def test_a_bad_row_is_named(cli, traffic):
    path = traffic({"prompt": RESET}, {"messages": [{"role": "narrator", "content": "Hi"}]})
    assert cli("demo", "--traffic", path).failed(2, "line 2")


def test_without_langchain_it_gives_the_install_command():
    program = (
        "import sys; sys.modules['langchain_core'] = None\n"
        "from partcache._cli import main; sys.exit(main(['demo']))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "pip install" in done.stderr
