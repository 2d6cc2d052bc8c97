"""Finding the answer in a model's reply.

The answer is the JSON object in the text, outside any reasoning: bare, fenced or among prose.

- Two different objects are wrong in every field, while the same object twice is one answer. Beside
  a fenced object, one in the prose counts only if they share a key.
- If the last object is cut off, or is fenced and malformed, an earlier one does not stand in.
"""

import re
from typing import Any

from gate.core.cases import TOOL_CALLS, WHOLE_OUTPUT, KeptAnswer, Place
from gate.core.cells import Cell
from gate.core.values import MISSING, identity, lookup
from gate.normalize.reasoning import json_or_missing, json_outside_reasoning, text_after_reasoning
from gate.normalize.tool_calls import tool_calls

_FENCED = re.compile(r"```(?:[\w-]*+[ \t]*+\r?\n)?((?:(?!```).)*+)```", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|`([^`]*)`|\u201c([^\u201d]*)\u201d""")


def structured(output: Any) -> Any:
    """The one answer that a text holds as JSON, reasoning aside; any other output as it is."""
    if not isinstance(output, str):
        return output
    whole = json_or_missing(output.lstrip("\ufeff"))
    if whole is not MISSING:
        return whole if isinstance(whole, dict | list | str) else output  # `12` may be a text
    answers = _distinct_answers(output)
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
    text = text_after_reasoning(reply.lstrip("\ufeff")).strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    value = json_or_missing(text)
    if value is None or isinstance(value, dict | list):
        return value
    inside = [snippet.value for snippet in json_outside_reasoning(text)]
    if len(inside) == 1 and isinstance(inside[0], list) and text.rstrip(".").endswith("]"):
        return inside[0]  # as in `Here they are: ["a", "b"]`
    if text.startswith('"') and isinstance(value, str):
        text = value
    elif in_quotes := _QUOTED.fullmatch(text):
        text = "".join(in_quotes.groups(""))
    # As in a table, only the label can say whether `12` is a text or a number.
    return text if isinstance(Cell(text).literal(), str) else Cell(text)


def why_no_object(output: Any) -> str:
    """Why an output that `structured` made no object of is a wrong answer."""
    if holds_two_answers(output):
        return "the output holds two different answers"
    return "the output is not a JSON object"


def holds_two_answers(output: Any) -> bool:
    return isinstance(output, str) and len(_distinct_answers(output)) > 1


def _distinct_answers(text: str) -> list[Any]:
    """The values that may be the text's answer. The last is MISSING if it is broken."""
    snippets = json_outside_reasoning(text)
    fenced = [value for value, stands_out in snippets if stands_out and value is not MISSING]
    objects = [value for value, _ in snippets if isinstance(value, dict) and value]
    if fenced_objects := [value for value in fenced if isinstance(value, dict)]:
        # Beside a fenced answer, an object in the prose counts only if it has one of its keys.
        keys = {key for value in fenced_objects for key in value}
        candidates = fenced_objects + [value for value in objects if keys & value.keys()]
    else:
        candidates = objects or fenced
    answers = list({identity(value): value for value in candidates}.values())
    # If the last attempt is broken, what came before may be only an example.
    if snippets and snippets[-1].stands_out and snippets[-1].value is MISSING:
        answers.append(MISSING)
    return answers
