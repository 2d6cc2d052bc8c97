"""Installing an extra on first need, where the environment is the gate's alone.

The image and the host action say that it is, by naming our pins in $FIELDGATE_REQUIREMENTS.
"""

import importlib
import os
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from gate.core.errors import GateError
from gate.runtime.environment import without_github

# What each extra adds to requirements/light.txt.
PACKAGES = {
    "parquet": ("pyarrow",),
    "semantic": ("onnx", "sentence-transformers", "torch", "transformers"),
}
# The usual build of torch for Linux carries gigabytes of CUDA.
_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
# A job's mirror and certificates apply here too. Where and what it installs for itself do not.
_JOB_SETTINGS = ("TARGET", "PREFIX", "ROOT", "USER", "PYTHON", "CONSTRAINT", "REQUIRE_HASHES")
_installing = threading.Lock()


def install_extra(name: Literal["parquet", "semantic"]) -> None:
    """Install an extra, before importing its modules. In a user's environment, do nothing."""
    if not (folder := os.environ.get("FIELDGATE_REQUIREMENTS")):
        return
    with _installing:
        if all(find_spec(package.replace("-", "_")) for package in PACKAGES[name]):
            return
        print(f"Installing Fieldgate's `{name}` extra, which this gate needs.", file=sys.stderr)
        pins = Path(folder)
        try:
            tested = (pins / "dev.txt").read_text(encoding="utf-8").splitlines()
        except OSError as error:
            message = f"cannot be read ({error.strerror}). Unset FIELDGATE_REQUIREMENTS."
            raise GateError(message, pins / "dev.txt") from None
        if name == "semantic":
            _pip(name, "--no-deps", "--index-url", _TORCH_INDEX, "-r", pins / "torch.txt")
        wanted = [pin for pin in tested if pin.partition("==")[0] in PACKAGES[name]]
        _pip(name, "-c", pins / "dev.txt", "-c", pins / "torch.txt", *wanted)
        importlib.invalidate_caches()


def _pip(extra: str, *arguments: str | Path) -> None:
    environment = without_github()
    for setting in _JOB_SETTINGS:
        environment.pop(f"PIP_{setting}", None)
    pip = [sys.executable, "-I", "-X", "utf8", "-m", "pip", "install", "--quiet", "--no-input"]
    options = ["--disable-pip-version-check", "--no-cache-dir", "--no-compile"]
    done = subprocess.run(
        [*pip, *options, "--only-binary", ":all:", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = done.stdout.strip().splitlines() or [f"pip ended with status {done.returncode}"]
        cause = next((line for line in lines if line.startswith("ERROR: ")), lines[-1])
        raise GateError(
            f"cannot install Fieldgate's `{extra}` extra ({cause.removeprefix('ERROR: ')}). "
            "Let the job reach a package index that has it for this machine, or use the "
            "published image that holds every extra: see docs/images.md."
        )
