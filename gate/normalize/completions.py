"""The answer inside a chat completion, from a live endpoint or from a batch result file."""

from typing import Any

from gate.core.errors import CallFailed
from gate.core.values import as_text, shorten, show

_CUT_OFF = "the reply was cut off; raise `max_tokens`"
_UNFINISHED = {
    "length": _CUT_OFF,
    "model_length": _CUT_OFF,
    "max_tokens": _CUT_OFF,
    "model_context_window_exceeded": "the reply was cut off: the model's context is full",
    "content_filter": "the reply was stopped by the content filter",
    "refusal": "the model refused",
    "error": "the provider failed while it was answering",
}


def answer_of(reply: dict[str, Any]) -> str:
    """Of an OpenAI-compatible completion, or an Anthropic message. Raises CallFailed."""
    try:
        _raise_error(reply)
        if reply.get("type") == "message":
            return _answer(reply, reply.get("stop_reason"))
        choice = reply["choices"][0]
        _raise_error(choice)
        return _answer(choice.get("message"), choice.get("finish_reason"))
    except (AttributeError, LookupError, TypeError):
        raise CallFailed(f"the reply is not a chat completion: {show(reply)}") from None


def _raise_error(holder: dict[str, Any]) -> None:
    if error := holder.get("error"):
        said = error.get("message") or error if isinstance(error, dict) else error
        raise CallFailed(f"the provider reported an error: {shorten(as_text(said), 300)}")


def _answer(message: Any, finish: str | None) -> str:
    if finish in _UNFINISHED:
        raise CallFailed(_UNFINISHED[finish])
    content = message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for holder in (message, *parts):
        if refusal := holder.get("refusal"):
            raise CallFailed(f"the model refused: {show(refusal)}")
    functions = [call["function"] for call in message.get("tool_calls") or []]
    if older := message.get("function_call"):
        functions.append(older)
    arguments = [function["arguments"] for function in functions]
    arguments += [part["input"] for part in parts if part.get("type") == "tool_use"]
    # Text beside a tool call is talk about it. Several calls are kept, so that none is guessed at.
    if arguments:
        return "\n".join(dict.fromkeys(map(as_text, arguments)))
    return "".join(part["text"] for part in parts if part.get("type") in ("text", "output_text"))
