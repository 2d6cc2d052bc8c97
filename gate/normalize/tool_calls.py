"""Reading tool calls as `{name, arguments}`.

They may be written as OpenAI, Anthropic, Gemini, Bedrock, LangChain, pydantic-ai or Vercel do.
"""

from typing import Any

from gate.core.cases import TOOL_CALLS
from gate.core.values import MISSING, lookup
from gate.normalize.reasoning import json_or_missing, json_outside_reasoning

_PATHS_TO_PARTS = ("messages", "output", "content", "parts", "data.tool_calls")
_PATHS_TO_MESSAGE = ("choices.0.message", "message", "output.message", "candidates.0.content")
_KEYS_OF_MESSAGES = {
    "role", "type", "part_kind", "text", "reasoningContent", TOOL_CALLS, "toolCalls",
}  # fmt: skip
_CALL_TYPES = (
    "function", "function_call", "custom", "custom_tool_call", "tool_use", "tool_call", "tool-call",
    "mcp_tool_use",
)  # fmt: skip
_HOLDERS = ("function_call", "functionCall", "toolUse")  # keys whose value is one call
_NAMES = ("name", "toolName", "tool_name")
_ARGUMENTS = ("arguments", "args", "parameters", "input")
_ROLES_WITHOUT_CALLS = ("system", "developer", "user", "tool", "function")


def tool_calls(reply: Any) -> Any:
    """The calls in a chat reply or a list of messages, in order; MISSING for any other output."""
    if isinstance(reply, str):
        return _calls_in_text(reply)
    if isinstance(reply, list):
        return _calls_in_list(reply)
    if isinstance(reply, dict):
        return _calls_in_object(reply)
    return MISSING


def label_as_calls(label: Any) -> Any:
    """A label with each call as `{name, arguments}`, if it is written as a provider writes one."""
    if isinstance(label, str) and isinstance(parsed := json_or_missing(label), dict | list):
        label = parsed
    if isinstance(label, list):
        return [label_as_calls(item) if isinstance(item, dict | list) else item for item in label]
    if not isinstance(label, dict) or not _is_call(label):
        return label
    other_keys = label.keys() - {"id", "type", "function", *_HOLDERS, *_NAMES, *_ARGUMENTS}
    return label if other_keys else _read_call(label)


def _calls_in_text(text: str) -> list[Any]:
    """The calls that are written as JSON in a reply's text, where some servers leave them."""
    by_snippet = (tool_calls(snippet.value) for snippet in json_outside_reasoning(text))
    return [call for calls in by_snippet if isinstance(calls, list) for call in calls]


def _calls_in_list(parts: list[Any]) -> Any:
    """The calls in messages or in a message's parts, or MISSING if any item is neither."""
    calls = []
    for part in parts:
        in_part = _calls_in_object(part) if isinstance(part, dict) else MISSING
        if not isinstance(in_part, list):
            return MISSING
        calls += in_part
    return calls


def _calls_in_object(reply: dict[str, Any]) -> Any:
    if calls := reply.get(TOOL_CALLS) or reply.get("toolCalls"):
        return list(map(_read_call, calls)) if isinstance(calls, list) else calls
    if reply.get("role") in _ROLES_WITHOUT_CALLS:
        return []
    if _is_call(reply):
        return [_read_call(reply)]
    for path in _PATHS_TO_PARTS:
        if isinstance(parts := lookup(reply, path), list):
            return _calls_in_list(parts)
    for path in _PATHS_TO_MESSAGE:
        if isinstance(message := lookup(reply, path), dict):
            return _calls_in_object(message)
    return [] if reply.keys() & _KEYS_OF_MESSAGES else MISSING


def _is_call(part: dict[str, Any]) -> bool:
    if (part.get("type") or part.get("part_kind")) in _CALL_TYPES or any(map(part.get, _HOLDERS)):
        return True
    return "name" in part and any(key in part for key in _ARGUMENTS if key != "input")


def _read_call(written: Any) -> Any:
    """One call as `{name, arguments}`. Arguments that are not JSON stay text, and so are wrong."""
    if not isinstance(written, dict):
        return written
    held = (written[key] for key in ("function", "custom", *_HOLDERS) if written.get(key))
    call = next(held, written)
    if not isinstance(call, dict):
        return written
    name = _first_value(call, _NAMES)
    if name is MISSING:
        return written
    arguments = _first_value(call, _ARGUMENTS)
    if arguments is MISSING:
        return {"arguments": {}} | call
    if arguments in (None, ""):
        arguments = {}
    elif isinstance(arguments, str) and isinstance(parsed := json_or_missing(arguments), dict):
        arguments = parsed
    return {"name": name, "arguments": arguments}


def _first_value(call: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((call[key] for key in keys if key in call), MISSING)
