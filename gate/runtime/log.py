"""The one way by which text from the team's code or from an endpoint reaches the log.

Such text may quote a key or a case. So errors, which are stored and posted, never hold it.
"""

import contextlib
import re
import sys
from collections.abc import Iterable

from gate.runtime.secrets import masked_for_log

SEE_LOG = "(the log has its message)"
# The Actions runner would obey these.
_COMMAND = re.compile(r"(?:^|(?<=\r))[^\S\r\n]*(?=::)|##(?=\[)", re.MULTILINE)


def log_text(text: str, secrets: Iterable[str] = ()) -> None:
    """Write `text` to standard error, with these secrets and all known ones masked."""
    masked = _COMMAND.sub("\\g<0>>", masked_for_log(text, secrets))
    with contextlib.suppress(OSError, ValueError):  # a closed log must not cost an answer
        sys.stderr.write(masked if masked.endswith(("\n", "\r")) else f"{masked}\n")
        sys.stderr.flush()
