"""The public face of the core."""

import logging
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar, Unpack

from partcache._drivers import arun, run
from partcache._engine import Engine
from partcache._entry import Entry
from partcache._errors import StoreError
from partcache._flights import Caller
from partcache._options import DEFAULT_MAX_ENTRIES, Options
from partcache._pairs import PAIR, RecordedPair
from partcache._probe import DriftReport, probe
from partcache._process import PerProcess
from partcache._removal import Selector, Tenants, erases_an_owner, select
from partcache._request import Reply, Request, as_reply
from partcache._result import Result
from partcache._scope import current_scope
from partcache._semantics import Explanation, Semantics
from partcache._stats import Stats
from partcache._store import Where, scan
from partcache._transfer import Lifetime, export_lines, import_lines, live, live_entries, warm

logger = logging.getLogger("partcache")

T = TypeVar("T")

_IMPLAUSIBLE_STRICTNESS = 0.3


class SemanticCache:
    """A partitioned, verified semantic cache. Its options are listed in docs/options.md.

    Construction raises if the options, the models or the store cannot work. After that, `lookup`,
    `store` and `get_or_call` never fail or stall because of the cache. The methods that manage
    entries do raise StoreError when the store fails.
    """

    def __init__(self, **options: Any) -> None:
        self.options = checked = Options.of(**options)
        if checked.strictness < _IMPLAUSIBLE_STRICTNESS:
            logger.warning(
                "partcache: strictness=%s will serve wrong answers. It is the confidence that a "
                "match needs, so higher is safer.",
                checked.strictness,
            )
        needs_models = not checked.exact_only or checked.embedder is not None
        self._semantics = semantics = Semantics(checked) if needs_models else None
        self._engine = PerProcess(lambda forked: Engine(checked, semantics, forked=forked))
        self._close = weakref.finalize(self, self._engine.close)

    def lookup(self, request: Request, *, coalesce: bool = False) -> Result:
        """Look for an answer. With `coalesce`, first wait for an identical request under way."""
        return run(self._engine().lookup(request, Caller.blocking() if coalesce else None))

    async def alookup(self, request: Request, *, coalesce: bool = False) -> Result:
        return await arun(self._engine().lookup(request, Caller.awaiting() if coalesce else None))

    def store(self, asked: Result | Request, answer: Reply | str) -> bool:
        """Store the model's answer to a miss or a request. True if it is known to be stored."""
        return run(self._engine().store(asked, as_reply(answer)))

    async def astore(self, asked: Result | Request, answer: Reply | str) -> bool:
        return await arun(self._engine().store(asked, as_reply(answer)))

    def get_or_call(self, request: Request, call: Callable[[], Reply | str]) -> Result:
        """The cached answer, or `call`'s. Identical concurrent misses share one call."""
        with self.lookup(request, coalesce=True) as result:
            if not result.hit:
                result.reply = as_reply(call())
                self.store(result, result.reply)
        return result

    async def aget_or_call(
        self, request: Request, call: Callable[[], Awaitable[Reply | str]]
    ) -> Result:
        with await self.alookup(request, coalesce=True) as result:
            if not result.hit:
                result.reply = as_reply(await call())
                await self.astore(result, result.reply)
        return result

    def bypass(self, reason: str, advice: str = "") -> Result:
        """Count a call that cannot become a Request. `advice` is logged once for each reason."""
        return self._engine().bypass(reason, advice)

    def discard(self, result: Result) -> None:
        """Remove the entry that a result served or stored, because it proved unusable."""
        run(self._engine().discard(result))

    async def adiscard(self, result: Result) -> None:
        await arun(self._engine().discard(result))

    def invalidate(self, *, dry_run: bool = False, **selector: Unpack[Selector]) -> int:
        """Remove the entries that meet every condition, and count them.

        It acts on one tenant, named or in scope, unless `all_tenants=True`.
        """
        if not selector.keys() - {"all_tenants"}:
            raise ValueError("Nothing is selected. Name a condition, or use clear() for all.")
        return self._remove(self._select(selector), dry_run)

    def clear(self, *, dry_run: bool = False, **tenants: Unpack[Tenants]) -> int:
        """Remove everything of one tenant, named or in scope, or with `all_tenants=True` of all."""
        return self._remove(self._select(tenants), dry_run)

    def entries(self, **selector: Unpack[Selector]) -> Iterator[Entry]:
        """The live entries, selected as for `invalidate`."""
        return self._kept_open(live_entries(self._engine().parts, self._select(selector)))

    def export_entries(self, **selector: Unpack[Selector]) -> Iterator[str]:
        """The live entries as JSON Lines, after one header line."""
        return self._kept_open(export_lines(self._engine().parts, self._select(selector)))

    def import_entries(self, lines: Iterable[str], *, ttl: Lifetime = ...) -> int:
        """Store exported lines. They keep their expiry unless `ttl` gives seconds, or None."""
        return import_lines(self._engine().parts, lines, ttl)

    def warm(
        self,
        answers: Iterable[tuple[Request | str, Reply | str]],
        *,
        ttl: Lifetime = ...,
        like: str | None = None,
    ) -> int:
        """Store known answers, embedding in batches, and count those that may be stored.

        With `like`, an entry's id, plain questions go into the partition of that entry.
        """
        pattern = next(self.entries(entry_id=like, all_tenants=True), None) if like else None
        if like and pattern is None:
            raise ValueError(f"There is no live entry {like}.")
        return warm(self._engine().parts, answers, ttl, pattern)

    @property
    def max_entries(self) -> int:
        """The collection's cap, which another client may have set."""
        return int(self._engine().parts.store.settings().get("max_entries", DEFAULT_MAX_ENTRIES))

    def resize(self, max_entries: int) -> None:
        """Set the collection's cap for every client, evicting what no longer fits."""
        if not isinstance(max_entries, int) or max_entries < 1:
            raise ValueError(f"max_entries must be a positive integer, not {max_entries!r}.")
        self._engine().parts.upkeep.resize(max_entries)

    def check_drift(
        self,
        requests: Iterable[Request],
        call: Callable[[Request], Reply | str],
        *,
        tolerance: float = 0.2,
    ) -> DriftReport:
        """Ask the model again. If over `tolerance` of its answers changed, remove its entries."""
        return probe(self._engine().parts, requests, call, tolerance)

    def explain(self, stored: str, asked: str) -> Explanation:
        """Why the answer to `stored` would or would not be served for `asked`."""
        if self._semantics is None:
            raise ValueError("A cache built with exact_only=True compares no questions.")
        strictness = self.options.strictness_for(current_scope())
        return self._semantics.explain(stored, asked, strictness)

    def recorded_pairs(self, **selector: Unpack[Selector]) -> Iterator[RecordedPair]:
        """What `record_margin`, `shadow` and `audit_rate` have recorded."""
        points = scan(self._engine().parts.store, self._select(selector).also(kind=PAIR))
        return self._kept_open(RecordedPair.from_payload(point.payload) for point in points)

    def stats(self) -> Stats:
        return self._engine().meter.stats()

    def close(self) -> None:
        """Release the store. Later calls bypass."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        """Frameworks copy their models freely, and the copies must share the cache."""
        return self

    def _kept_open(self, items: Iterator[T]) -> Iterator[T]:
        """An unreferenced cache closes itself. This generator is a reference."""
        yield from items

    def _select(self, selector: Mapping[str, Any]) -> Where:
        return select(selector, self.options.tenant)

    def _remove(self, where: Where, dry_run: bool) -> int:
        parts = self._engine().parts
        count = parts.store.count(live(where))
        if not dry_run:
            parts.remove(where)
            if erases_an_owner(where):
                try:
                    parts.store.maintain(scrub=True)
                except StoreError as error:
                    advice = "The entries are removed, but their text may still be in the files."
                    raise StoreError(f"{error} {advice} Repeat the call later.") from error
        return count
