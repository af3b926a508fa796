"""What a replay found."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from partcache._evaluation.labelling import write_pairs
from partcache._evaluation.ledger import Question
from partcache._evaluation.terminal import print_replay
from partcache._files import private_file
from partcache._result import Status


@dataclass
class Tally:
    """Counts for the whole log or for one route."""

    requests: int = 0
    exact: int = 0
    semantic: int = 0
    miss: int = 0
    bypass: int = 0
    judged: int = 0
    """Semantic hits that the log's groups or answers show to be right or wrong."""
    wrong: int = 0
    input_tokens_saved: int = 0
    output_tokens_saved: int = 0
    money_saved: float | None = None
    """None until a hit has a price."""

    def count(self, status: Status) -> None:
        self.requests += 1
        setattr(self, status, getattr(self, status) + 1)

    @property
    def hit_rate(self) -> float:
        return (self.exact + self.semantic) / max(1, self.requests)

    @property
    def wrong_rate(self) -> float | None:
        return self.wrong / self.judged if self.judged else None

    @property
    def tokens_saved(self) -> int:
        return self.input_tokens_saved + self.output_tokens_saved


@dataclass(frozen=True)
class Setting:
    """What one threshold would serve among the sampled new wordings."""

    threshold: float
    hits: int
    right: int
    wrong: int


@dataclass(frozen=True)
class Comparison:
    """A question beside the stored one that was, or nearly was, served for it."""

    stored: str
    asked: str
    stored_line: int
    asked_line: int
    route: str | None
    served: bool
    confidence: float
    same: bool | None
    """By the log's groups or answers, if it has them."""


class PairToLabel(NamedTuple):
    a: str
    b: str
    same: bool | None
    """Filled in from groups only: a comparison of answers is too rough to calibrate on."""
    route: str | None
    a_line: int
    b_line: int

    @classmethod
    def of(cls, stored: Question, asked: Question) -> Self:
        same = stored.group == asked.group if stored.group and asked.group else None
        return cls(stored.text, asked.text, same, asked.route, stored.line, asked.line)


@dataclass(frozen=True)
class Sweep:
    new_wordings: int
    sampled: int
    by_strictness: list[Setting]
    by_cosine: list[Setting]


@dataclass(frozen=True)
class Replay:
    """What the cache would have done with a log."""

    log: str
    strictness: float
    total: Tally
    routes: dict[str, Tally]
    """Requests without a route are under the empty name."""
    misses: dict[str, int]
    """By reason, most frequent first. So are `bypasses`."""
    bypasses: dict[str, int]
    sweep: Sweep
    wrong_hits: list[Comparison]
    """The most confident few. The next two hold the few nearest the line."""
    barely_served: list[Comparison]
    barely_refused: list[Comparison]
    notes: list[str]
    """How the figures were reached, and what they leave out."""
    pairs: list[PairToLabel] = field(repr=False)
    """For each sampled wording, its most confident candidate. In random order."""

    def as_dict(self) -> dict[str, Any]:
        found = asdict(replace(self, pairs=[]))
        del found["pairs"]
        return found

    def show(self) -> None:
        """Print the summary that the command prints."""
        print_replay(self)

    def html(self) -> str:
        from partcache._evaluation.page import page  # which imports this module

        return page(self)

    def write_html(self, path: str | Path) -> None:
        """One self-contained page. It quotes prompts, so only its owner can read the file."""
        with private_file(path) as file:
            file.write(self.html())

    def write_pairs(self, path: str | Path) -> int:
        """A random sample of this traffic to label, for `calibrate`. Returns how many pairs."""
        return write_pairs(path, ("a_line", "b_line"), self.pairs)
