"""Plays a dataset through a cache and records what happened to each question."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.matching.contestants import Contestant, Reply
from benchmarks.matching.datasets import Question


@dataclass(frozen=True)
class Outcome:
    question: Question
    reply: Reply
    compared_with: str
    """The question served or, on a miss, the session's first."""
    may_share: bool
    """Whether the labels let those two share an answer."""

    @property
    def hit(self) -> bool:
        return self.reply.source is not None


def play(session: list[Question], contestant: Contestant) -> Iterator[Outcome]:
    """An outcome for every question but the first, which meets an empty cache."""
    contestant.start()
    first, *rest = session
    contestant.ask(first.text)
    stored = {first.text: first}
    for question in rest:
        reply = contestant.ask(question.text)
        other = first if reply.source is None else stored[reply.source]
        if reply.source is None:
            stored.setdefault(question.text, question)
        yield Outcome(question, reply, other.text, bool(question.answers & other.answers))
