"""The files that a command writes: never one that it reads, and never left over from before."""

import errno
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gate.config.yaml import parse_yaml
from gate.core.errors import GateError
from gate.core.values import lookup
from gate.formats.folders import document_folders
from gate.formats.lock import lock_path
from gate.runtime.disk import cannot_write, read_bytes, read_text

_WORD = re.compile(r"""[^\s"',;|&<>=(){}\[\]]+""")


def protect_inputs(config: Path, inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    """Refuse to write over a file that the run reads, or to write one file twice."""
    if not (targets := list(targets)):
        return
    named = [config.parent / name for name in _files_named_in(config)]
    taken = [config, lock_path(config), *inputs, *filter(os.path.isfile, named)]
    folders = [*filter(os.path.isdir, taken), *_folders_of_cases(config)]
    for target in targets:
        if os.path.dirname(os.path.realpath(target)) in map(os.path.realpath, folders):
            raise GateError("is in a folder that this run reads. Write to another folder.", target)
        if os.path.realpath(target) in map(os.path.realpath, taken):
            raise GateError("is already used by this run. Write to another file.", target)
        taken.append(target)


def discard(paths: Iterable[Path]) -> None:
    """Delete an earlier run's files, so that a run that fails cannot leave them as its own.

    It also refuses a path that could not be written at the end.
    """
    paths = list(paths)
    for path in paths:
        if not os.path.isfile(path) or is_stream(path):
            continue
        try:
            path.resolve().unlink()
        except OSError as error:
            message = f"is from an earlier run, and cannot be removed: {error.strerror}. Remove it."
            raise GateError(message, path) from None
    for path in paths:
        require_writable(path)


def require_writable(path: Path) -> None:
    """Raise GateError if the file could not be written. Its folder need not exist yet."""
    try:
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.exists() and not path.is_file():  # a pipe or a device
            return
        target = Path(os.path.realpath(path))
        folder = next(parent for parent in target.parents if parent.exists())
        probe = folder / f".{target.name}.{uuid.uuid4().hex}.tmp"
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise cannot_write(path, error) from None


def is_stream(path: Path) -> bool:
    """Whether the path is a stream such as /dev/stdout, even one redirected to a file."""
    return path.parent in (Path("/dev"), Path("/dev/fd"))


def _folders_of_cases(config: Path) -> list[Path]:
    """The folder of labels and those of their documents, even if the file is not valid YAML."""
    try:
        names = [str(lookup(parse_yaml(read_text(config), config).value, "eval_set"))]
    except GateError:
        names = re.findall(rf"""eval_set:\s*["']?({_WORD.pattern})""", _lenient_text(config))
    label_folders = filter(os.path.isdir, (config.parent / name for name in names))
    return [folder for labels in label_folders for folder in document_folders(labels)]


def _files_named_in(config: Path) -> list[str]:
    """Every text in the thresholds file that may name a file, even if it is not valid YAML."""
    try:
        return list(_file_names(parse_yaml(read_text(config), config).value))
    except GateError:
        return _WORD.findall(_lenient_text(config))


def _file_names(value: Any) -> Iterator[str]:
    """Each text as a path, as the words of a command, and as `module:function`."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _file_names(inner)
    elif isinstance(value, str):
        yield from (value, *_WORD.findall(value))
        if ":" in value:
            module = value.partition(":")[0].replace(".", "/")
            yield from (f"{module}.py", f"{module}/__init__.py")


def _lenient_text(path: Path) -> str:
    """What can be read of a file that may be missing, or in any encoding."""
    return read_bytes(path).decode(errors="replace") if os.path.isfile(path) else ""
