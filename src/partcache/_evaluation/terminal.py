"""The summaries that the commands print."""

from __future__ import annotations

from typing import TYPE_CHECKING

from partcache._evaluation.wording import money, reason_in_words, route_name, share
from partcache._terminal import counted, print_table, safe

if TYPE_CHECKING:
    from partcache._evaluation.calibrating import Calibrated
    from partcache._evaluation.findings import Replay

_REASONS_SHOWN = 5


def print_replay(replay: Replay) -> None:
    total = replay.total
    print(f"{counted(total.requests, 'request')} at strictness {replay.strictness:g}\n")
    counts = {
        "exact hits": total.exact,
        "semantic hits": total.semantic,
        "misses": total.miss,
        "bypasses": total.bypass,
    }
    rows = [(name, f"{count:,}", share(count, total.requests)) for name, count in counts.items()]
    if total.judged:
        rate = f"{share(total.wrong, total.judged)} of {counted(total.judged, 'semantic hit')}"
        rows.append(("wrong hits", f"{total.wrong:,}", rate))
    tokens = f"{total.input_tokens_saved:,} in, {total.output_tokens_saved:,} out"
    rows.append(("tokens saved", f"{total.tokens_saved:,}", tokens))
    if total.money_saved is not None:
        rows.append(("money saved", money(total.money_saved), ""))
    print_table(rows, "<><")
    if replay.routes.keys() - {""}:
        print()
        by_route = (
            (route_name(name), t.requests, t.exact, t.semantic, t.wrong if t.judged else "-")
            for name, t in replay.routes.items()
        )
        print_table([("route", "requests", "exact", "semantic", "wrong"), *by_route], "<>>>>")
    for heading, reasons in (("misses", replay.misses), ("bypasses", replay.bypasses)):
        if commonest := list(reasons.items())[:_REASONS_SHOWN]:
            print(f"\nMain reasons for {heading}")
            print_table(((f"{n:,}", reason_in_words(reason)) for reason, n in commonest), "><")
    print("", *replay.notes, sep="\n")


def print_calibration(result: Calibrated) -> None:
    rows = (
        (route_name(name), r.labels, f"{r.strictness:g}" if r.strictness else "-", r.hits, r.wrong)
        for name, r in result.routes.items()
    )
    print_table([("route", "labels", "strictness", "hits", "wrong"), *rows], "<>>>>")
    advice = (f"{safe(route_name(name))}: {r.advice}" for name, r in result.routes.items())
    print("", *advice, "", *result.notes, sep="\n")
