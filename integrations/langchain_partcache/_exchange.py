"""An exchange that takes part in the run around it."""

from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar
from uuid import UUID

from langchain_partcache._observer import observer
from partcache import scope
from partcache.adapters import Exchange

Answer = TypeVar("Answer")


class ObservedExchange(Exchange[Answer]):
    """Its entry is removed if a later step cannot parse the answer. Hits come labelled."""

    parent_run_id: UUID | None = None

    def lookup(self, *, coalesce: bool = True) -> Answer | None:
        return self._followed(super().lookup(coalesce=coalesce), is_async=False)

    async def alookup(self, *, coalesce: bool = True) -> Answer | None:
        await observer().discards_finished()
        return self._followed(await super().alookup(coalesce=coalesce), is_async=True)

    def lookup_scope(self) -> AbstractContextManager[object]:
        """The answer that a retry would find may be what made the attempt before it fail."""
        return scope(refresh=True) if observer().is_retrying(self.parent_run_id) else nullcontext()

    def _followed(self, answer: Answer | None, *, is_async: bool) -> Answer | None:
        observer().follow(self.parent_run_id, self.cache, self.result, is_async=is_async)
        return None if answer is None else self.labelled(answer)
