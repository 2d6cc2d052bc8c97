"""Reading a provider's whole reply: a chat completion, a response or an Anthropic message.

Only one that ended in a way known to be normal holds an answer. Any other is an error.
"""

from typing import Any

from gate.core.cases import TOOL_CALLS
from gate.core.errors import CallFailed
from gate.core.values import MISSING, as_text, lookup, prefixes, shorten, show
from gate.normalize.replies import structured
from gate.normalize.tool_calls import tool_calls

NO_COMPLETION = "the reply is not a chat completion"
PROVIDER_ERROR = "the provider reported an error"
_CUT_OFF = "the reply was cut off; raise `max_tokens`"
# Beside OpenAI's names for a normal ending are those of Anthropic, Together, TGI and gateways.
_CALLED = ("tool_calls", "tool_call", "function_call", "tool_use")
_FINISHED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", *_CALLED)
_UNFINISHED = {
    "length": _CUT_OFF,
    "model_length": _CUT_OFF,
    "max_tokens": _CUT_OFF,
    "max_output_tokens": _CUT_OFF,
    "model_context_window_exceeded": "the reply was cut off: the model's context is full",
    "content_filter": "the reply was stopped by the content filter",
    "refusal": "the model refused",
    "error": "the provider failed while it was answering",
}


def answer_of(reply: dict[str, Any]) -> str:
    """The answer in a chat completion, a response or an Anthropic message. Raises CallFailed."""
    try:
        if error := error_in(reply):
            detail = error.get("message") or error
            raise CallFailed(f"{PROVIDER_ERROR}: {shorten(as_text(detail), 300)}")
        return _answer(*_message_and_ending(reply))
    except (AttributeError, LookupError, TypeError):
        raise CallFailed(f"{NO_COMPLETION}: {show(reply)}") from None


def output_with_calls(reply: dict[str, Any]) -> dict[str, Any]:
    """A completion's calls, beside its answer's keys or else its `content`. Raises CallFailed."""
    answer = structured(answer_of(reply))
    message, _ = _message_and_ending(reply)
    calls = tool_calls(message)
    if calls is MISSING or not calls:
        return {TOOL_CALLS: []} | (answer if isinstance(answer, dict) else {"content": answer})
    return (answer if isinstance(answer, dict) else {}) | {TOOL_CALLS: calls}


def failure_in(output: Any, path: str | None = None) -> str | None:
    """Why a provider's whole reply is no answer, if the output is one or `path` leads into one."""
    if not path and not _is_whole_reply(output):  # the usual case, which must be quick
        return None
    along_path = [lookup(output, head) for head in prefixes(path)] if path else []
    for reply in filter(_is_whole_reply, [output, *along_path]):
        try:
            answer_of(reply)
        except CallFailed as failure:
            return str(failure)
    return None


def error_in(reply: Any) -> dict[str, Any]:
    """The error that a provider's reply holds, or an empty object."""
    for path in ("error", "choices.0.error", "0.error"):  # Gemini puts its error in a list
        if (error := lookup(reply, path)) is not MISSING and error:
            return error if isinstance(error, dict) else {"message": error}
    return {}


def _is_whole_reply(output: Any) -> bool:
    if not isinstance(output, dict):
        return False
    if "choices" in output and isinstance(choice := lookup(output, "choices.0"), dict):
        # A reply that Gemini has filtered has no message. One with `text` is of another API.
        return "finish_reason" in choice and ("message" in choice or "text" not in choice)
    if output.get("type") == "message":
        return {"content", "stop_reason"} <= output.keys()
    return output.get("object") == "response" and "output" in output


def _message_and_ending(reply: dict[str, Any]) -> tuple[Any, str | None]:
    """The model's message, and the provider's name for how it ended."""
    if reply.get("type") == "message":
        return reply, reply.get("stop_reason")
    if isinstance(reply.get("output"), list):
        return _read_response(reply)
    choice = reply["choices"][0]
    return choice.get("message"), choice.get("finish_reason")


def _read_response(reply: dict[str, Any]) -> tuple[Any, str | None]:
    """The items of a reply of the Responses API as one chat message, and how it ended."""
    items = reply["output"]
    answers = [item for item in items if item.get("phase") != "commentary"]
    messages = [item for item in answers if item.get("type") == "message"]
    calls = [item for item in items if item.get("type") in ("function_call", "custom_tool_call")]
    message = {
        "content": [part for item in messages for part in _parts(item)],
        TOOL_CALLS: [{"function": item} for item in calls],
    }
    # A response that says it is completed leaves no doubt about its items.
    statuses = (
        [reply["status"]]
        if reply.get("status")
        else [item.get("status") for item in messages + calls]
    )
    for status in statuses:
        if status and status != "completed":
            return message, (reply.get("incomplete_details") or {}).get("reason") or status
    return message, "stop" if messages or calls else None


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content") or ""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _answer(message: Any, ending: str | None) -> str:
    """The arguments of the message's tool calls, or else its text. Raises CallFailed."""
    name = (ending or "").lower()
    if name and name not in _FINISHED:
        unknown = f"the reply did not end normally, but with {show(ending)}"
        raise CallFailed(_UNFINISHED.get(name.partition(":")[0], unknown))
    parts = _parts(message)
    for holder in (message, *parts):
        if refusal := holder.get("refusal"):
            raise CallFailed(f"the model refused: {show(refusal)}")
    # Text beside a tool call is talk about it. Several calls are kept, so that none is guessed at.
    if arguments := _call_arguments(message):
        return "\n".join(dict.fromkeys(map(as_text, arguments)))
    text = "".join(part["text"] for part in parts if part.get("type") in ("text", "output_text"))
    # Some servers name no ending. Silence is an answer only from a model that chose to stop.
    if not text and (not name or name in _CALLED):
        raise CallFailed("the reply holds neither an answer nor a tool call")
    return text


def _call_arguments(message: dict[str, Any]) -> list[Any]:
    """The arguments of each tool call, as the model wrote them."""
    calls = [call.get("custom") or call["function"] for call in message.get(TOOL_CALLS) or []]
    if legacy_call := message.get("function_call"):
        calls.append(legacy_call)
    calls += [part for part in _parts(message) if part.get("type") == "tool_use"]
    return [call["input"] if "input" in call else call["arguments"] for call in calls]
