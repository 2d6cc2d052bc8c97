"""The images and PDFs that a page holds: those of the cases in question, as far as they fit."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from gate.core.cases import MEDIA_TYPES, Attachment, Case
from gate.core.errors import GateError
from gate.reports.page.model import CaseView
from gate.runtime.disk import attachment_bytes, content_hash
from gate.runtime.git import is_any_kept_out_of_git
from gate.runtime.log import is_in_ci

MOST_MEGABYTES = 20
_IN_QUESTION = ("broke", "worsened", "differs", "suspect", "failing", "ungraded", "fixed")


class Scan(TypedDict, total=False):
    type: str
    base64: str
    why_absent: str  # in place of those two


def scans(
    views: Sequence[CaseView], cases: Mapping[str, Case], root: Path, is_private: bool
) -> dict[str, Scan]:
    """The files to embed, by their hash. `root` is a folder of the checkout."""
    files = _by_urgency([view for view in views if "scans" in view], cases)
    if not files:
        return {}
    paths = [Path(file.path) for file in files]
    if is_in_ci() and (is_private or is_any_kept_out_of_git(paths, root, must_be_tracked=True)):
        why_absent = "Cases or files are private, so a report that is made in CI holds no file."
        return {file.sha256: Scan(why_absent=why_absent) for file in files}
    by_hash: dict[str, Scan] = {}
    room = MOST_MEGABYTES * 10**6
    for file in files:
        try:
            data = attachment_bytes(file)
        except GateError as error:
            by_hash[file.sha256] = Scan(why_absent=f"It {error.problems[0].message}")
            continue
        if content_hash(data) != file.sha256:
            by_hash[file.sha256] = Scan(why_absent="It changed during the run.")
        elif len(data) > room:
            by_hash[file.sha256] = Scan(
                why_absent=f"A report holds at most {MOST_MEGABYTES} MB of files."
            )
        else:
            room -= len(data)
            kind = MEDIA_TYPES[file.name.rpartition(".")[2].lower()]
            by_hash[file.sha256] = Scan(type=kind, base64=base64.b64encode(data).decode())
    return by_hash


def _by_urgency(views: Sequence[CaseView], cases: Mapping[str, Case]) -> list[Attachment]:
    """The distinct files of the cases in question, those of newly failing cases first."""

    def having(state: str) -> list[CaseView]:
        return [view for view in views if any(state in cell["states"] for cell in view["cells"])]

    chosen = [view for state in _IN_QUESTION for view in having(state)]
    # A document or a list may pass with faults in it.
    chosen += [
        view
        for view in views
        if any("may_be_right" in answer for cell in view["cells"] for answer in cell["answers"])
    ]
    return list({file.sha256: file for view in chosen for file in cases[view["id"]].files}.values())
