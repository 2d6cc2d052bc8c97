"""Node and a TypeScript loader, for a test's repository."""

import os

import pytest
from harness import ROOT

TSX = ROOT / "node_modules/tsx"
IN_CI = bool(os.environ.get("CI"))


def install_tsx(repo):
    if not TSX.exists():
        (pytest.fail if IN_CI else pytest.skip)("tsx is not installed: make node_modules")
    (repo.root / "node_modules").mkdir(exist_ok=True)
    (repo.root / "node_modules/tsx").symlink_to(TSX.resolve())
