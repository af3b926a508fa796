"""A LlamaIndex model that answers from the cache when it can."""

from collections.abc import AsyncGenerator, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from llama_index.core.llms import LLM, ChatMessage, ChatResponse, CompletionResponse, LLMMetadata
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.structured_llm import StructuredLLM
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.types import Model
from pydantic import Field, SerializeAsAny

from llama_index_partcache._calls import (
    ChatCall,
    CompletionCall,
    StructuredCall,
    Templated,
    templated,
)
from llama_index_partcache._events import listen
from llama_index_partcache._exchange import checked
from llama_index_partcache._internals import ToolHooks, has_own
from partcache import SemanticCache

Arguments = dict[str, Any] | None


class CachedLLM(LLM):
    """Wraps a model. Attributes such as `system_prompt` are read from it and written to it.

    Args:
        llm: The model that answers misses.
        cache: Where answers are kept.
        question_variable: The template variable that may be reworded. The others must be equal.
        ignore_fields: Fields of `llm` that do not shape its answers, such as a log.
        replay_pause: Seconds between the chunks of a cached stream.
    """

    llm: SerializeAsAny[LLM]
    cache: SemanticCache = Field(exclude=True)
    question_variable: str
    ignore_fields: tuple[str, ...]
    replay_pause: float = Field(ge=0, allow_inf_nan=False)

    def __new__(cls, llm: object = None, *args: Any, **options: Any) -> Any:
        """LlamaIndex asks for a model's class, so the wrapper has to be of the same kind."""
        if isinstance(llm, StructuredLLM):
            return llm.model_copy(update={"llm": cls(llm.llm, *args, **options)})
        if cls is CachedLLM and isinstance(llm, FunctionCallingLLM):
            return object.__new__(CachedFunctionCallingLLM)
        return object.__new__(cls)

    def __init__(
        self,
        llm: LLM,
        cache: SemanticCache,
        *,
        question_variable: str = "query_str",
        ignore_fields: Collection[str] = (),
        replay_pause: float = 0,
    ) -> None:
        if not isinstance(llm, LLM):
            raise TypeError(f"llm must be a LlamaIndex LLM, not {type(llm).__name__}.")
        super().__init__(  # type: ignore[call-arg]
            llm=uncached(llm),
            cache=checked(cache),
            question_variable=question_variable,
            ignore_fields=ignore_fields,
            replay_pause=replay_pause,
        )
        for name in LLM.model_fields:
            del self.__dict__[name]
        listen()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "llm" not in self.__dict__:
            raise AttributeError(name)
        return getattr(self.llm, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            super().__setattr__(name, value)
        else:
            setattr(self.llm, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cache cannot be sent to another process, so a pickle holds the plain model."""
        return uncached, (self.llm,)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        theirs = dict(update or {})
        own = {name: theirs.pop(name) for name in self.__dict__ if name in theirs}
        own["llm"] = own.get("llm", self.llm).model_copy(update=theirs, deep=deep)
        return super().model_copy(update=own)

    @classmethod
    def class_name(cls) -> str:
        return "CachedLLM"

    @property
    def metadata(self) -> LLMMetadata:
        return self.llm.metadata

    # None of these fires LlamaIndex's model callbacks: the wrapped model does, on a miss.

    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        return ChatCall(self, messages, kwargs).call(partial(self.llm.chat, messages, **kwargs))

    async def achat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        messages = list(messages)
        model = partial(self.llm.achat, messages, **kwargs)
        return await ChatCall(self, messages, kwargs).acall(model)

    def stream_chat(
        self, messages: Sequence[ChatMessage], **kwargs: Any
    ) -> Generator[ChatResponse, None, None]:
        messages = list(messages)
        model = partial(self.llm.stream_chat, messages, **kwargs)
        return ChatCall(self, messages, kwargs).stream(model, self.replay_pause)

    async def astream_chat(
        self, messages: Sequence[ChatMessage], **kwargs: Any
    ) -> AsyncGenerator[ChatResponse, None]:
        messages = list(messages)
        model = partial(self.llm.astream_chat, messages, **kwargs)
        return ChatCall(self, messages, kwargs).astream(model, self.replay_pause)

    def complete(self, prompt: str, formatted: bool = False, **kwargs: Any) -> CompletionResponse:
        model = _completion(self.llm.complete, prompt, formatted, kwargs)
        return CompletionCall(self, prompt, formatted, kwargs).call(model)

    async def acomplete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> CompletionResponse:
        model = _completion(self.llm.acomplete, prompt, formatted, kwargs)
        return await CompletionCall(self, prompt, formatted, kwargs).acall(model)

    def stream_complete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> Generator[CompletionResponse, None, None]:
        model = _completion(self.llm.stream_complete, prompt, formatted, kwargs)
        return CompletionCall(self, prompt, formatted, kwargs).stream(model, self.replay_pause)

    async def astream_complete(
        self, prompt: str, formatted: bool = False, **kwargs: Any
    ) -> AsyncGenerator[CompletionResponse, None]:
        model = _completion(self.llm.astream_complete, prompt, formatted, kwargs)
        return CompletionCall(self, prompt, formatted, kwargs).astream(model, self.replay_pause)

    def predict(self, prompt: BasePromptTemplate, **prompt_args: Any) -> Any:
        with self._templating(prompt, prompt_args) as template:
            try:
                return self._method("predict")(prompt, **prompt_args)
            except Exception:
                for result in template.answered:  # the output parser refused the answer
                    self.cache.discard(result)
                raise

    async def apredict(self, prompt: BasePromptTemplate, **prompt_args: Any) -> Any:
        with self._templating(prompt, prompt_args) as template:
            try:
                return await self._method("apredict")(prompt, **prompt_args)
            except Exception:
                for result in template.answered:
                    await self.cache.adiscard(result)
                raise

    def stream(self, prompt: BasePromptTemplate, **prompt_args: Any) -> Any:
        with self._templating(prompt, prompt_args):
            return self._method("stream")(prompt, **prompt_args)

    async def astream(self, prompt: BasePromptTemplate, **prompt_args: Any) -> Any:
        with self._templating(prompt, prompt_args):
            return await self._method("astream")(prompt, **prompt_args)

    def structured_predict(
        self, output_cls: type[Model], prompt: Any, llm_kwargs: Arguments = None, **prompt_args: Any
    ) -> Any:
        call = StructuredCall(self, output_cls, prompt, llm_kwargs, prompt_args)
        return call.call(partial(call.send, self.llm.structured_predict))

    async def astructured_predict(
        self, output_cls: type[Model], prompt: Any, llm_kwargs: Arguments = None, **prompt_args: Any
    ) -> Any:
        call = StructuredCall(self, output_cls, prompt, llm_kwargs, prompt_args)
        return await call.acall(partial(call.send, self.llm.astructured_predict))

    def stream_structured_predict(
        self, output_cls: type[Model], prompt: Any, llm_kwargs: Arguments = None, **prompt_args: Any
    ) -> Any:
        call = StructuredCall(self, output_cls, prompt, llm_kwargs, prompt_args)
        return call.stream(partial(call.send, self.llm.stream_structured_predict), 0)

    async def astream_structured_predict(
        self, output_cls: type[Model], prompt: Any, llm_kwargs: Arguments = None, **prompt_args: Any
    ) -> Any:
        call = StructuredCall(self, output_cls, prompt, llm_kwargs, prompt_args)
        return call.astream(partial(call.send, self.llm.astream_structured_predict), 0)

    @contextmanager
    def _templating(
        self, prompt: BasePromptTemplate, variables: Mapping[str, Any]
    ) -> Iterator[Templated]:
        name = self.question_variable
        question = variables.get(name, prompt.kwargs.get(name))
        is_parsed = prompt.output_parser is not None or self.output_parser is not None
        template = Templated(question if isinstance(question, str) and not is_parsed else None)
        token = templated.set(template)
        try:
            yield template
        finally:
            templated.reset(token)

    def _method(self, name: str) -> Any:
        """LlamaIndex's method, which calls this wrapper, unless the wrapped class has its own."""
        if not has_own(type(self.llm), name):
            return getattr(super(), name)
        advice = f"{type(self.llm).__name__} has its own {name}(), which is called as it is."
        self.cache.bypass("overridden_method", advice)
        return getattr(self.llm, name)


class CachedFunctionCallingLLM(CachedLLM, ToolHooks):
    """What `CachedLLM` becomes around a model that calls tools."""

    def get_tool_calls_from_response(self, *args: Any, **kwargs: Any) -> Any:
        return self.llm.get_tool_calls_from_response(*args, **kwargs)  # type: ignore[attr-defined]

    def chat_with_tools(self, *args: Any, **kwargs: Any) -> Any:
        return self._method("chat_with_tools")(*args, **kwargs)

    async def achat_with_tools(self, *args: Any, **kwargs: Any) -> Any:
        return await self._method("achat_with_tools")(*args, **kwargs)

    def stream_chat_with_tools(self, *args: Any, **kwargs: Any) -> Any:
        return self._method("stream_chat_with_tools")(*args, **kwargs)

    async def astream_chat_with_tools(self, *args: Any, **kwargs: Any) -> Any:
        return await self._method("astream_chat_with_tools")(*args, **kwargs)


def uncached(llm: LLM) -> LLM:
    if isinstance(llm, StructuredLLM):
        return llm.model_copy(update={"llm": uncached(llm.llm)})
    return llm.llm if isinstance(llm, CachedLLM) else llm


def _completion(method: Any, prompt: str, formatted: bool, kwargs: dict[str, Any]) -> Any:
    # Users' own models often leave `formatted` out of their signature.
    return partial(method, prompt, **({"formatted": True} if formatted else {}), **kwargs)
