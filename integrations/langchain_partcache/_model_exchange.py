"""The exchange for one call to a chat model or a string LLM."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackManager, BaseRunManager
from langchain_core.outputs import Generation

from langchain_partcache._call import ModelCall
from langchain_partcache._exchange import ObservedExchange
from langchain_partcache._identity import identify
from langchain_partcache._internals import hidden_call
from langchain_partcache._messages import last_text
from langchain_partcache._observer import observer
from langchain_partcache._replies import generations_of, label, reply_of
from langchain_partcache._requests import caller_identity, request_for
from partcache import Reply, Request, SemanticCache
from partcache.adapters import Unstorable, fits_schema, tool_schemas


class ModelExchange(ObservedExchange[Sequence[Generation]]):
    def __init__(
        self,
        cache: SemanticCache,
        call: ModelCall,
        run: BaseRunManager | BaseCallbackManager | None,
        question_variable: str | None,
    ) -> None:
        super().__init__(cache)
        self._call = call
        self._question_variable = question_variable
        # The run itself is not kept: its end is what frees an exchange whose call failed.
        self._metadata = run and (run.metadata, run.inheritable_metadata)
        self.parent_run_id = run.parent_run_id if run else None
        self._run_id = getattr(run, "run_id", None)

    def labelled(self, answer: Sequence[Generation]) -> Sequence[Generation]:
        for generation in answer:
            label(generation, self.result.provenance, is_ours=self.result.hit)
        return answer

    def request(self) -> Request:
        if not self._metadata:
            raise hidden_call()
        call = self._call
        self._identity = identify(call.model)
        question = observer().variable(self._question_variable, last_text(call.source))
        return request_for(call, self._identity, caller_identity(*self._metadata), question)

    def revive(self, reply: Reply) -> list[Generation]:
        is_chat = not isinstance(self._call.prompt, str)
        schema = self.asked.response_schema
        return generations_of(reply, run_id=self._run_id, chat=is_chat, schema=schema)

    def record(self, answer: Sequence[Generation]) -> Reply:
        if self.result.status == "bypass":
            return reply_of(answer, names_model=False)
        before, after = self._identity.settings, identify(self._call.model).settings
        if changed := sorted(
            name for name in before | after if before.get(name) != after.get(name)
        ):
            raise Unstorable(
                f"The model's `{changed[0]}` changed during the call. If it does not shape "
                "answers, list it in a class variable `partcache_ignore`."
            )
        reply = reply_of(answer, names_model=self._identity.name is not None)
        if reply.structured and not all(map(self._calls_fit, answer)):
            return replace(reply, finish_reason="malformed_function_call")
        return reply

    def _calls_fit(self, generation: Any) -> bool:
        schemas = tool_schemas(self.asked.tools)
        calls = generation.message.tool_calls
        return all(fits_schema(call["args"], schemas.get(call["name"], {})) for call in calls)
