"""Which system gave an answer, as hashes that hold no credential."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from gate.config.schema import System
from gate.core.cases import Stamp
from gate.core.errors import GateError, short_list
from gate.core.values import as_text, digest
from gate.runtime.disk import read_text
from gate.runtime.endpoints import CREDENTIAL, is_credential
from gate.systems.dependencies import changed_files

_CREDENTIAL_IN_URL = re.compile(rf"(?<=://)[^/]*@|(?<=[?&])[^=&]*{CREDENTIAL}[^&]*", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{?(\w+)")


def stamp_of(row: dict[str, Any]) -> Stamp | None:
    """The stamp in a row of outputs, if `gate run` wrote one."""
    if not (system := row.get("system_hash")):
        return None
    urls, files = row.get("url_hashes"), row.get("file_hashes")
    return Stamp(
        as_text(system),
        urls if isinstance(urls, dict) else {},
        files if isinstance(files, dict) else {},
    )


class Origin:
    """Checks that stored answers all come from one system: the configured one, if there is one.

    A row names only the files that no row before it has, so `require_same_files` comes last.
    """

    def __init__(self, system: System | None, root: Path, remedy: str) -> None:
        self._system = system
        self._root = root
        self._remedy = remedy
        self._agreed: Stamp | None = None  # without its files
        self._files: dict[str, str | None] = {}
        self._in_two_versions: set[str] = set()
        self._paths: list[Path] = []

    @property
    def admitted(self) -> Stamp | None:
        """All the admitted stamps in one."""
        return self._agreed._replace(file_hashes=self._files) if self._agreed else None

    def own_stamp(self) -> Stamp:
        """The stamp for new answers of the configured system, as yet without its files."""
        earlier = self._agreed.url_hashes if self._agreed else {}
        return Stamp(self._hashes[0], earlier | self._urls)

    def require_same_files(self) -> None:
        """Refuse the admitted answers if a file that they depend on has changed."""
        if not self._agreed:
            return
        mixed = sorted(name for name in self._in_two_versions if self._files[name] is not None)
        system = self._system
        if system and (changed := changed_files(self._files, system, self._root, self._paths)):
            message = (
                f"is from before a change to {short_list(changed)}, which the system depends on."
            )
        elif mixed:
            message = f"is among answers from different versions of {short_list(mixed)}."
        else:
            return
        raise GateError(f"{message} {self._remedy}", self._paths[0])

    def admit(self, stamp: Stamp | None, path: Path, line: int | None = None) -> None:
        """Take in a stored answer's stamp. Raises GateError if it is another system's."""
        if stamp is None:
            return
        if path not in self._paths:
            self._paths.append(path)
        for file, hashed in stamp.file_hashes.items():
            if self._files.setdefault(file, hashed) != hashed:
                self._in_two_versions.add(file)
            if hashed is None:
                self._files[file] = None
        earlier = self._agreed or stamp
        is_same = stamp.system_hash == earlier.system_hash
        if self._agreed and is_same and stamp.url_hashes == earlier.url_hashes:
            return
        other = "its earlier rows" if path == self._paths[0] else self._paths[0]
        if self._system and stamp.system_hash not in self._hashes:
            cause = "than the one configured: `system` or the prompt has changed"
        elif name := _differing(stamp.url_hashes, self._urls):
            cause = f"than the one configured: ${{{name}}} has another value now"
        elif name := _differing(stamp.url_hashes, earlier.url_hashes):
            cause = f"than {other}: ${{{name}}} had another value"
        elif not self._system and not is_same:
            cause = f"than {other}"
        else:
            self._agreed = Stamp(stamp.system_hash, earlier.url_hashes | stamp.url_hashes)
            return
        raise GateError(f"is from another system {cause}. {self._remedy}", path, line)

    @cached_property
    def _hashes(self) -> list[str]:
        """The hash to write, then those that earlier releases wrote for the same system."""
        assert self._system
        settings = self._system.model_dump(
            exclude_unset=True, exclude={"timeout", "retries", "concurrency", "files"}
        )
        prompt = None
        spellings: list[str | None] = [None]
        if self._system.chat:
            saved = "\0".join(read_text(self._root / name) for name in self._system.prompt_files)
            prompt = saved.replace("\r\n", "\n")
            spellings = [prompt, prompt.replace("\n", "\r\n"), saved]
        earlier = [digest([settings, text]) for text in spellings]
        _remove_credentials(settings.get("chat") or settings.get("http") or {})
        return [digest([settings, prompt]), *earlier]

    @cached_property
    def _urls(self) -> dict[str, str]:
        return _url_hashes(self._system) if self._system else {}


def _remove_credentials(endpoint: dict[str, Any]) -> None:
    endpoint.pop("api_key_env", None)
    if "url" in endpoint:
        endpoint["url"] = _CREDENTIAL_IN_URL.sub("", endpoint["url"])
    for name in filter(is_credential, endpoint.get("headers", {})):
        endpoint["headers"][name] = ""


def _url_hashes(system: System) -> dict[str, str]:
    """The hash of each variable in the system's address, for those that are set."""
    url = ""
    if system.http:
        url = system.http.url
    elif system.chat:
        url = system.chat.base_url
    hashes = {}
    for name in _VARIABLE.findall(_CREDENTIAL_IN_URL.sub("", url) or as_text(system.command)):
        value = os.environ.get(name, "").strip()
        # A command's other variables, such as $HOME, differ from step to step.
        is_url = value.startswith(("http://", "https://"))
        if is_url or (url and value and not is_credential(name)):
            hashes[name] = digest(_CREDENTIAL_IN_URL.sub("", value).rstrip("/"), 8)
    return hashes


def _differing(one: dict[str, str], other: dict[str, str]) -> str | None:
    """The first name that has another value in `other`."""
    return next((name for name in one if other.get(name, one[name]) != one[name]), None)
