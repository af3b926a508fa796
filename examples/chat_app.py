"""A help desk for two tenants, with streamed answers and a Cache-Status header.

Run it with `uvicorn examples.chat_app:app`.
"""

import asyncio
import itertools
import re
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Cookie, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from langchain_core.language_models import BaseChatModel, SimpleChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGenerationChunk
from pydantic import BaseModel, StringConstraints

from langchain_partcache import CachedChatModel
from partcache import SemanticCache, scope

SYSTEM_PROMPT = SystemMessage("You are a help desk. Answer in two sentences.")
TENANT_OF_ACCOUNT = {"acme-sales": "acme", "acme-finance": "acme", "globex-sales": "globex"}

account_of_session: dict[str, str] = {}
answer_numbers = itertools.count(1)


class StandInModel(SimpleChatModel):
    """Not a language model. It numbers its answers, so that a replayed one is easy to spot."""

    model: str = "stand-in"

    @property
    def _llm_type(self) -> str:
        return self.model

    def _call(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> str:
        return f"This is stand-in answer {next(answer_numbers)}, written for: {messages[-1].text}"

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for piece in re.findall(r".{1,8}", self._call(messages), re.DOTALL):
            await asyncio.sleep(0.08)
            yield ChatGenerationChunk(message=AIMessageChunk(piece))


def chat_model() -> BaseChatModel:
    # A real model goes here, such as langchain_openai.ChatOpenAI(model="gpt-4o-mini").
    return StandInModel()


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with SemanticCache() as cache:
        app.state.llm = CachedChatModel(chat_model(), cache)
        yield


app = FastAPI(title="partcache help desk", lifespan=lifespan)


class Login(BaseModel):
    account: str


class Question(BaseModel):
    """There is no tenant here, since a caller could name any."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


async def signed_in_tenant(session: Annotated[str, Cookie()] = "") -> str:
    if session not in account_of_session:
        raise HTTPException(401, "Sign in first.")
    return TENANT_OF_ACCOUNT[account_of_session[session]]


@app.get("/")
async def page() -> FileResponse:
    return FileResponse(Path(__file__).with_suffix(".html"))


@app.get("/session")
async def read_session(session: Annotated[str, Cookie()] = "") -> dict[str, Any]:
    return {"account": account_of_session.get(session), "tenants": TENANT_OF_ACCOUNT}


@app.post("/session", status_code=204)
async def sign_in(login: Login, response: Response, session: Annotated[str, Cookie()] = "") -> None:
    # The demo accounts have no password. A real login checks credentials here.
    if login.account not in TENANT_OF_ACCOUNT:
        raise HTTPException(401, "There is no such account.")
    account_of_session.pop(session, None)
    session = secrets.token_urlsafe()
    account_of_session[session] = login.account
    response.set_cookie("session", session, httponly=True, samesite="strict")


@app.post("/chat")
async def chat(
    question: Question, tenant: Annotated[str, Depends(signed_in_tenant)], request: Request
) -> StreamingResponse:
    # A stream keeps the scope in which it was created, so it can be read after this block.
    with scope(tenant=tenant, prompt_version="help-desk@1"):
        chunks = request.app.state.llm.astream([SYSTEM_PROMPT, HumanMessage(question.text)])

    # Headers are sent before the body, and the first chunk says where the answer comes from.
    first = await anext(chunks)

    async def body() -> AsyncIterator[str]:
        async with aclosing(chunks):
            yield first.text
            async for chunk in chunks:
                yield chunk.text

    headers = {
        "Cache-Status": cache_status(first.response_metadata["cache"]),
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(body(), media_type="text/plain", headers=headers)


def cache_status(provenance: Mapping[str, Any]) -> str:
    """RFC 9211. Statuses and reasons are partcache's own tokens, never text from a user."""
    status = provenance["status"]
    if status in ("exact", "semantic"):
        return f"partcache; hit; detail={status}"
    return f"partcache; fwd={status}; detail={provenance['reason']}"
