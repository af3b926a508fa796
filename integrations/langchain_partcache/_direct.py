"""The cache called by a program itself, with no live model: `llm_string` is an opaque identity."""

from collections.abc import Sequence

from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from langchain_partcache._exchange import Exchange
from langchain_partcache._replies import finish_of
from partcache import Reply, Request, SemanticCache


class DirectExchange(Exchange[Sequence[Generation]]):
    def __init__(self, cache: SemanticCache, prompt: str, llm_string: str) -> None:
        super().__init__(cache)
        # Serialised messages are no question, so they match only exactly.
        role = "serialised" if prompt.startswith('[{"lc":') else "user"
        self._asked = Request(
            [{"role": role, "content": prompt}],
            model="llm_string",
            context=llm_string,
            reply_format="langchain/direct/1",
        )

    def write(self, answer: Sequence[Generation]) -> None:
        if answer:
            self.cache.store(self._asked, self._reply(answer))

    async def awrite(self, answer: Sequence[Generation]) -> None:
        if answer:
            await self.cache.astore(self._asked, self._reply(answer))

    def labelled(self, answer: Sequence[Generation]) -> Sequence[Generation]:
        """What was put in comes back unchanged."""
        return answer

    def _request(self) -> Request:
        return self._asked

    def _rebuild(self, reply: Reply) -> list[Generation]:
        return [
            ChatGeneration(message=messages_from_dict([message])[0], generation_info=info)
            if message
            else Generation(text=text, generation_info=info)
            for text, message, info in reply.data or [(reply.text, None, None)]
        ]

    def _reply(self, answer: Sequence[Generation]) -> Reply:
        messages = [getattr(generation, "message", None) for generation in answer]
        return Reply(
            answer[0].text,
            data=[
                [generation.text, message and message_to_dict(message), generation.generation_info]
                for generation, message in zip(answer, messages, strict=True)
            ],
            structured=any(getattr(message, "tool_calls", None) for message in messages),
            finish_reason=finish_of(answer),
        )
