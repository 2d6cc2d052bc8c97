"""A chat system's prompt, and the messages that it makes of a case."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from gate.config.schema import PLACEHOLDER, Prompted
from gate.core.cases import Attachment, Case
from gate.core.errors import GateError
from gate.core.inputs import file_names
from gate.core.values import as_text
from gate.runtime.attachments import content, data_url
from gate.runtime.disk import read_text
from gate.systems.placeholders import Slot, pieces, require_values, slots


class Prompt:
    def __init__(self, model: Prompted, root: Path) -> None:
        def read(name: str) -> str:
            return read_text(root / name).replace("\r\n", "\n")

        if isinstance(model.prompt, str):
            text = read(model.prompt)
            self.turns = [("user" if slots(text) else "system", text, model.prompt)]
        else:
            self.turns = [
                (each.role, read(each.file), each.file)
                if each.file
                else (each.role, each.content or "", f"message {number} of `prompt`")
                for number, each in enumerate(model.prompt, 1)
            ]
        if not any(slots(text) for _, text, _ in self.turns):
            self.turns.append(("user", PLACEHOLDER, "`prompt`"))

    def require_sendable(self, cases: Collection[Case]) -> None:
        for role, text, where in self.turns:
            require_values(text, cases, where)
            sent = (piece for case in cases if case.files for piece in _filled(text, case))
            for file in {piece for piece in sent if isinstance(piece, Attachment)}:
                if role != "user":
                    raise GateError(
                        f"{where} would hold {file.name}, but only a user's message can hold a "
                        "file. Move the placeholder to one."
                    )
                content(file)

    def messages(self, case: Case) -> list[dict[str, Any]]:
        return [{"role": role, "content": _content(text, case)} for role, text, _ in self.turns]


def _filled(template: str, case: Case) -> Iterator[str | Attachment]:
    """A file takes the place of its name. Those deeper in a value follow that value's JSON."""
    files = {file.name: file for file in case.files}
    for piece in pieces(template):
        if not isinstance(piece, Slot):
            yield piece
            continue
        value = piece.value(case.input)
        names = [name for _, name in file_names(value) if name in files]
        if not names or value not in (names, names[0]):
            yield as_text(value)
        yield from (files[name] for name in dict.fromkeys(names))


def _content(template: str, case: Case) -> str | list[dict[str, Any]]:
    filled = list(_filled(template, case))
    if all(isinstance(piece, str) for piece in filled):
        return "".join(map(str, filled))
    parts: list[dict[str, Any]] = []
    for is_text, run in groupby(filled, lambda piece: isinstance(piece, str)):
        if not is_text:
            parts += [_part(file) for file in run if isinstance(file, Attachment)]
        elif (text := "".join(map(str, run))).strip():  # some providers refuse a blank part
            parts.append({"type": "text", "text": text})
    return parts


def _part(file: Attachment) -> dict[str, Any]:
    if file.name.lower().endswith(".pdf"):
        # Its own name may give the answer away.
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": data_url(file)}}
    return {"type": "image_url", "image_url": {"url": data_url(file)}}
