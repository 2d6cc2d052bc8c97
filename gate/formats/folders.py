"""Rows from a folder that has one file for each case, named after its id.

A file holds a label or an answer, or else a whole row. The readers take `keys`, the user's names
for our keys, and `fields`, the keys that are graded, since a field may be named like a key of ours.
"""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from gate.core.errors import GateError, Problem
from gate.core.strict_json import parse_json
from gate.core.values import MISSING
from gate.formats.json import json_value
from gate.formats.keys import CASE_KEYS, OUTPUT_KEYS, NumberedRow, Record, find
from gate.formats.rows import YAML, yaml_tree
from gate.normalize.replies import bare_answer
from gate.runtime.disk import MAX_BYTES, checkout_top, decode, read_bytes

_DOCUMENT_FOLDERS = ("documents", "inputs")  # beside a folder of labels
_DATA = (".json", *YAML)
_PLAIN = (".txt", ".md")
_TEXT = (*_PLAIN, ".html", ".htm", ".xml", ".csv", ".tsv", ".eml")


@dataclass
class Folder:
    """A folder on disk or in a commit. Cases are numbered from 1, in the order of its `files`."""

    path: Path
    names_in: Callable[[Path], Iterable[str]]  # the files directly in a folder, if there is one
    read: Callable[[Path], bytes]
    _bytes_read: int = 0

    @classmethod
    def on_disk(cls, path: Path) -> "Folder":
        return cls(path, _names_on_disk, read_bytes)

    @classmethod
    def around(cls, file: Path) -> "Folder":
        """The folder of a file that names others. Nothing outside the checkout is read."""

        def inside(path: Path) -> Path:
            if not _is_checked_out(path, checkout_top(file.parent)):
                raise ValueError(f"{path} is not among the checkout's files. Move it there.")
            return path

        def read(path: Path) -> bytes:
            if not os.path.isfile(inside(path)):
                raise ValueError(f"{path} does not exist. Give its path from this file's folder.")
            return read_bytes(path)

        return cls(file.parent, lambda folder: _names_on_disk(inside(folder)), read)

    @cached_property
    def files(self) -> dict[str, Path]:
        """Each case's file by its id: those of JSON or YAML, or if there are none, of text."""
        paths = self._paths_in(self.path)
        data = [path for path in paths if path.suffix.lower() in _DATA]
        plain = [path for path in paths if path.suffix.lower() in _PLAIN]
        if not (data or plain):
            message = "holds no .json, .yaml or .txt file. Give a folder with one for each case."
            raise GateError(message, self.path)
        return _by_stem(data or plain)

    @cached_property
    def documents(self) -> dict[str, Path]:
        """The other file with a case's id as its stem or name: in this folder, or one beside it.

        So `a.pdf` is the document of `a.json`, and of `a.pdf.json`.
        """
        labels = set(self.files.values())
        documents: dict[str, Path] = {}
        for folder in document_folders(self.path):
            wanted = self.files.keys() - documents.keys()
            paths = [path for path in self._paths_in(folder) if path not in labels]
            documents |= {_as_id(p.name): p for p in paths if _as_id(p.name) in wanted}
            documents |= _by_stem(p for p in paths if _as_id(p.stem) in wanted)
        return documents

    def case_rows(
        self, keys: Mapping[str, str], fields: Collection[str] = ()
    ) -> Iterator[NumberedRow]:
        """Each file as a case. Its input is its document, or without one, its id."""
        for number, (case_id, file) in enumerate(self.files.items(), 1):
            label = self._value(file)
            if file.suffix.lower() in _PLAIN:
                if not label.strip():
                    raise GateError('is empty. Fill it in, or write "" for an empty label.', file)
                label = bare_answer(label)
            row = _row(label, "expected", keys, fields)
            if "expected" not in row:
                raise GateError(f"has no `{keys['expected']}`, which `case_keys` names.", file)
            if "input" not in row:
                document = self.documents.get(case_id)
                row["input"] = self._input(document) if document else case_id
            yield number, row | {"id": case_id}

    def inputs(self) -> Iterator[tuple[str, Any]]:
        """Every file as an input, after its id."""
        for case_id, file in _by_stem(self._paths_in(self.path)).items():
            yield case_id, self._input(file)

    def output_rows(
        self, keys: Mapping[str, str], fields: Collection[str] = ()
    ) -> Iterator[tuple[Path, Record]]:
        """Each file as an output. One that is not valid JSON is a reply, and graded as any is."""
        for case_id, file in self.files.items():
            if file.suffix.lower() in YAML:
                output = self._value(file)
            else:
                output = self._text(file)
                with contextlib.suppress(ValueError):
                    if isinstance(value := parse_json(output), dict):
                        output = value
            row = _row(output, "output", keys, fields)
            if "output" not in row and not row.get("error"):
                row["error"] = f"{file.name} has no `{keys.get('output', 'output')}`"
            yield file, row | {"id": case_id}

    @contextlib.contextmanager
    def naming_files(self) -> Iterator[None]:
        """Turn an error about a row's number into one about that row's file."""
        try:
            yield
        except GateError as error:
            raise GateError.of(map(self._at_file, error.problems)) from None

    def _at_file(self, problem: Problem) -> Problem:
        if problem.file != str(self.path) or not problem.line:
            return problem
        file = list(self.files.values())[problem.line - 1]
        return replace(problem, file=str(file), line=None)

    def _paths_in(self, folder: Path) -> list[Path]:
        names = sorted(self.names_in(folder))
        return [folder / n for n in names if not n.startswith(".") and n.lower() != "readme.md"]

    def _text(self, file: Path) -> str:
        data = self.read(file)
        self._bytes_read += len(data)
        if self._bytes_read > MAX_BYTES:
            raise GateError(f"holds over {MAX_BYTES // 2**20} MB. Use fewer cases.", self.path)
        return decode(data, file).replace("\r\n", "\n")  # git may change line ends

    def _value(self, file: Path) -> Any:
        """The value in a file of JSON or YAML, or the text of any other."""
        text = self._text(file)
        suffix = file.suffix.lower()
        if suffix not in _DATA:
            return text
        if not text.strip():
            raise GateError("is empty. Fill it in, or remove it.", file)
        return yaml_tree(text, file).value if suffix in YAML else json_value(text, file)

    def _input(self, document: Path) -> Any:
        """A text's content; for any other file its path, as a row of an eval set would give it."""
        if document.suffix.lower() in (*_DATA, *_TEXT):
            return self._value(document)
        return Path(os.path.relpath(document, self.path.parent)).as_posix()


