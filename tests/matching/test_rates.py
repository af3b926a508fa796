"""The hit rates that the default settings promise, measured as the benchmark does."""

from benchmarks.matching.contestants import Cosine, Partcache
from benchmarks.matching.datasets import OWN_DATA, load
from benchmarks.matching.measure import play
from benchmarks.matching.report import describe


def test_support_pairs_hit_often_and_rarely_wrongly(make_cache):
    contestant = Partcache(make_cache())
    sessions = load(OWN_DATA / "support_pairs.jsonl").sessions
    outcomes = [outcome for session in sessions for outcome in play(session, contestant)]
    valid = [outcome.hit for outcome in outcomes if outcome.may_share]
    traps = [outcome.hit for outcome in outcomes if not outcome.may_share]
    assert sum(valid) >= 0.75 * len(valid) > 0
    assert sum(traps) <= 0.01 * len(traps)


def test_the_benchmark_counts_right_and_wrong_hits_in_traffic(tmp_path):
    path = tmp_path / "traffic.jsonl"
    path.write_text(
        '{"text": "Ferries from Dover to Calais", "group": 1, "scope": "a"}\n'
        '{"text": "Ferries from Calais to Dover", "group": 2, "scope": "a"}\n'
        '{"text": "Where is the exit?", "group": 3, "scope": "a"}\n'
        '{"text": "where is the exit", "group": 3, "scope": "a"}\n'
        '{"text": "Where is the exit?", "group": 4, "scope": "b"}\n'
    )
    dataset, cosine = load(path), Cosine(0.9)
    outcomes = [outcome for session in dataset.sessions for outcome in play(session, cosine)]
    report = list(describe(dataset, {"partcache": outcomes}, errors=5))
    assert "| Right hits | 1 |" in report
    assert "| Wrong hits | 1 |" in report
    assert "Calais" in report[-1]
