import json

import pytest

from partcache import Usage, key_for
from partcache._files import FileError, read_log, write_csv

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]


@pytest.fixture
def record_of(saved):
    def read(**fields):
        [record] = read_log(saved(json.dumps(fields), "log.jsonl"))
        return record

    return read


def test_every_plain_field(record_of):
    names = {"user": "u1", "model": "m", "prompt_version": "7", "locale": "de"}
    record = record_of(text="Why?", answer="So.", group=3, scope="acme", route="faq", **names)
    assert (record.prompt, record.answer, record.group, record.route) == ("Why?", "So.", "3", "faq")
    assert {name: getattr(record.request, name) for name in names} == names
    assert record.request_for("other", "other").tenant == "acme"


def test_defaults_fill_in_what_a_row_lacks(record_of):
    request = record_of(prompt="Why?").request_for("acme", "m")
    assert (request.tenant, request.model) == ("acme", "m")


@pytest.mark.parametrize("place", [None, "body", "request"])
def test_messages_and_their_settings(record_of, place):
    body = {"messages": CHAT, "model": "m", "temperature": 0, "max_tokens": 9, "tools": [{"a": 1}]}
    record = record_of(**({place: body} if place else body))
    request = record.request
    assert (record.prompt, request.messages, request.model) == ("Why?", CHAT, "m")
    assert (request.temperature, request.params, request.tools) == (
        0,
        {"max_tokens": 9},
        [{"a": 1}],
    )


def test_an_unknown_setting_in_a_body_changes_the_key(record_of):
    low, high = (
        key_for(record_of(body={"messages": CHAT, "effort": effort}).request_for("acme", "m"))
        for effort in ("low", "high")
    )
    assert low.partition != high.partition


def test_messages_in_a_csv_cell(tmp_path):
    write_csv(tmp_path / "log.csv", ["messages"], [[json.dumps(CHAT)]])
    [record] = read_log(tmp_path / "log.csv")
    assert record.request.messages == CHAT


def test_a_system_column_becomes_a_message(record_of):
    assert record_of(system="Be brief.", prompt="Why?").request.messages == CHAT


def test_content_blocks(record_of):
    blocks = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {}}]
    assert record_of(messages=[{"role": "user", "content": blocks}]).prompt == "What is this?"


def test_a_closing_assistant_message_is_the_answer(record_of):
    record = record_of(messages=[*CHAT, {"role": "assistant", "content": "So."}])
    assert (record.request.messages, record.answer) == (CHAT, "So.")


def test_a_providers_response(record_of):
    choice = {"message": {"role": "assistant", "content": "So"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 12, "completion_tokens": 3}
    reply = record_of(messages=CHAT, response={"choices": [choice], "usage": usage}).reply()
    assert (reply.text, reply.finish_reason, reply.usage) == ("So", "length", Usage(12, 3))


def test_a_list_of_answers(record_of):
    assert record_of(text="When?", answer=["1976", 1977]).answers == ("1976", "1977")
    assert record_of(text="When?", answer=[]).answer is None


@pytest.mark.parametrize("count", [1200, 1200.0, "1,200", "1.200", "1 200", "1200,00"])
def test_token_counts(record_of, count):
    assert record_of(prompt="Why?", input_tokens=count).usage == Usage(1200, 0)


@pytest.mark.parametrize("temperature", [0.2, "0,2", "2E-01"])
def test_temperatures(record_of, temperature):
    assert record_of(prompt="Why?", temperature=temperature).request.temperature == 0.2


@pytest.mark.parametrize(
    "time",
    [
        *(1772721000, 1772721000000, 1772721000.0),
        *("2026-03-05 14:30", "2026-03-05T15:30:00+01:00", "2026-03-05 14:30:00 UTC"),
        *("2026/03/05 14:30", "5 Mar 2026 14:30", "March 5, 2026 2:30 PM"),
        *("Thu, 05 Mar 2026 14:30:00 GMT", "Thu, 05 Mar 2026 15:30:00 +0100"),
    ],
)
def test_times(record_of, time):
    assert record_of(prompt="Why?", timestamp=time).time == 1772721000


@pytest.mark.parametrize(
    ("ambiguous", "clear"),
    [("05/03/2026", "15/03/2026"), ("3/5/26", "3/15/26"), ("05.03.2026", "15.03.2026")],
)
def test_a_later_date_settles_day_against_month(saved, ambiguous, clear):
    log = saved(f"time,prompt\n{ambiguous} 14:30,Why?\n{clear} 14:30,How?\n", "log.csv")
    assert [record.time for record in read_log(log)] == [1772721000, 1772721000 + 10 * 86400]


def test_dates_in_both_orders_settle_nothing(saved):
    log = saved("time,prompt\n05/03/2026,Why?\n15/03/2026,How?\n03/15/2026,Who?\n", "log.csv")
    with pytest.raises(FileError, match=r"line 2: .* whether the day or the month is first"):
        list(read_log(log))


@pytest.mark.parametrize("time", ["14:30", "March 5", "soon", "5 Mar 2026 14:30 CST", "31/31/2026"])
def test_a_time_needs_a_date_and_a_known_zone(record_of, time):
    with pytest.raises(FileError, match="not a date with a known zone"):
        record_of(prompt="Why?", timestamp=time)


@pytest.mark.parametrize(
    ("field", "value"),
    [("time", "03/04/2026"), ("input_tokens", "1.5"), ("temperature", "low"), ("messages", ["a"])],
)
def test_an_unclear_value_is_an_error(record_of, field, value):
    with pytest.raises(FileError, match=f"line 1: {field} "):
        record_of(prompt="Why?", **{field: value})


def test_a_role_may_be_written_in_any_case(record_of):
    record = record_of(messages=[{"role": " USER", "content": "Hi"}])
    assert key_for(record.request_for("acme", "m")).question == "Hi"


def test_a_token_count_in_a_spreadsheets_exponent_form(record_of):
    assert record_of(prompt="Hi", input_tokens="1.200E+03").usage == Usage(1200, 0)
