"""Prompts and request bodies: filling `{{input}}` and `{{input.key}}` from a case."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gate.config.schema import PLACEHOLDER, Prompted, System
from gate.core.cases import Attachment, Case, Place, file_names
from gate.core.errors import GateError, count, short_list
from gate.core.values import MISSING, as_text, lookup, show
from gate.runtime.disk import attachment_bytes, data_url, read_text

# A lone name, or something that starts as ours. JSON shown with doubled braces is neither.
_PLACEHOLDER = re.compile(
    r"(\\?)(\{\{ *(input\.[^{}\"\n]+?|input\b[^{}:,\n]*?|[^\W\d][\w.-]*) *\}\})"
)


class Placeholder(NamedTuple):
    """A name in doubled braces. Only `input` and paths inside it are known."""

    name: str

    def __str__(self) -> str:
        return "{{" + self.name + "}}"

    @property
    def is_known(self) -> bool:
        return self.name.partition(".")[0] == "input"

    def value(self, case_input: Any) -> Any:
        return lookup({"input": case_input}, self.name)


def placeholders(template: Any) -> list[Placeholder]:
    """The placeholders in a text, or in the texts of a JSON value."""
    if isinstance(template, str):
        return [piece for piece in _split_template(template) if isinstance(piece, Placeholder)]
    if isinstance(template, dict):
        return placeholders(list(template.values()))
    if isinstance(template, list):
        return [placeholder for inner in template for placeholder in placeholders(inner)]
    return []


def filled(template: Any, case_input: Any) -> Any:
    """The template with its placeholders filled. A lone placeholder keeps its value's type."""
    if isinstance(template, str):
        values = [
            piece.value(case_input) if isinstance(piece, Placeholder) else piece
            for piece in _split_template(template)
        ]
        return values[0] if len(values) == 1 else "".join(map(as_text, values))
    if isinstance(template, list):
        return [filled(inner, case_input) for inner in template]
    if isinstance(template, dict):
        return {key: filled(inner, case_input) for key, inner in template.items()}
    return template


def require_values(template: Any, cases: Iterable[Case], where: str) -> None:
    """Raise GateError unless every case has a value for each of the template's placeholders."""
    for placeholder in dict.fromkeys(placeholders(template)):
        if not placeholder.is_known:
            raise GateError(
                f"{where} has the unknown placeholder {placeholder}. Write {PLACEHOLDER} for the "
                f"input, {Placeholder('input.KEY')} for a value in it, or \\{placeholder} to send "
                "it as it is."
            )
        if lacking := [case for case in cases if placeholder.value(case.input) is MISSING]:
            first = lacking[0]
            keys = short_list(list(first.input)) if isinstance(first.input, dict) else "no keys"
            raise GateError(
                f"{where} has {placeholder}, which is absent from {count(len(lacking), 'case')}: "
                f"the input of {show(first.id)} has {keys}. Correct the placeholder, or the cases."
            )


class _Turn(NamedTuple):
    role: str
    template: str
    where: str  # how an error names it


class Prompt:
    """A chat system's messages, as templates."""

    def __init__(self, model: Prompted, root: Path) -> None:
        def read(name: str) -> str:
            return read_text(root / name).replace("\r\n", "\n")

        self.turns: list[_Turn] = []
        if isinstance(model.prompt, str):
            text = read(model.prompt)
            self.turns.append(_Turn("user" if placeholders(text) else "system", text, model.prompt))
        else:
            for number, message in enumerate(model.prompt, 1):
                text = read(message.file) if message.file else message.content or ""
                where = message.file or f"message {number} of `prompt`"
                self.turns.append(_Turn(message.role, text, where))
        if not any(placeholders(turn.template) for turn in self.turns):
            self.turns.append(_Turn("user", PLACEHOLDER, "`prompt`"))

    def require_sendable(self, cases: Collection[Case]) -> None:
        """Raise GateError if a case lacks a value, or has a file that cannot be sent."""
        for role, text, where in self.turns:
            require_values(text, cases, where)
            sent = (piece for case in cases if case.files for piece in _texts_and_files(text, case))
            for file in {piece for piece in sent if isinstance(piece, Attachment)}:
                if role != "user":
                    raise GateError(
                        f"{where} would hold {file.name}, but only a user's message can hold a "
                        "file. Move the placeholder to one."
                    )
                attachment_bytes(file)  # raises if it cannot be read

    def messages(self, case: Case) -> list[dict[str, Any]]:
        return [{"role": role, "content": _content(text, case)} for role, text, _ in self.turns]


class ToolCalling(Prompted):
    """A chat model whose tool calls are graded, and so are kept in its outputs."""


def for_fields(system: System, places: Iterable[Place]) -> System:
    """The system, set to give outputs that hold these places."""
    if not (system.chat and any(place.in_tool_calls for place in places)):
        return system
    chat = ToolCalling.model_construct(system.chat.model_fields_set, **dict(system.chat))
    return system.model_copy(update={"chat": chat})


def _split_template(template: str) -> Iterator[str | Placeholder]:
    """A template's text and placeholders, in order. Braces in an input are thus never filled."""
    end = 0
    for match in _PLACEHOLDER.finditer(template):
        backslash, written, name = match.groups()
        placeholder = Placeholder(name)
        if backslash and not placeholder.is_known:
            yield template[end : match.start()] + written
        else:
            yield from filter(None, (template[end : match.start(2)], placeholder))
        end = match.end()
    if template[end:]:
        yield template[end:]


def _texts_and_files(template: str, case: Case) -> Iterator[str | Attachment]:
    """A message's texts and files. A file replaces its name, or follows the JSON naming it."""
    files = {file.name: file for file in case.files}
    for piece in _split_template(template):
        if not isinstance(piece, Placeholder):
            yield piece
            continue
        value = piece.value(case.input)
        names = [name for _, name in file_names(value) if name in files]
        if not names or value not in (names, names[0]):
            yield as_text(value)
        yield from (files[name] for name in dict.fromkeys(names))


def _content(template: str, case: Case) -> str | list[dict[str, Any]]:
    """A message's content: its text, or a list of parts if it holds files."""
    pieces = list(_texts_and_files(template, case))
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(map(str, pieces))
    parts: list[dict[str, Any]] = []
    for is_text, run in groupby(pieces, lambda piece: isinstance(piece, str)):
        if not is_text:
            parts += [_file_part(file) for file in run if isinstance(file, Attachment)]
        elif (text := "".join(map(str, run))).strip():  # some providers refuse a blank part
            parts.append({"type": "text", "text": text})
    return parts


def _file_part(file: Attachment) -> dict[str, Any]:
    if file.name.lower().endswith(".pdf"):
        # Its own name may give the answer away.
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": data_url(file)}}
    return {"type": "image_url", "image_url": {"url": data_url(file)}}
