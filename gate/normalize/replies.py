"""Finding the answer in a model's reply.

The answer is the JSON object in the text: bare, in a code fence or among prose.

- Reasoning is dropped: what is inside a tag such as `<think>`, and all that precedes a closing tag
  with no opening one. Reasoning that starts a line and is never closed runs to the end. A tag
  inside a JSON string is only text.
- In the harmony format of gpt-oss, the answer is in the `final` channel, or else in a tool call.
- Two different objects are wrong in every field, while the same object twice is one answer. Beside
  a fenced object, one in the prose counts only if they share a key.
- If the last object is cut off, or is fenced and malformed, an earlier one does not stand in.
"""

import re
from typing import Any, NamedTuple

from gate.core.cases import TOOL_CALLS, WHOLE_OUTPUT, KeptAnswer, Place
from gate.core.cells import Cell
from gate.core.strict_json import parse_json
from gate.core.values import MISSING, identity, lookup

_NAME = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad)"
# A special token is never prose, so it counts wherever it stands. The channels are those of the
# harmony format, whose tokens some servers strip, leaving `analysis…assistantfinal…`.
_TOKEN = r"<\|(?:begin_of_thought|start_thinking|inner_prefix)\|>|<\|channel>thought|◁think▷"
_CLOSING = r"<\|(?:end_of_thought|end_thinking|inner_suffix)\|>|<channel\|>|◁/think▷"
_CHANNEL = (
    r"<\|channel\|>\s*+\w++(?:[\w .=-]|<\|constrain\|>)*+"
    r"|(?-i:\Aanalysis(?=[A-Z])|assistant(?:analysis|final|commentary(?: to=)?))"
)
_TAG = (
    rf"(?P<opening><{_NAME}>|\[THINK\]|(?P<token>{_TOKEN}))"
    rf"|(?P<closing></{_NAME}>|\[/THINK\]|{_CLOSING})|(?P<channel>{_CHANNEL})"
)
_TAGS = re.compile(_TAG, re.IGNORECASE)
_FINAL = re.compile(r"(?:<\|channel\|>\s*|assistant)final", re.IGNORECASE)
_TOOL_CALL = re.compile(r"commentary.*(?:to=|json)", re.IGNORECASE)
_OPENING = r"""\{(?=\s*+(?:["'}]|\w++\s*+:|/[/*]|$))|\[(?=\s*+[{\["])"""
_START = re.compile(rf"{_TAG}|(?P<fence>```[\w-]*+\s*+)(?=[{{\[])|{_OPENING}", re.I)
_INSIDE = re.compile(rf'"(?:[^"\\\n]|\\.)*+"?|(?P<stop>```|{_TAG})|[][{{}}]', re.IGNORECASE)
_FENCED = re.compile(r"```(?:[\w-]*+[ \t]*+\r?\n)?((?:(?!```).)*+)```", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|`([^`]*)`|\u201c([^\u201d]*)\u201d""")
_AROUND_ANSWER = re.compile(
    r"\A\s*(?:<\|(?:message|START_RESPONSE)\|>|<answer>)"
    r"|(?:<\|(?:return|end|im_end|eot_id|END_RESPONSE)\|>|</answer>)\s*\Z"
)

# Tool calls, as OpenAI, Anthropic, Gemini, Bedrock, LangChain, pydantic-ai and Vercel write them.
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


class _Found(NamedTuple):
    value: Any  # MISSING if it only looks like JSON
    stands_out: bool  # it is fenced, or is where the reply was cut off


def structured(output: Any) -> Any:
    """The one answer that a text holds as JSON, reasoning aside; any other output as it is."""
    if not isinstance(output, str):
        return output
    if (whole := _parsed(output.lstrip("\ufeff"))) is not MISSING:
        return whole if isinstance(whole, dict | list | str) else output  # `12` may be a text
    answers = _answers(output)
    return answers[0] if len(answers) == 1 and answers[0] is not MISSING else output


def answer_at(place: Place, reply: Any) -> Any:
    """What a `structured` output holds at a place, or MISSING."""
    if isinstance(reply, KeptAnswer):
        return reply.get(place.path, MISSING)
    if place.in_tool_calls:
        calls = tool_calls(reply)
        return calls if calls is MISSING else lookup({TOOL_CALLS: calls}, place.path)
    if place.path == WHOLE_OUTPUT or (place.may_be_bare and not isinstance(reply, dict)):
        return bare_answer(reply) if isinstance(reply, str) else reply
    return lookup(reply, place.path)


def bare_answer(reply: str) -> Any:
    """A reply that is only its answer, without the reasoning before it, a fence or quotes."""
    text = _after_reasoning(reply.lstrip("\ufeff")).strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    value = _parsed(text)
    if value is None or isinstance(value, dict | list):
        return value
    found = [each.value for each in _outside_reasoning(text)]
    if len(found) == 1 and isinstance(found[0], list) and text.rstrip(".").endswith("]"):
        return found[0]  # as in `Here they are: ["a", "b"]`
    if text.startswith('"') and isinstance(value, str):
        text = value
    elif in_quotes := _QUOTED.fullmatch(text):
        text = "".join(in_quotes.groups(""))
    # As in a table, only the label can say whether `12` is a text or a number.
    return text if isinstance(Cell(text).literal(), str) else Cell(text)


def _after_reasoning(text: str) -> str:
    """Empty if the reasoning never ends."""
    start, is_open, in_analysis = 0, False, False
    for tag in _TAGS.finditer(text):
        if channel := tag["channel"]:
            is_open = in_analysis = not _FINAL.match(channel)
            start = tag.end()
        elif tag["closing"] and not in_analysis:
            start, is_open = tag.end(), False
        elif tag["token"] or text[start : tag.start()].isspace() or start == tag.start():
            is_open = True
    return "" if is_open else _AROUND_ANSWER.sub("", text[start:])


def tool_calls(reply: Any) -> Any:
    """The calls in a chat reply or a list of messages, in order; MISSING for any other output."""
    if isinstance(reply, str):  # some servers leave the calls in the text, as JSON
        inside = (tool_calls(each.value) for each in _outside_reasoning(reply))
        return [call for calls in inside if isinstance(calls, list) for call in calls]
    if isinstance(reply, list):
        found: list[Any] = [
            tool_calls(each) if isinstance(each, dict) else MISSING for each in reply
        ]
        are_read = all(isinstance(calls, list) for calls in found)
        return [call for calls in found for call in calls] if are_read else MISSING
    if not isinstance(reply, dict):
        return MISSING
    if calls := reply.get(TOOL_CALLS) or reply.get("toolCalls"):
        return list(map(_call, calls)) if isinstance(calls, list) else calls
    if reply.get("role") in ("system", "developer", "user", "tool", "function"):
        return []
    if _is_call(reply):
        return [_call(reply)]
    for path in _PATHS_TO_PARTS:
        if isinstance(inner := lookup(reply, path), list):
            return tool_calls(inner)
    for path in _PATHS_TO_MESSAGE:
        if isinstance(inner := lookup(reply, path), dict):
            return tool_calls(inner)
    return [] if reply.keys() & _KEYS_OF_MESSAGES else MISSING


def _is_call(part: dict[str, Any]) -> bool:
    if (part.get("type") or part.get("part_kind")) in _CALL_TYPES or any(map(part.get, _HOLDERS)):
        return True
    return "name" in part and any(key in part for key in _ARGUMENTS if key != "input")


def _call(written: Any) -> Any:
    """One call as `{name, arguments}`. Arguments that are not JSON stay text, and so are wrong."""
    if not isinstance(written, dict):
        return written
    call = next(filter(None, map(written.get, ("function", "custom", *_HOLDERS))), written)
    if not isinstance(call, dict) or not (names := [call[key] for key in _NAMES if key in call]):
        return written
    if not (key := next((key for key in _ARGUMENTS if key in call), None)):
        return {"arguments": {}} | call
    arguments = {} if call[key] in (None, "") else call[key]
    if isinstance(arguments, str) and isinstance(parsed := _parsed(arguments), dict):
        arguments = parsed
    return {"name": names[0], "arguments": arguments}


def label_as_calls(label: Any) -> Any:
    """A label with each call as `{name, arguments}`, if it is written as a provider writes one."""
    if isinstance(label, str) and isinstance(parsed := _parsed(label), dict | list):
        label = parsed
    if isinstance(label, list):
        return [label_as_calls(each) if isinstance(each, dict | list) else each for each in label]
    if not isinstance(label, dict) or not _is_call(label):
        return label
    has_own_keys = label.keys() - {"id", "type", "function", *_HOLDERS, *_NAMES, *_ARGUMENTS}
    return label if has_own_keys else _call(label)


def fault(output: Any) -> str:
    """Why an output that `structured` made no object of is a wrong answer."""
    if holds_rivals(output):
        return "the output holds two different answers"
    return "the output is not a JSON object"


def holds_rivals(output: Any) -> bool:
    return isinstance(output, str) and len(_answers(output)) > 1


def _answers(text: str) -> list[Any]:
    found = _outside_reasoning(text)
    objects = [each for each in found if isinstance(each.value, dict)]
    fenced = [each.value for each in objects if each.stands_out]
    keys = {key for value in fenced for key in value}
    # Beside a fenced answer, an object in the prose is a rival only if it has one of its keys.
    bare = [o.value for o in objects if (keys & o.value.keys() if fenced else o.value)]
    lists = [each.value for each in found if each.stands_out and each.value is not MISSING]
    answers = list({identity(value): value for value in fenced + bare or lists}.values())
    # If the last attempt is broken, what came before may be only an example.
    return [*answers, MISSING] if found and found[-1] == (MISSING, True) else answers


def _outside_reasoning(text: str) -> list[_Found]:
    """One pass, so that a tag or a fence inside a JSON string is only text."""
    found: list[_Found] = []
    opened, position = None, 0  # `opened`: how many were found before this reasoning began
    is_unclosed = is_final = in_analysis = False
    in_finals = 0  # how many were found in final channels that have ended
    while start := _START.search(text, position):
        position = start.end()
        if channel := start["channel"]:
            if is_unclosed:
                del found[opened:]
            if is_final:
                in_finals = len(found)
            if is_final := bool(_FINAL.match(channel)):
                del found[in_finals:]
            is_unclosed = in_analysis = not (is_final or _TOOL_CALL.search(channel))
            opened = len(found) if is_unclosed else None
            continue
        if start["closing"]:
            if in_analysis:  # which only another channel ends
                continue
            del found[opened or 0 :]  # some servers put the opening tag in the prompt
            opened, is_unclosed = None, False
            continue
        if start["opening"]:
            if opened is None:
                opened = len(found)
                # In the middle of a line and never closed, a tag is only being mentioned.
                line = text[: start.start()].rpartition("\n")[2].strip("\ufeff \t")
                is_unclosed = bool(start["token"]) or not line
            continue
        begin = start.end() if start["fence"] else start.start()
        position, is_cut_off = _extent(text, begin)
        value = _parsed(text[begin:position])
        inner = _TAGS.search(text, begin + 1, position) if value is MISSING else None
        if inner and (opened is not None or inner["channel"] or text.startswith("\n", inner.end())):
            position, is_cut_off = inner.start(), False  # a draft's open quote hid the tag
        if value is not MISSING or text[begin] == "{":
            found.append(_Found(value, bool(start["fence"]) or is_cut_off))
    return found[:opened] if is_unclosed else found


def _extent(text: str, begin: int) -> tuple[int, bool]:
    """Where the bracket at `begin` closes, and whether the text ran out first."""
    depth = 0
    for token in _INSIDE.finditer(text, begin + 1):
        if token["stop"]:
            return token.start(), False
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth < 0:
            return token.end(), False
    return len(text), True


def _parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        return MISSING
