"""Random operations on the cache beside a dictionary: no answer may cross a partition."""

from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from qdrant_client import QdrantClient

from partcache import SemanticCache
from tests.support.asking import request

FIELDS = ("tenant", "user", "model", "prompt_version")
PARTITIONS = st.tuples(
    st.sampled_from(["acme", "Acme"]),
    st.sampled_from([None, "acme"]),
    st.sampled_from(["small", "large"]),
    st.sampled_from([None, "7"]),
)
ORDERS = st.sampled_from([12, 21])
WORDINGS = st.sampled_from(["Where is order {}?", "Where can I find order {}?"])


class CacheAndModel(RuleBasedStateMachine):
    """All vectors are equal and every match is accepted, so only the partition protects."""

    def __init__(self, location, seen):
        super().__init__()
        self.cache = SemanticCache(
            embedder=lambda texts: [[1.0, 0.0]] * len(texts), verifier=lambda *_: 1.0, **location
        )
        self.answers, self.serial, self.seen = {}, count(), seen

    @rule(partition=PARTITIONS, order=ORDERS, wordings=st.lists(WORDINGS, min_size=1, max_size=2))
    def ask(self, partition, order, wordings):
        for wording in wordings:
            fresh = f"answer {next(self.serial)}"
            asked = request(wording.format(order), **dict(zip(FIELDS, partition, strict=True)))
            result = self.cache.get_or_call(asked, lambda fresh=fresh: fresh)
            assert result.text == self.answers.setdefault((*partition, order), fresh)
            self.seen.add(result.status)

    @rule(partition=PARTITIONS, field=st.integers(0, 3))
    def invalidate(self, partition, field):
        selected = {i: partition[i] for i in (0, field) if partition[i] is not None}
        doomed = [key for key in self.answers if all(key[i] == v for i, v in selected.items())]
        assert self.cache.invalidate(**{FIELDS[i]: v for i, v in selected.items()}) == len(doomed)
        for key in doomed:
            del self.answers[key]

    def teardown(self):
        self.cache.close()


@pytest.mark.parametrize("embedded", [True, False], ids=["embedded", "local_mode"])
def test_no_answer_crosses_a_partition(embedded):
    seen = set()
    run_state_machine_as_test(
        lambda: CacheAndModel({} if embedded else {"client": QdrantClient(":memory:")}, seen),
        settings=settings(max_examples=12, stateful_step_count=40),
    )
    assert seen == {"miss", "exact", "semantic"}
