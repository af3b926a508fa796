"""The real Anthropic client against a loopback provider that has a prompt cache."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import pytest
from langchain_anthropic import ChatAnthropic

from langchain_partcache import PartitionedSemanticCache
from partcache import testing

LONG = "Follow the policy. " * 300
TOOL = {"name": "search", "description": "Searches.", "input_schema": {"type": "object"}}


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prefix = json.dumps([body.get(field) for field in self.server.prefix_fields])
        usage = {"input_tokens": 5, "output_tokens": 2}
        if "cache_control" in prefix and len(prefix) > 4096:
            verb = "read" if prefix in self.server.prefixes else "creation"
            usage[f"cache_{verb}_input_tokens"] = 1000
            self.server.prefixes.add(prefix)
        reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
        reply |= {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"usage": usage}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.prefixes, server.prefix_fields = set(), ["tools", "system"]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def call(provider, semantic_cache, cache_tenant):
    llm = ChatAnthropic(
        model="claude-haiku-4-5",
        base_url=f"http://127.0.0.1:{provider.server_port}",
        api_key="test",
        cache=PartitionedSemanticCache(semantic_cache),
    )

    def call(system=LONG, **options):
        marked = {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}
        return llm.invoke([("system", [marked]), ("user", "Hello")], **options)

    return call


def test_a_working_prompt_cache_passes_and_shows_in_stats(call, semantic_cache):
    testing.assert_provider_cache_is_reset(call, lambda: call(tools=[TOOL]))
    testing.assert_provider_cache_breaks_even([lambda: call(LONG + "!")] * 2)
    totals = semantic_cache.stats().provider_cache
    assert (totals.read_tokens, totals.write_tokens, totals.breaks_even) == (2000, 3000, True)


def test_a_short_prefix_is_explained(call):
    with pytest.raises(AssertionError, match="minimum length"):
        testing.assert_provider_cache_is_read(lambda: call("Be brief."))
    with pytest.raises(AssertionError, match="minimum length"):
        testing.assert_provider_cache_breaks_even([lambda: call("Be brief.")])


def test_a_changing_prefix_is_caught(call):
    serial = count()

    def stamped():
        return call(f"{next(serial)} {LONG}")

    with pytest.raises(AssertionError, match="wrote 1000 tokens, but the second read none"):
        testing.assert_provider_cache_is_read(stamped)
    with pytest.raises(AssertionError, match=r"ratio of 0\.00.*needs 0\.28"):
        testing.assert_provider_cache_breaks_even([stamped] * 2)


def test_a_read_after_the_tools_changed_is_caught(call, provider):
    provider.prefix_fields = ["system"]
    with pytest.raises(AssertionError, match="although the tools changed"):
        testing.assert_provider_cache_is_reset(call, lambda: call(tools=[TOOL]))
