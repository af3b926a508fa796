"""The one reader of users' tables: JSON Lines, CSV or TSV, and plain lines of text."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from partcache._files.writing import unguarded

Columns = Mapping[str, Sequence[str]]
"""Each field's usual column names, best first. A dot leads into a JSON object."""

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ONE_COLUMN = "\x1f"  # in a file of one column, a comma or a semicolon is part of the text
_DELIMITERS = (_ONE_COLUMN, ",", ";", "\t", "|")
_HEADER_WITHIN_LINES = 20
_LONGEST_HEADER = 100_000
_LONGEST_CELL = 2**31 - 1
_JSON_DEPTH = 4
_TOTALS = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_NUMBER = re.compile(r"[\d\s.,]+")


class FileError(ValueError):
    """A file cannot be read. The message has the line and the cause."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}." if line else f"{path}: {cause}.")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    """Where the row starts."""
    values: Mapping[str, Any]
    """By field. Blank cells and nulls are left out."""

    def text(self, field: str) -> str | None:
        value = self.values.get(field)
        if isinstance(value, dict | list):
            raise self.error(f"{field} must be text, not a JSON list or object")
        return value if isinstance(value, str | None) else json.dumps(value)

    def name(self, field: str) -> str | None:
        text = self.text(field)
        return text and text.strip()

    def error(self, cause: str) -> FileError:
        return FileError(self.path, self.line, cause)


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    positions: dict[str, list[int]]


def read_rows(
    path: str | Path,
    columns: Columns,
    required: Sequence[str],
    named: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """Stream a file's rows. `named` maps a field to the user's column, or to "" for none."""
    path, named = Path(path), named or {}
    if unknown := named.keys() - columns.keys():
        raise ValueError(f"There is no field {min(unknown)!r}. Use {', '.join(columns)}.")
    taken = set(map(_plain, named.values()))
    names = {f: [n for n in map(_plain, usual) if n not in taken] for f, usual in columns.items()}
    names |= {field: [_plain(name)] if name else [] for field, name in named.items()}
    named = {field: name for field, name in named.items() if name}
    empty, unseen = True, set(named)
    for row in _rows(path, names, required, named):
        if missing := [field for field in required if field not in row.values]:
            name = named.get(missing[0], missing[0])
            raise row.error(f"{name} is empty or missing. {_how_to_name(missing[0])}")
        empty = False
        unseen -= row.values.keys()
        yield row
    if empty:
        raise FileError(path, None, "it has no rows")
    if unseen:
        raise FileError(path, None, f"no row has a value under {named[min(unseen)]!r}")


def read_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            yield from file
        except UnicodeDecodeError:
            raise FileError(
                path, None, "it is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8)"
            ) from None


def _rows(
    path: Path, names: Columns, required: Sequence[str], named: Mapping[str, str]
) -> Iterator[Row]:
    lines = read_lines(path)
    head = list(islice(lines, _HEADER_WITHIN_LINES))
    lines, suffix = chain(head, lines), path.suffix.lower()
    first = next((line.strip() for line in head if line.strip()), "")
    if suffix in _JSON_SUFFIXES or re.match(r'\{\s*"', first):
        return _json_rows(path, lines, names)
    needed = [*required, *named]
    if suffix == ".txt" and len(needed) == 1 and not named:
        head = head[:1]  # a later line that looks like a header is a prompt
        if not _find_header(head, names, needed):
            return _text_rows(path, lines, needed[0])
    if header := _find_header(head, names, needed):
        return _delimited_rows(path, islice(lines, header.line, None), header)
    if not first:
        return iter(())
    missing = next((f for f in needed if not _find_header(head, names, [f])), needed[0])
    raise FileError(
        path,
        None,
        f"no header has a column {named.get(missing, missing)!r}. The file begins with "
        f"{first[:80]!r}. {_how_to_name(missing)}",
    )


def _text_rows(path: Path, lines: Iterable[str], field: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield Row(path, number, {field: line.rstrip("\r\n")})


def _json_rows(path: Path, lines: Iterable[str], names: Columns) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not (line := line.lstrip("\ufeff").strip()):  # joined files keep their marks
            continue
        if line.startswith("["):
            cause = "it is a JSON list. Each line must be one object, as `jq -c '.[]'` writes them"
            raise FileError(path, number, cause)
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f"it is not JSON ({getattr(error, 'msg', error)})"
            raise FileError(path, number, f"{cause}. Each line must be one object") from None
        if not isinstance(record, dict):
            raise FileError(path, number, "it is not a JSON object. Each line must be one")
        flat = dict(_flattened(record))
        found = ((field, flat[n]) for field in names for n in reversed(names[field]) if n in flat)
        yield Row(path, number, dict(found))


def _flattened(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[Any]:
    for key, value in record.items():
        name = prefix + _plain(key)
        if isinstance(value, dict) and depth < _JSON_DEPTH:
            yield from _flattened(value, name, depth + 1)
        if value is not None and not (isinstance(value, str) and not value.strip()):
            yield name, value


def _find_header(lines: Sequence[str], names: Columns, needed: Sequence[str]) -> _Header | None:
    """The line and delimiter that show the most known columns. Title rows show fewer."""
    headers = []
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS if len(line) <= _LONGEST_HEADER else ():
            with suppress(csv.Error):
                [raw] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                cells = list(map(_plain, raw))
                positions = {
                    field: [i for i, cell in enumerate(cells) if cell == name]
                    for field in names
                    for name in reversed(names[field])
                    if name in cells
                }
                if all(field in positions for field in needed):
                    headers.append(_Header(number, delimiter, cells, positions))
    return max(headers, key=lambda h: (len(h.positions), -h.line, len(h.cells)), default=None)


def _delimited_rows(path: Path, lines: Iterable[str], header: _Header) -> Iterator[Row]:
    for field, positions in header.positions.items():
        if len(positions) > 1:
            raise FileError(path, header.line, f"{len(positions)} columns are named for {field}")
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width, start = len(header.cells), header.line + 1
    try:
        for cells in reader:
            if _is_data(cells, header):
                # Spreadsheets may drop empty cells at the end, but a lone cell is a stray line.
                if any(map(str.strip, cells[width:])) or len(cells) == 1 < width:
                    cause = f"the header has {width} cells and this row has {len(cells)}"
                    advice = f"Quote text that has {header.delimiter!r} or a line break in it"
                    raise FileError(path, start, f"{cause}. {advice}")
                values = {
                    field: unguarded(cells[i])
                    for field, [i] in header.positions.items()
                    if i < len(cells) and cells[i].strip()
                }
                yield Row(path, start, values)
            start = header.line + reader.line_num + 1
    except csv.Error as error:
        cause = f"a quoted cell is not closed properly ({error})"
        raise FileError(path, start, f'{cause}. Inside quotes, write " twice') from None


def _is_data(cells: Sequence[str], header: _Header) -> bool:
    """Not blank, not a row of totals, and not the header again, as joined files have it."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) < 2:
        return bool(filled)
    if _TOTALS.fullmatch(filled[0]) and all(map(_NUMBER.fullmatch, filled[1:])):
        return False
    return list(map(_plain, (cell[:200] for cell in cells))) != header.cells


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\s_.\-?:*\ufeff]+", "", name.casefold())


def _how_to_name(field: str) -> str:
    return f"If it has another name, give --column {field}=NAME"
