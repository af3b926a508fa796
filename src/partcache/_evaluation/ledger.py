"""What a replay remembers about the questions it has seen. It lives on disk, not in memory."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from partcache._canonical import MAX_PROSE_CHARS
from partcache._entry import storable
from partcache._files import LogRecord

# A row is added when a wording is first asked, and whenever it is stored again.
_SCHEMA = """
CREATE TABLE rows (
    number INTEGER PRIMARY KEY, entry_id TEXT, is_first INTEGER, searchable INTEGER,
    removed_before INTEGER, partition INTEGER, candidates TEXT,
    line INTEGER, text TEXT, route TEXT, group_name TEXT, answer TEXT, vector BLOB
);
CREATE INDEX by_entry ON rows (entry_id);
CREATE TABLE expiries (time REAL, number INTEGER, entry_id TEXT PRIMARY KEY);
CREATE INDEX by_time ON expiries (time);
"""
_QUESTION = "SELECT number, line, text, route, group_name, answer FROM rows"
_NEW_WORDINGS = "FROM rows WHERE is_first AND vector IS NOT NULL"
_NEVER_REMOVED = 2**62
_BLOCK = 256


class Question(NamedTuple):
    number: int
    """Its place among the requests of the replay."""
    line: int
    text: str
    route: str | None
    group: str | None
    answer: str | None

    @classmethod
    def of(cls, number: int, record: LogRecord, text: str) -> "Question":
        def kept(value: str | None) -> str | None:
            return value and storable(value[:MAX_PROSE_CHARS])

        facts = map(kept, (record.route, record.group, record.answer))
        return cls(number, record.line, kept(text) or "", *facts)


Step = tuple[int, float]
"""A candidate that some strictness would serve: its number and its confidence."""


class Vectors(NamedTuple):
    """Parallel arrays, with one row for each question."""

    numbers: NDArray[np.int64]
    partitions: NDArray[np.int64]
    removed_before: NDArray[np.int64]
    vectors: NDArray[np.float32]


class Ledger:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file that vanishes with the connection
        self._db.executescript(_SCHEMA)

    def add(
        self,
        question: Question,
        *,
        entry_id: str,
        partition: str,
        vector: Sequence[float] | None,
        steps: Sequence[Step],
        is_first: bool,
        searchable: bool,
    ) -> None:
        packed = None if vector is None else np.asarray(vector, np.float32).tobytes()
        placing = entry_id, is_first, searchable, _NEVER_REMOVED, int(partition[:15], 16)
        self._db.execute(
            "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (question.number, *placing, json.dumps(steps), *question[1:], packed),
        )

    def latest(self, entry_id: str) -> Question | None:
        query = f"{_QUESTION} WHERE entry_id = ? ORDER BY number DESC LIMIT 1"
        row = self._db.execute(query, (entry_id,)).fetchone()
        return None if row is None else Question(*row)

    def question(self, number: int) -> Question:
        return Question(*self._db.execute(f"{_QUESTION} WHERE number = ?", (number,)).fetchone())

    def expire_at(self, time: float, number: int, entry_id: str) -> None:
        self._db.execute("REPLACE INTO expiries VALUES (?, ?, ?)", (time, number, entry_id))

    def take_expired(self, now: float, next_number: int) -> list[str]:
        """The ids of the entries whose time is up. Each is returned once."""
        query = "SELECT number, entry_id FROM expiries WHERE time <= ?"
        due = self._db.execute(query, (now,)).fetchall()
        self._db.execute("DELETE FROM expiries WHERE time <= ?", (now,))
        self._db.executemany(
            "UPDATE rows SET removed_before = ? WHERE number = ?",
            [(next_number, number) for number, _ in due],
        )
        return [entry_id for _, entry_id in due]

    def new_wordings(self) -> int:
        """The distinct questions that could be matched by meaning."""
        return int(self._db.execute(f"SELECT count(*) {_NEW_WORDINGS}").fetchone()[0])

    def sample(self, size: int) -> tuple[Vectors, list[list[Step]]]:
        """Some new wordings. An entry's id is a hash, so its order is random but repeatable."""
        rows = self._db.execute(
            "SELECT number, partition, removed_before, vector, candidates "
            f"{_NEW_WORDINGS} ORDER BY entry_id LIMIT ?",
            (size,),
        ).fetchall()
        return _vectors(rows), [[tuple(step) for step in json.loads(row[4])] for row in rows]

    def searchable(self) -> Iterator[Vectors]:
        """Every entry that a search could find at some time, in blocks."""
        rows = self._db.execute(
            "SELECT number, partition, removed_before, vector FROM rows WHERE searchable"
        )
        while block := rows.fetchmany(_BLOCK):
            yield _vectors(block)

    def close(self) -> None:
        self._db.close()


def _vectors(rows: Sequence[tuple[int, int, int, bytes]]) -> Vectors:
    numbers, partitions, removed = (np.array([row[i] for row in rows], np.int64) for i in range(3))
    vectors = np.array([np.frombuffer(row[3], np.float32) for row in rows], np.float32)
    return Vectors(numbers, partitions, removed, vectors)
