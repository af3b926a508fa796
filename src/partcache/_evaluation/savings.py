"""What a hit would have saved."""

from collections.abc import Iterable, Mapping

from partcache._evaluation.findings import Tally
from partcache._files import LogRecord
from partcache._gate import Plan
from partcache._options import Price
from partcache._request import Usage
from partcache._tokens import count_tokens

ANY_MODEL = "*"


class Savings:
    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = prices
        self._estimated = self._without_output = self._unpriced = 0

    def add(self, record: LogRecord, plan: Plan, tallies: Iterable[Tally]) -> None:
        """A hit saves what its own call cost, which may differ from what the stored one did."""
        logged = record.usage or Usage()
        sent = logged.input_tokens or count_tokens(plan.key.conversation.texts(), None)
        received = logged.output_tokens or count_tokens(record.answers, None)
        price = self._prices.get(plan.model, self._prices.get(ANY_MODEL))
        self._estimated += (sent, received) != (logged.input_tokens, logged.output_tokens)
        self._without_output += not received
        self._unpriced += price is None
        for tally in tallies:
            tally.input_tokens_saved += sent
            tally.output_tokens_saved += received
            if price is not None:
                cost = (sent * price.input + received * price.output) / 1e6
                tally.money_saved = (tally.money_saved or 0.0) + cost

    def notes(self) -> list[str]:
        notes = [
            (self._estimated, "Hits with no logged token count, taken at 4 characters a token"),
            (self._without_output, "Hits with no logged answer, whose output is not counted"),
            (
                self._prices and self._unpriced,
                "Hits on a model with no price, not counted as money",
            ),
        ]
        return [f"{text}: {count:,}." for count, text in notes if count]
