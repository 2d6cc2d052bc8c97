"""Calling a program: the input on its standard input, the output on its standard output."""

import asyncio
import contextlib
import os
import shutil
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from gate.core.cases import Case
from gate.core.errors import CallFailed, GateError
from gate.core.values import as_text
from gate.runtime import processes
from gate.runtime.environment import without_github
from gate.runtime.log import SEE_LOG, log_text
from gate.systems.base import Caller, Reply

_NOT_FOUND = 9009 if sys.platform == "win32" else 127
_LOGGED_LINES = 20


class CommandCaller(Caller):
    def __init__(self, command: str | list[str], root: Path, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.command = command
        self.root = root
        self.log_once = cache(log_text)

    async def prepare(self) -> None:
        processes.prepare()

    async def call(self, case: Case) -> Reply:
        # A line goes to the shell as it is: cmd.exe does not undo the quoting of arguments.
        is_line = isinstance(self.command, str)
        start: Any = asyncio.create_subprocess_shell if is_line else asyncio.create_subprocess_exec
        program, *rest = [self.command] if isinstance(self.command, str) else self.command
        try:
            process = await start(
                program if is_line else _found(program, self.root),
                *rest,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=self.root,
                env={**without_github(), **self.variables},
                limit=processes.MAX_REPLY_BYTES,
                **processes.own_group(),
            )
        except OSError as error:
            message = f"cannot start {program}: {error.strerror}. Check `command`."
            raise GateError(message) from None
        processes.watch(process.pid)
        assert process.stdin and process.stdout and process.stderr
        reading = asyncio.gather(_read(process.stdout), _read(process.stderr))
        try:
            with contextlib.suppress(ConnectionError):  # it need not read its input
                process.stdin.write(as_text(case.input).encode())
                process.stdin.close()
            while not (await asyncio.wait([reading], timeout=0.2))[0]:
                if process.returncode is not None:  # something it left behind holds the pipes
                    await _end(process)
            output, log = reading.result()
            status = await process.wait()
        finally:
            await _end(process)
            reading.add_done_callback(lambda done: done.cancelled() or done.exception())
        if status != 0:
            ended = f"the command ended with status {status}"
            if status == _NOT_FOUND:
                ended += ": a program was not found"
            if said := log.decode(errors="replace").strip().splitlines()[-_LOGGED_LINES:]:
                self.log_once(f"{ended}: " + "\n".join(said))
                ended += f" {SEE_LOG}"
            raise GateError(ended) if status == _NOT_FOUND else CallFailed(ended)
        try:
            return Reply(output.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise CallFailed("the command's output is not UTF-8") from None


def _found(name: str, root: Path) -> str:
    """Windows would look beside this Python before PATH, not in `root`, and not for `npm.cmd`."""
    if sys.platform != "win32":
        return name
    return shutil.which(str(root.resolve() / name) if os.path.dirname(name) else name) or name


async def _end(process: Process) -> None:
    # Windows finds children only through a living parent, and soon reuses a dead one's number.
    is_gone = sys.platform == "win32" and process.returncode is not None
    (processes.forget if is_gone else processes.kill)(process.pid)
    # wait() also waits for the pipes, which a daemon in another session may hold open.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 2)


async def _read(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(processes.MAX_REPLY_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise CallFailed(f"the command printed over {processes.MAX_REPLY_BYTES // 2**20} MB")
