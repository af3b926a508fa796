"""partcache for LlamaIndex. Importing it changes nothing: call `enable_cache` or wrap a model."""

try:
    import llama_index.core  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "llama_index_partcache needs partcache's llama-index extra. In a clone of partcache, run: "
        'pip install ".[llama-index]"'
    ) from error

from llama_index_partcache._kvstore import PartitionedKVStore
from llama_index_partcache._llm import CachedLLM
from llama_index_partcache._query_engine import CachedQueryEngine
from llama_index_partcache._settings import disable_cache, enable_cache

__all__ = ["CachedLLM", "CachedQueryEngine", "PartitionedKVStore", "disable_cache", "enable_cache"]
