"""Standard error: progress bars, and text from the user's code or from an endpoint.

Such text may quote a key or a case. It goes only to the log, masked, and never into an error
message, which is stored and posted.
"""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from gate.runtime.secrets import masked_for_log

if TYPE_CHECKING:
    from tqdm import tqdm

SEE_LOG = "(the log has its message)"
# The Actions runner would obey these.
_COMMAND = re.compile(r"(?:^|(?<=\r))[^\S\r\n]*(?=::)|##(?=\[)", re.MULTILINE)
_is_withheld = threading.Event()


def is_in_ci() -> bool:
    """Whether the log, and any file written, may be read by people who cannot see the cases."""
    return any(os.environ.get(name) for name in ("CI", "GITHUB_ACTIONS", "TF_BUILD"))


def set_private(is_private: bool) -> None:
    """Say whether the cases are private. If they are, `log_text` writes nothing in CI."""
    if is_private and is_in_ci():
        _is_withheld.set()
    else:
        _is_withheld.clear()


def is_text_withheld() -> bool:
    """Whether this is CI, and the cases are private."""
    return _is_withheld.is_set()


def log_text(text: str, secrets: Iterable[str] = ()) -> None:
    """Write `text` to standard error, with these secrets and all known ones masked."""
    if is_text_withheld():
        return
    masked = _COMMAND.sub("\\g<0>>", masked_for_log(text, secrets))
    with contextlib.suppress(OSError, ValueError):  # a closed log must not cost an answer
        sys.stderr.write(masked if masked.endswith(("\n", "\r")) else f"{masked}\n")
        sys.stderr.flush()


def progress(label: str, total: int, unit: str) -> "tqdm[NoReturn]":
    """A progress bar on standard error."""
    from tqdm import tqdm

    # In a log every redraw is a new line, so redraw seldom and skip quick jobs.
    pause = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=label, total=total, unit=unit, mininterval=pause, delay=pause, leave=False)
