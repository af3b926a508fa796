"""Which version of each model is current, going by what the provider reports with its replies."""

from collections import Counter

from partcache._entry import label
from partcache._store import Payload, Store, Where

_PREFIX = "versions_"
_REMEMBERED = 16
_REPLIES_TO_ROLL_BACK = 20


class Versions:
    """The version that appeared last is current, and is recorded with the collection.

    While a rollout alternates, an older version's replies are just not stored. It becomes current
    again only after a long run of its replies.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: dict[str, list[str]] = {}
        self._retired_run: Counter[str] = Counter()

    def adopt(self, settings: Payload) -> None:
        """Learn what other workers have seen."""
        for name, versions in settings.items():
            if name.startswith(_PREFIX):
                self._seen[name.removeprefix(_PREFIX)] = versions

    def is_retired(self, source: str, version: str | None) -> bool:
        return version is not None and label(version) in self._seen.get(source, [])[:-1]

    def admit(self, source: str, version: str | None) -> bool:
        """Note a reply's version, and say whether the reply may be stored."""
        if version is None:
            return True
        version = label(version)
        if version not in self._seen.get(source, []):
            self.adopt(self._store.settings())
        seen = self._seen.get(source, [])
        if version in seen[:-1]:
            self._retired_run[source] += 1
            if self._retired_run[source] < _REPLIES_TO_ROLL_BACK:
                return False
        self._retired_run.pop(source, None)
        if seen[-1:] != [version]:
            versions = [*(other for other in seen if other != version), version][-_REMEMBERED:]
            self._seen[source] = versions
            if seen:
                self._store.delete(Where(equal={"source": source}))
            self._store.update_settings({_PREFIX + source: versions})
        return True
