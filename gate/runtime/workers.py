"""Child processes that never outlive the gate, and the workers that run the user's code.

In a process of its own, that code can neither end the gate nor change its state.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal, TypeAlias

from gate.core.errors import CallFailed, GateError
from gate.runtime.environment import without_github
from gate.runtime.log import SEE_LOG, log_text
from gate.runtime.scripts import reaper
from gate.runtime.secrets import env_file, is_env_file, note_env_files, note_variables

MAX_REPLY_BYTES = 64 * 2**20
IMPORT_SECONDS = 300
_EXIT_SECONDS = 2
_REPLY_STARTS = (b'{"output": ', b'{"error": ')
_NOTE_START = b'{"note": '
_SCRIPTS = Path(__file__).with_name("scripts")

Language: TypeAlias = Literal["python", "node"]
# A path is `sought` when the code asks whether it exists, and a folder may be `listed`.
FileUse: TypeAlias = Literal["read", "written", "sought", "listed"]
OnFile: TypeAlias = Callable[[Path, FileUse], None]

_reaper_start = threading.Lock()


def in_new_group() -> dict[str, Any]:
    """The options that start a process in its own group, so that its children can be killed."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def start_reaper() -> None:
    """Start the process that kills watched ones if the gate dies. Call it before starting any."""
    with _reaper_start:
        _reaper()


def watch_process(pid: int) -> None:
    """Have a process killed, with its children, if the gate dies first."""
    _write_to_reaper(f"+{pid}\n")


def kill_process(pid: int) -> None:
    """Kill a watched process and its children."""
    reaper.kill_tree(pid)
    forget_process(pid)


def forget_process(pid: int) -> None:
    """Stop watching a process that has ended, since its number may be given to another."""
    _write_to_reaper(f"-{pid}\n")


class WorkerLost(CallFailed):
    """The call took its process with it, and the next one needs a new start."""


def interpreter() -> str:
    """The Python that runs the user's code."""
    if not (named := os.environ.get("FIELDGATE_PYTHON")):
        return sys.executable
    if path := shutil.which(named):
        return os.path.abspath(path)  # not resolved: a virtual environment's Python is a link
    raise GateError(
        f"FIELDGATE_PYTHON is {named}, which is no program. Name a Python 3.9 or later."
    )


