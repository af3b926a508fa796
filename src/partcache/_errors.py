class StoreError(RuntimeError):
    """The store could not be opened, read or changed."""


class StoreRefused(StoreError):
    """The store will not work as configured, so waiting and retrying cannot help."""


class Uncacheable(ValueError):
    """This request has no safe key. `reason` is the bypass reason."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(advice or reason)
        self.reason = reason
        self.advice = advice


class Fault(Exception):
    """A part failed or was too slow. It has been logged and counted, and never reaches callers."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
