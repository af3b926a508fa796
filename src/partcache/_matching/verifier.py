"""The built-in verifier."""

from collections.abc import Callable
from pathlib import Path

Verifier = Callable[[str, str], float]
"""(asked, stored) -> confidence from 0 to 1 that one answer serves both."""


class CrossEncoderVerifier:
    def __init__(self, path: Path | None = None, threads: int = 1) -> None:
        from partcache._models import load_cross_encoder

        self.model = load_cross_encoder(path, threads=threads)

    def __call__(self, asked: str, stored: str) -> float:
        import numpy as np

        odds = np.exp(self.model.logits([(asked, stored), (stored, asked)]))
        entailment = odds[:, list(self.model.labels).index("entailment")] / odds.sum(axis=1)
        return float(entailment.min())


def default_verifier(path: Path | None = None) -> Verifier:
    """The verifier that a cache uses unless it is given another."""
    return CrossEncoderVerifier(path)
