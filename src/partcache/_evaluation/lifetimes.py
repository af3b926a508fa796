"""Ages the entries of a replay by the log's clock."""

from partcache._cache import SemanticCache
from partcache._entry import NEVER
from partcache._evaluation.ledger import Ledger
from partcache._files import LogRecord
from partcache._gate import Plan
from partcache._identifiers import period_end


class Lifetimes:
    def __init__(self, cache: SemanticCache, ledger: Ledger, ttl: float | None) -> None:
        self._cache = cache
        self._ledger = ledger
        self._ttl = ttl
        self._now: float | None = None

    def advance(self, record: LogRecord, number: int) -> None:
        """A row without a time, or slightly out of order, counts as asked at the latest time."""
        if record.time is None:
            return
        if self._now is not None and self._ttl and record.time < self._now - self._ttl:
            raise ValueError(
                f"Line {record.line} is more than the ttl older than a line before it. Sort the "
                "log from old to new, or replay it with a ttl of none."
            )
        self._now = max(record.time, self._now or record.time)
        for entry_id in self._ledger.take_expired(self._now, number):
            self._cache.invalidate(entry_id=entry_id, all_tenants=True)

    def stored(self, plan: Plan, number: int, record: LogRecord) -> None:
        if self._now is None:
            return
        written = self._now if record.time is None else record.time
        asked = plan.key.conversation.user_text()
        by_age = NEVER if self._ttl is None else written + self._ttl
        by_period = period_end(asked, written, self._cache.options.zone) or NEVER
        if (end := min(by_age, by_period)) < NEVER:
            self._ledger.expire_at(end, number, plan.key.entry_id)

    def note(self) -> str:
        if self._now is None:
            return "The log has no times, so no ttl was applied. A cache with one would hit less."
        if self._ttl is None:
            return "With no ttl, only answers about a period such as today expired."
        return f"Entries expired {self._ttl:,.10g} seconds after their write, by the log's times."
