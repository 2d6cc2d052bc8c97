"""Builds the gate's own environment, off the job's PATH. It imports only the standard library."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
UV = "uv==0.13.15"
PIP = "pip==26.3.1"  # the gate installs its extras with it
# The job's installer settings are meant for its own packages, except those about the network.
_INSTALLER_SETTING = re.compile(r"(PIP|UV)_")
_ABOUT_NETWORK = re.compile(r"INDEX|LINKS|CERT|TLS|PROXY|HOST|TIMEOUT|RETRIES|KEYRING|CACHE")
# -p skips the job's BASH_ENV. -a makes the launcher `sys.executable`, so that children use it too.
_LAUNCHER = """#!{bash} -p
export LD_LIBRARY_PATH={libraries}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}
exec -a "$0" {python} "$@"
"""
_RESTORE_LIBRARY_PATH = """import os

if jobs_path := os.environ.pop("LD_LIBRARY_PATH", "").partition(":")[2]:
    os.environ["LD_LIBRARY_PATH"] = jobs_path
"""


def path_in(home: Path, kind: str) -> Path:
    """One of a virtual environment's folders, such as `scripts`."""
    return Path(sysconfig.get_path(kind, "venv", {"base": str(home), "platbase": str(home)}))


def write_launchers(home: Path) -> None:
    """Make the environment's Python find libpython, wherever the runner keeps its tools.

    setup-python's builds look only in /opt/hostedtoolcache. A launcher puts the right folder first
    in LD_LIBRARY_PATH, and Python takes it out again as it starts: the team's Python would
    otherwise load our library in place of its own.
    """
    launcher = _LAUNCHER.format(
        bash=shutil.which("bash"),
        libraries=shlex.quote(str(Path(sys.base_prefix, "lib"))),
        python=shlex.quote(sys.executable),
    )
    for link in list(path_in(home, "scripts").glob("python*")):
        link.unlink()
        link.write_text(launcher, encoding="utf-8")
        link.chmod(0o755)
    packages = path_in(home, "purelib")
    (packages / "_restore_library_path.py").write_text(_RESTORE_LIBRARY_PATH)
    (packages / "restore_library_path.pth").write_text("import _restore_library_path\n")


def install(home: Path, python: Path) -> None:
    """Create the environment at `home`, with the pinned packages and the gate."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not _INSTALLER_SETTING.match(name) or _ABOUT_NETWORK.search(name)
    }

    def run(*words: str | Path) -> None:
        subprocess.run(words, cwd=home, env=environment, check=True)

    venv.create(home, clear=True, symlinks=os.name != "nt")
    if sys.platform == "linux":
        write_launchers(home)
    pip = (sys.executable, "-I", "-m", "pip", "--python", python, "--disable-pip-version-check")
    run(*pip, "install", "--quiet", "--no-user", "--only-binary=:all:", UV)
    uv = (python.with_name("uv"), "--quiet", "--no-config", "--system-certs")
    pins = SOURCE / "requirements" / "light.txt"
    run(*uv, "pip", "install", "--python", python, "--no-deps", "--requirements", pins, PIP)
    # Last and whole, since it marks the environment as ready.
    shutil.copytree(SOURCE / "gate", home / "gate").rename(path_in(home, "purelib") / "gate")


def main() -> int:
    # Gates of one version share an environment within a job.
    version = hashlib.sha256(os.fsencode(SOURCE)).hexdigest()[:8]
    home = Path(os.environ["RUNNER_TEMP"], f"fieldgate-{version}")
    python = path_in(home, "scripts") / ("python.exe" if os.name == "nt" else "python")
    try:
        if not (path_in(home, "purelib") / "gate").exists():
            install(home, python)
        outputs, status = f"python={python}\n", 0
    except (OSError, subprocess.CalledProcessError) as error:
        cause = error.strerror if isinstance(error, OSError) else "the log above says why"
        print(
            f"::error title=Could not judge::Fieldgate could not be installed: {cause}. The runner "
            "must reach PyPI, or a mirror named in both PIP_INDEX_URL and UV_DEFAULT_INDEX."
        )
        outputs, status = "verdict=error\n", 2
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        file.write(outputs)
    return status


if __name__ == "__main__":
    sys.exit(main())
