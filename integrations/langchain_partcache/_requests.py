"""A model call as the core's Request."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from langchain_partcache._call import ModelCall
from langchain_partcache._identity import Identity
from langchain_partcache._internals import outer_metadata
from langchain_partcache._messages import neutral_message
from partcache import Request
from partcache.adapters import Bypass, requested_schema

_CALLER_FIELDS = ("tenant", "user", "locale", "prompt_version")
# With these settings the provider continues from what an earlier reply's metadata names.
_CONTINUING = {"use_previous_response_id", "use_previous_interaction_id", "reuse_last_container"}
_CONTINUED = ("id", "interaction_id", "container")


def caller_identity(own: Mapping[str, Any], passed: Mapping[str, Any]) -> dict[str, Any]:
    """Who is calling, from a run's metadata and the part of it that the caller passed.

    A nested call that brings its own config still belongs to the user of the call around it.
    """
    outer = outer_metadata()
    identity = {name: own[name] for name in _CALLER_FIELDS if own.get(name) is not None}
    for name in ("tenant", "user"):
        if passed.get(name) not in (None, identity.get(name)):
            raise Bypass(f"{name}_conflict", f"The model's metadata names another {name}.")
    if "tenant" not in identity or outer.get("tenant") in (None, identity["tenant"]):
        identity = {name: outer[name] for name in _CALLER_FIELDS if name in outer} | identity
    return identity


def request_for(
    call: ModelCall, identity: Identity, caller: Mapping[str, Any], question: str | None
) -> Request:
    settings, arguments = identity.settings, call.arguments
    params = settings | {name: value for name, value in arguments.items() if value is not None}
    if _found(params, "conversation"):
        raise Bypass("provider_conversation", "The provider keeps this conversation's history.")
    # Not every model lets an argument replace its own setting, so both count.
    overridden = {name: settings[name] for name in arguments if name in settings}
    params["overridden"] = overridden or None
    params["temperature_setting"] = params.pop("temperature", None)
    is_chat = not isinstance(call.prompt, str)
    return Request(
        call.prompt if isinstance(call.prompt, str) else list(map(neutral_message, call.prompt)),
        model=_model_name(call, identity),
        endpoint=identity.endpoint,
        temperature=_temperature(arguments, settings),
        tools=_tools(params.pop("tools", None)),
        response_schema=_response_schema(params),
        params=params,
        context=_continuations(call, settings),
        question=question,
        reply_format=f"langchain/{'blocks' if call.in_blocks else 'chat' if is_chat else 'text'}/1",
        **caller,
    )


def _tools(tools: Any) -> list[Any]:
    return [convert_to_openai_tool(t) if _is_python_tool(t) else t for t in tools or ()]


def _response_schema(params: Mapping[str, Any]) -> Any:
    """What the reply's text must fit, as OpenAI, Anthropic, Ollama and Google are asked for it."""
    for wanted in (*_found(params, "response_format"), *_found(params, "format")):
        if (schema := requested_schema(wanted)) is not None:
            return schema
    if params.get("response_mime_type") == "application/json":
        return params.get("response_json_schema") or {}
    return None


def _is_python_tool(tool: object) -> bool:
    return callable(tool) or hasattr(tool, "tool_call_schema")


def _model_name(call: ModelCall, identity: Identity) -> str:
    override = call.arguments.get("model")
    return override if isinstance(override, str) else identity.name or type(call.model).__name__


def _temperature(*layers: Mapping[str, Any]) -> float | None:
    for layer in layers:
        if found := [t for t in _found(layer, "temperature") if isinstance(t, int | float)]:
            return max(found)
    return None


def _found(params: Mapping[str, Any], name: str) -> list[Any]:
    """A setting's values, also from `model_kwargs`, `options`, `extra_body` and their like."""
    places = [params, *[value for value in params.values() if type(value) is dict]]
    return [place[name] for place in places if place.get(name) is not None]


def _continuations(call: ModelCall, settings: Mapping[str, Any]) -> list[Any] | None:
    if not any(map(settings.get, _CONTINUING)):
        return None
    replies = [message for message in call.prompt if isinstance(message, AIMessage)]
    return [reply.response_metadata.get(name) for reply in replies for name in _CONTINUED]
