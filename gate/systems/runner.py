"""Putting cases to the system."""

import asyncio
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from gate.config.schema import System
from gate.core.cases import Case, Output
from gate.core.errors import CallFailed, GateError
from gate.core.values import MISSING, lookup
from gate.normalize.replies import holds_rivals, structured
from gate.runtime.concurrency import in_lanes
from gate.runtime.http import Pace
from gate.runtime.progress import progress
from gate.runtime.secrets import mark_secret, note_env_files, redactor
from gate.systems.base import Caller
from gate.systems.placeholders import require_values

Call = tuple[Case, int]  # a case and the number of the repeat

_HOPELESS = 20


def run_system(
    system: System,
    calls: Sequence[Call],
    root: Path,
    max_errors: int,
    on_output: Callable[[Output], None],
    variables: Mapping[str, str],
    on_file: Callable[[Path, bool], None],
) -> None:
    """Hand each output, or error, to `on_output` as it arrives, masked and fit to store.

    `on_file` is told of each file that Python code opens, and whether for writing.
    """
    endpoint = system.http or system.chat
    mark_secret(secrets := endpoint.secrets() if endpoint else [])
    note_env_files(root)
    cases = {case.id: case for case, _ in calls}.values()
    new_caller = _callers(system, root, cases, variables, on_file)
    answered: set[str] = set()
    failed: set[str] = set()

    async def lane(queue: Iterator[Call]) -> None:
        caller = new_caller()
        try:
            for case, repeat in queue:
                output = await _ask(caller, system, case, repeat)
                redact = redactor(secrets)  # the call may have brought new ones to light
                if (masked := redact(output.output, case)) != output.output:
                    output = output._replace(output=masked, unmasked=output.output)
                output = output._replace(error=redact(output.error))
                on_output(output)
                bar.update()
                (answered if output.error is None else failed).add(case.id)
                # A system that is down should not cost a time-out for every case.
                if not answered and len(failed) > max_errors + _HOPELESS:
                    raise GateError(f"the first {len(failed)} cases got no answer: {output.error}")
        finally:
            await caller.close()

    try:
        with progress("running", len(calls), "call") as bar:
            in_lanes(lane, calls, system.concurrency)
    except GateError as error:
        raise GateError(redactor(secrets)(str(error))) from None


def _callers(
    system: System,
    root: Path,
    cases: Collection[Case],
    variables: Mapping[str, str],
    on_file: Callable[[Path, bool], None],
) -> Callable[[], Caller]:
    """What makes a lane's caller. A case that cannot be sent is found before any is paid for."""
    if system.python:
        from gate.systems.python import PythonCaller

        return partial(PythonCaller, system.python, root, system.timeout, variables, on_file)
    if system.command:
        from gate.systems.command import CommandCaller

        return partial(CommandCaller, system.command, root, variables)
    if system.http:
        from gate.systems.http import HttpCaller

        require_values(system.http.body, cases, "`body`")
        return partial(HttpCaller, system.http, system, Pace())
    from gate.systems.chat import ChatCaller
    from gate.systems.prompt import Prompt

    assert system.chat
    prompt = Prompt(system.chat, root)
    prompt.require_sendable(cases)
    return partial(ChatCaller, system.chat, prompt, system, Pace())


async def _ask(caller: Caller, system: System, case: Case, repeat: int) -> Output:
    await caller.prepare()
    answer, error, cost, seconds = MISSING, None, None, None
    started = time.perf_counter()
    try:
        async with asyncio.timeout(None if caller.keeps_time else system.timeout):
            answer, cost, seconds = await caller.call(case)
    except TimeoutError:
        error = f"timed out after {system.timeout:g} s"
    except CallFailed as failure:
        error = str(failure)
    else:
        answer = structured(answer)
        if system.cost_path and type(stated := lookup(answer, system.cost_path)) in (int, float):
            cost = stated if 0 <= stated < math.inf else None
        if system.output_path and not holds_rivals(answer):  # those are graded, as wrong
            answer = lookup(answer, system.output_path)
            if answer is MISSING:
                error = f"the reply has nothing at `output_path: {system.output_path}`"
    latency = round((seconds or time.perf_counter() - started) * 1000, 2)
    return Output(case.id, repeat, answer, error, latency, cost)
