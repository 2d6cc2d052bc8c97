"""Putting cases to the system."""

import asyncio
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate.config.schema import System
from gate.core.cases import Case, Output
from gate.core.errors import CallFailed, GateError
from gate.core.values import MISSING, lookup
from gate.normalize.completions import failure_in
from gate.normalize.replies import holds_two_answers, structured
from gate.runtime.concurrency import EventLoop
from gate.runtime.log import SEE_LOG, log_text, progress
from gate.runtime.secrets import mark_secret, note_env_files, redactor
from gate.runtime.workers import OnFile
from gate.systems.callers import Caller, CommandCaller, NodeCaller, PythonCaller, Reply
from gate.systems.prompt import Prompt, require_values

if TYPE_CHECKING:
    from gate.runtime.http import Pace

Call = tuple[Case, int]  # a case and the number of the repeat


class Runner:
    """Calls one system. Its workers, connections and pace last from `run` to `run`, until `close`.

    `variables` are added to the system's environment. `on_file` is told of each path that a
    worker uses, and how.
    """

    def __init__(
        self,
        system: System,
        root: Path,
        variables: Mapping[str, str],
        on_file: OnFile,
    ) -> None:
        self._system = system
        self._root = root
        self._variables = variables
        self._on_file = on_file
        self._loop: EventLoop | None = None
        self._idle: list[Caller] = []

    def run(
        self,
        calls: Sequence[Call],
        on_output: Callable[[Output], None],
        lanes: int,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> int:
        """Make the calls in order, `lanes` at a time, and return how many were made.

        `on_output` gets each output, or error, as it arrives, with secrets masked. Once
        `should_stop`, no further call starts. If anything raises, nothing is left running.
        """
        system = self._system
        endpoint = system.http or system.chat
        secrets = endpoint.secrets() if endpoint else []
        mark_secret(secrets)
        note_env_files(self._root)
        self._require_sendable({case.id: case for case, _ in calls}.values())
        made = 0

        async def lane(queue: Iterator[Call]) -> None:
            nonlocal made
            caller = self._idle.pop() if self._idle else self._new_caller()
            try:
                while not should_stop() and (call := next(queue, None)):
                    made += 1
                    case, repeat = call
                    output = await _ask(caller, system, case, repeat)
                    on_output(_masked(output, case, secrets))
                    bar.update()
            finally:
                self._idle.append(caller)

        self._loop = self._loop or EventLoop()
        try:
            with progress("running", len(calls), "call") as bar:
                self._loop.run(lane, calls, lanes)
        except BaseException as error:
            self.close()
            if isinstance(error, GateError):
                raise GateError(redactor(secrets)(str(error))) from None
            raise
        return made

    def close(self) -> None:
        """End the workers and connections. A later `run` starts new ones."""
        loop, callers = self._loop, self._idle
        self._loop, self._idle = None, []
        if loop:
            with closing(loop):
                loop.run(_close_each, callers, len(callers))

    def _require_sendable(self, cases: Collection[Case]) -> None:
        """Find a case that cannot be sent before any call is paid for."""
        if self._system.http:
            require_values(self._system.http.body, cases, "`body`")
        elif self._system.chat:
            self._prompt.require_sendable(cases)

    @cached_property
    def _prompt(self) -> Prompt:
        assert self._system.chat
        return Prompt(self._system.chat, self._root)

    @cached_property
    def _pace(self) -> "Pace":
        from gate.runtime.http import Pace

        return Pace()

    def _new_caller(self) -> Caller:
        system, root, variables = self._system, self._root, self._variables
        if system.python:
            return PythonCaller(system.python, root, system.timeout, variables, self._on_file)
        if system.node:
            return NodeCaller(system.node, root, system.timeout, variables, self._on_file)
        if system.command:
            return CommandCaller(system.command, root, variables)
        from gate.systems.http import ChatCaller, HttpCaller  # httpx is slow to import

        if system.http:
            return HttpCaller(system.http, system, self._pace)
        assert system.chat
        return ChatCaller(system.chat, self._prompt, system, self._pace)


async def _close_each(callers: Iterator[Caller]) -> None:
    for caller in callers:
        await caller.close()


def _masked(output: Output, case: Case, secrets: Sequence[str]) -> Output:
    redact = redactor(secrets)  # made for each call, which may have read new secrets
    if (masked := redact(output.output, case)) != output.output:
        output = output._replace(output=masked, unmasked=output.output)
    return output._replace(error=redact(output.error))


async def _ask(caller: Caller, system: System, case: Case, repeat: int) -> Output:
    """Make one call and time it. A failure becomes the output's error."""
    await caller.prepare()
    started = time.perf_counter()
    try:
        async with asyncio.timeout(None if caller.applies_timeout else system.timeout):
            reply = await caller.call(case)
    except TimeoutError:
        reply = Reply(MISSING, error=f"timed out after {system.timeout:g} s")
    except CallFailed as failure:
        reply = Reply(MISSING, error=str(failure))
    latency = round((reply.seconds or time.perf_counter() - started) * 1000, 2)
    if reply.error is None:
        reply = _unwrapped(reply, system)
    return Output(case.id, repeat, reply.output, reply.error, latency, reply.cost)


def _unwrapped(reply: Reply, system: System) -> Reply:
    """The reply with the answer and cost found at the system's paths, or with why it has none."""
    whole = structured(reply.output)
    cost = reply.cost
    if system.cost_path and type(stated := lookup(whole, system.cost_path)) in (int, float):
        cost = stated if 0 <= stated < math.inf else None
    if cause := failure_in(whole, system.output_path):
        log_text(cause)  # it may quote the provider
        return Reply(MISSING, cost, error=f"{cause.partition(': ')[0]} {SEE_LOG}")
    if not system.output_path or holds_two_answers(whole):  # those are graded, as wrong
        return Reply(whole, cost)
    if (answer := lookup(whole, system.output_path)) is MISSING:
        problem = f"the reply has nothing at `output_path: {system.output_path}`"
        return Reply(MISSING, cost, error=problem)
    return Reply(answer, cost)
