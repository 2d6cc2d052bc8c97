"""The interface for calling a system, and its forms for a function and for a command."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
from abc import ABC, abstractmethod
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import Case
from gate.core.errors import CallFailed, GateError
from gate.core.strict_json import parse_json
from gate.core.values import as_text
from gate.runtime.environment import without_github
from gate.runtime.log import SEE_LOG, log_text
from gate.runtime.workers import (
    IMPORT_SECONDS,
    MAX_REPLY_BYTES,
    FileUse,
    Language,
    OnFile,
    Worker,
    forget_process,
    in_new_group,
    interpreter,
    kill_process,
    start_reaper,
    watch_process,
)
from gate.systems.node_control import ChangeDetector

_NOT_FOUND = 9009 if sys.platform == "win32" else 127  # a shell's status for an unknown program
_LOGGED_LINES = 20


class Reply(NamedTuple):
    """What one call to the system returned."""

    output: Any
    cost: float | None = None
    seconds: float | None = None  # if not the whole call: waits between retries do not count
    error: str | None = None  # why it holds no answer, as when it was cut off and yet is paid for


class Caller(ABC):
    """Makes one call to the system at a time, and sends only the case's input."""

    applies_timeout = False  # whether it applies the time-out itself, to each attempt

    async def prepare(self) -> None:  # noqa: B027 (most callers have nothing to do)
        """Do the start-up work, which counts toward neither the time-out nor the latency."""

    @abstractmethod
    async def call(self, case: Case) -> Reply:
        """The system's reply. Raises CallFailed. When cancelled, it leaves nothing running."""

    async def close(self) -> None:  # noqa: B027
        """Release what `prepare` started."""


class FunctionCaller(Caller):
    """Calls a function in a worker process, so that a time-out can end it."""

    applies_timeout = True
    language: Language

    def __init__(
        self,
        function: str,
        root: Path,
        timeout: float,
        variables: Mapping[str, str],
        on_file: OnFile,
    ) -> None:
        self.on_file = on_file
        self.variables = variables
        self.function = function
        self.root = root
        self.timeout = timeout
        self.worker: Worker | None = None
        self.thread = ThreadPoolExecutor(1)  # the loop's own pool would cap `concurrency`

    async def prepare(self) -> None:
        if self.worker and self.worker.is_alive:
            return
        self.worker = Worker(
            self.root,
            parse_json,
            extends_gate=False,
            variables=self.variables,
            on_file=self._note_use,
            language=self.language,
        )
        try:
            await self._ask("load", timeout=IMPORT_SECONDS)
        except CallFailed as error:
            raise GateError(
                f"cannot load the system {self.function} ({error}). {self._loading_advice()}"
            ) from None

    @abstractmethod
    def _loading_advice(self) -> str:
        """What to tell a user whose function cannot be loaded."""

    def _note_use(self, path: Path, use: FileUse) -> None:
        self.on_file(path, use)

    async def call(self, case: Case) -> Reply:
        return Reply(await self._ask("answer", case.input, timeout=self.timeout))

    async def _ask(self, task: str, *arguments: Any, timeout: float) -> Any:
        assert self.worker
        ask = partial(self.worker.ask, task, self.function, *arguments, timeout=timeout)
        try:
            return await asyncio.wrap_future(self.thread.submit(ask))
        except asyncio.CancelledError:
            self.worker.kill()
            raise

    async def close(self) -> None:
        if self.worker:
            closing = self.thread.submit(self.worker.close)
            self.thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closing))


class PythonCaller(FunctionCaller):
    language = "python"

    def _loading_advice(self) -> str:
        return (
            "Modules are found in the folder of the thresholds file, and among the packages of "
            f"{interpreter()}; FIELDGATE_PYTHON names another Python. The Action's container "
            "has none of your packages: in a workflow, use fieldgate/host."
        )


