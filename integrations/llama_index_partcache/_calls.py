"""The kinds of model call: chat, completion and structured prediction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from llama_index.core.llms import ChatMessage, ChatResponse, CompletionResponse
from llama_index.core.prompts import BasePromptTemplate, SelectorPromptTemplate
from pydantic import BaseModel

from llama_index_partcache import _replies
from llama_index_partcache._events import Witness
from llama_index_partcache._exchange import ModelExchange
from llama_index_partcache._outcome import Outcome
from llama_index_partcache._requests import Message, neutral, request_for
from partcache import Key, Reply, Request, Result, current_scope, key_for, scope
from partcache.adapters import Unstorable, class_path

if TYPE_CHECKING:
    from llama_index_partcache._llm import CachedLLM

T = TypeVar("T")
R = TypeVar("R", ChatResponse, CompletionResponse)


@dataclass
class Templated:
    """What `predict` knows and the `chat` or `complete` under it cannot see."""

    question: str | None
    """The only part that may be reworded. The template's other variables must be equal."""
    answered: list[Result] = field(default_factory=list)


templated: ContextVar[Templated | None] = ContextVar("partcache_templated", default=None)


class _ModelCall(ModelExchange[T]):
    def __init__(self, wrapper: CachedLLM, arguments: Mapping[str, Any]) -> None:
        super().__init__(wrapper.cache)
        self._wrapper = wrapper
        self._arguments = arguments
        self._settings_asked: Key | None = None

    def before_model(self) -> None:
        if self.result.status == "miss":
            self._settings_asked = _settings_key(self.asked.params)

    def _request_for(self, messages: list[Message], **fields: Any) -> Request:
        llm, ignore = self._wrapper.llm, self._wrapper.ignore_fields
        return request_for(llm, messages, self._arguments, ignore=ignore, **fields)

    def _check_model_is_unchanged(self) -> None:
        """If it changed, the key that was looked up may not describe the model that answered."""
        if self._settings_asked is None:
            return
        settings = _settings_key(self._request_for([]).params)
        if changed := self._settings_asked.differences(settings):
            raise Unstorable(
                f"The model's `{changed[0].rpartition('.')[2]}` changed during the call. "
                "If it does not shape answers, name it in ignore_fields."
            )


class _TextCall(_ModelCall[R]):
    def __init__(self, wrapper: CachedLLM, arguments: Mapping[str, Any]) -> None:
        super().__init__(wrapper, arguments)
        self._templated = templated.get()
        self._outcome = Outcome()
        self._deltas: list[str] = []
        self._exact_only = False

    def lookup_scope(self) -> AbstractContextManager[object]:
        return scope(exact_only=True) if self._exact_only else nullcontext()

    def see(self, chunk: R) -> None:
        self._outcome.see(chunk)
        self._deltas.append(chunk.delta or "")

    def record(self, answer: R) -> Reply:
        self._check_model_is_unchanged()
        self._outcome.see(answer)
        tools = self._arguments.get("tools") or ()
        return _replies.record(answer, "".join(self._deltas), self._outcome, tools)

    def labelled(self, answer: R) -> R:
        if self._templated is not None:
            self._templated.answered = [self.result]
        # A model may hand out one response object again and again.
        answer = copy(answer)
        provenance = self.result.provenance.as_dict()
        answer.additional_kwargs = answer.additional_kwargs | {"cache": provenance}
        return answer

    def _request(self, messages: list[Message], reply_format: str, context: Any = None) -> Request:
        question = None
        if self._templated is not None:
            question = current_scope().question or self._templated.question
            self._exact_only = not _occurs_once(question, messages[-1])
        return self._request_for(
            messages, question=question, context=context, reply_format=reply_format
        )


class ChatCall(_TextCall[ChatResponse]):
    revive = staticmethod(_replies.revive_chat)
    replay = staticmethod(_replies.replay_chat)

    def __init__(
        self, wrapper: CachedLLM, messages: Sequence[ChatMessage], arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(wrapper, arguments)
        self._messages = messages

    def request(self) -> Request:
        return self._request([neutral(m) for m in self._messages], "llama-index/chat/1")


class CompletionCall(_TextCall[CompletionResponse]):
    revive = staticmethod(_replies.revive_completion)
    replay = staticmethod(_replies.replay_completion)

    def __init__(
        self, wrapper: CachedLLM, prompt: str, formatted: bool, arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(wrapper, arguments)
        self._prompt = prompt
        self._formatted = formatted

    def request(self) -> Request:
        messages = [{"role": "user", "content": [self._prompt]}]
        return self._request(messages, "llama-index/completion/1", {"formatted": self._formatted})


class StructuredCall(_ModelCall[Any]):
    """Left to the wrapped model, which knows its provider's native way, and cached as a whole."""

    def __init__(
        self,
        wrapper: CachedLLM,
        output_cls: type[BaseModel],
        prompt: BasePromptTemplate,
        llm_kwargs: Mapping[str, Any] | None,
        variables: Mapping[str, Any],
    ) -> None:
        super().__init__(wrapper, llm_kwargs or {})
        self._output_cls = output_cls
        self._prompt = prompt
        self._variables = variables
        self._witness = Witness()

    def send(self, method: Any) -> Any:
        # Integrations write to both arguments, which would change the next call's key.
        prompt, llm_kwargs = copy(self._prompt), dict(self._arguments)
        return method(self._output_cls, prompt, llm_kwargs=llm_kwargs, **self._variables)

    def request(self) -> Request:
        llm, prompt = self._wrapper.llm, self._prompt
        messages = prompt.format_messages(llm=llm, **self._variables)
        if isinstance(prompt, SelectorPromptTemplate):  # some integrations take its default
            messages = [*prompt.format_messages(**self._variables), *messages]
        return self._request_for(
            [neutral(message) for message in messages],
            response_schema=self._output_cls,
            context=class_path(self._output_cls),
            reply_format="llama-index/structured/1",
        )

    def restored(self) -> AbstractContextManager[None]:
        return self._witness.restored()

    def record(self, answer: Any) -> Reply:
        self._check_model_is_unchanged()
        if not isinstance(answer, self._output_cls):  # streams yield a lenient stand-in
            answer = self._output_cls.model_validate(answer.model_dump(exclude_unset=True))
        # Some integrations stream a blank object when they fail to read the model's tool call.
        text = faithful_json(answer) if answer.model_fields_set else ""
        return self._witness.signed(Reply(text, structured=True))

    def revive(self, reply: Reply) -> Any:
        return self._output_cls.model_validate_json(reply.text)

    def replay(self, answer: Any) -> Iterator[Any]:
        yield answer


def faithful_json(output: BaseModel) -> str:
    """Raises if validators or excluded fields would make the JSON load as something else."""
    text = output.model_dump_json(by_alias=True, exclude_unset=True, round_trip=True)
    loaded = type(output).model_validate_json(text)
    if any(getattr(loaded, name) != getattr(output, name) for name in output.model_fields_set):
        raise Unstorable(f"{type(output).__name__} does not survive JSON.")
    return text


def _settings_key(params: Mapping[str, Any]) -> Key:
    return key_for(Request("", params=params))


def _occurs_once(question: str | None, message: Message) -> bool:
    """If not, the cache would take the whole message, context and all, for the question."""
    texts = [part for part in message["content"] if isinstance(part, str) and part]
    if not (question := (question or "").strip()) or not texts:
        return False
    return 0 <= texts[-1].find(question) == texts[-1].rfind(question)
