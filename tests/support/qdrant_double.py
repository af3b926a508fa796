"""A loopback stand-in for a Qdrant server, for the real client to talk to over HTTP.

The client's local mode holds the points. Like Qdrant Cloud, the double refuses filters on fields
without an index. Where Qdrant's specification is at hand, every request is checked against it.
"""

import json
import os
import re
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from jsonschema import Draft4Validator
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

_BESIDE_THE_CHECKOUT = Path(__file__).parents[3] / "shared/data/qdrant-openapi-1.19.json"
SPECIFICATION = Path(os.environ.get("QDRANT_OPENAPI", _BESIDE_THE_CHECKOUT))


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class QdrantDouble:
    def __init__(self, api_key=None):
        self.api_key = api_key
        self.fault = None
        """None, an HTTP status, "garbage", "hang" or "down"."""
        self.requests = []
        self.violations = []
        self.created = []
        self.indexes = {}
        self.points = QdrantClient(":memory:")
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self._server.socket.listen(128)
        self._server.handle_error = lambda *_: None  # a client that gave up
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations

    def drop(self, name):
        with self._lock:
            self.points.delete_collection(name)
            self.indexes.pop(name)

    def _handler(self):
        double = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = double._answer(self.command, self.path, self.headers, body)
                if answer is None:
                    self.close_connection = True
                    return
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(answer[1])))
                self.end_headers()
                self.wfile.write(answer[1])

            do_GET = do_PUT = do_POST = do_PATCH = respond

            def log_message(self, *_):
                pass

        return Handler

    def _answer(self, method, target, headers, body):
        while self.fault == "hang" and not self._stopping.wait(0.02):
            pass
        if self.fault == "down" or self._stopping.is_set():
            return None
        if self.fault == "garbage":
            return 200, b'{"result": [{"id": "\xff'
        url = urlsplit(target)
        try:
            if self.fault is not None:
                raise Refusal(self.fault, "injected")
            if self.api_key and headers.get("api-key") != self.api_key:
                raise Refusal(403, "Invalid api-key")
            name, action = re.fullmatch(r"/collections/([^/]+)(.*)", url.path).groups()
            body = json.loads(body) if body else None
            self.violations += _violations(method, action, parse_qs(url.query), body)
            with self._lock:
                self.requests.append(f"{method} {action}")
                result = to_jsonable_python(self._perform(method, action, name, body))
            return 200, json.dumps({"result": result, "status": "ok", "time": 0}).encode()
        except Refusal as refusal:
            return refusal.status, json.dumps({"status": {"error": refusal.message}}).encode()

    def _perform(self, method, action, name, body):
        points, exists = self.points, name in self.indexes
        if action == "/exists":
            return {"exists": exists}
        if (method, action) == ("PUT", ""):
            if exists:
                raise Refusal(409, "already exists")
            self.indexes[name] = {}
            self.created.append(body)
            config = models.CreateCollection(**body)
            return points.create_collection(name, config.vectors, metadata=config.metadata)
        if not exists:
            raise Refusal(404, "Not found")
        where = self._indexed_filter(name, body or {})
        match method, action:
            case "GET", "":
                info = points.get_collection(name)
                info.payload_schema = {
                    field: models.PayloadIndexInfo(data_type=schema["type"], points=0)
                    for field, schema in self.indexes[name].items()
                }
                return info
            case "PATCH", "":
                return points.update_collection(name, metadata=body["metadata"])
            case "PUT", "/index":
                self.indexes[name][body["field_name"]] = body["field_schema"]
                return {"status": "completed"}
            case "PUT", "/points":
                return points.upsert(name, models.PointsList(**body).points)
            case "POST", "/points":
                return points.retrieve(name, body["ids"])
            case "POST", "/points/query":
                query = models.QueryRequest(**body)
                options = {"limit": query.limit, "score_threshold": query.score_threshold}
                return points.query_points(
                    name, query.query, using=query.using, query_filter=where, **options
                )
            case "POST", "/points/scroll":
                scroll = models.ScrollRequest(**body)
                found, following = points.scroll(
                    name, where, scroll.limit, scroll.order_by, scroll.offset, scroll.with_payload
                )
                return {"points": found, "next_page_offset": following}
            case "POST", "/points/count":
                return points.count(name, where)
            case "POST", "/points/delete":
                return points.delete(name, where)
            case "POST", "/points/payload":
                return points.set_payload(name, body["payload"], where)
        raise Refusal(404, f"The double has no {method} {action}")

    def _indexed_filter(self, name, body):
        conditions = [*body.get("filter", {}).get("must", []), body.get("order_by") or {}]
        for field in {condition["key"] for condition in conditions if "key" in condition}:
            if field not in self.indexes[name]:
                raise Refusal(400, f'Index required but not found for "{field}"')
        return models.Filter(**body["filter"]) if "filter" in body else None


def _violations(method, action, query, body):
    if not SPECIFICATION.exists():
        return []
    specification = _specification()
    operation = specification["paths"]["/collections/{collection_name}" + action][method.lower()]
    unknown = query.keys() - {parameter["name"] for parameter in operation.get("parameters", [])}
    found = [f"{method} {action}: unknown parameter {name}" for name in unknown]
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator = Draft4Validator(schema | {"components": specification["components"]})
        found += [f"{method} {action}: {e.message[:300]}" for e in validator.iter_errors(body)]
    return found


@cache
def _specification():
    def refuse_unknown_keys(node):
        if node.get("type") == "object" and "properties" in node:
            node.setdefault("additionalProperties", False)
        return node

    return json.loads(SPECIFICATION.read_text("utf-8"), object_hook=refuse_unknown_keys)
