"""The exchange for one run of a whole chain."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import BaseCallbackHandler, BaseRunManager
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, Generation, LLMResult
from langchain_core.runnables import RunnableConfig

from langchain_partcache._chain_output import OutputCodec, text_of, with_provenance
from langchain_partcache._exchange import ObservedExchange
from langchain_partcache._internals import is_graph_plumbing, is_graph_step
from langchain_partcache._messages import neutral_message
from langchain_partcache._replies import finish_of, usage_of
from langchain_partcache._requests import caller_identity
from partcache import Reply, Request, current_scope, key_for
from partcache.adapters import Bypass, Unstorable

if TYPE_CHECKING:
    from langchain_partcache._chain import CachedChain


class _ModelCalls(BaseCallbackHandler):
    """Sees what a chain's output no longer shows, such as a truncated reply behind a parser."""

    run_inline = True

    def __init__(self) -> None:
        self.generations: list[Generation] = []
        self.prompts: list[Any] = []
        self.temperature = 0.0
        self.has_failures = False
        self.ran_tools = False
        self.ran_a_graph = False

    def on_chain_start(self, *args: Any, tags: list[str] | None = None, **kwargs: Any) -> None:
        self.ran_a_graph |= is_graph_step(tags)

    def on_llm_start(self, serialized: Any, prompts: list[Any], **kwargs: Any) -> None:
        self.prompts += prompts
        temperature = (kwargs.get("metadata") or {}).get("ls_temperature")
        self.temperature = max(self.temperature, temperature or 0)

    def on_chat_model_start(self, serialized: Any, messages: list[Any], **kwargs: Any) -> None:
        prompts = [list(map(neutral_message, prompt)) for prompt in messages]
        self.on_llm_start(serialized, prompts, **kwargs)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self.generations += [choice for choices in response.generations for choice in choices]

    def on_retriever_error(self, *args: Any, **kwargs: Any) -> None:
        self.has_failures = True

    on_llm_error = on_retriever_error

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        self.ran_tools = True


class ChainExchange(ObservedExchange[Any]):
    def __init__(
        self,
        chain: "CachedChain",
        input: Any,
        run: BaseRunManager,
        config: RunnableConfig,
        *,
        streams: bool = False,
    ) -> None:
        super().__init__(chain.cache.cache)
        self._chain, self._input, self._run, self._config = chain, input, run, config
        self.parent_run_id = run.run_id
        self.watcher = _ModelCalls()
        self._streams = streams
        self._codec = OutputCodec(input, chain.output_classes)

    def labelled(self, answer: Any) -> Any:
        return with_provenance(answer, self.result.provenance, self._chain.provenance_key)

    def request(self) -> Request:
        chain = self._chain
        caller = caller_identity(self._run.metadata, self._run.inheritable_metadata)
        if not chain.shared and caller.get("user") is None and current_scope().user is None:
            raise Bypass(
                "no_user",
                "A chain's retriever may apply access rules that the cache cannot see. Call it "
                "inside scope(user=...), or pass shared=True if all users may see the same.",
            )
        configurable = self._config.get("configurable", {})
        if "session_id" in configurable or getattr(chain.chain, "checkpointer", None):
            raise Bypass("stateful_chain", "A chain that keeps its own history cannot be cached.")
        if self._streams and hasattr(getattr(chain.chain, "last", chain.chain), "stream_mode"):
            raise Bypass("streaming", "A graph streams its steps, which a hit cannot replay.")
        self._question, others = _split(self._input, chain.question_variable)
        return Request(
            self._question,
            model=f"chain:{chain.name}",
            context={
                "index_version": chain.index_version,
                "inputs": others,
                "configurable": {k: v for k, v in configurable.items() if not is_graph_plumbing(k)},
            },
            reply_format="langchain/chain/1",
            **caller,
        )

    def revive(self, reply: Reply) -> Any:
        return reply.text if reply.data is None else self._codec.decoded(reply.data)

    def record(self, answer: Any) -> Reply:
        if self.result.status == "bypass":
            return Reply()
        seen = self.watcher
        if seen.temperature > self.cache.options.max_temperature:
            raise Unstorable(f"A model in the chain has temperature {seen.temperature}.")
        if seen.has_failures:
            raise Unstorable("A model or a retriever in the chain failed.")
        if seen.ran_tools:
            raise Unstorable("A hit would skip the chain's tools. Cache its model instead.")
        messages = [g.message for g in seen.generations if isinstance(g, ChatGeneration)]
        calls_tools = any(getattr(message, "tool_calls", None) for message in messages)
        if not answer or not (calls_tools or all(g.text.strip() for g in seen.generations)):
            return Reply()  # empty, though a dict may still hold the question and the sources
        data, text = self._codec.encoded(answer), text_of(answer)
        return Reply(
            text,
            data=data,
            structured=calls_tools or not text or self._depends_on_wording(),
            finish_reason=finish_of(seen.generations),
            usage=usage_of(messages),
        )

    def _depends_on_wording(self) -> bool:
        """Whether the output is structured, or a model was told to work on the question's text."""
        seen = self.watcher
        keys = (key_for(Request(prompt, question=self._question)) for prompt in seen.prompts)
        return (
            self._codec.met_a_class
            or any(g.text.lstrip().startswith(("{", "```json")) for g in seen.generations)
            or any(key.conversation.question_is_material for key in keys)
        )


def _split(input: Any, variable: str | None) -> tuple[str, Any]:
    """The question, and the other inputs, which must match exactly."""
    if isinstance(input, str):
        return input, None
    if isinstance(input, Mapping) and isinstance(question := input.get(variable), str):
        return question, {name: _plain(item) for name, item in input.items() if name != variable}
    raise Bypass(
        "no_question",
        f"A cached chain takes a string, or a dict with a string under {variable!r}. "
        "Name another key with question_variable=.",
    )


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return neutral_message(value) if isinstance(value, BaseMessage) else value
