"""Joining the events of a streamed reply into the reply that they spell."""

import re
from collections.abc import Iterator
from typing import Any

from gate.core.errors import CallFailed
from gate.core.strict_json import parse_json
from gate.normalize.completions import error_in

_START = re.compile(r"\ufeff?\s*(?:data|event|id|retry)?:")
_LINE_END = re.compile(r"\r\n?|\n")  # `splitlines` would also split inside a JSON string
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_BROKE_OFF = "the streamed reply broke off before its end"


def is_stream(text: str) -> bool:
    """Whether a reply's body is server-sent events."""
    return bool(_START.match(text))


def join_stream(stream: str) -> dict[str, Any]:
    """The completion or response that a stream holds. Raises CallFailed if it is not whole."""
    try:
        events = [parse_json(data) for data in _data(stream) if data not in ("", "[DONE]")]
        for event in events:
            if error := error_in(event):
                return {"error": error}
            if event.get("type") == "error":
                return {"error": event}
        if any(event.get("type") in _LAST_EVENTS for event in events):
            return _response(events)
        return _completion(events)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise CallFailed(_BROKE_OFF) from None


def _data(stream: str) -> Iterator[str]:
    """The data of each event."""
    lines: list[str] = []
    for line in (*_LINE_END.split(stream.lstrip("\ufeff")), ""):
        if line.startswith("data:"):
            lines.append(line.removeprefix("data:"))
        elif not line:
            yield "\n".join(lines).strip()
            lines = []


def _response(events: list[Any]) -> dict[str, Any]:
    """The response that the last event repeats, with its items if the server left them out."""
    response = next(event["response"] for event in events if event.get("type") in _LAST_EVENTS)
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    return {**response, "output": response.get("output") or items}


def _completion(chunks: list[Any]) -> dict[str, Any]:
    """The chat completion that the chunks of its first choice add up to."""
    all_choices = (choice for chunk in chunks for choice in chunk.get("choices") or [])
    choices = [choice for choice in all_choices if not choice.get("index")]
    endings = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
    if not endings:
        raise CallFailed(_BROKE_OFF)
    deltas = [choice.get("delta") or {} for choice in choices]
    parts: list[Any] = []
    for content in (delta.get("content") or [] for delta in deltas):
        parts += [{"type": "text", "text": content}] if isinstance(content, str) else content
    message = {
        "role": "assistant",
        "content": parts,
        "refusal": "".join(delta.get("refusal") or "" for delta in deltas),
        "tool_calls": _calls(deltas),
    }
    # Some servers add a closing `stop` after the real ending.
    ending = next((reason for reason in endings if reason != "stop"), "stop")
    usage = next((chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage")), None)
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage}


def _calls(deltas: list[Any]) -> list[dict[str, Any]]:
    """The tool calls, each joined from the pieces that have its `index`."""
    calls: list[dict[str, Any]] = []
    at_index: dict[int | None, dict[str, Any]] = {}
    for piece in (piece for delta in deltas for piece in _call_pieces(delta)):
        written = piece.get("custom") or piece.get("function") or {}
        name = written.get("name")
        call = at_index.get(piece.get("index"))
        # Gemini gives parallel calls one index, or none, and not always an id.
        has_same_id = call and piece.get("id") and piece["id"] == call["id"]
        if call is None or (name and call["function"]["name"] and not has_same_id):
            call = {"id": piece.get("id"), "function": {"name": "", "arguments": ""}}
            at_index[piece.get("index")] = call
            calls.append(call)
        call["function"]["name"] = name or call["function"]["name"]
        call["function"]["arguments"] += written.get("arguments") or written.get("input") or ""
    return calls


def _call_pieces(delta: dict[str, Any]) -> Any:
    if pieces := delta.get("tool_calls"):
        return pieces
    return [{"function": delta["function_call"]}] if delta.get("function_call") else []