class NodeCaller(FunctionCaller):
    language = "node"
    _file_of_change: Path | None = None

    def _loading_advice(self) -> str:
        return (
            "Its path starts at the folder of the thresholds file, and its packages must be "
            "installed. TypeScript with enums, path aliases or imports without `.ts` needs tsx."
        )

    @cached_property
    def _detector(self) -> ChangeDetector | None:
        """The detector of a control run, which must load none of the change's code; else None."""
        control = self.variables.get("FIELDGATE_CONTROL")
        return ChangeDetector(*json.loads(control)) if control else None

    def _note_use(self, path: Path, use: FileUse) -> None:
        if self._detector and use == "read" and self._detector.is_of_change(path):
            self._file_of_change = path
        super()._note_use(path, use)

    async def _ask(self, task: str, *arguments: Any, timeout: float) -> Any:
        output = await super()._ask(task, *arguments, timeout=timeout)
        if file := self._file_of_change:
            raise CallFailed(f"it loads {file.name} from this change, not from the base")
        return output


class CommandCaller(Caller):
    """Runs a program with the input on standard input, and reads its standard output."""

    def __init__(self, command: str | list[str], root: Path, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.command = command
        self.root = root
        self.log_once = cache(log_text)

    async def prepare(self) -> None:
        start_reaper()

    async def call(self, case: Case) -> Reply:
        process = await self._start()
        status, output, log = await _communicate(process, as_text(case.input).encode())
        if status == _NOT_FOUND:
            problem = f"the command ended with status {status}: a program was not found"
            raise GateError(self._logged(problem, log))
        if status != 0:
            raise CallFailed(self._logged(f"the command ended with status {status}", log))
        try:
            return Reply(output.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise CallFailed("the command's output is not UTF-8") from None

    async def _start(self) -> Process:
        options: dict[str, Any] = {
            "stdin": PIPE,
            "stdout": PIPE,
            "stderr": PIPE,
            "cwd": self.root,
            "env": {**without_github(), **self.variables},
            "limit": MAX_REPLY_BYTES,
            **in_new_group(),
        }
        program, *arguments = [self.command] if isinstance(self.command, str) else self.command
        try:
            if isinstance(self.command, str):
                # A line goes to the shell as it is: cmd.exe does not undo the quoting of arguments.
                process = await asyncio.create_subprocess_shell(program, **options)
            else:
                path = _program_path(program, self.root)
                process = await asyncio.create_subprocess_exec(path, *arguments, **options)
        except OSError as error:
            message = f"cannot start {program}: {error.strerror}. Check `command`."
            raise GateError(message) from None
        watch_process(process.pid)
        return process

    def _logged(self, problem: str, log: bytes) -> str:
        """Log the end of the command's standard error, and return a message that quotes none."""
        lines = log.decode(errors="replace").strip().splitlines()[-_LOGGED_LINES:]
        if not lines:
            return problem
        self.log_once(f"{problem}: " + "\n".join(lines))
        return f"{problem} {SEE_LOG}"


async def _communicate(process: Process, case_input: bytes) -> tuple[int, bytes, bytes]:
    """Send the input, and return the exit status, standard output and standard error.

    Unlike `Process.communicate`, it limits their size and ends whatever the process has started.
    """
    assert process.stdin and process.stdout and process.stderr
    reading = asyncio.gather(_read(process.stdout), _read(process.stderr))
    try:
        with contextlib.suppress(ConnectionError):  # it need not read its input
            process.stdin.write(case_input)
            process.stdin.close()
        while True:
            await asyncio.wait([reading], timeout=0.2)
            if reading.done():
                break
            if process.returncode is not None:  # something it left behind holds the pipes
                await _end(process)
        output, log = reading.result()
        return await process.wait(), output, log
    finally:
        await _end(process)
        # asyncio logs an exception that nobody has asked for.
        reading.add_done_callback(lambda done: done.cancelled() or done.exception())


def _program_path(name: str, root: Path) -> str:
    """The program to start. Windows alone would not look in `root`, nor find `npm.cmd`."""
    if sys.platform != "win32":
        return name
    return shutil.which(str(root.resolve() / name) if os.path.dirname(name) else name) or name


async def _end(process: Process) -> None:
    """Kill a process and all that it has started."""
    # Windows finds children only through a living parent, and soon reuses a dead one's number.
    if sys.platform == "win32" and process.returncode is not None:
        forget_process(process.pid)
    else:
        kill_process(process.pid)
    # wait() also waits for the pipes, which a daemon in another session may hold open.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 2)


async def _read(stream: asyncio.StreamReader) -> bytes:
    """All of a stream. Raises CallFailed if it is too long."""
    try:
        await stream.readexactly(MAX_REPLY_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise CallFailed(f"the command printed over {MAX_REPLY_BYTES // 2**20} MB")
