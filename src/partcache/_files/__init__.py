"""Users' files: prompt logs and labelled pairs to read, and private files to write."""

from partcache._files.log import LOG_COLUMNS, LogRecord, read_log
from partcache._files.pairs import PAIR_COLUMNS, Pair, read_pairs
from partcache._files.table import FileError, Row, read_lines, read_rows
from partcache._files.writing import private_file, write_csv

__all__ = [
    "LOG_COLUMNS",
    "PAIR_COLUMNS",
    "FileError",
    "LogRecord",
    "Pair",
    "Row",
    "private_file",
    "read_lines",
    "read_log",
    "read_pairs",
    "read_rows",
    "write_csv",
]
