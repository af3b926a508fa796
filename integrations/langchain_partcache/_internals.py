"""Everything that leans on LangChain's private behaviour.

LangChain hands a cache two strings that identify neither the model nor the caller, so the live call
is read from the frames that called us. If they do not look as expected, the call bypasses.
tests/langchain_adapter/test_internals.py fails when LangChain changes any of this.
"""

import sys
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from inspect import signature
from types import FrameType
from typing import Any, NamedTuple

from langchain_core.callbacks import (
    AsyncCallbackManagerForLLMRun,
    BaseCallbackHandler,
    BaseCallbackManager,
    BaseRunManager,
    CallbackManagerForLLMRun,
)
from langchain_core.language_models import BaseChatModel, BaseLanguageModel, LangSmithParams
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from langchain_partcache._call import ModelCall
from partcache.adapters import Bypass

LLMRun = CallbackManagerForLLMRun | AsyncCallbackManagerForLLMRun

_MODELS = "langchain_core.language_models."
_CHAT_STEPS = ("_generate_with_cache", "_agenerate_with_cache")
_TEXT_LOOKUPS = ("get_prompts", "aget_prompts")
_TEXT_UPDATES = ("update_cache", "aupdate_cache")
_RETRY_TAG = "retry:attempt:"
# Room for subclasses, delegating caches and instrumentation between LangChain and us.
_MAX_FRAMES = 12


class StartListener(BaseCallbackHandler):
    """Needs only the start of a model's run. LangChain inspects each handler at some cost."""


class CallSite(NamedTuple):
    call: ModelCall
    run: BaseRunManager | BaseCallbackManager
    """The same object at lookup and at update, and gone when the call has ended."""
    position: int
    """The prompt's place in a string LLM's batch."""


def call_site(prompt: str, llm_string: str) -> CallSite | None:
    """The model call that is consulting the cache, or None if a program is calling it directly."""
    frame = _model_frame()
    if frame is None:
        if "('stop', " in llm_string:  # LangChain wrote this, but its call is in another thread
            raise hidden_call()
        return None
    try:
        names = frame.f_locals
        if names["llm_string"] is llm_string and names["prompt"] is prompt:
            if frame.f_code.co_name in _CHAT_STEPS:
                return _chat_site(names)
            if frame.f_code.co_name in _TEXT_LOOKUPS:
                return _text_site(frame, names["i"])
            if frame.f_code.co_name in _TEXT_UPDATES:
                return _text_site(frame, names["missing_prompt_idxs"][names["i"]])
    except (LookupError, AttributeError, TypeError) as error:
        raise hidden_call() from error
    raise hidden_call()


def run_of(model: BaseChatModel) -> LLMRun | None:
    """The run in which LangChain is calling the model's `_stream`, which it does not pass on."""
    frame = _model_frame()
    names = frame.f_locals if frame else {}
    run = names.get("run_manager")
    return run if names.get("self") is model and isinstance(run, LLMRun) else None


def model_starting_a_stream() -> BaseLanguageModel[Any] | None:
    """From a start callback: the model, if it was called in a way that consults no cache."""
    frame = _model_frame()
    if frame is None or frame.f_code.co_name not in ("stream", "astream", "ensure_started"):
        return None
    return frame.f_locals.get("self")


def outer_metadata() -> dict[str, Any]:
    """The metadata of the runnable inside which this call is made."""
    return (var_child_runnable_config.get() or {}).get("metadata") or {}


def is_retry(tags: Sequence[str] | None) -> bool:
    return any(tag.startswith(_RETRY_TAG) for tag in tags or ())


def is_graph_plumbing(name: str) -> bool:
    """Whether LangGraph puts this key into the `configurable` of every node."""
    return name.startswith(("__", "checkpoint_")) or name == "thread_id"


def is_graph_step(tags: Sequence[str] | None) -> bool:
    return any(tag.startswith("graph:step:") for tag in tags or ())


def expects_tokens(call: ModelCall, run: LLMRun) -> bool:
    """Whether a miss would fire token callbacks that LangChain does not replay for a hit."""
    model, is_async = call.model, isinstance(run, AsyncCallbackManagerForLLMRun)
    return (
        bool(run.handlers)
        and isinstance(model, BaseChatModel)
        and model._should_stream(async_api=is_async, run_manager=run, **call.arguments)
        and not _streams_events(model, run, call.arguments)
    )


def hidden_call() -> Bypass:
    return Bypass(
        "unknown_model",
        "The cache cannot see which model is calling it. Pass it to set_llm_cache or to the "
        "model's cache= as it is, and use a version of langchain-core that partcache supports.",
    )


def _model_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(2)
    for _ in range(_MAX_FRAMES):
        if frame is None or frame.f_globals.get("__name__", "").startswith(_MODELS):
            return frame
        frame = frame.f_back
    return None


