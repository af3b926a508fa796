"""The LangChain half of `partcache demo`: an ordinary program, with a stand-in for its model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from langchain_core.globals import get_llm_cache, set_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult

from langchain_partcache import PartitionedSemanticCache
from partcache import Provenance, Reply, Request, SemanticCache, Usage, scope

_CHARS_PER_TOKEN = 4


class StandInChatModel(BaseChatModel):
    """Not a language model: it says what it is told to, and estimates the tokens."""

    model: str
    script: Reply
    partcache_ignore: ClassVar = ("script",)

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        usage = self.script.usage or Usage(
            _tokens("".join(message.text for message in messages)), _tokens(self.script.text)
        )
        counts = UsageMetadata(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            total_tokens=usage.input_tokens + usage.output_tokens,
        )
        message = AIMessage(self.script.text, usage_metadata=counts)
        return ChatResult(generations=[ChatGeneration(message=message)])


@contextmanager
def assistant(cache: SemanticCache) -> Iterator[Callable[[Request, Reply], Provenance]]:
    """Gives a function that sends one request. The stand-in gives that reply if it is called."""
    previous = get_llm_cache()
    set_llm_cache(PartitionedSemanticCache(cache))
    try:
        yield _ask
    finally:
        set_llm_cache(previous)


def _ask(request: Request, script: Reply) -> Provenance:
    llm = StandInChatModel(model=str(request.model), script=script)
    names = ("temperature", "tools", "tool_choice", "context")
    settings = {**request.params, **{n: value for n in names if (value := getattr(request, n))}}
    with scope(
        tenant=request.tenant,
        user=request.user,
        locale=request.locale,
        prompt_version=request.prompt_version,
    ):
        reply = llm.invoke(request.messages, **settings)  # type: ignore[arg-type]
    return Provenance(**reply.response_metadata["cache"])


def _tokens(text: str) -> int:
    return -(-len(text) // _CHARS_PER_TOKEN)
