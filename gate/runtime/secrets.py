"""Keeping the secrets of the environment and of `.env` out of everything Fieldgate writes.

Plain words that name a record's key, as in `SORT_KEY=category`, are no secret. Graders other than a
judge see a live answer as it is, but a file from `gate run` holds `***`, so a grader that looks for
leaks should fail that too.
"""

import contextlib
import json
import os
import re
import sys
import traceback
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gate.core.cases import Case
from gate.core.errors import GateError, Problem, describe
from gate.core.values import to_json
from gate.runtime.disk import checkout_top, read_text

_SECRET_NAME = re.compile(
    r"SECRET|API_?KEY|(?:TOKEN|PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|_PWD?"
    r"|(?:ACCESS|ACCOUNT|PRIVATE|MASTER|LICENSE)KEY|(?:^|_)(?:KEY|PASS|PAT|AUTH\w*N|AUTH))$",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"_?\d+$")
# Such a word elsewhere in a name is a weaker sign: OPENAI_KEY_PROD, but also KEY_FIELD.
_SECRET_WORD = re.compile(
    r"(?:^|_)(?:KEYS?|TOKENS?|PASS|PASSW(?:OR)?DS?|PASSPHRASE|CREDS?|CREDENTIALS?|PAT|AUTH|BEARER"
    r"|JWT|COOKIE|DSN|SAS|SALT|WEBHOOK)(?:_|$)|_PWD?_|^PWD?_|[a-z](?:KEY|PWD)$(?<!^OLDPWD)",
    re.IGNORECASE,
)
_PASSWORD_WORD = re.compile(r"PASSW|PASSPHRASE|PWD", re.IGNORECASE)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|NAME|FIELD|COLUMN|LABEL|CATEGORY|MESSAGE|POLICY|TYPE|URL|LENGTH|LIMIT"
    r"|TTL)$",
    re.IGNORECASE,
)
_WORDS = r"(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})?[0-9]{0,4}(?:[-_./:#, ]|$)){1,6}"
_PLAIN = re.compile(rf"\d{{1,10}}|{_WORDS}")
_SETTING = re.compile(
    r"(?!.*(?:API|SECRET))(?:\w*KEY=[a-z_]{1,15}"  # SORT_KEY=category
    # The key of a record, spelled in words and short numbers: PARTITION_KEY=europe-west1
    rf"|(?:\w+_)?(?:PARTITION|SORT|RANGE|ROW|SHARD|ROUTING|CACHE|GROUP|LOOKUP|REGION)_?KEY={_WORDS})"
)
_INNER_SECRET = re.compile(
    r"://[^/\s:@]*:([^/\s@]+)@"
    r"|(?:^|[;?& ])(?:password|pwd|sig|\w*(?:secret|token|(?:api|account|access)[-_]?key))"
    r"=([^;&\s]+)",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"^sk[-_]|(?=[A-Za-z]*\d)[A-Za-z0-9]{10,}|[A-Za-z]{24,}")
_KEY_TEXT = re.compile(r"\w[\w+/=-]{7,}")
_ENV_FILE = re.compile(r"(?!.*(?:example|sample|template))(?:\.env(?:rc|\..+)?|.+\.env)")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+\#.*)?$)""",
    re.MULTILINE,
)
_ESCAPES = {"n": "\n", '"': '"', "\\": "\\"}
# Shorter values (`true`, `1`) are settings, and hiding them would garble ordinary text.
_SHORTEST_SECRET = 8
_SHORTEST_KEY = 16
_SHORTEST_IN_LOG = 6
_LONGEST_HARMLESS_PART = 5
_marked: set[str] = set()
_team_variables: set[tuple[str, str]] = set()


def mark_secret(values: Iterable[str]) -> None:
    """Mask these values from the environment, whatever their variables are called."""
    _marked.update(values)


def note_variables(variables: Mapping[str, str]) -> None:
    """From now on, mask the secrets among variables that only the team's code has."""
    _team_variables.update(variables.items())


def note_env_files(root: Path) -> None:
    """Note the variables of the `.env` files from `root` up to the top of its checkout."""
    root = root.resolve()
    top = checkout_top(root)
    for folder in (root, *root.parents):
        if folder.is_relative_to(top):
            for path in filter(is_env_file, folder.glob("*.env*")):
                note_variables(env_file(path))


def is_env_file(path: Path) -> bool:
    return bool(_ENV_FILE.fullmatch(path.name)) and path.suffix != ".py"


def env_file(path: Path) -> dict[str, str]:
    """The variables that a `.env` file sets. One that cannot be read sets none."""
    if not os.path.isfile(path):  # a pipe's content is for the team's code
        return {}
    variables = {}
    with contextlib.suppress(GateError):
        for name, double, single, bare in _ASSIGNMENT.findall(read_text(path).replace("\r", "")):
            unescaped = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), double)
            variables[name] = unescaped or single or bare.strip()
    return variables


@lru_cache(maxsize=4096)
def secrets_of(name: str, value: str, is_teams: bool = False) -> tuple[str, ...]:
    """The secret texts in a variable. Of the team's own, one that looks random is secret too."""
    value = value.strip()
    inner = [in_url or named for in_url, named in _INNER_SECRET.findall(value)]
    # A list of keys, `Bearer KEY` or a certificate may be quoted one part at a time.
    parts = [part for part in re.split(r"""[\s,;"']+""", value) if _looks_random(part)]
    if _is_named_secret(_NUMBERED.sub("", name), value):
        return (value, *parts, *inner)
    return (*parts, *inner) if is_teams else tuple(inner)


