"""How a command can end."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    NEGATIVE = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class NotFound(Exception):
    """What the command was asked about does not exist."""
