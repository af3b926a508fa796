"""The three commands, on the default models and on pairs that no matcher could dispute."""

import json

import pytest

from partcache._cli import main
from partcache._files import read_pairs
from tests.evaluation.traffic import MODELS, RESET, SURE, labelled, write
from tests.support.asking import put, status

QUESTION, RETYPED = "How do I reset my password?", "how do i reset my password"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(command.split()), *capsys.readouterr())


def test_replay_reads_a_spreadsheet_and_writes_every_output(run, tmp_path):
    rows = [f"{text};\x1b[2Jfaq;reset;1000;200" for text in (QUESTION, QUESTION, RETYPED)]
    header = ["Support log", "Frage;Route;Group;Input tokens;Output tokens"]
    (tmp_path / "log.csv").write_text("\r\n".join(header + rows), "utf-8-sig")
    command = "replay log.csv --column prompt=Frage --price 2.5/10"

    code, out, _ = run(f"{command} --json --html report.html --pairs pairs.csv")
    total = json.loads(out)["total"]
    assert (code, total["exact"], total["semantic"], total["wrong"]) == (0, 1, 1, 0)
    assert total["money_saved"] == pytest.approx(0.009)
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")
    assert [(pair.b, pair.same) for pair in read_pairs("pairs.csv")] == [(RETYPED, True)]

    out = run(command)[1]
    assert "\\x1b[2Jfaq" in out
    assert "\x1b" not in out
    assert "0.0090" in out


def test_calibrate_says_whether_it_succeeded(run, tmp_path):
    texts = [pair["a"] for pair in labelled(60, "can", True)]
    write(tmp_path / "p.jsonl", ({"a": a, "b": f"H{a[1:]}?", "same": "yes"} for a in texts))

    code, out, _ = run("calibrate p.jsonl --max-wrong 10% --json")
    assert (code, json.loads(out)["routes"][""]["hits"]) == (0, 60)
    assert json.loads((tmp_path / "calibration.json").read_text())["strictness"] > 0.5

    code, out, _ = run("calibrate p.jsonl --max-wrong 0.01 -o other.json")
    assert code == 1
    assert "Label about 468 more" in out
    assert json.loads((tmp_path / "other.json").read_text()) == {"strictness": None, "routes": {}}


def test_pairs_exports_from_a_folder(run, make_cache, tmp_path):
    with make_cache(path=tmp_path / "cache", tenant="acme", record_margin=0.1, **MODELS) as cache:
        put(cache, RESET)
        assert status(cache, SURE) == "semantic"
    assert run("pairs none.csv --path cache --tenant globex")[0] == 1
    assert not (tmp_path / "none.csv").exists()
    assert run("pairs pairs.csv --path cache --json")[:2] == (0, '{"exported": 1}\n')
    assert [(p.a, p.b, p.same) for p in read_pairs("pairs.csv")] == [(RESET, SURE, None)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("replay missing.jsonl", "missing.jsonl"),
        ("replay rows.jsonl --price 2,5", "2.5/10"),
        ("replay rows.jsonl --price=-1/2", "prices"),
        ("replay rows.jsonl --strictness 90", "strictness"),
        ("replay rows.jsonl --ttl 0", "ttl"),
        ("replay rows.jsonl --calibration missing.json", "missing.json"),
        ("replay rows.jsonl --html rows.jsonl", "the log itself"),
        ("replay rows.jsonl --html missing/report.html", "folder is missing"),
        ("replay rows.jsonl --pairs pairs.xlsx", ".csv or .jsonl"),
        ("calibrate rows.jsonl --max-wrong 1", "such as 1%"),
        ("calibrate rows.jsonl --max-wrong 0.5", "such as 1%"),
        ("calibrate rows.jsonl -o rows.jsonl", "holds the pairs"),
        ("calibrate rows.jsonl", "Write yes or no"),
    ],
)
def test_bad_input_gets_its_cause_and_changes_nothing(run, tmp_path, command, cause):
    rows = write(tmp_path / "rows.jsonl", [{"prompt": RESET, "a": RESET, "b": SURE}])
    before = rows.read_bytes()
    code, out, err = run(command)
    assert (code, out) == (2, "")
    assert cause in err
    assert (list(tmp_path.iterdir()), rows.read_bytes()) == ([rows], before)
