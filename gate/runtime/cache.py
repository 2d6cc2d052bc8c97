"""Scores by content, in SQLite. The cache only saves time: whatever goes wrong, grading goes on.

The key holds no threshold, since those are applied afterwards, and errors are never kept. Parallel
runs may share the file. It keeps the most recently used entries, and is rebuilt if damaged.
"""

import contextlib
import hashlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gate.runtime.disk import checkout_top
from gate.runtime.log import is_text_withheld

Key = TypeVar("Key", bound=str | tuple[str, ...])

MOST_ENTRIES = 500_000
_KEYS_PER_QUERY = 500
_SCHEMA = """
create table if not exists scores (key blob primary key, value text, checksum int, used int)
    without rowid;
create index if not exists by_use on scores (used);
"""


def cache_folder(root: Path) -> Path | None:
    """Where scores, models and answers are kept between runs; None if nowhere."""
    shared = os.environ.get("RUNNER_TEMP") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    setting = os.environ.get("FIELDGATE_CACHE") or f"{shared}/fieldgate"
    return None if setting == "off" else outside_checkout(setting, root)


def outside_checkout(setting: str, root: Path) -> Path | None:
    """The folder, or None if it is in the checkout, where a pull request could have filled it."""
    top = checkout_top(root)
    checkouts = (top, Path(os.environ.get("GITHUB_WORKSPACE") or top).resolve())
    folder = Path(os.path.expanduser(setting))
    forms = (folder.absolute(), folder.resolve())
    is_inside = any(form.is_relative_to(checkout) for form in forms for checkout in checkouts)
    return None if is_inside else folder


class Cache:
    """Values by scope and key. The key is the texts, and the scope all else that decides them."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / "scores-1.sqlite" if folder else None

    def get(self, scope: Any, keys: Sequence[Key]) -> dict[Key, Any]:
        """The values of those keys that it has."""
        values: dict[Key, Any] = {}
        by_hash = {_hash(scope, key): key for key in keys}
        hashes = list(by_hash)
        with self._repairing(), self._open() as database:
            for start in range(0, len(hashes), _KEYS_PER_QUERY):
                chunk = hashes[start : start + _KEYS_PER_QUERY]
                among = f"key in ({','.join('?' * len(chunk))})"
                rows = database.execute(
                    f"select key, value, checksum from scores where {among}", chunk
                )
                for key, value, checksum in rows.fetchall():
                    if checksum == _checksum(key, str(value)):
                        values[by_hash[key]] = json.loads(value)
                touch = f"update scores set used = ? where used < ? and {among}"
                database.execute(touch, [_hour(), _hour(), *chunk])
        return values

    def put(self, scope: Any, values: Mapping[Key, Any]) -> None:
        if is_text_withheld():  # CI uploads the cache, and a judge's reason may quote a case
            values = {key: value for key, value in values.items() if not _has_text(value)}
        texts = {_hash(scope, key): json.dumps(value) for key, value in values.items()}
        rows = [(key, text, _checksum(key, text), _hour()) for key, text in texts.items()]
        with self._repairing(), self._open() as database:
            database.executemany("insert or replace into scores values (?, ?, ?, ?)", rows)
            (size,) = database.execute("select count(*) from scores").fetchone()
            oldest = "select key from scores order by used limit ?"
            database.execute(
                f"delete from scores where key in ({oldest})", [max(0, size - MOST_ENTRIES)]
            )

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(self.path or ":memory:", timeout=10)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.executescript(_SCHEMA)
            with database:
                yield database

    @contextlib.contextmanager
    def _repairing(self) -> Iterator[None]:
        """Swallow any error of the cache, and delete a damaged file."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "sqlite_errorname", "")
            # A busy, full or read-only cache is merely skipped.
            if self.path and cause.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                with contextlib.suppress(OSError):
                    self.path.unlink()


def _has_text(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_text, value))
    return isinstance(value, str | dict) and bool(value)


def _hash(scope: Any, key: str | tuple[str, ...]) -> bytes:
    return hashlib.sha256(json.dumps([scope, key], sort_keys=True).encode()).digest()[:20]


def _checksum(key: bytes, value: str) -> int:
    return zlib.crc32(key + value.encode())


def _hour() -> int:
    return int(time.time() // 3600)
