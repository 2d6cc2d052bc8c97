"""Reading files as text, and replacing them atomically."""

import base64
import errno
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import webencodings

from gate.core.cases import MEDIA_TYPES, Attachment
from gate.core.errors import GateError

Content: TypeAlias = str | bytes | Iterable[bytes]

MAX_BYTES = 512 * 2**20
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})")
_NOT_ALLOWED = "Give this user the right to write there, or choose another folder."
_WRITE_REMEDIES = {
    errno.ENOSPC: "The disk is full: free some space, or write to another disk.",
    errno.EDQUOT: "Free some of this user's space, or have the quota raised.",
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`), or write to another disk.",
    errno.EROFS: "Mount it for writing, or choose a folder on another disk.",
    errno.EACCES: _NOT_ALLOWED,
    errno.EPERM: _NOT_ALLOWED,
}


def read_bytes(path: Path) -> bytes:
    """A file's content. Raises GateError if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GateError(f"is over {MAX_BYTES // 2**20} MB. Split it, or use fewer cases.", path)
        return path.read_bytes()
    except OSError as error:
        raise GateError(f"cannot be read: {error.strerror}. Check the path.", path) from None


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """The text, in `encoding` or UTF-8 unless a byte order mark names another. Line ends are kept.

    `encoding` is the user's setting, for a file that it applies to.
    """
    name = "utf-8" if encoding is None else encoding
    try:
        text: str = webencodings.decode(data, name, errors="strict")[0]
    except LookupError:
        raise GateError(f'"{encoding}" is not an encoding. Try windows-1252.', path) from None
    except UnicodeDecodeError as error:
        # Bytes do not say which legacy encoding they are in, and a wrong guess misreads silently.
        remedy = "Save it as UTF-8."
        if encoding:
            remedy = (
                'In Excel, save it as "CSV UTF-8"; or name its encoding, as `encoding: '
                "windows-1252` in the thresholds file or --encoding for `gate init`."
            )
        line = data.count(b"\n", 0, error.start) + 1
        raise GateError(f"is not {name.upper()} text. {remedy}", path, line) from None
    if "\0" in text:
        raise GateError("holds NUL bytes, as UTF-16 or binary data do. Save it as UTF-8.", path)
    return text


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def checkout_top(folder: Path) -> Path:
    """The top of the git checkout that holds `folder`; outside any, `folder` itself."""
    folder = folder.resolve()
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)


def cannot_write(path: Path, error: OSError) -> GateError:
    """The error for a file that could not be written, with the remedy for its cause."""
    remedy = _WRITE_REMEDIES.get(error.errno or 0, "Check the path.")
    return GateError(f"cannot be written: {error.strerror}. {remedy}", path)


def write_atomic(path: Path, content: Content) -> None:
    """Replace a file at once. Content that comes in chunks is never held whole."""
    write_in_order([(path, content)])


def write_in_order(files: Sequence[tuple[Path, Content]]) -> None:
    """Replace files one after another. If one cannot be written, none is touched."""
    drafts: list[tuple[Path, Path]] = []
    try:
        for path, content in files:
            data = content.encode() if isinstance(content, str) else content
            chunks = [data] if isinstance(data, bytes) else data
            if path.exists() and not path.is_file():  # /dev/stdout or a pipe cannot be replaced
                with path.open("wb") as file:
                    file.writelines(chunks)
                continue
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
            with draft.open("xb") as file:
                drafts.append((path, draft))
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
        for path, draft in drafts:
            draft.replace(path.resolve())
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        for _, draft in drafts:
            draft.unlink(missing_ok=True)


def content_hash(data: bytes) -> str:
    """The SHA-256 of the data, or for a Git LFS pointer, of the file that it stands for."""
    pointer = _LFS_POINTER.match(data)
    return pointer[1].decode() if pointer else hashlib.sha256(data).hexdigest()


def attachment_bytes(file: Attachment) -> bytes:
    """An attached file's bytes."""
    data = read_bytes(Path(file.path))
    if _LFS_POINTER.match(data):
        raise GateError(
            "is only a Git LFS pointer. Run `git lfs pull`, or check out with `lfs: true`.",
            Path(file.path),
        )
    return data


def data_url(file: Attachment) -> str:
    media_type = MEDIA_TYPES[file.name.rpartition(".")[2].lower()]
    return f"data:{media_type};base64,{base64.b64encode(attachment_bytes(file)).decode()}"
