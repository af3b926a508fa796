"""Chooses a strictness for each route from labelled pairs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from partcache._cache import SemanticCache
from partcache._evaluation.bound import LEVELS, Scored, Served, certify, labels_needed, served
from partcache._evaluation.sandbox import sandbox
from partcache._evaluation.terminal import print_calibration
from partcache._evaluation.wording import look_alike_routes
from partcache._files import Pair
from partcache._options import Calibration
from partcache._scope import Scope, scope

_STRICTEST = 1.0
_REPRESENTS = (
    "The bound holds for traffic that these pairs are a random sample of, with each wording "
    "counted once. Pairs recorded near the line are not such a sample: they leave out the most "
    "confident hits, so they usually overstate the rate, and they cannot show a confident mistake."
)


@dataclass(frozen=True)
class RouteCalibration:
    labels: int
    calibrated: bool
    strictness: float | None
    """What is written. None leaves the route to the cache's own strictness."""
    hits: int
    """Of the labelled pairs, at the strictness that will apply. So is `wrong`."""
    wrong: int
    labels_needed: int | None
    """An estimate. None if the route is calibrated, or if more of the same would not help."""
    advice: str


@dataclass(frozen=True)
class Calibrated:
    """The outcome of a calibration."""

    max_wrong: float
    routes: dict[str, RouteCalibration]
    """Pairs without a route are under the empty name."""
    notes: list[str]

    @property
    def settings(self) -> Calibration:
        """For `SemanticCache(calibration=...)`. No route's figure is ever applied to another."""
        found = {name: r.strictness for name, r in self.routes.items() if r.strictness is not None}
        if self.routes.keys() == {""}:
            return Calibration(strictness=found.get(""))
        return Calibration(routes=found)

    def show(self) -> None:
        """Print the summary that the command prints."""
        print_calibration(self)

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.settings.model_dump_json(indent=2) + "\n", "utf-8")

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"settings": self.settings.model_dump()}


def calibrate_pairs(
    pairs: Iterable[Pair], max_wrong: float, options: Mapping[str, Any]
) -> Calibrated:
    if not 0 < max_wrong < 1:
        raise ValueError(f"max_wrong must be a share between 0 and 1, not {max_wrong!r}.")
    by_route: dict[str, dict[frozenset[str], Scored]] = defaultdict(dict)
    unlabelled = repeated = conflicting = identical = 0
    # The new file replaces an earlier calibration, so a route that it omits gets `strictness`.
    with sandbox({**options, "calibration": Calibration()}) as cache:
        for pair in pairs:
            known, texts = by_route[pair.route or ""], frozenset((pair.a.strip(), pair.b.strip()))
            if pair.same is None:
                unlabelled += 1
            elif earlier := known.get(texts):  # a repeat is no further evidence
                repeated += 1
                conflicting += earlier.same != pair.same
                known[texts] = earlier._replace(same=earlier.same and pair.same)
            elif scored := score(cache, pair.a, pair.b, pair.same):
                known[texts] = scored
            else:
                identical += 1
        current = cache.options.strictness_for(Scope())
    if not any(by_route.values()):
        raise ValueError("No pair of different prompts has a label. Write yes or no under `same`.")
    routes = {
        name: _calibrate_route(list(scored.values()), max_wrong, current)
        for name, scored in sorted(by_route.items())
    }
    counts = {
        "Rows with no label, left out": unlabelled,
        "Repeated pairs, counted once": repeated,
        "Repeats labelled both ways, counted as different": conflicting,
        "Pairs of identical prompts, which no strictness affects, left out": identical,
    }
    notes = [f"{text}: {count:,}." for text, count in counts.items() if count]
    if routes.keys() == {""}:
        notes.append("No pair names a route, so the result applies to every call.")
    return Calibrated(max_wrong, routes, [*notes, *look_alike_routes(routes), _REPRESENTS])


def score(cache: SemanticCache, stored: str, asked: str, same: bool) -> Scored | None:
    """None for a pair that the exact tier serves."""
    with scope(strictness=0):
        explanation = cache.explain(stored, asked)
    if explanation.reason == "same_key":
        return None
    verdict = explanation.verdict
    return Scored(verdict.confidence if explanation.hit and verdict else None, same)


def _calibrate_route(pairs: Sequence[Scored], max_wrong: float, current: float) -> RouteCalibration:
    def outcome(
        setting: Served, written: bool, needed: int | None, advice: str
    ) -> RouteCalibration:
        strictness = setting.strictness if written else None
        calibrated = proved is not None
        return RouteCalibration(len(pairs), calibrated, strictness, *setting[1:], needed, advice)

    limit = f"{max_wrong * 100:g}%"
    if proved := certify(pairs, max_wrong):
        advice = f"Under {limit} wrong, with 95% confidence."
        if proved.strictness < current:
            advice += f" This is looser than the cache's {current:g}."
        return outcome(proved, True, None, advice)
    now, needed = served(pairs, current), labels_needed(pairs, max_wrong)
    if needed is None:
        remedy = (
            f"No strictness is clearly under {limit} on these pairs, so more like them will not "
            "help. Check their labels, or make the route exact-only."
        )
    else:
        remedy = f"Label about {needed:,} more pairs like these."
    if now.wrong <= max_wrong * now.hits:
        return outcome(now, False, needed, f"Not proved, so the cache's strictness stays. {remedy}")
    stricter = (served(pairs, level) for level in reversed(LEVELS) if level > current)
    faultless = next((level for level in stricter if level.hits and not level.wrong), None)
    cause = (
        f"Not proved, and at {current:g} there are {now.wrong:,} wrong among {now.hits:,} hits, so "
        f"it gets the {'loosest setting with none wrong' if faultless else 'strictest setting'}."
    )
    return outcome(faultless or served(pairs, _STRICTEST), True, needed, f"{cause} {remedy}")
