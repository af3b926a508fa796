"""Models, engines and ways of asking that the adapter's tests share."""

import inspect

from llama_index.core.llms import ChatMessage, CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.llms.callbacks import llm_completion_callback
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.ollama import Ollama
from llama_index.llms.openai import OpenAI, OpenAIResponses
from pydantic import PrivateAttr

from partcache import current_scope

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"
PROVIDERS = ("openai", "responses", "anthropic", "ollama")


def make_llm(provider, stub, **options):
    if provider == "ollama":
        return Ollama(**{"model": "llama3", "base_url": stub.url} | options)
    options = {"api_key": "sk-test-secret", "max_retries": 0} | options
    if provider == "anthropic":
        return Anthropic(**{"model": "claude-sonnet-4-5", "base_url": stub.url} | options)
    model_class = OpenAI if provider == "openai" else OpenAIResponses
    return model_class(**{"model": "gpt-4o-mini", "api_base": stub.openai_url} | options)


def user(text):
    return [ChatMessage(content=text)]


def provenance(response):
    holder = response.metadata if hasattr(response, "source_nodes") else response.additional_kwargs
    return holder["cache"]


def status(response):
    return provenance(response)["status"]


async def settled(outcome):
    """What a sync or async method gave: its value, or the list of its stream's items."""
    if inspect.isawaitable(outcome):
        outcome = await outcome
    if inspect.isasyncgen(outcome):
        return [item async for item in outcome]
    return list(outcome) if inspect.isgenerator(outcome) else outcome


async def ask(llm, method, text=QUESTION, **arguments):
    """The text and status that one of the eight chat and completion methods gives."""
    answer = await settled(
        getattr(llm, method)(user(text) if "chat" in method else text, **arguments)
    )
    if isinstance(answer, list):
        return "".join(chunk.delta for chunk in answer), status(answer[-1])
    return answer.message.content if "chat" in method else answer.text, status(answer)


class Homemade(CustomLLM):
    """A user's own model, which numbers its answers."""

    style: str = "plain"
    temperature: float | None = None
    _seen: list = PrivateAttr(default_factory=list)

    @property
    def metadata(self):
        return LLMMetadata()

    @llm_completion_callback()
    def complete(self, prompt, formatted=False, **kwargs):
        return CompletionResponse(text=self._answer(prompt))

    @llm_completion_callback()
    def stream_complete(self, prompt, formatted=False, **kwargs):
        for character in self._answer(prompt):
            yield CompletionResponse(text=character, delta=character)

    def _answer(self, prompt):
        self._seen.append(prompt)
        return f"{self.style} answer {len(self._seen)}"


class Files(BaseRetriever):
    """Shows each user a document of their own, as a retriever with access rules does."""

    retrievals = 0

    def _retrieve(self, query_bundle):
        self.retrievals += 1
        owner = current_scope().user or "everyone"
        node = TextNode(id_=f"of-{owner}", text=f"A guide for {owner}.", metadata={"page": 3})
        return [NodeWithScore(node=node, score=0.75)]


def engine_over(retriever, llm, **options):
    return RetrieverQueryEngine.from_args(retriever, llm=llm, **options)
