import csv
import json

import pytest

from partcache import scope
from partcache.evaluation import calibrate, export_pairs
from tests.evaluation.traffic import MODELS, RESET, SURE, UNSURE, labelled, write
from tests.support.asking import put, request, status


@pytest.fixture
def calibrated(tmp_path):
    return lambda rows, limit=0.1: calibrate(write(tmp_path / "p.jsonl", rows), limit, **MODELS)


def loose(route=None):
    return labelled(80, "should", True, route) + labelled(30, "would", False, route)


def test_a_route_loosens_alone(calibrated, make_cache, tmp_path):
    result = calibrated(loose("faq") + labelled(5, "can", True, "billing"))
    result.save(tmp_path / "calibration.json")
    assert result.routes["faq"].strictness == 0.8
    assert "looser than the cache's 0.9" in result.routes["faq"].advice
    assert result.routes["billing"].labels_needed == 46

    cache = make_cache(tenant="acme", calibration=tmp_path / "calibration.json", **MODELS)
    put(cache, RESET)
    outcomes = {}
    for route in ("faq", "billing", "never labelled", None):
        with scope(route=route):
            outcomes[route] = status(cache, UNSURE)
    assert outcomes == {
        "faq": "semantic",
        "billing": "miss",
        "never labelled": "miss",
        None: "miss",
    }


def test_pairs_without_a_route_do_not_speak_for_named_routes(calibrated):
    settings = calibrated(loose() + labelled(5, "can", True, "billing")).settings
    assert (settings.strictness, settings.routes) == (None, {"": 0.8})


def test_a_file_without_routes_sets_the_general_strictness(calibrated):
    settings = calibrated(loose()).settings
    assert (settings.strictness, settings.routes) == (0.8, {})


def test_a_route_seen_to_err_gets_the_strictest_setting(calibrated):
    route = calibrated(labelled(20, "can", True) + labelled(10, "can", False)).routes[""]
    assert (route.calibrated, route.strictness, route.hits) == (False, 1.0, 0)
    assert route.labels_needed is None
    assert "10 wrong among 30 hits" in route.advice


def test_an_unproved_route_tightens_only_until_its_mistakes_are_gone(calibrated):
    route = calibrated(labelled(20, "can", True) + labelled(10, "could", False)).routes[""]
    assert (route.calibrated, route.strictness, route.hits, route.wrong) == (False, 0.96, 20, 0)


def test_only_distinct_labelled_pairs_are_evidence(calibrated):
    [pair] = labelled(1, "can", True)
    reverse = {"a": pair["b"], "b": pair["a"], "same": False}
    others = [{"a": RESET, "b": RESET, "same": True}, {"a": RESET, "b": SURE}]
    result = calibrated([pair] * 100 + [reverse, *others])
    assert (result.routes[""].labels, result.routes[""].calibrated) == (1, False)
    assert "1 wrong among 1 hits" in result.routes[""].advice
    assert "Repeated pairs, counted once: 100." in result.notes
    assert "Rows with no label, left out: 1." in result.notes


def test_bad_input_names_its_cause(calibrated):
    with pytest.raises(ValueError, match="Write yes or no"):
        calibrated([{"a": RESET, "b": SURE}])
    with pytest.raises(ValueError, match="between 0 and 1"):
        calibrated(loose(), 1)


def test_recorded_pairs_go_through_a_spreadsheet_to_calibrate(make_cache, tmp_path):
    cache = make_cache(record_margin=0.1, **MODELS)
    for tenant in ("acme", "globex"):
        with scope(tenant=tenant, route="=faq"):
            put(cache, RESET)
            assert [status(cache, text) for text in (SURE, UNSURE)] == ["semantic", "miss"]
    path = tmp_path / "pairs.csv"
    assert export_pairs(cache, path, tenant="acme") == 2

    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert {(r["b"], r["same"], r["route"], r["tenant"]) for r in rows} == {
        (text, "", "'=faq", "acme") for text in (SURE, UNSURE)
    }
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"same": "Yes"} for row in rows)
    route = calibrate(path, **MODELS).routes["=faq"]
    assert (route.labels, route.hits, route.wrong) == (2, 1, 0)

    with pytest.raises(ValueError, match="may hold labels"):
        export_pairs(cache, path, tenant="acme")
    assert "Yes" in path.read_text()


def test_shadow_pairs_carry_both_answers_and_omit_exact_repeats(make_cache, tmp_path):
    cache = make_cache(tenant="acme", shadow=True, **MODELS)
    for text, answer in ((RESET, "Use the link."), (RESET, "Use the link."), (SURE, "Call us.")):
        cache.get_or_call(request(text), lambda answer=answer: answer)
    assert len(list(cache.recorded_pairs())) == 2
    assert export_pairs(cache, tmp_path / "pairs.jsonl") == 1
    row = json.loads((tmp_path / "pairs.jsonl").read_text())
    assert (row["b"], row["cached_answer"], row["model_answer"]) == (
        SURE,
        "Use the link.",
        "Call us.",
    )


def test_a_mistyped_route_is_pointed_out(calibrated):
    result = calibrated(row for name in ("faq", "FAQ.", "x") for row in labelled(1, "can", 1, name))
    assert "The routes 'FAQ.' and 'faq' look alike, but count separately." in result.notes
