"""The content of the images and PDFs that cases name."""

import base64
import hashlib
import re
from pathlib import Path

from gate.core.cases import Attachment
from gate.core.errors import GateError
from gate.core.inputs import MEDIA_TYPES
from gate.runtime.disk import read_bytes

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})")


def content_hash(data: bytes) -> str:
    """The SHA-256 of the data, or for a Git LFS pointer, of the file that it stands for."""
    pointer = _LFS_POINTER.match(data)
    return pointer[1].decode() if pointer else hashlib.sha256(data).hexdigest()


def content(file: Attachment) -> bytes:
    data = read_bytes(Path(file.path))
    if _LFS_POINTER.match(data):
        raise GateError(
            "is only a Git LFS pointer. Run `git lfs pull`, or check out with `lfs: true`.",
            Path(file.path),
        )
    return data


def data_url(file: Attachment) -> str:
    media_type = MEDIA_TYPES[file.name.rpartition(".")[2].lower()]
    return f"data:{media_type};base64,{base64.b64encode(content(file)).decode()}"
