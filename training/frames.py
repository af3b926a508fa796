"""Frames: prompts with slots, which expand to many close pairs. See README.md for the format."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from training.families import Pair

_DEFINITION = re.compile(r"\$([A-Z]+) = (.+)")
_SLOT = re.compile(r"\$([A-Z]+)2?|\{([^{}]*)\}")

Options = list[list[str]]
"""What a slot can mean, each meaning with its synonyms."""


def _options(text: str) -> Options:
    return [[word.strip() for word in meaning.split("|")] for meaning in text.split(" / ")]


@dataclass
class Frame:
    meanings: list[list[str]]
    slots: dict[str, Options]

    def sample(self, rng: random.Random) -> Iterator[Pair]:
        """One prompt against a rewording, and against a prompt with one thing changed."""
        wordings = rng.choice(self.meanings)
        wording, style = rng.choice(wordings), rng.random()
        values = {slot: rng.randrange(len(options)) for slot, options in self.slots.items()}
        for slot, value in values.items():
            if values.get(f"{slot}2") == value:
                values[f"{slot}2"] = (value + 1) % len(self.slots[slot])
        prompt = self._render(wording, values, style)

        rewordings = [self._render(rng.choice(wordings), values, rng.random()) for _ in range(4)]
        if rewording := next((text for text in rewordings if text != prompt), None):
            yield Pair(prompt, rewording, True)

        if changes := list(self._changes(wordings, wording, values, rng)):
            new_wordings, new_values = rng.choice(changes)
            if new_wordings is not wordings or rng.random() < 0.5:
                wording = rng.choice(new_wordings)
            style = rng.choice([style, rng.random()])
            yield Pair(prompt, self._render(wording, new_values, style), False)

    def _changes(
        self, wordings: list[str], wording: str, values: dict[str, int], rng: random.Random
    ) -> Iterator[tuple[list[str], dict[str, int]]]:
        for other in self.meanings:
            if other is not wordings:
                yield other, values
        for slot in (match[0] for match in _SLOT.finditer(wording)):
            if len(self.slots[slot]) == 1:
                continue
            changed = values | {slot: _another(values[slot], len(self.slots[slot]), rng)}
            yield wordings, changed
            if (twin := f"{slot}2") in values:
                swapped = values | {slot: values[twin], twin: values[slot]}
                yield from [(wordings, swapped)] * 3

    def _render(self, wording: str, values: dict[str, int], style: float) -> str:
        def fill(match: re.Match[str]) -> str:
            synonyms = self.slots[match[0]][values[match[0]]]
            return random.Random(f"{style}{match[0]}").choice(synonyms)

        text = re.sub(r" (?=[?.,](?:\s|$))", "", " ".join(_SLOT.sub(fill, wording).split()))
        return re.sub(r"\ba (?=[aeio])", "an ", text)


def _another(index: int, count: int, rng: random.Random) -> int:
    """Another index, often the next or the previous: look-alikes are listed side by side."""
    return (index + rng.choice([1, -1, rng.randrange(1, count)])) % count


def read_frames(path: Path) -> Iterator[Frame]:
    named: dict[str, Options] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if definition := _DEFINITION.fullmatch(line):
            named[definition[1]] = _options(definition[2])
        elif line and not line.startswith("# "):
            slots = {
                match[0]: named[match[1]] if match[1] else _options(match[2])
                for match in _SLOT.finditer(line)
            }
            yield Frame([meaning.split(" == ") for meaning in line.split(" != ")], slots)
