"""Finding the images and PDFs that a gate's cases name."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from gate.core.cases import Attachment, Case, differs_only_in_files, file_names
from gate.core.errors import GateError, Problem, count
from gate.core.lock import Lock
from gate.core.values import show
from gate.runtime.disk import checkout_top, content_hash, read_bytes


def with_files(cases: Mapping[str, Case], eval_set: Path, root: Path) -> dict[str, Case]:
    """Each case with those of its files that are in the checkout that holds `root`."""
    top = checkout_top(root)

    @cache
    def find(name: str) -> Attachment | None:
        path = _path(eval_set, name)
        if not (path.is_relative_to(top) and os.path.isfile(path)):
            return None
        return Attachment(name, content_hash(read_bytes(path)), str(path))

    return {
        case_id: attached(case, find) if any(file_names(case.input)) else case
        for case_id, case in cases.items()
    }


def attached(case: Case, find: Callable[[str], Attachment | None]) -> Case:
    """The case with each file that its input names and that `find` finds."""
    names = dict.fromkeys(name for _, name in file_names(case.input))
    return case._replace(files=tuple(filter(None, map(find, names))))


def require_files(cases: Mapping[str, Case], eval_set: Path, root: Path, lock: Lock) -> None:
    """Raise GateError if a case names a file that cannot be sent.

    A model that was sent a path in place of its scan would make up an answer.
    """
    named = [(case, key, name) for case in cases.values() for key, name in file_names(case.input)]
    # A key that holds a file in one case, or did when it was recorded, is meant to in all.
    file_keys = {key for case, key, name in named if any(f.name == name for f in case.files)}
    file_keys |= {key for case, key, _ in named if _has_lost_its_files(lock, case)}
    top = checkout_top(root)
    problems = []
    for case, key, name in named:
        path = _path(eval_set, name)
        is_bare_path = key == "input" and "/" in name and " " not in name
        if os.path.isfile(path):
            if path.is_relative_to(top):
                continue
            cause = "is outside the checkout, and so is never sent. Move it inside."
        elif key in file_keys or is_bare_path:
            cause = "does not exist. Give its path from the folder of the eval set."
        else:
            continue
        message = f"case {show(case.id)} names {show(name)}, which {cause}"
        problems.append(Problem(message, str(eval_set), case.line))
    if problems:
        total = Problem(f"{count(len(problems), 'file')} cannot be sent, so nothing was called.")
        raise GateError.of([*problems[:5], total])


def _has_lost_its_files(lock: Lock, case: Case) -> bool:
    record = lock.cases.get(case.id)
    return bool(record and not case.files and differs_only_in_files(case, record.input))


def _path(eval_set: Path, name: str) -> Path:
    """The real path of a file that a case names, with either kind of slash."""
    return Path(os.path.realpath(eval_set.parent / name.replace("\\", "/")))
