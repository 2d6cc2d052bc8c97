"""Keeping the environment's secrets out of everything Fieldgate writes."""

import os
import re
import traceback
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

from gate.errors import GateError, Problem, describe

_SECRET_NAME = re.compile(
    r"SECRET|API_?KEY|(?:TOKEN|PASSW(?:OR)?D|CREDENTIALS?|(?:^|_)(?:KEY|PASS|PAT|AUTH\w*N|AUTH))$",
    re.IGNORECASE,
)
_SETTING = re.compile(r"(?!.*(?:API|SECRET))\w*KEY=[a-z_]{1,15}")  # SORT_KEY=category
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Shorter values (`true`, `1`) are settings, and hiding them would garble ordinary text.
_SHORTEST_SECRET = 8


def redactor(also: Iterable[str] = ()) -> Callable[[Any], Any]:
    """A function that replaces each secret in a JSON value with `***`."""
    secrets = {secret for secret in also if len(secret) >= _SHORTEST_SECRET // 2}
    for name, value in os.environ.items():
        is_secret = _SECRET_NAME.search(name) and not _SETTING.fullmatch(f"{name}={value}")
        found = [value.strip()] if is_secret else _URL_PASSWORD.findall(value)
        secrets.update(secret for secret in found if len(secret) >= _SHORTEST_SECRET)
    # Exceptions quote a secret as Python or a URL would spell it.
    spellings = {form for s in secrets for form in (s, repr(s)[1:-1], quote(s, safe=""))}
    longest_first = sorted(spellings, key=len, reverse=True)

    def redact(value: Any) -> Any:
        if isinstance(value, str):
            for secret in longest_first:
                if secret in value:
                    value = value.replace(secret, "***")
        elif isinstance(value, list):
            return [redact(inner) for inner in value]
        elif isinstance(value, dict):
            return {redact(key): redact(inner) for key, inner in value.items()}
        return value

    return redact if secrets else lambda value: value


def explain(error: BaseException) -> list[Problem]:
    """What to tell the user about any exception, foreseen or not."""
    if os.environ.get("FIELDGATE_DEBUG"):
        traceback.print_exception(error)
    if not isinstance(error, GateError):
        error = GateError(
            f"Fieldgate crashed ({describe(error)}). Please report it, with the traceback that "
            "FIELDGATE_DEBUG=1 prints."
        )
    redact = redactor()
    return [Problem(redact(each.message), each.file, each.line) for each in error.problems]
