"""partcache for LangChain."""

from importlib.util import find_spec

if find_spec("langchain_core") is None:
    raise ModuleNotFoundError(
        "langchain_partcache needs partcache's `langchain` extra. In a clone of partcache, run: "
        'pip install ".[langchain]"',
        name="langchain_core",
    )

from langchain_partcache._cache import PartitionedSemanticCache
from langchain_partcache._chain import CachedChain
from langchain_partcache._chat_model import CachedChatModel

__all__ = ["CachedChain", "CachedChatModel", "PartitionedSemanticCache"]
