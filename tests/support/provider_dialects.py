"""How each provider's API spells one answer, whole and streamed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

INPUT_TOKENS = 20
OUTPUT_TOKENS = 10
EVENT_STREAM = "text/event-stream"


@dataclass
class Answer:
    number: int
    model: str
    text: str
    reasoning: str | None
    tool_calls: list[tuple[str, dict]]
    finish: str
    body: dict

    def calls(self, prefix):
        return [(f"{prefix}_{self.number}_{i}", *call) for i, call in enumerate(self.tool_calls)]

    def choices(self):
        others = [f"{self.text} Choice {i + 1}." for i in range(1, self.body.get("n") or 1)]
        return [self.text, *others]


@dataclass
class Dialect:
    plain: Callable
    stream: Callable
    stream_type: str = EVENT_STREAM


def _words(text):
    return re.findall(r"\s*\S+|\s+", text)


def _data(payload):
    return f"data: {json.dumps(payload)}\n\n"


def _event(kind, **fields):
    return f"event: {kind}\n{_data({'type': kind, **fields})}"


def _openai(answer, kind, choices, usage=True):
    counts = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return {
        "id": f"chatcmpl-{answer.number}",
        "object": kind,
        "created": 1,
        "model": answer.model,
        "choices": choices,
        "usage": counts if usage else None,
    }


def _chat_finish(answer):
    return "tool_calls" if answer.tool_calls and answer.finish == "stop" else answer.finish


def _chat_extras(answer):
    calls = [
        {"index": i, "id": id_, "type": "function", "function": _function(name, arguments)}
        for i, (id_, name, arguments) in enumerate(answer.calls("call"))
    ]
    extras = {"tool_calls": calls, "reasoning_content": answer.reasoning}
    return {name: value for name, value in extras.items() if value}


def _function(name, arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def _chat(answer):
    choices = [
        {
            "index": i,
            "message": {"role": "assistant", "content": text or None, **_chat_extras(answer)},
            "finish_reason": _chat_finish(answer),
        }
        for i, text in enumerate(answer.choices())
    ]
    return _openai(answer, "chat.completion", choices)


def _chat_stream(answer):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _data(_openai(answer, "chat.completion.chunk", [choice], usage=False))

    yield chunk({"role": "assistant", "content": "", **_chat_extras(answer)})
    yield from (chunk({"content": word}) for word in _words(answer.text))
    yield chunk({}, _chat_finish(answer))
    if (answer.body.get("stream_options") or {}).get("include_usage"):
        yield _data(_openai(answer, "chat.completion.chunk", []))
    yield "data: [DONE]\n\n"


def _completion(answer):
    prompts = answer.body["prompt"] if isinstance(answer.body["prompt"], list) else [""]
    texts = [
        f"{text} Prompt {i + 1}." if i else text
        for i in range(len(prompts))
        for text in answer.choices()
    ]
    choices = [
        {"index": i, "text": text, "finish_reason": answer.finish, "logprobs": None}
        for i, text in enumerate(texts)
    ]
    return _openai(answer, "text_completion", choices)


def _completion_stream(answer):
    for text, finish in [*((word, None) for word in _words(answer.text)), ("", answer.finish)]:
        choice = {"index": 0, "text": text, "finish_reason": finish, "logprobs": None}
        yield _data(_openai(answer, "text_completion", [choice], usage=False))
    yield "data: [DONE]\n\n"


def _response(answer):
    output = []
    if answer.reasoning:
        summary = [{"type": "summary_text", "text": answer.reasoning}]
        output.append({"type": "reasoning", "id": f"rs_{answer.number}", "summary": summary})
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{answer.number}", "role": "assistant"}
        output.append({**message, "status": "completed", "content": content})
    for id_, name, arguments in answer.calls("call"):
        item = {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "status": "completed"}
        output.append({**item, **_function(name, arguments)})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(answer.finish)
    return {
        "id": f"resp_{answer.number}",
        "object": "response",
        "created_at": 1,
        "model": answer.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "text": answer.body.get("text") or {"format": {"type": "text"}},
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _response_stream(answer):
    whole = _response(answer)
    begun = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield _event("response.created", response=whole | begun)
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        blank = {"summary": [], "content": [], "arguments": ""}
        empty = {name: blank.get(name, value) for name, value in item.items()}
        yield _event("response.output_item.added", output_index=index, item=empty)
        if item["type"] == "reasoning":
            at["summary_index"] = 0
            part = {"type": "summary_text", "text": ""}
            yield _event("response.reasoning_summary_part.added", part=part, **at)
            yield _event("response.reasoning_summary_text.delta", delta=answer.reasoning, **at)
        elif item["type"] == "message":
            at["content_index"] = 0
            part = item["content"][0] | {"text": ""}
            yield _event("response.content_part.added", part=part, **at)
            for word in _words(answer.text):
                yield _event("response.output_text.delta", delta=word, **at)
            yield _event("response.output_text.done", text=answer.text, **at)
        else:
            yield _event("response.function_call_arguments.delta", delta=item["arguments"], **at)
        yield _event("response.output_item.done", output_index=index, item=item)
    yield _event(f"response.{whole['status']}", response=whole)


def _message(answer):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for id_, name, arguments in answer.calls("toolu"):
        content.append({"type": "tool_use", "id": id_, "name": name, "input": arguments})
    complete = "tool_use" if answer.tool_calls else "end_turn"
    reasons = {"stop": complete, "length": "max_tokens", "content_filter": "refusal"}
    return {
        "id": f"msg_{answer.number}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": reasons.get(answer.finish, answer.finish),
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _message_stream(answer):
    whole = _message(answer)
    begun = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 0}}
    yield _event("message_start", message=whole | begun)
    for index, block in enumerate(whole["content"]):
        blank = {"thinking": "", "signature": "", "text": "", "input": {}}
        empty = {name: blank.get(name, value) for name, value in block.items()}
        yield _event("content_block_start", index=index, content_block=empty)
        if block["type"] == "text":
            deltas = [{"type": "text_delta", "text": word} for word in _words(block["text"])]
        elif block["type"] == "thinking":
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in block.keys() & blank]
        else:
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=ending, usage=whole["usage"])
    yield _event("message_stop")


def _ollama_part(answer, text, first):
    thinking = {"thinking": answer.reasoning} if first and answer.reasoning else {}
    part = {"model": answer.model, "created_at": "2025-01-01T00:00:00Z", "done": False}
    if "messages" not in answer.body:
        return {**part, "response": text, **thinking}
    message = {"role": "assistant", "content": text, **thinking}
    if first and answer.tool_calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": arguments}}
            for name, arguments in answer.tool_calls
        ]
    return {**part, "message": message}


def _ollama_ending(answer):
    ending = {"done": True, "done_reason": answer.finish}
    if "messages" not in answer.body:
        ending["context"] = [answer.number]
    return {**ending, "prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}


def _ollama(answer):
    return _ollama_part(answer, answer.text, first=True) | _ollama_ending(answer)


def _ollama_stream(answer):
    for index, word in enumerate(_words(answer.text) or [""]):
        yield json.dumps(_ollama_part(answer, word, first=index == 0)) + "\n"
    yield json.dumps(_ollama_part(answer, "", first=False) | _ollama_ending(answer)) + "\n"


_OLLAMA = Dialect(_ollama, _ollama_stream, "application/x-ndjson")

# By the end of the path; the first that fits wins.
DIALECTS = {
    "/chat/completions": Dialect(_chat, _chat_stream),
    "/completions": Dialect(_completion, _completion_stream),
    "/responses": Dialect(_response, _response_stream),
    "/messages": Dialect(_message, _message_stream),
    "/api/chat": _OLLAMA,
    "/api/generate": _OLLAMA,
}
