"""Files that hold prompts: private, complete or absent, and harmless in a spreadsheet."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

# Apostrophes count too, so that the reader can tell the guard from the text's own.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


@contextmanager
def private_file(path: str | Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A file that only its owner can read, and that replaces `path` once the block succeeds."""
    path = Path(path)

    def opened(file: int | Path) -> TextIO:
        return open(file, "w", encoding=encoding, errors="backslashreplace", newline="")

    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with opened(path) as stream:
            yield stream
        return
    target = path.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".partcache-", dir=target.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with opened(descriptor) as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Write a private CSV file that `read_rows` reads back unchanged, and count its rows."""
    count = 0
    with private_file(path, "utf-8-sig") as file:  # Excel needs the mark to read UTF-8
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        for row in rows:
            writer.writerow(_guarded(cell) if isinstance(cell, str) else cell for cell in row)
            count += 1
    return count


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell
