"""Pure decisions on what may be looked up and what may be stored."""

import json
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from partcache._canonical import MAX_PROSE_CHARS
from partcache._errors import Uncacheable
from partcache._key import Key, key_for
from partcache._matching import wants_fresh_value
from partcache._options import Options
from partcache._request import Reply, Request
from partcache._scope import IDENTITY_FIELDS, Scope, as_name

_INCOMPLETE = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "incomplete", "pause_turn"}
    | {"model_context_window_exceeded", "token_limit", "time_limit"}
)
_REFUSED = frozenset(
    {"content_filter", "content_filtered", "refusal", "guardrail_intervened", "error_toxic"}
    | {"safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety"}
)
_FAILED = frozenset({"error", "failed", "cancelled", "abort", "malformed_function_call"})


@dataclass(frozen=True)
class Plan:
    """A request that may be cached, with every setting that applies to it resolved."""

    key: Key
    scope: Scope
    tenant: str
    model: str
    strictness: float
    schema: Any
    semantic: bool

    def exact_only_reason(self) -> str | None:
        """Why no reworded question may share this answer, as far as is known without a model."""
        conversation = self.key.conversation
        if not self.semantic:
            return "exact_only"
        if self.schema is not None:
            return "structured_output"
        if not conversation.ends_with_user or not conversation.question:
            return "no_question"
        if len(conversation.question) > MAX_PROSE_CHARS:
            return "too_long"
        if conversation.question_is_material:
            return "text_to_work_on"
        return None


def admit(request: Request, scope: Scope, options: Options) -> Plan:
    """Raises Uncacheable, with the reason, for a request that must bypass the cache."""
    if scope.bypass:
        raise Uncacheable("requested")
    try:
        identity = _identity(request, scope, options)
        model = _checked_model(request, options)
        key = key_for(replace(request, question=scope.question or request.question, **identity))
    except Uncacheable:
        raise
    except (TypeError, ValueError, AttributeError) as error:
        raise Uncacheable("malformed_request", f"The request is malformed: {error}") from error
    return Plan(
        key=key,
        scope=scope,
        tenant=identity["tenant"],
        model=model,
        strictness=options.strictness_for(scope),
        schema=request.response_schema,
        semantic=not (scope.exact_only or options.exact_only),
    )


def unstorable_reason(asked: str, reply: Reply, schema: Any = None) -> str | None:
    finish = (reply.finish_reason or "").lower()
    if finish in _INCOMPLETE:
        return "truncated"
    if finish in _REFUSED:
        return "filtered"
    if finish in _FAILED:
        return "failed"
    if not reply.text.strip() and not (reply.structured and reply.data is not None):
        return "empty"
    # A caller that marks its reply as structured has parsed it; plain text is checked here.
    if schema is not None and not reply.structured and not _fits(reply.text, schema):
        return "fails_schema"
    if wants_fresh_value(asked):
        return "fresh_value"
    return None


def _identity(request: Request, scope: Scope, options: Options) -> dict[str, Any]:
    identity: dict[str, Any] = {}
    for name in IDENTITY_FIELDS:
        own, inherited = getattr(request, name), getattr(scope, name)
        identity[name] = inherited if own is None else as_name(name, own)
    tenants = {identity["tenant"], scope.tenant, options.tenant} - {None}
    if not tenants:
        raise Uncacheable(
            "no_tenant",
            "The call has no tenant. Make it inside `with partcache.scope(tenant=...)`, or build "
            "the cache with tenant=... if all callers may share answers.",
        )
    if len(tenants) > 1:
        raise Uncacheable(
            "tenant_conflict",
            "The cache, the scope and the call's metadata name different tenants. Name the tenant "
            "in one place; a cache that serves several is built without tenant=.",
        )
    if scope.user not in (None, identity["user"]):
        raise Uncacheable("user_conflict", "The scope and the call name different users.")
    if identity["user"] is not None and options.tenant is not None:
        raise Uncacheable(
            "user_on_shared_cache",
            "The call has a user, but a cache built with tenant= would share that user's answers "
            "if the scope were lost in a thread. Build the cache without tenant= and use "
            "scope(tenant=..., user=...).",
        )
    return identity | {"tenant": tenants.pop()}


def _checked_model(request: Request, options: Options) -> str:
    if not request.model:
        raise Uncacheable("unknown_model", "The call names no model. Give Request a model=.")
    for temperature in (request.temperature, request.params.get("temperature")):
        if temperature is not None and not temperature <= options.max_temperature:
            raise Uncacheable(
                "temperature",
                f"Temperature {temperature} asks for varied answers. Lower it to "
                f"{options.max_temperature} or raise the cache's max_temperature.",
            )
    return request.model


def _fits(text: str, schema: Any) -> bool:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    try:
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            schema.model_validate_json(text)
        else:
            # An empty registry keeps a schema's remote references from being fetched.
            Draft202012Validator(schema, registry=Registry()).validate(json.loads(text))
    except Exception:  # a user's validator may raise anything
        return False
    return True
