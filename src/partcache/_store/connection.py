"""Calls to a Qdrant server through qdrant-client, with its errors sorted into ours."""

import asyncio
import threading
from typing import Any

import grpc
import httpx
from qdrant_client import AsyncQdrantClient, QdrantClient
from qdrant_client.http.exceptions import UnexpectedResponse

from partcache._errors import StoreError, StoreRefused
from partcache._options import Options

_CLIENT_TIMEOUT = 5  # callers stop waiting after the cache's own timeout; this frees the thread
_GRPC_STATUS = {
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.ALREADY_EXISTS: 409,
}
_local_mode_lock = threading.RLock()  # the client's local mode is not thread-safe


class NotFound(StoreError):
    pass


class Connection:
    def __init__(self, options: Options, *, forked: bool) -> None:
        given = options.client
        if not isinstance(given, QdrantClient | AsyncQdrantClient | None):
            raise TypeError("client must be a QdrantClient or an AsyncQdrantClient.")
        settings = _settings(options) if given is None else given.init_options
        self.local = settings.get("location") == ":memory:" or settings.get("path") is not None
        # Sockets belong to one process, and an async client's to one event loop.
        self._owned = not self.local and (forked or not isinstance(given, QdrantClient))
        self._client: Any = QdrantClient(**settings) if self._owned else given

    def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        try:
            if not self.local:
                return getattr(self._client, method)(*args, **kwargs)
            with _local_mode_lock:
                answer = getattr(self._client, method)(*args, **kwargs)
                return _finished(answer) if asyncio.iscoroutine(answer) else answer
        except Exception as error:
            raise self._sorted(error) from error

    def close(self) -> None:
        if self._owned:
            self._client.close()

    def _sorted(self, error: Exception) -> StoreError:
        status = None
        if isinstance(error, UnexpectedResponse):
            status = error.status_code
        elif isinstance(error, grpc.RpcError):
            status = _GRPC_STATUS.get(error.code())
        elif self.local and isinstance(error, ValueError) and "not found" in str(error):
            status = 404
        if status in (401, 403):
            return StoreRefused(
                f"Qdrant refused the API key (status {status}). Check api_key= or "
                "PARTCACHE_API_KEY, and that the key may create and write the collection."
            )
        detail = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        return (NotFound if status == 404 else StoreError)(f"Qdrant failed. {detail}")


def _settings(options: Options) -> dict[str, Any]:
    return {
        "url": options.url,
        "api_key": options.api_key and options.api_key.get_secret_value(),
        "prefer_grpc": options.prefer_grpc,
        "timeout": max(_CLIENT_TIMEOUT, int(options.timeout) + 1),
        "check_compatibility": False,
        # Without limits of our own, the client reconnects to localhost for every call.
        "limits": httpx.Limits(max_connections=None, max_keepalive_connections=32),
    }


def _finished(coroutine: Any) -> Any:
    """The async client's local mode never waits, so it needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise StoreError("The local async client waited for an event loop.")