def read_source(path: Path) -> bytes | Folder:
    """What cases or outputs are read from: a file's content, or a folder."""
    return Folder.on_disk(path) if os.path.isdir(path) else read_bytes(path)


def folder_rows(path: Path, are_outputs: bool = False) -> list[Record]:
    """A folder's rows: `id`, `input` and `expected`, or for outputs, `id` and `output`."""
    folder = Folder.on_disk(path)
    if are_outputs:
        return [row for _, row in folder.output_rows({})]
    return [row for _, row in folder.case_rows({})]


def document_folders(labels: Path) -> list[Path]:
    """Where the documents of a folder of labels are looked for, in order."""
    return [labels, *(labels.parent / name for name in _DOCUMENT_FOLDERS)]


def _is_checked_out(path: Path, top: Path) -> bool:
    """Whether a path leads to a place in the checkout at `top`, and outside git's own folder."""
    real = Path(os.path.realpath(path))
    return real.is_relative_to(top) and ".git" not in map(str.lower, real.relative_to(top).parts)


def _names_on_disk(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in os.scandir(folder) if not entry.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise GateError(f"cannot be read: {error.strerror}. Check the path.", folder) from None


def _as_id(name: str) -> str:
    """A file's name as on any system: macOS may store an accent apart from its letter."""
    return normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    by_stem: dict[str, Path] = {}
    for path in paths:
        if (first := by_stem.setdefault(_as_id(path.stem), path)) != path:
            raise GateError(f"has the same stem as {first.name}. Keep one for each case.", path)
    return by_stem


def _row(content: Any, body: str, keys: Mapping[str, str], fields: Collection[str]) -> Record:
    """A file's content as a row: either it is one, or it is the row's `body`."""
    if not isinstance(content, dict):
        return {body: content}
    if _is_row(content, body, fields):
        row = dict(content)
    else:
        row = {} if body in keys else {body: content}
    mapped = {key: find(content, title)[1] for key, title in keys.items()}
    return row | {key: value for key, value in mapped.items() if value is not MISSING}


def _is_row(content: Record, body: str, fields: Collection[str]) -> bool:
    """Whether it has only our keys, with a `body` or an `error` that is not one of the fields."""
    our_keys = CASE_KEYS if body == "expected" else OUTPUT_KEYS
    if not content.keys() <= {*our_keys, "input"}:
        return False
    if body not in content:
        return bool(content.get("error")) and "error" not in fields
    return body not in fields or (isinstance(content[body], dict) and body in content[body])
