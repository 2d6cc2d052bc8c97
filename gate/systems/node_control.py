"""Running the base's Node system with the checkout's packages, and with none of its code."""

import contextlib
import json
import os
from pathlib import Path

from gate.core.errors import GateError

_PACKAGES = "node_modules"


def lend_packages(top: Path, copy: Path) -> None:
    """Link the packages installed in the checkout `top` into `copy`, the base's checkout.

    One that the repository itself holds, as in a workspace, is linked to the base's version.
    """
    if str(top) in os.environ.get("NODE_OPTIONS", ""):
        raise GateError("NODE_OPTIONS names a file of this change, which the base would load too")
    manifests = sorted(copy.rglob("package.json"))
    workspaces = {_package_name(manifest): manifest.parent for manifest in manifests}
    for folder in {copy, *(manifest.parent for manifest in manifests)}:
        installed = top / folder.relative_to(copy) / _PACKAGES
        if (folder / _PACKAGES).exists():
            continue
        for package in [*installed.glob("[!@.]*"), *installed.glob("@*/*")]:
            name = package.relative_to(installed).as_posix()
            target = package.resolve()
            if _is_checkouts_code(target, top):
                target = copy / target.relative_to(top)
            link = folder / _PACKAGES / name
            try:
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(workspaces.get(name, target), target_is_directory=True)
            except OSError as error:
                raise GateError(f"cannot link {name} for the base: {error.strerror}") from None


class ChangeDetector:
    """Tells whether a file that the base's system uses comes from the change."""

    def __init__(self, copy: str, top: str) -> None:
        self._copy = Path(copy)
        self._top = Path(top)
        manifests = self._copy.rglob("package.json")  # which follows no links
        names = map(_package_name, manifests)
        self._installed_copies = [f"/{_PACKAGES}/{name}/" for name in names]

    def is_of_change(self, path: Path) -> bool:
        path = Path(os.path.realpath(path))
        # A loader looks for manifests above each package. A change to one stops a control run.
        if path.is_relative_to(self._copy) or path.name == "package.json" or not path.is_file():
            return False
        is_copy = any(folder in path.as_posix() for folder in self._installed_copies)
        return is_copy or _is_checkouts_code(path, self._top)


def _is_checkouts_code(path: Path, top: Path) -> bool:
    return path.is_relative_to(top) and _PACKAGES not in path.relative_to(top).parts


def _package_name(manifest: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(manifest.read_bytes())["name"])
    return None
