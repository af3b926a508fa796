"""Caching for LlamaIndex's default model."""

from typing import Any

from llama_index.core import Settings
from llama_index.core.llms import LLM

from llama_index_partcache._llm import CachedLLM, uncached
from partcache import SemanticCache


def enable_cache(cache: SemanticCache, **options: Any) -> LLM:
    """Wrap `Settings.llm` in a `CachedLLM` with these options, replacing any earlier cache.

    Engines and agents keep the model that they were built with, so call this before building them.
    """
    Settings.llm = CachedLLM(Settings.llm, cache, **options)
    return Settings.llm


def disable_cache() -> None:
    """Undo `enable_cache`."""
    Settings.llm = uncached(Settings.llm)
