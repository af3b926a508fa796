"""Tables, the worst errors and the chart."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks.matching.datasets import Dataset
from benchmarks.matching.measure import Outcome
from partcache._stats import wilson_interval

Results = Mapping[str, list[Outcome]]
"""By contestant."""


def describe(dataset: Dataset, results: Results, errors: int) -> Iterator[str]:
    ours = results["partcache"]
    sampled = dataset.is_pairs and len(ours) < dataset.rows_in_file
    size = f"{len(ours):,} of {dataset.rows_in_file:,}" if sampled else f"{dataset.rows_in_file:,}"
    yield f"\n## {dataset.name} ({size} {'pairs' if dataset.is_pairs else 'questions'})\n"
    yield _row(["", *results])
    yield _row(["---"] * (1 + len(results)))
    yield from (_pair_rows if dataset.is_pairs else _traffic_rows)(results)
    wrong = [o for o in ours if o.hit and not o.may_share]
    yield from _worst("Wrong hits", sorted(wrong, key=_score, reverse=True)[:errors])
    if dataset.is_pairs:
        missed = [o for o in ours if o.may_share and not o.hit]
        yield from _worst("Missed rewordings", sorted(missed, key=_score)[:errors])


def draw(measured: Mapping[str, Results], path: Path) -> None:
    """Right hits against wrong hits for pair files, as each threshold is swept."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.2 * len(measured), 4), layout="constrained")
    panels = figure.subplots(1, len(measured), sharey=True, squeeze=False)[0]
    for axes, (name, results) in zip(panels, measured.items(), strict=True):
        for index, (contestant, outcomes) in enumerate(results.items()):
            colour = "grey" if contestant.startswith("cosine") else f"C{min(index, index % 3 + 1)}"
            if contestant in ("partcache", "cosine 0.90"):
                axes.plot(*zip(*_sweep(outcomes), strict=True), color=colour, linewidth=1.2)
            point = _shares(outcomes, [o for o in outcomes if o.hit])
            axes.plot(*point, "o", color=colour, clip_on=False)
            flipped = contestant in ("GPTCache", "mneme")  # mneme is a cosine threshold too
            offset = (-6, 5) if flipped else (6, -10)
            axes.annotate(
                contestant, point, offset, textcoords="offset points", fontsize=8, color=colour
            ).set_horizontalalignment("right" if flipped else "left")
        axes.set(title=name, xlabel="traps served (%)", xlim=(-2, 100), ylim=(0, 104))
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("valid pairs that hit (%)")
    figure.savefig(path, dpi=110)


def _pair_rows(results: Results) -> Iterator[str]:
    for may_share, title in ((True, "Valid pairs that hit"), (False, "Traps served")):
        groups = [[o for o in group if o.may_share == may_share] for group in results.values()]
        if not groups[0]:
            continue
        yield _row([f"**{title}** ({len(groups[0]):,})", *map(_hit_rate, groups)])
        kinds = sorted({outcome.question.kind for outcome in groups[0]})
        for kind in kinds if len(kinds) > 1 else ():
            of_kind = [[o for o in group if o.question.kind == kind] for group in groups]
            yield _row([f"{kind} ({len(of_kind[0])})", *map(_hit_rate, of_kind)])


def _traffic_rows(results: Results) -> Iterator[str]:
    hits = [[outcome.may_share for outcome in group if outcome.hit] for group in results.values()]
    yield _row(["Right hits", *(f"{group.count(True):,}" for group in hits)])
    yield _row(["Wrong hits", *(f"{group.count(False):,}" for group in hits)])
    yield _row(["Wrong share of hits", *(_rate(group.count(False), len(group)) for group in hits)])


def _worst(title: str, outcomes: list[Outcome]) -> Iterator[str]:
    if outcomes:
        yield f"\n{title}:"
    for outcome in outcomes:
        texts = f"{outcome.compared_with!r} / {outcome.question.text!r}"
        yield f"- {_score(outcome):.3f} {outcome.reply.reason}: {texts}"


def _sweep(outcomes: list[Outcome]) -> Iterator[tuple[float, float]]:
    ranked = sorted((o for o in outcomes if o.reply.score is not None), key=_score, reverse=True)
    return (_shares(outcomes, ranked[:count]) for count in range(len(ranked) + 1))


def _shares(outcomes: list[Outcome], served: list[Outcome]) -> tuple[float, float]:
    valid, right = (sum(o.may_share for o in group) for group in (outcomes, served))
    return 100 * (len(served) - right) / (len(outcomes) - valid), 100 * right / valid


def _score(outcome: Outcome) -> float:
    return outcome.reply.score or 0.0


def _hit_rate(outcomes: list[Outcome]) -> str:
    return _rate(sum(outcome.hit for outcome in outcomes), len(outcomes))


def _rate(count: int, total: int) -> str:
    low, high = wilson_interval(count, total)
    return f"{count / total:.1%} ({100 * low:.1f} to {100 * high:.1f})" if total else "none"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
