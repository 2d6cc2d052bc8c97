"""`{{input}}` and `{{input.key}}` in prompts and request bodies."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gate.core.cases import Case
from gate.core.errors import GateError, count, some
from gate.core.values import MISSING, as_text, lookup, show

# A lone name, or something that starts as ours. JSON shown with doubled braces is neither.
_PLACEHOLDER = re.compile(
    r"(\\?)(\{\{ *(input\.[^{}\"\n]+?|input\b[^{}:,\n]*?|[^\W\d][\w.-]*) *\}\})"
)


class Slot(NamedTuple):
    name: str

    def __str__(self) -> str:
        return "{{" + self.name + "}}"

    @property
    def is_known(self) -> bool:
        return self.name.partition(".")[0] == "input"

    def value(self, case_input: Any) -> Any:
        return lookup({"input": case_input}, self.name)


def pieces(template: str) -> Iterator[str | Slot]:
    """Split before filling, so that braces in an input are never read as a placeholder."""
    end = 0
    for found in _PLACEHOLDER.finditer(template):
        slot = Slot(found[3])
        if found[1] and not slot.is_known:
            yield template[end : found.start()] + found[2]
        else:
            yield from filter(None, (template[end : found.start(2)], slot))
        end = found.end()
    if template[end:]:
        yield template[end:]


def slots(template: Any) -> list[Slot]:
    if isinstance(template, str):
        return [piece for piece in pieces(template) if isinstance(piece, Slot)]
    if isinstance(template, dict):
        return slots(list(template.values()))
    return [s for inner in template for s in slots(inner)] if isinstance(template, list) else []


def filled(template: Any, case_input: Any) -> Any:
    """A text that is only a placeholder takes the value's own type."""
    if isinstance(template, str):
        values = [p.value(case_input) if isinstance(p, Slot) else p for p in pieces(template)]
        return values[0] if len(values) == 1 else "".join(map(as_text, values))
    if isinstance(template, list):
        return [filled(inner, case_input) for inner in template]
    if isinstance(template, dict):
        return {key: filled(inner, case_input) for key, inner in template.items()}
    return template


def require_values(template: Any, cases: Iterable[Case], where: str) -> None:
    for slot in dict.fromkeys(slots(template)):
        if not slot.is_known:
            raise GateError(
                f"{where} has the unknown placeholder {slot}. Write {Slot('input')} for the input, "
                f"{Slot('input.KEY')} for a value in it, or \\{slot} to send it as it is."
            )
        if lacking := [case for case in cases if slot.value(case.input) is MISSING]:
            first = lacking[0]
            has = (
                f"has {some(list(first.input))}" if isinstance(first.input, dict) else "has no keys"
            )
            raise GateError(
                f"{where} has {slot}, which is absent from {count(len(lacking), 'case')}: the "
                f"input of {show(first.id)} {has}. Correct the placeholder, or the cases."
            )
