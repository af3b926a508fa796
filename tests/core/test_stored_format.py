"""What format 1 stored must open, whole, in every later release. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

from partcache import Reply, Request, Usage

FILES = Path(__file__).parent / "format_1"
OWNER = {"model": "gpt-4o", "tenant": "acme"}
CONVERSATION = [
    {"role": "system", "content": "You are Acme's assistant."},
    {"role": "user", "content": "Weather in Oslo?"},
    {"role": "assistant", "tool_calls": [{"id": "a", "name": "weather", "args": {"at": "Oslo"}}]},
    {"role": "tool", "tool_call_id": "a", "content": "4 °C"},
]
STORED = [
    (Request("How do I reset my password?", **OWNER), Reply("Use the link.", usage=Usage(9, 4))),
    (
        Request("Where is order 70315?", user="u1", locale="en", prompt_version="faq@7", **OWNER),
        Reply("At the depot.", finish_reason="stop", model_version="gpt-4o-1", usage=Usage(8, 5)),
    ),
    (
        Request(CONVERSATION, temperature=0, params={"top_p": 0.5}, tools=[{"n": 1}], **OWNER),
        Reply(data={"degrees": 4}, structured=True, usage=Usage(40, 6)),
    ),
]


@pytest.fixture(params=["embedded store", "export"])
def opened(request, make_cache, tmp_path):
    if request.param == "embedded store":
        shutil.unpack_archive(FILES / "embedded.tar.xz", tmp_path, filter="data")
        return make_cache(path=tmp_path / "cache")
    cache = make_cache()
    cache.import_entries((FILES / "export.jsonl").read_text("utf-8").splitlines())
    return cache


def test_format_1_opens_whole(opened):
    assert [opened.lookup(asked).reply for asked, _ in STORED] == [reply for _, reply in STORED]
    assert opened.lookup(Request("How can I reset my password?", **OWNER)).status == "semantic"
    assert opened.invalidate(tenant="acme", tag="faq") == len(STORED)
