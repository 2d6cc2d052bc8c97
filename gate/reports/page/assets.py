"""A page's script and styles, as text to put inside it."""

import base64
import hashlib
import re
from importlib.resources import files

from markupsafe import Markup

_FOLDER = files("gate.reports") / "web"
# Each after those that it imports.
_MODULES = (
    "dom", "state", "rows", "csv", "corrections", "answer", "records", "text", "scans", "list",
    "case", "sorting", "main",
)  # fmt: skip
_LINKAGE = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)


def script() -> Markup:
    """All the modules as one script, since a page cannot import from itself."""
    return Markup("".join(_LINKAGE.sub("", _read(f"{name}.js")) for name in _MODULES))


def script_hash() -> str:
    """The hash by which the page's policy allows that script and no other."""
    return f"sha256-{base64.b64encode(hashlib.sha256(script().encode()).digest()).decode()}"


def styles(*names: str) -> Markup:
    """The base style sheet, followed by these."""
    return Markup("".join(_read(f"{name}.css") for name in ("base", *names)))


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