def _chat_site(names: dict[str, Any]) -> CallSite:
    model, run, messages = names["self"], names["run_manager"], names["messages"]
    if not isinstance(run, LLMRun):
        raise hidden_call()
    run.handlers = [handler for handler in run.handlers if not isinstance(handler, StartListener)]
    in_blocks = model.output_version == "v1" or _streams_events(model, run, names["kwargs"])
    arguments = {"stop": names["stop"], **names["kwargs"]}
    return CallSite(ModelCall(model, messages, arguments, messages, in_blocks), run, 0)


def _text_site(frame: Any, position: int) -> CallSite:
    generate = frame.f_back
    names = generate.f_locals
    source = prompt = names["prompts"][position]
    if generate.f_back.f_code.co_name in ("generate_prompt", "agenerate_prompt"):
        value = generate.f_back.f_locals["prompts"][position]
        source = value.messages if isinstance(value, ChatPromptValue) else prompt
    call = ModelCall(names["self"], prompt, {"stop": names["stop"], **names["kwargs"]}, source)
    return CallSite(call, names["callback_managers"][position], position)


def _streams_events(model: BaseChatModel, run: LLMRun, arguments: Any) -> bool:
    if not run.handlers:
        return False
    # Earlier versions of langchain-core have no event protocol.
    decide = getattr(model, "_should_use_protocol_streaming", None)
    is_async = isinstance(run, AsyncCallbackManagerForLLMRun)
    return bool(decide and decide(async_api=is_async, run_manager=run, **arguments))


class Delegate(BaseChatModel):
    """Stands in for `llm` and calls it below its callbacks and caches, so a call is one run."""

    llm: BaseChatModel

    @property
    def _llm_type(self) -> str:
        return self.llm._llm_type

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return dict(self.llm._identifying_params)

    def _get_invocation_params(
        self, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        return self.llm._get_invocation_params(stop=stop, **kwargs)

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return self.llm._get_ls_params(stop=stop, **kwargs)

    def _combine_llm_outputs(self, outputs: list[dict[str, Any] | None], /) -> dict[str, Any]:
        return self.llm._combine_llm_outputs(outputs)

    def _requires_finish_signal(self) -> bool:
        return self.llm._requires_finish_signal()

    def _should_stream(self, **kwargs: Any) -> bool:
        return self.llm._should_stream(**kwargs)

    def _should_use_protocol_streaming(self, **kwargs: Any) -> bool:
        can_stream = self._should_stream(**kwargs | {"stream": True})
        return can_stream and self.llm._should_use_protocol_streaming(**kwargs)

    def _ask(self, messages: list[BaseMessage], run: Any, **arguments: Any) -> ChatResult:
        if self.llm.rate_limiter:
            self.llm.rate_limiter.acquire()
        return self.llm._generate(messages, **_with_run(self.llm._generate, run, arguments))

    async def _aask(self, messages: list[BaseMessage], run: Any, **arguments: Any) -> ChatResult:
        if self.llm.rate_limiter:
            await self.llm.rate_limiter.aacquire()
        return await self.llm._agenerate(messages, **_with_run(self.llm._agenerate, run, arguments))

    def _ask_for_stream(
        self, messages: list[BaseMessage], **arguments: Any
    ) -> Iterator[ChatGenerationChunk]:
        if self.llm.rate_limiter:
            self.llm.rate_limiter.acquire()
        return self.llm._stream(messages, **arguments)

    async def _aask_for_stream(
        self, messages: list[BaseMessage], **arguments: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        if self.llm.rate_limiter:
            await self.llm.rate_limiter.aacquire()
        return self.llm._astream(messages, **arguments)


class TracedRunnable(Runnable[Any, Any]):
    """Reports each call as a run. Subclasses are handed the input, the run and the config."""

    @abstractmethod
    def _answer(self, input: Any, run_manager: Any, config: RunnableConfig) -> Any: ...

    @abstractmethod
    async def _aanswer(self, input: Any, run_manager: Any, config: RunnableConfig) -> Any: ...

    @abstractmethod
    def _chunks(self, input: Any, run_manager: Any, config: RunnableConfig) -> Iterator[Any]: ...

    @abstractmethod
    def _achunks(
        self, input: Any, run_manager: Any, config: RunnableConfig
    ) -> AsyncIterator[Any]: ...

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self._call_with_config(self._answer, input, config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self._acall_with_config(self._aanswer, input, config, **kwargs)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        def chunks(_: Iterator[Any], run_manager: Any, config: RunnableConfig) -> Any:
            return self._chunks(input, run_manager, config)

        return self._transform_stream_with_config(iter([input]), chunks, config, **kwargs)

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        async def only_input() -> AsyncIterator[Any]:
            yield input

        def chunks(_: AsyncIterator[Any], run_manager: Any, config: RunnableConfig) -> Any:
            return self._achunks(input, run_manager, config)

        return self._atransform_stream_with_config(only_input(), chunks, config, **kwargs)


def _with_run(method: Any, run: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    takes_run = "run_manager" in signature(method).parameters
    return arguments | {"run_manager": run} if takes_run else arguments
