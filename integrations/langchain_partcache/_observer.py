"""What a model call cannot tell by itself: its template's variables, and what became of its reply.

One callback handler sees every run. It is installed when the first cache is built.
"""

import asyncio
import functools
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from json import JSONDecodeError
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import OutputParserException
from langchain_core.globals import get_llm_cache
from langchain_core.prompt_values import ChatPromptValue, StringPromptValue
from langchain_core.tracers.context import register_configure_hook
from pydantic import ValidationError

from langchain_partcache._internals import StartListener, is_retry, model_starting_a_stream
from langchain_partcache._messages import last_text
from partcache import Result, SemanticCache

_PARSE_ERRORS = (OutputParserException, ValidationError, JSONDecodeError)
_MAX_OPEN_RUNS = 20_000  # a run that is dropped unfinished never reports its end
_ANSWERS_PER_RUN = 16


@dataclass
class _Answer:
    cache: SemanticCache
    result: Result
    loop: asyncio.AbstractEventLoop | None


@dataclass
class _Run:
    parent: "_Run | None"
    is_retry: bool
    variables: Mapping[str, Any] | None
    answers: deque[_Answer] = field(default_factory=lambda: deque(maxlen=_ANSWERS_PER_RUN))
    handled_error: int | None = None

    def lineage(self) -> Iterator["_Run"]:
        run: _Run | None = self
        while run is not None:
            yield run
            run = run.parent


class Observer(StartListener):
    run_inline = True

    def __init__(self) -> None:
        self._runs: OrderedDict[UUID | None, _Run] = OrderedDict()
        self._rendered: dict[int, tuple[str, Mapping[str, Any]]] = {}
        self._discards: set[asyncio.Task[None]] = set()

    def variable(self, name: str | None, text: str | None) -> str | None:
        """A variable of the template that rendered this very string object.

        Going by the object, a value cannot reach another batch item, branch or thread.
        """
        _, variables = self._rendered.get(id(text), ("", {}))
        value = variables.get(name) if name else None
        return value if isinstance(value, str) else None

    def is_retrying(self, run_id: UUID | None) -> bool:
        run = self._runs.get(run_id)
        return run is not None and run.is_retry

    def follow(
        self, run_id: UUID | None, cache: SemanticCache, result: Result, *, is_async: bool
    ) -> None:
        """Remove the result's entry if a later step of the run cannot parse it."""
        if run := self._runs.get(run_id):
            loop = asyncio.get_running_loop() if is_async else None
            run.answers.append(_Answer(cache, result, loop))

    async def discards_finished(self) -> None:
        loop = asyncio.get_running_loop()
        if tasks := [task for task in tuple(self._discards) if task.get_loop() is loop]:
            await asyncio.wait(tasks)

    def on_chain_start(
        self,
        serialized: dict[str, Any] | None,
        inputs: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        variables = _variables(serialized, inputs) if kwargs.get("run_type") == "prompt" else None
        retrying = is_retry(tags) or self.is_retrying(parent_run_id)
        self._runs[run_id] = _Run(self._runs.get(parent_run_id), retrying, variables)
        if len(self._runs) > _MAX_OPEN_RUNS:
            self._runs.popitem(last=False)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if run := self._runs.pop(run_id, None):
            if run.parent is not None:
                run.parent.answers.extend(run.answers)
            if run.variables:
                self._note_rendering(outputs, run.variables)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        run = self._runs.pop(run_id, None)
        if run is None or not _is_parse_error(error) or run.handled_error == id(error):
            return
        answers = next((outer.answers for outer in run.lineage() if outer.answers), deque())
        for outer in run.lineage():
            outer.handled_error = id(error)
        while answers:
            self._discard(answers.pop())

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self.on_llm_start()

    def on_llm_start(self, *args: Any, **kwargs: Any) -> None:
        if (model := model_starting_a_stream()) is not None:
            cache = get_llm_cache() if model.cache in (None, True) else model.cache
            if isinstance(core := getattr(cache, "cache", None), SemanticCache):
                core.bypass(
                    "streaming",
                    "LangChain's stream() consults no cache. To cache a chat model's streams, "
                    "wrap it: CachedChatModel(llm, cache).",
                )

    def _note_rendering(self, prompt: object, variables: Mapping[str, Any]) -> None:
        if isinstance(prompt, StringPromptValue):
            text, holder = last_text(prompt.text), prompt
        elif isinstance(prompt, ChatPromptValue) and prompt.messages:
            text, holder = last_text(prompt.messages), prompt.messages[-1]  # type: ignore[assignment]
        else:
            return
        if text is not None and id(text) not in self._rendered:
            self._rendered[id(text)] = (text, variables)
            weakref.finalize(holder, self._rendered.pop, id(text), None)

    def _discard(self, answer: _Answer) -> None:
        if answer.loop is None or answer.loop is not _running_loop():
            answer.cache.discard(answer.result)
        else:
            task = answer.loop.create_task(answer.cache.adiscard(answer.result))
            self._discards.add(task)
            task.add_done_callback(self._discards.discard)


@functools.cache
def observer() -> Observer:
    """The handler, which the first call installs for every thread."""
    # Inherited, because LangGraph starts its nodes without consulting the hooks.
    register_configure_hook(_hook, inheritable=True)
    return _observer


def _is_parse_error(error: BaseException) -> bool:
    """Agents raise errors of their own, from the parser's."""
    causes = [error]
    while (cause := causes[-1].__cause__) is not None and cause not in causes:
        causes.append(cause)
    return any(isinstance(cause, _PARSE_ERRORS) for cause in causes)


def _variables(template: dict[str, Any] | None, inputs: Any) -> dict[str, str]:
    if not isinstance(inputs, Mapping):  # a template with one variable takes a bare value
        inputs = dict.fromkeys(
            (template or {}).get("kwargs", {}).get("input_variables", ()), inputs
        )
    return {name: value for name, value in inputs.items() if isinstance(value, str)}


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


_observer = Observer()
_hook: ContextVar[BaseCallbackHandler | None] = ContextVar("partcache_observer", default=_observer)
