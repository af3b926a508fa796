"""A check of the wrong-hit rate on labelled pairs."""

from collections.abc import Iterable
from uuid import uuid4

from partcache._cache import SemanticCache
from partcache._request import Request
from partcache._scope import current_scope, scope
from partcache.testing._hits import described

_SHOWN = 5


def assert_wrong_hits_within(
    cache: SemanticCache,
    pairs: Iterable[tuple[str, str, bool]],
    budget: float = 0.01,
    *,
    min_hit_rate: float = 0.01,
) -> None:
    """Of pairs `(stored, asked, same)`, at most `budget` of those that differ may be served.

    At least `min_hit_rate` of the others must hit, or a cache that serves nothing would pass.
    """
    run = f"partcache-testing-{uuid4().hex}"
    traps, valid, hits, wrong = 0, 0, 0, []
    with scope(tenant=cache.options.tenant or current_scope().tenant or run):
        try:
            for number, (stored, asked, same) in enumerate(pairs):
                cache.store(Request(stored, model=run, context=number), "answer")
                result = cache.lookup(Request(asked, model=run, context=number))
                if result.status == "bypass":
                    raise AssertionError(f"The cache was bypassed: {result.provenance.reason}.")
                valid, traps, hits = valid + same, traps + (not same), hits + (same and result.hit)
                if result.hit and not same:
                    wrong.append(
                        f"{stored!r} served {asked!r}: {described(cache, result.provenance)}"
                    )
        finally:
            cache.invalidate(model=run)
    if not traps or not valid:
        raise AssertionError(
            "The pairs must include some that share an answer and some that do not."
        )
    if len(wrong) > budget * traps:
        summary = (
            f"{len(wrong)} of {traps} near misses were served, over the budget of {budget:.1%}."
        )
        raise AssertionError("\n".join([summary, *wrong[:_SHOWN]]))
    if hits < min_hit_rate * valid:
        raise AssertionError(f"Only {hits} of {valid} valid pairs hit, under {min_hit_rate:.1%}.")
