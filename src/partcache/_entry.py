"""The stored form of an answer, and the filter under which answers are searched."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

from partcache._canonical import digest
from partcache._key import entry_id_of
from partcache._request import Reply, Usage
from partcache._store import Payload, Where

MAX_REPLY_CHARS = 8_000_000
NEVER = 253_402_300_799.0  # the end of the year 9999: a range filter needs a number
ANSWER = "answer"

_MAX_LABEL_CHARS = 200
_HASHED = "sha256:"


@dataclass(kw_only=True)
class Entry:
    """One stored answer. The fields are those of the Qdrant payload."""

    key: str
    partition: str
    tenant: str
    model: str
    source: str
    """A digest of the model and its endpoint, by which a drifted model's answers are removed."""
    question: str
    reply_json: str
    """A string, because Qdrant would alter large integers and refuses lone surrogates."""
    created_at: float
    expires_at: float
    used_at: float
    kind: str = ANSWER
    user: str | None = None
    prompt_version: str | None = None
    route: str | None = None
    tags: Sequence[str] = ()
    identifiers: Sequence[str] = ()
    bucket: str | None = None
    """A digest of the partition, the identifiers and the embedder. None: served only exactly."""

    @property
    def id(self) -> str:
        return entry_id_of(self.key)

    @property
    def reply(self) -> Reply:
        """A fresh copy each time."""
        fields = json.loads(self.reply_json)
        usage = fields.pop("usage")
        return Reply(**fields, usage=usage and Usage(**usage))

    def payload(self) -> Payload:
        lists = {"tags": list(self.tags), "identifiers": list(self.identifiers)}
        return vars(self) | lists | {"checksum": self._checksum()}

    @classmethod
    def from_payload(cls, payload: Payload) -> Self | None:
        """None if the entry is damaged."""
        try:
            entry = cls(**{name: payload[name] for name in _FIELDS if name in payload})
            return entry if payload["checksum"] == entry._checksum() else None
        except (KeyError, TypeError, ValueError, AttributeError):
            return None

    def _checksum(self) -> int:
        times = f"{self.created_at:.0f} {self.expires_at:.0f}"
        head = f"{self.key} {self.partition} {self.tenant} {self.bucket} {times} {self.question}"
        return crc32(self.reply_json.encode(), crc32(head.encode()))


_FIELDS = tuple(Entry.__dataclass_fields__)


def reply_json(reply: Reply) -> str:
    fields: dict[str, Any] = vars(reply) | {"usage": reply.usage and vars(reply.usage)}
    return json.dumps(fields, separators=(",", ":"))


def label(name: str) -> str:
    """A name as it is stored and indexed: itself if it is short and printable, else its digest."""
    if len(name) <= _MAX_LABEL_CHARS and name.isprintable() and not name.startswith(_HASHED):
        return name
    return _HASHED + digest(name)


def storable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def source_of(model: str, endpoint: str | None) -> str:
    return digest([model, endpoint])[:32]


def bucket_of(partition: str, identifiers: Sequence[str], embedder: str) -> str:
    return digest([partition, identifiers, embedder])


def search_filter(tenant: str, bucket: str, now: float) -> Where:
    """The only filter that searches use."""
    return Where(equal={"bucket": bucket, "tenant": label(tenant)}, above={"expires_at": now})
