import copy
import subprocess
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import ConfigurableField

import langchain_partcache
from langchain_partcache import CachedChain, CachedChatModel, PartitionedSemanticCache
from tests.langchain_adapter.helpers import QUESTION, status

LLM = FakeListChatModel(responses=["One"])


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_the_public_names():
    assert langchain_partcache.__all__ == [
        "CachedChain",
        "CachedChatModel",
        "PartitionedSemanticCache",
    ]


def test_importing_changes_nothing():
    program = """
import langchain_partcache
from langchain_core.callbacks import CallbackManager
from langchain_core.globals import get_llm_cache
print(get_llm_cache(), CallbackManager.configure().handlers)
"""
    assert python(program).stdout == "None []\n"


def test_a_missing_extra_gives_the_install_command():
    program = "import sys; sys.modules['langchain_core'] = None; import langchain_partcache"
    assert 'pip install ".[langchain]"' in python(program).stderr


def test_copies_of_a_model_share_the_cache(cache, acme):
    llm = CachedChatModel(LLM, cache.cache)
    llm.invoke(QUESTION)
    assert status(copy.deepcopy(llm).invoke(QUESTION)) == "exact"
    rebuilt = llm.configurable_fields(replay_pause=ConfigurableField("pause"))
    assert status(rebuilt.invoke(QUESTION, {"configurable": {"pause": 1}})) == "exact"
    assert status(CachedChatModel(llm, cache).invoke(QUESTION)) == "exact"


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda c: PartitionedSemanticCache("acme"), "tenant="),
        (lambda c: PartitionedSemanticCache(c.cache, ttl=5), "ttl="),
        (lambda c: PartitionedSemanticCache(threshold=0.9), "threshold"),
        (lambda c: PartitionedSemanticCache(question_variable=["a"]), "question_variable"),
        (lambda c: CachedChatModel(LLM.bind(seed=1), c), "Wrap the model first"),
        (lambda c: CachedChatModel(LLM, None), "SemanticCache"),
        (lambda c: CachedChatModel(LLM, c, temperature=0), "temperature"),
        (lambda c: CachedChatModel(LLM, c, replay_pause=-1), "replay_pause"),
        (lambda c: CachedChain(len, c, name="a", index_version="1"), "Runnable"),
        (lambda c: CachedChain(LLM, c, name="", index_version="1"), "name"),
        (lambda c: CachedChain(LLM, c, name="a", index_version=None), "index_version"),
        (lambda c: CachedChain(LLM, c, name="a", index_version="1", shared="no"), "shared"),
    ],
)
def test_bad_arguments_name_their_cause(cache, build, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        build(cache)
