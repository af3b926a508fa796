import threading

import pytest
from pydantic import BaseModel, ValidationError

import partcache
from partcache import Reply, SemanticCache, current_scope, scope
from tests.support.asking import put, reason, request, status


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("settings", "fields", "expected"),
    [
        ({"tenant": "globex"}, {}, "tenant_conflict"),
        ({}, {"tenant": "globex"}, "tenant_conflict"),
        ({"user": "u"}, {}, "user_on_shared_cache"),
        ({}, {"user": "u"}, "user_on_shared_cache"),
        ({"user": "u"}, {"user": "v"}, "user_conflict"),
        ({"bypass": True}, {}, "requested"),
        ({}, {"model": None}, "unknown_model"),
        ({}, {"temperature": 0.31}, "temperature"),
        ({}, {"params": {"temperature": 1}}, "temperature"),
        ({}, {"temperature": float("nan")}, "temperature"),
        ({}, {"context": "x" * 32_000_001}, "too_large"),
        ({}, {"context": nested(5000)}, "too_deep"),
        ({}, {"context": object()}, "unknown_value"),
        ({}, {"tenant": ""}, "malformed_request"),
        ({}, {"messages": []}, "empty_request"),
        ({}, {"messages": ["not a message"]}, "malformed_request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bypass(make_cache, settings, fields, expected):
    cache = make_cache(tenant="acme")
    with scope(**settings):
        result = cache.get_or_call(request(**fields), lambda: "fresh")
    assert (result.status, result.provenance.reason, result.text) == ("bypass", expected, "fresh")
    assert list(cache.entries()) == []


def test_no_tenant_warns_once_and_names_the_fix(make_cache, caplog):
    cache = make_cache()
    assert [reason(cache), reason(cache)] == ["no_tenant"] * 2
    [warning] = caplog.records
    assert "scope(tenant=" in warning.getMessage()


class City(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("fields", "reply", "expected"),
    [
        ({}, " \n", "empty"),
        ({}, Reply("Half an ans", finish_reason="length"), "truncated"),
        ({}, Reply("Half an ans", finish_reason="MAX_TOKENS"), "truncated"),
        ({}, Reply("No.", finish_reason="content_filter"), "filtered"),
        ({}, Reply("ok", data={"x": object()}), "not_json"),
        ({}, "x" * 8_000_001, "reply_too_large"),
        ({"response_schema": City}, '{"name": 3}', "fails_schema"),
        ({"response_schema": City.model_json_schema()}, "{}", "fails_schema"),
        ({"messages": "Generate a strong password"}, "hunter2", "fresh_value"),
        ({"messages": "Generate a password for Ada", "question": "Ada"}, "hunter2", "fresh_value"),
        ({"messages": [{"role": "system", "content": "Roll a die."}]}, "4", "fresh_value"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_never_stored(make_cache, fields, reply, expected):
    cache = make_cache(tenant="acme")
    assert not cache.store(request(**fields), reply)
    assert cache.stats().not_stored == {expected: 1}
    assert status(cache, **fields) == "miss"


def test_output_that_fits_its_schema_is_stored(cache):
    put(cache, answer='{"name": "Oslo"}', response_schema=City)
    assert status(cache, response_schema=City) == "exact"


def test_scopes_nest():
    with scope(tenant="acme", user=7, locale="en", tags=["a"]):
        with scope(tenant="acme", tags="b") as same:
            assert (same.user, same.locale, same.tags) == ("7", "en", ("a", "b"))
        with scope(tenant="globex") as other:
            assert (other.user, other.locale) == (None, "en")
        with scope(tenant=None) as cleared:
            assert cleared.tenant is None
    with scope(user="u"), scope(tenant="acme") as first_tenant:
        assert first_tenant.user == "u"
    assert current_scope().tenant is None


def test_a_thread_has_no_scope_unless_it_is_carried(make_cache):
    cache, seen = make_cache(), []

    def work(carried):
        seen.append(status(cache))
        with carried.restored():
            seen.append(status(cache))

    with scope(tenant="acme"):
        put(cache)
        thread = threading.Thread(target=work, args=(current_scope(),))
        thread.start()
        thread.join()
    assert seen == ["bypass", "exact"]


@pytest.mark.parametrize(
    "settings",
    [{"tenant": ""}, {"user": object()}, {"tennant": "x"}, {"ttl": 0}, {"strictness": 2}],
)
def test_a_bad_scope_names_its_setting(settings):
    with pytest.raises((TypeError, ValueError), match=next(iter(settings))), scope(**settings):
        pass


@pytest.mark.parametrize(
    "options",
    [{"ttl": -1}, {"treshold": 0.9}, {"timezone": "Mars/Base"}, {"path": "a", "url": "b"}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        SemanticCache(**options)


def test_options_come_from_the_environment(make_cache, monkeypatch, tmp_path, double):
    monkeypatch.setenv("PARTCACHE_TENANT", "acme")
    monkeypatch.setenv("PARTCACHE_TTL", "none")
    monkeypatch.setenv("PARTCACHE_URL", double.url)
    options = make_cache(path=tmp_path).options
    assert (options.tenant, options.ttl, options.url) == ("acme", None, None)


def test_a_loose_strictness_warns(make_cache, caplog):
    make_cache(strictness=0.1)
    assert "higher is safer" in caplog.text


def test_the_public_names_are_few():
    assert set(partcache.__all__) == {
        *("SemanticCache", "Request", "Reply", "Usage", "Result", "Provenance", "Entry", "Stats"),
        *("scope", "current_scope", "Scope", "key_for", "Key", "Explanation", "default_verifier"),
        *("StoreError", "ModelError"),
    }
