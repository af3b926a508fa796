"""enable_cache, the engines that it reaches, and importing the adapter."""

import subprocess
import sys

import pytest
from llama_index.core import Document, Settings, VectorStoreIndex
from llama_index.core.callbacks import CallbackManager, TokenCountingHandler
from llama_index.core.chat_engine.types import ChatMode

import llama_index_partcache
from llama_index_partcache import disable_cache, enable_cache
from tests.llama_index_adapter.support import QUESTION, REWORDED, Homemade, make_llm, status


@pytest.fixture
def index(stub, cache):
    Settings.llm = make_llm("openai", stub)
    enable_cache(cache)
    return VectorStoreIndex.from_documents([Document(text="Use the settings page.")])


def test_enabling_twice_is_harmless_and_can_be_undone(cache):
    Settings.llm = model = Homemade()
    enable_cache(cache)
    assert enable_cache(cache) is Settings.llm
    misses = cache.stats().miss
    assert [status(Settings.llm.complete(QUESTION)) for _ in range(2)] == ["miss", "exact"]
    assert cache.stats().miss == misses + 1
    for _ in range(2):
        disable_cache()
        assert Settings.llm is model


@pytest.mark.parametrize("mode", ["compact", "refine", "tree_summarize", "simple_summarize"])
@pytest.mark.parametrize("streaming", [False, True])
def test_query_engines_answer_a_rewording_over_the_same_context(index, stub, mode, streaming):
    def query(question):
        return str(index.as_query_engine(response_mode=mode, streaming=streaming).query(question))

    assert query(QUESTION) == query(REWORDED)
    assert stub.count == 1
    index.insert(Document(text="Or call us."))
    assert "number 1," not in query(QUESTION)


def test_only_the_first_of_two_queries_counts_tokens(index):
    counter = TokenCountingHandler()
    Settings.callback_manager = CallbackManager([counter])
    engine = index.as_query_engine()
    assert str(engine.query(QUESTION)) == str(engine.query(QUESTION))
    assert counter.total_llm_token_count == 30


@pytest.mark.parametrize(
    "mode",
    [ChatMode.SIMPLE, ChatMode.CONTEXT, ChatMode.CONDENSE_QUESTION, ChatMode.CONDENSE_PLUS_CONTEXT],
)
async def test_chat_engines_replay_a_conversation(index, stub, mode):
    async def converse():
        engine = index.as_chat_engine(chat_mode=mode)
        streamed = "".join(engine.stream_chat(QUESTION).response_gen)
        return streamed, str(await engine.achat("And then?")), str(engine.chat("Is that all?"))

    first, calls = await converse(), stub.count
    assert len(set(first)) == 3
    assert (await converse(), stub.count) == (first, calls)


def test_the_exports():
    assert llama_index_partcache.__all__ == [
        *("CachedLLM", "CachedQueryEngine", "PartitionedKVStore", "disable_cache", "enable_cache")
    ]


def test_importing_changes_nothing():
    script = """
import sys
from llama_index.core import Settings
from llama_index.core.instrumentation import get_dispatcher
state = lambda: (dict(vars(Settings)), list(get_dispatcher().event_handlers))
before = state()
import llama_index_partcache
assert state() == before and "langchain_partcache" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_missing_extra_gives_the_install_command():
    script = "import sys; sys.modules['llama_index'] = None; import llama_index_partcache"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[llama-index]"' in failure.stderr.splitlines()[-1]
