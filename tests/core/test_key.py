from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import create_model

from partcache import Request, key_for
from tests.support.asking import QUESTION, request

WORDS = st.lists(st.sampled_from(["where", "is", "my", "parcel", "Lisbon", "café"]), min_size=1)
SPACE = st.text(" \t\u00a0", min_size=1, max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


def user(content, **fields):
    return {"role": "user", "content": content} | fields


def tool_turns(call_id, result="sunny", **noise):
    call = {"id": call_id, "name": "weather", "args": {"id": "oslo"}}
    return [
        user("Weather?"),
        {"role": "assistant", "content": [{"type": "tool_use"} | call], "tool_calls": [call]}
        | noise,
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (QUESTION, f"  {QUESTION}\n"),
        (QUESTION, "How do  I\treset my\npassword?"),
        (QUESTION, "How do I reset my password ?"),
        ("Hello, where's Bob's parcel?", "Hello , where's  Bob's parcel ?"),
        (QUESTION, [user(QUESTION)]),
        (QUESTION, [user([{"type": "text", "text": QUESTION}])]),
        (QUESTION, [user([{"type": "text", "text": QUESTION, "cache_control": {"ttl": "1h"}}])]),
        (QUESTION, [user(QUESTION, id="m1", timestamp=5, name=None)]),
        (tool_turns("a"), tool_turns("b", id="run-1", usage={"tokens": 3})),
    ],
)
def test_same_key(first, second):
    assert key_for(request(first)) == key_for(request(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Is it made in the US?", "Is it made in the us?"),
        ("Can I cancel?", "Can I not cancel?"),
        ("Ship 5 kg", "Ship 5 lb"),
        ("Order 70315", "Order 70316"),
        ("Paris to Rome", "Rome to Paris"),
        ("Is it 1 .5 or more?", "Is it 1.5 or more?"),
        ('Find "a  b"', 'Find "a b"'),
        ("Find 'a , b' please", "Find 'a, b' please"),
        ("correct this: a , b", "correct this: a, b"),
        ("if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
        ("```\n x\n```", "```\n  x\n```"),
        ("\ud83d\ude00", "\U0001f600"),
        ([user("a"), user("b"), user("c")], [user("b"), user("a"), user("c")]),
        ([user("a"), user("b")], [user(["a", "b"])]),
        ([user("a", name="x")], [user("a", name="y")]),
        (
            [user([{"type": "file", "id": "f1"}, "Sum?"])],
            [user([{"type": "file", "id": "f2"}, "Sum?"])],
        ),
        ([user([{"type": "image", "data": b"1"}])], [user([{"type": "image", "data": b"2"}])]),
        (tool_turns("a"), tool_turns("a", result="rainy")),
    ],
)
def test_different_key(first, second):
    assert key_for(request(first)).digest != key_for(request(second)).digest


def test_spacing_counts_when_the_system_prompt_asks_for_work_on_the_text():
    system = {"role": "system", "content": "Correct the punctuation of the user's message."}
    spaced, tight = (key_for(request([system, user(text)])) for text in ("a , b", "a, b"))
    assert spaced.differences(tight) == ["question"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        *(({name: "x"}, name) for name in ("tenant", "user", "locale", "prompt_version", "model")),
        *(({name: "x"}, name) for name in ("endpoint", "context", "tool_choice", "reply_format")),
        ({"temperature": 0}, "temperature"),
        ({"params": {"temperature": 0}}, "temperature"),
        ({"params": {"never_heard_of": 1}}, "params.never_heard_of"),
        ({"params": {"extra_headers": {"anthropic-beta": "x"}}}, "params.extra_headers"),
        ({"tools": [{"name": "search"}]}, "tools"),
        ({"response_schema": {"type": "object"}}, "response_schema"),
        ({"messages": [{"role": "system", "content": "Be brief."}, user(QUESTION)]}, "system"),
        ({"messages": [user("Hi"), user(QUESTION)]}, "history"),
        ({"messages": f"Policy text. {QUESTION}", "question": QUESTION}, "around_question"),
    ],
)
def test_each_field_alone_changes_the_partition(change, field):
    before, after = key_for(request()), key_for(replace(request(), **change))
    assert before.partition != after.partition
    assert before.differences(after) == [field]


def test_transport_settings_and_credentials_do_not_count():
    noise = {"timeout": 9, "max_retries": 1, "stream": True, "api_key": "k", "top_p": None}
    noise["default_headers"] = {"Authorization": "Bearer k", "X-Request-Id": "1"}
    tool = {"name": "search"}
    noisy = request(params=noise, tools=[tool | {"cache_control": {}}], temperature=0.0)
    assert key_for(noisy) == key_for(request(tools=[tool], temperature=0))


def test_schemas_with_one_name_differ():
    first, second = create_model("Answer", a=(int, ...)), create_model("Answer", b=(int, ...))
    assert key_for(request(response_schema=first)) != key_for(request(response_schema=second))


def test_a_question_is_marked_only_where_it_occurs_once():
    assert key_for(request("Context. Why? End.", question="Why?")).question == "Why?"
    assert key_for(request("Why? Why?", question="Why?")).question == "Why? Why?"
    assert key_for(request("Context.", question="Why?")).question == "Context."


def test_identifiers_are_named_among_the_differences():
    first, second = key_for(request("Order 70315")), key_for(request("Order 70351"))
    assert first.differences(second) == ["question", "identifiers"]


@given(WORDS, st.data())
def test_spacing_of_prose_never_counts(words, data):
    spaced = "".join(data.draw(SPACE) + word for word in words) + data.draw(SPACE) + "?"
    assert key_for(request(spaced)) == key_for(request(" ".join(words) + "?"))


@given(st.text(), st.text())
def test_only_whitespace_is_ever_ignored(first, second):
    if key_for(request(first)) == key_for(request(second)):
        assert "".join(first.split()) == "".join(second.split())


@given(st.dictionaries(st.text(), JSON))
def test_the_order_of_dict_keys_never_counts(values):
    backwards = dict(reversed(values.items()))
    assert key_for(request(params={"x": values})) == key_for(request(params={"x": backwards}))


@given(JSON, JSON)
def test_different_values_never_collide(first, second):
    if first != second:
        assert key_for(request(context=first)) != key_for(request(context=second))


@given(st.text(min_size=2), st.data())
def test_text_cannot_move_between_fields(text, data):
    cut = data.draw(st.integers(1, len(text) - 1))
    whole = Request("q", tenant=text, user="")
    assert key_for(whole) != key_for(replace(whole, tenant=text[:cut], user=text[cut:]))


def test_an_item_that_is_named_by_its_id_alone_counts():
    def continuing(item_id):
        reference = {"type": "item_reference", "id": item_id}
        return key_for(Request([reference, {"role": "user", "content": QUESTION}]))

    assert continuing("msg_1").differences(continuing("msg_2")) == ["history"]
