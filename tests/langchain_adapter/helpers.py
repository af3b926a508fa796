import asyncio
import ssl
from contextvars import copy_context

from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"

# Loading the system's certificates for every client would take most of the suite's time.
OLLAMA_CLIENT = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def openai(stub, **settings):
    defaults = {"model": "gpt-4o", "api_key": "test", "max_retries": 0, "stream_usage": True}
    return ChatOpenAI(**{"base_url": stub.openai_url} | defaults | settings)


def responses(stub, **settings):
    return openai(stub, use_responses_api=True, **settings)


def anthropic(stub, **settings):
    defaults = {"model": "claude-sonnet-4-5", "api_key": "test", "max_retries": 0}
    return ChatAnthropic(**{"base_url": stub.url} | defaults | settings)


def ollama(stub, **settings):
    defaults = {"model": "llama3", "client_kwargs": OLLAMA_CLIENT}
    return ChatOllama(**{"base_url": stub.url} | defaults | settings)


PROVIDERS = {"openai": openai, "responses": responses, "anthropic": anthropic, "ollama": ollama}


def status(message):
    return message.response_metadata["cache"]["status"]


def reason(message):
    return message.response_metadata["cache"]["reason"]


def joined(chunks):
    return sum(chunks[1:], chunks[0])


def of(tenant, **more):
    return {"metadata": {"tenant": tenant, **more}}


class Tokens(BaseCallbackHandler):
    def __init__(self):
        self.text = ""

    def on_llm_new_token(self, token, *, chunk, **kwargs):
        self.text += chunk.text


class Sync:
    def invoke(self, runnable, *args, **kwargs):
        return runnable.invoke(*args, **kwargs)

    def batch(self, runnable, *args, **kwargs):
        return runnable.batch(*args, **kwargs)

    def open(self, runnable, *args, **kwargs):
        return runnable.stream(*args, **kwargs)

    def next(self, stream):
        return next(stream)

    def abandon(self, stream):
        stream.close()

    def drain(self, stream):
        return list(stream)

    def stream(self, *args, **kwargs):
        return self.drain(self.open(*args, **kwargs))


class Async(Sync):
    """One loop for all tests, since the providers' libraries share their async connections."""

    def __init__(self):
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.close = self._runner.close

    def wait(self, awaitable):
        async def main():
            return await awaitable

        return self._runner.run(main(), context=copy_context())

    def invoke(self, runnable, *args, **kwargs):
        return self.wait(runnable.ainvoke(*args, **kwargs))

    def batch(self, runnable, *args, **kwargs):
        return self.wait(runnable.abatch(*args, **kwargs))

    def open(self, runnable, *args, **kwargs):
        return runnable.astream(*args, **kwargs)

    def next(self, stream):
        return self.wait(anext(stream))

    def abandon(self, stream):
        self.wait(stream.aclose())

    def drain(self, stream):
        async def collect():
            return [chunk async for chunk in stream]

        return self.wait(collect())
