"""Ends what Fieldgate started, when Fieldgate is gone: even after `kill -9`, its pipe closes.

It is a process apart, since a command cannot be asked to watch, nor can a worker stuck in C code.
"""

import contextlib
import os
import signal
import subprocess
import sys


def kill_tree(pid: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def reap() -> None:
    """Read `+pid` and `-pid` lines until the pipe closes, then kill what is still running."""
    running: set[int] = set()
    for line in sys.stdin:
        if line.startswith("+"):
            running.add(int(line[1:]))
        else:
            running.discard(int(line[1:]))
    for pid in running:
        kill_tree(pid)


if __name__ == "__main__":
    reap()
