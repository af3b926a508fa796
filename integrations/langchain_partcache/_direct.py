"""The cache called by a program itself, with no live model: `llm_string` is an opaque identity."""

from collections.abc import Sequence

from langchain_core.messages import message_to_dict, messages_from_dict
from langchain_core.outputs import ChatGeneration, Generation

from langchain_partcache._replies import finish_of
from partcache import Reply, Request, SemanticCache
from partcache.adapters import Exchange


class DirectExchange(Exchange[Sequence[Generation]]):
    def __init__(self, cache: SemanticCache, prompt: str, llm_string: str) -> None:
        super().__init__(cache)
        # Serialised messages are no question, so they match only exactly.
        role = "serialised" if prompt.startswith('[{"lc":') else "user"
        self.asked = Request(
            [{"role": role, "content": prompt}],
            model="llm_string",
            context=llm_string,
            reply_format="langchain/direct/1",
        )

    def write(self, answer: Sequence[Generation]) -> None:
        if answer:
            self.cache.store(self.asked, self.record(answer))

    async def awrite(self, answer: Sequence[Generation]) -> None:
        if answer:
            await self.cache.astore(self.asked, self.record(answer))

    def request(self) -> Request:
        return self.asked

    def revive(self, reply: Reply) -> list[Generation]:
        return [
            ChatGeneration(message=messages_from_dict([message])[0], generation_info=info)
            if message
            else Generation(text=text, generation_info=info)
            for text, message, info in reply.data or [(reply.text, None, None)]
        ]

    def record(self, answer: Sequence[Generation]) -> Reply:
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