class Worker:
    """A process that runs the user's code, one call at a time.

    Modules are found in `root`, and keep their state between calls. A system runs in `root`,
    without GitHub's credentials. Code that `extends_gate` has this process's folder, environment
    and import path instead. `on_file` is told of each path that the code uses, and how.
    """

    def __init__(
        self,
        root: Path,
        parse: Callable[[str], Any],
        extends_gate: bool,
        variables: Mapping[str, str] | None = None,
        on_file: OnFile | None = None,
        language: Language = "python",
    ) -> None:
        # Node's script shares standard output with the user's code, so it marks its own lines.
        mark = uuid.uuid4().hex if language == "node" else ""
        command = _node_command(mark) if mark else _python_command(root, extends_gate)
        self._mark = mark.encode()
        self._environment = {
            **(os.environ if extends_gate else without_github()),
            **(variables or {}),
        }
        note_env_files(root)
        start_reaper()
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=None if extends_gate else root,
                env=self._environment,
                **in_new_group(),
            )
        except OSError as error:
            raise GateError(f"cannot start {command[0]}: {error.strerror}.") from None
        watch_process(self._process.pid)
        self._parse = parse
        self._on_file = on_file
        self._log_once = cache(log_text)
        self._ending = threading.Lock()
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        self.is_alive = True
        # Threads, since on Windows a pipe cannot be used with a time-out.
        jobs = (self._send, self._receive, self._log_prints)
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def ask(self, task: str, name: str, *arguments: Any, timeout: float) -> Any:
        """Do one of the script's tasks with the object `name`. Raises CallFailed."""
        try:
            self._requests.put(json.dumps([task, name, arguments]).encode() + b"\n")
            reply = self._reply(timeout)
        except BaseException:
            self.kill()  # a late reply must not answer the next call
            raise
        if reply.get("text"):
            self._log_once(f"{reply['error']}: {reply['text']}")
            raise CallFailed(f"{reply['error']} {SEE_LOG}")
        if "error" in reply:
            raise CallFailed(reply["error"])
        return reply["output"]

    def _reply(self, timeout: float) -> Any:
        try:
            line = self._replies.get(timeout=min(timeout, threading.TIMEOUT_MAX))
        except Empty:
            raise WorkerLost(f"timed out after {timeout:g} s") from None
        if not line:
            self.close()
            raise WorkerLost(f"its process ended with status {self._process.returncode}")
        if len(line) >= MAX_REPLY_BYTES:
            raise WorkerLost(f"its answer is over {len(line) // 2**20} MB")
        try:
            return self._parse(line.decode())
        except ValueError as error:
            raise WorkerLost(f"its answer cannot be read: {error}") from None

    def _send(self) -> None:
        requests = self._process.stdin
        assert requests
        with contextlib.suppress(OSError), requests:
            while request := self._requests.get():
                requests.write(request)
                requests.flush()

    def _receive(self) -> None:
        replies = self._process.stdout
        assert replies
        try:
            with replies:
                while line := replies.readline(MAX_REPLY_BYTES + len(self._mark)):
                    if line.startswith(self._mark):
                        self._take(line.removeprefix(self._mark))
                    elif line.strip():
                        log_text(line.decode(errors="replace"))
        finally:
            self._replies.put(b"")

    def _take(self, line: bytes) -> None:
        """Pass on a note or a reply. Any other line, such as a wrapper's banner, is dropped."""
        if line.startswith(_NOTE_START) and line.endswith(b"\n"):
            self._note(json.loads(line)["note"])
        elif line.startswith(_REPLY_STARTS):
            self._replies.put(line)

    def _note(self, note: dict[str, Any]) -> None:
        if "variables" in note:
            note_variables(dict(note["variables"].items() - self._environment.items()))
            return
        path = Path(note["path"])
        if is_env_file(path):
            note_variables(env_file(path))
        if self._on_file:
            self._on_file(path, note["use"])

    def _log_prints(self) -> None:
        """Log standard error in whole lines, since half a secret would escape masking."""
        prints = self._process.stderr
        assert prints
        with prints:
            rest = b""
            while chunk := os.read(prints.fileno(), 2**16):
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
                if end or len(rest) > MAX_REPLY_BYTES:
                    log_text((rest + chunk[:end]).decode(errors="replace"))
                    rest = b""
                rest += chunk[end:]
            if rest:
                log_text(rest.decode(errors="replace"))

    def close(self) -> None:
        """End it, after a moment for the user's exit handlers."""
        self._requests.put(None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self.kill()

    def kill(self) -> None:
        with self._ending:
            if not self.is_alive:
                return
            self.is_alive = False
            kill_process(self._process.pid)
            self._requests.put(None)
            self._replies.put(b"")
            self._process.wait()
            # They log its last output. The wait is short, since a daemon may hold a pipe open.
            for thread in self._threads:
                if thread is not threading.current_thread():
                    thread.join(_EXIT_SECONDS)


def _python_command(root: Path, extends_gate: bool) -> list[str]:
    python = interpreter()
    import_path = [str(root.resolve())]
    if extends_gate and python == sys.executable:
        import_path += sys.path
    flags = "-uB" if sys.dont_write_bytecode else "-u"
    return [python, flags, str(_SCRIPTS / "worker.py"), *import_path]


def _node_command(mark: str) -> list[str]:
    if not (node := shutil.which("node")):
        raise GateError(
            "a `node` system needs Node, and there is none on PATH. Install Node 20.6 or later. "
            "In a workflow, use actions/setup-node and fieldgate/host."
        )
    return [os.path.abspath(node), str(_SCRIPTS / "worker.mjs"), mark]


def _write_to_reaper(line: str) -> None:
    pipe = _reaper().stdin
    assert pipe
    with contextlib.suppress(OSError, ValueError):  # it was killed, or this process is exiting
        pipe.write(line.encode())


@cache
def _reaper() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-IS", reaper.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        **in_new_group(),
    )
