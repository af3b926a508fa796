"""The way of a request, from the gate to the store. See docs/architecture.md."""

import time
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from partcache._call import Call, Labels
from partcache._drivers import Flow
from partcache._entry import label
from partcache._errors import Fault, StoreError, Uncacheable
from partcache._flights import Caller
from partcache._gate import admit
from partcache._meter import Meter
from partcache._options import Options
from partcache._parts import Parts
from partcache._reader import Reader
from partcache._removal import removals
from partcache._request import Reply, Request
from partcache._result import Provenance, Result
from partcache._scope import current_scope
from partcache._semantics import Semantics
from partcache._store import Where
from partcache._writer import write

_USABLE_SHARE_OF_TIMEOUT = 0.95  # the rest is for the work between waits


class Engine:
    def __init__(self, options: Options, semantics: Semantics | None, *, forked: bool) -> None:
        self._options = options
        self.meter = Meter(options)
        self._missed: WeakKeyDictionary[Request, Call] = WeakKeyDictionary()
        self._unavailable: Uncacheable | None = None
        try:
            self._parts = Parts(options, semantics, self.meter, forked=forked)
            self._reader = Reader(self._parts)
        except (StoreError, OSError) as error:
            if not forked:
                raise
            # A child opens its store during a call, which must not fail.
            self._unavailable = Uncacheable("store_unavailable", str(error))

    @property
    def parts(self) -> Parts:
        if self._unavailable is not None:
            raise StoreError(str(self._unavailable))
        return self._parts

    def lookup(self, request: Request, caller: Caller | None) -> Flow[Result]:
        started = time.perf_counter()
        call, bypass_reason = self._begin(request)
        if call.plan is None:
            result = Result(Provenance("bypass", bypass_reason), _call=call)
        else:
            try:
                result = yield from self._reader.find(call, call.plan, caller)
            except BaseException:
                call.release()
                raise
            if result.hit or call.withheld:
                call.release()
            if not result.hit:
                self._missed[request] = call
        self.meter.looked_up(result.provenance, call.labels, time.perf_counter() - started)
        return result

    def bypass(self, reason: str, advice: str) -> Result:
        scope = current_scope()
        call = self._call(scope.tenant or self._options.tenant, None, scope.route)
        self.meter.advise(reason, advice)
        provenance = Provenance("bypass", reason)
        self.meter.looked_up(provenance, call.labels, 0.0)
        return Result(provenance, _call=call)

    def store(self, asked: Result | Request, reply: Reply) -> Flow[bool]:
        call = self._resume(asked)
        try:
            if usage := reply.usage:
                self.meter.add(
                    cache_read=usage.cache_read_tokens, cache_write=usage.cache_write_tokens
                )
            if call.plan is None or self._unavailable is not None:
                return False
            return (yield from write(self._parts, call, call.plan, reply))
        finally:
            call.release()

    def discard(self, result: Result) -> Flow[None]:
        entry_id = result.provenance.entry_id
        if entry_id is not None and result._call is not None and self._unavailable is None:
            remove = partial(self._parts.remove, Where(ids=[entry_id]))
            with suppress(Fault):
                yield from self._parts.storing.run(
                    "discard", remove, result._call, finish_late=True
                )

    def close(self) -> None:
        if self._unavailable is None:
            self._unavailable = Uncacheable("closed", "The cache is closed.")
            self._parts.close()

    def _begin(self, request: Request) -> tuple[Call, str]:
        """A call with its plan, or without one and with the reason."""
        if not isinstance(request, Request):
            raise TypeError(f"Expected a partcache.Request, not {type(request).__name__}.")
        scope, obstacle = current_scope(), self._unavailable
        if obstacle is None:
            try:
                plan = admit(request, scope, self._options)
            except Uncacheable as error:
                obstacle = error
            else:
                call = self._call(plan.tenant, plan.model, scope.route)
                call.plan = plan
                return call, ""
        self.meter.advise(obstacle.reason, obstacle.advice)
        tenant = request.tenant or scope.tenant or self._options.tenant
        return self._call(tenant, request.model, scope.route), obstacle.reason

    def _resume(self, asked: Result | Request) -> Call:
        if isinstance(asked, Result):
            if asked.hit or asked._call is None:
                raise ValueError("Only a miss or a bypass can be given an answer to store.")
            return asked._call
        call, _ = self._begin(asked)
        missed = self._missed.pop(asked, None)
        if missed and missed.plan and call.plan and missed.plan.key == call.plan.key:
            missed.plan = call.plan
            return missed
        return call

    def _call(self, *names: object) -> Call:
        labels = Labels(*(None if name is None else label(str(name)) for name in names))
        time_left = self._options.timeout * _USABLE_SHARE_OF_TIMEOUT
        return Call(None, labels, time.time(), removals.count, time_left)
