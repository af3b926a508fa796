"""What a lookup returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from partcache._matching import Verdict
from partcache._request import Reply

if TYPE_CHECKING:
    from partcache._call import Call

Status = Literal["exact", "semantic", "miss", "bypass"]


@dataclass(frozen=True)
class Provenance:
    """Where an answer came from, and why."""

    status: Status
    reason: str
    entry_id: str | None = None
    """The entry that was served or, on a miss, the one that the model's answer will become."""
    age: float | None = None
    """Seconds since the entry was written."""
    similarity: float | None = None
    confidence: float | None = None
    """The verifier's. On a miss, both scores are those of the candidate that came closest."""

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Candidate:
    """A stored question that was judged against the one asked."""

    entry_id: str
    question: str
    similarity: float
    verdict: Verdict


@dataclass
class Result:
    """The outcome of a lookup. After a miss, hand it to `store` with the model's answer.

    After `lookup(..., coalesce=True)`, use it as a context manager, so that identical requests
    stop waiting however the model call ends.
    """

    provenance: Provenance
    reply: Reply | None = None
    candidates: tuple[Candidate, ...] = ()
    _call: Call | None = field(default=None, repr=False, compare=False)

    @property
    def status(self) -> Status:
        return self.provenance.status

    @property
    def hit(self) -> bool:
        return self.provenance.status in ("exact", "semantic")

    @property
    def text(self) -> str | None:
        return None if self.reply is None else self.reply.text

    def release(self) -> None:
        """Let identical requests that wait for this one go on. `store` does so by itself."""
        if self._call is not None:
            self._call.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()
