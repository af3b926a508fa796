"""Text for a terminal. Results go to stdout; progress and errors go to stderr."""

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_JOINERS = "\u200c\u200d"  # part of the spelling in some scripts and in emoji


def safe(text: str) -> str:
    """One line, with control characters, escape sequences and bidi overrides spelled out."""
    if text.isprintable():
        return text
    return "".join(char if _harmless(char) else ascii(char)[1:-1] for char in text)


def width_of(text: str) -> int:
    """In terminal columns."""
    return sum(map(_columns, text))


def clipped(text: str, width: int) -> str:
    """Safe text of at most `width` terminal columns."""
    text = safe(text[: 4 * width + 1])
    if width_of(text) <= width:
        return text
    while text and width_of(text) > width - 1:
        text = text[: min(width, len(text) - 1)]
    return text + "…"


def say(message: str) -> None:
    print(safe(message), file=sys.stderr)


def print_json(value: object) -> None:
    """One line of ASCII, which is as safe on a terminal as in a pipe."""
    print(json.dumps(value).replace("\x7f", "\\u007f"))


def print_table(rows: Iterable[Sequence[object]], align: str) -> None:
    """`align` has a `<` or a `>` for each column."""
    cells = [[safe(str(cell)) for cell in row] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(padded, row, widths, align)).rstrip())


def padded(text: str, width: int, align: str = "<") -> str:
    gap = " " * (width - width_of(text))
    return text + gap if align == "<" else gap + text


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """A bar on stderr, once the work has taken a second. A log file gets few updates."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    yield from tqdm(items, doing, total, unit=" rows", delay=1, mininterval=interval)


def checked_rows(read: Callable[[], Iterable[T]], path: Path, doing: str) -> Iterator[T]:
    """Rows with a progress bar. A file is read through first, so a bad row stops nothing midway."""
    is_pipe = path.exists() and not path.is_file()
    total = None if is_pipe else sum(1 for _ in progress(read(), "Checking"))
    return progress(read(), doing, total)


def _harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def _columns(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
