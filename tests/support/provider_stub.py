"""A model provider on the loopback interface, for tests that use the real client libraries.

    with ProviderStub() as stub:
        ChatOpenAI(base_url=stub.openai_url, api_key="test")      # Anthropic, Ollama: stub.url
        stub.script(Scripted(finish="length"), Scripted(status=500))
        assert stub.count == 1 and stub.calls[0].body["model"] == "gpt-4o"

Every call gets an answer of its own, so two equal answers prove a hit.
"""

import hashlib
import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider_dialects import DIALECTS, Answer

PATIENCE = 30


@dataclass
class Scripted:
    """How to answer one call. What is left out is answered as usual."""

    text: str | None = None
    tool_calls: list[tuple[str, dict]] | None = None
    finish: str = "stop"
    """Or "length" or "content_filter", which each provider then spells in its own way."""
    reasoning: str | None = None
    model: str | None = None
    status: int = 200
    break_stream: bool = False
    """Drop the connection halfway through the stream."""
    hold: threading.Event | None = None
    """Wait for this event: before a plain reply or an error, halfway through a stream."""


@dataclass
class Call:
    path: str
    body: dict
    headers: dict = field(repr=False)


class ProviderStub:
    """Speaks OpenAI, Anthropic and Ollama. `calls` holds the generation requests only."""

    def __init__(self):
        self.calls = []
        self.embedding_calls = []
        self._scripts = deque()
        self._arrival = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.openai_url = f"{self.url}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def count(self):
        return len(self.calls)

    def script(self, *replies):
        """Queues `Scripted` replies, or plain texts, for the next calls."""
        self._scripts.extend(Scripted(r) if isinstance(r, str) else r for r in replies)

    def wait_for_calls(self, count):
        with self._arrival:
            assert self._arrival.wait_for(lambda: self.count >= count, PATIENCE)

    def reset(self):
        self.calls.clear()
        self.embedding_calls.clear()
        self._scripts.clear()

    def _admit(self, call):
        with self._arrival:
            self.calls.append(call)
            self._arrival.notify_all()
            return self.count, self._scripts.popleft() if self._scripts else Scripted()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        # Tests abandon streams and cancel calls on purpose.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path.partition("?")[0], body, dict(self.headers))
        dialect = next((d for end, d in DIALECTS.items() if call.path.endswith(end)), None)
        if dialect:
            self._generate(dialect, call)
        elif call.path.endswith("/embeddings"):
            self.server.stub.embedding_calls.append(call)
            self._send(200, _embeddings(body))
        elif call.path == "/api/show":
            info = {"llama.context_length": 8192}
            self._send(200, {"model_info": info, "capabilities": ["completion", "tools"]})
        else:
            self._send(404, {"error": {"message": f"The stub does not serve {call.path}"}})

    def _generate(self, dialect, call):
        number, script = self.server.stub._admit(call)
        answer = _answer(number, script, call.body)
        if script.status == 200 and call.body.get("stream", call.path.startswith("/api/")):
            self._stream(dialect, list(dialect.stream(answer)), script)
            return
        if script.hold:
            script.hold.wait(PATIENCE)
        failure = {"error": {"type": "api_error", "message": "Scripted failure"}}
        self._send(script.status, dialect.plain(answer) if script.status == 200 else failure)

    def _send(self, status, payload):
        content = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, dialect, frames, script):
        self.send_response(200)
        self.send_header("Content-Type", dialect.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for index, frame in enumerate([*frames, ""]):
            if index == len(frames) // 2:
                if script.hold:
                    script.hold.wait(PATIENCE)
                if script.break_stream:
                    self.close_connection = True
                    return
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame.encode()), frame.encode()))


def _answer(number, script, body):
    tool_calls = script.tool_calls
    if tool_calls is None:
        tool_calls = _default_tool_calls(number, body) if script.text is None else []
    if script.text is not None:
        text = script.text
    elif tool_calls:
        text = ""
    elif (schema := _response_schema(body)) is not None:
        text = json.dumps(_example(schema, schema, number))
    else:
        text = f"This is answer number {number}, written by the stub for this call alone."
    return Answer(
        number=number,
        model=script.model or body.get("model", "stub-model"),
        text=text,
        reasoning=script.reasoning,
        tool_calls=tool_calls,
        finish=script.finish,
        body=body,
    )


def _default_tool_calls(number, body):
    """Calls the chosen tool, or else the first, unless the turn ends in a tool result."""
    tools = [tool.get("function", tool) for tool in body.get("tools") or []]
    choice = body.get("tool_choice")
    if not tools or choice in ("none", {"type": "none"}) or _ends_in_tool_result(body):
        return []
    chosen = choice.get("function", choice).get("name") if isinstance(choice, dict) else None
    tool = next((tool for tool in tools if tool["name"] == chosen), tools[0])
    schema = tool.get("parameters") or tool.get("input_schema") or {}
    return [(tool["name"], _example(schema, schema, number))]


def _ends_in_tool_result(body):
    last = (body.get("messages") or body["input"])[-1]
    if not isinstance(last, dict):
        return False
    blocks = last["content"] if isinstance(last.get("content"), list) else [last]
    kinds = {block.get("type") for block in blocks}
    return last.get("role") == "tool" or bool(kinds & {"tool_result", "function_call_output"})


def _response_schema(body):
    for wanted in (
        body.get("response_format"),
        body.get("output_format"),
        (body.get("output_config") or {}).get("format"),
        (body.get("text") or {}).get("format"),
    ):
        if wanted and wanted.get("type") != "text":
            return wanted.get("json_schema", wanted).get("schema", {})
    return {} if body.get("format") == "json" else body.get("format") or None


def _example(schema, root, number):
    """A value that fits a JSON schema and differs from call to call."""
    if "$ref" in schema:
        return _example(root["$defs"][schema["$ref"].rpartition("/")[2]], root, number)
    if "anyOf" in schema:
        return _example(schema["anyOf"][0], root, number)
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type", "object"):
        case "object":
            fields = schema.get("properties", {"answer": {"type": "string"}})
            return {name: _example(part, root, number) for name, part in fields.items()}
        case "array":
            return [_example(schema.get("items", {}), root, number)]
        case "string":
            return f"value {number}"
        case "boolean":
            return True
        case "null":
            return None
    return number


def _embeddings(body):
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    digests = [hashlib.sha256(f"{body['model']}{text}".encode()).digest() for text in texts]
    return {
        "object": "list",
        "model": body["model"],
        "data": [
            {"object": "embedding", "index": i, "embedding": [b / 128 - 1 for b in digest]}
            for i, digest in enumerate(digests)
        ],
        "usage": {"prompt_tokens": len(texts), "total_tokens": len(texts)},
    }