class Redactor:
    """Replaces each secret in a JSON value with `***`.

    What the case itself holds is no secret: with PASSWORD=password, `password_reset` stays right.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self.secrets = sorted(spellings, key=len, reverse=True)

    def __call__(self, value: Any, case: Case | None = None) -> Any:
        if not self.secrets:
            return value
        if isinstance(value, str):
            for secret in self.secrets:
                if secret in value and not (case and _holds(case, secret)):
                    value = value.replace(secret, "***")
        elif isinstance(value, list):
            return [self(inner, case) for inner in value]
        elif isinstance(value, dict):
            return {self(key, case): self(inner, case) for key, inner in value.items()}
        return value

    def quotes_part(self, text: str, source: Any) -> bool:
        """Whether `text` has a piece of a secret in `source`, however it was cut or respelled."""
        folded_text = _folded(text)
        source_text = to_json(source)
        size = _LONGEST_HARMLESS_PART + 1
        secrets = (_folded(secret) for secret in self.secrets if secret in source_text)
        return any(
            secret[start : start + size] in folded_text
            for secret in secrets
            for start in range(max(1, len(secret) - size + 1))
        )


def redactor(also: Iterable[str] = ()) -> Redactor:
    """A redactor for the secrets that are now known, and for `also`."""
    return Redactor(_all_secrets(also, _SHORTEST_SECRET))


def masked_for_log(text: str, also: Iterable[str] = ()) -> str:
    """The text with secrets masked, and also short ones, parts of keys and `.env` values."""
    secrets = _all_secrets(also, _SHORTEST_IN_LOG)
    settings = (value for _, value in _team_variables.copy() if len(value) >= _SHORTEST_SECRET)
    text = Redactor(secrets.union(settings))(text)
    keys = (key.lower() for key in secrets if _KEY_TEXT.fullmatch(key) and _looks_random(key))
    pieces = {piece for key in keys for piece in _pieces(key)}
    return _KEY_TEXT.sub(
        lambda word: word[0] if pieces.isdisjoint(_pieces(word[0].lower())) else "***", text
    )


def without_keys(text: str) -> str:
    """With every word that looks like a key masked, for text whose secrets cannot be known."""
    return _KEY_TEXT.sub(
        lambda word: "***" if len(word[0]) >= _SHORTEST_KEY and _looks_random(word[0]) else word[0],
        text,
    )


def problems_of(error: BaseException) -> list[Problem]:
    """What to tell the user about any exception, foreseen or not."""
    if os.environ.get("FIELDGATE_DEBUG"):
        sys.stderr.write(masked_for_log("".join(traceback.format_exception(error))))
    if isinstance(error, MemoryError):
        error = GateError("Fieldgate ran out of memory. Use a larger machine, or --shard.")
    elif not isinstance(error, GateError):
        error = GateError(
            f"Fieldgate crashed ({describe(error)}). Please report it, with the traceback that "
            "FIELDGATE_DEBUG=1 prints."
        )
    redact = redactor()
    return [
        Problem(redact(problem.message), problem.file, problem.line) for problem in error.problems
    ]


def _is_named_secret(name: str, value: str) -> bool:
    """Whether a variable's name says that its whole value is a secret."""
    if _SECRET_NAME.search(name):
        return not _SETTING.fullmatch(f"{name}={value}")
    if not _SECRET_WORD.search(name) or _ABOUT_A_SECRET.search(name):
        return False
    return bool(_PASSWORD_WORD.search(name)) or not _PLAIN.fullmatch(value)


def _looks_random(text: str) -> bool:
    return bool(_RANDOM.search(text)) and any(map(str.isalpha, text))


def _pieces(text: str) -> list[str]:
    """Every stretch of the text that is as long as the shortest secret."""
    return [text[n : n + _SHORTEST_SECRET] for n in range(len(text) - _SHORTEST_SECRET + 1)]


def _all_secrets(also: Iterable[str], shortest: int) -> set[str]:
    """The secrets that are sent to endpoints, and those of variables if they are that long."""
    environment = dict(os.environ)
    sent = _marked.intersection(value.strip() for value in environment.values()).union(also)
    in_variables = [secret for pair in environment.items() for secret in secrets_of(*pair)]
    for name, value in _team_variables.copy():  # the workers' threads add to it
        in_variables += secrets_of(name, value, is_teams=True)
    secrets = {secret for secret in sent if len(secret) >= _SHORTEST_SECRET // 2}
    return secrets.union(secret for secret in in_variables if len(secret) >= shortest)


def _holds(case: Case, secret: str) -> bool:
    """Whether the case itself holds the secret, in any spelling that a grader may accept."""
    if secret.casefold() in to_json([case.input, case.expected]).casefold():
        return True
    folded = _folded(secret)
    return len(folded) >= _SHORTEST_SECRET and folded in _folded(to_json(case.expected))


def _folded(text: str) -> str:
    """Only its letters and digits, in lower case."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


@lru_cache(maxsize=4096)
def _spellings(secret: str) -> set[str]:
    """The secret as it is, and as Python, JSON and URLs quote it."""
    in_json = json.dumps(secret)[1:-1]
    return {
        secret,
        repr(secret)[1:-1],
        in_json,
        in_json.replace("/", "\\/"),
        quote(secret, safe="", errors="replace"),
    }
