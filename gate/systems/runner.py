"""Putting cases to the system."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gate.concurrency import in_lanes
from gate.data import Case, Output
from gate.errors import CallFailed, GateError
from gate.files.jsonl import structured
from gate.progress import progress
from gate.redact import redactor
from gate.remote.settings import values_in
from gate.systems.base import Caller
from gate.systems.settings import System
from gate.values import MISSING, lookup

Call = tuple[Case, int]  # a case and the number of the repeat

_HOPELESS = 20


def run_system(
    system: System,
    calls: Sequence[Call],
    root: Path,
    max_errors: int,
    on_output: Callable[[Output], None],
) -> None:
    """Hand each output, or error, to `on_output` as it arrives."""
    redact = redactor(_secrets(system))
    answered: set[str] = set()
    failed: set[str] = set()

    async def lane(queue: Iterator[Call]) -> None:
        caller = _caller(system, root)
        try:
            for case, repeat in queue:
                output = await _ask(caller, system, case, repeat)
                output.output, output.error = redact(output.output, case), redact(output.error)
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
        raise GateError(redact(str(error))) from None


def _caller(system: System, root: Path) -> Caller:
    if system.python:
        from gate.systems.python import PythonCaller

        return PythonCaller(system.python, root)
    if system.command:
        from gate.systems.command import CommandCaller

        return CommandCaller(system.command, root)
    if system.http:
        from gate.systems.http import HttpCaller

        return HttpCaller(system.http, system)
    from gate.systems.chat import ChatCaller

    assert system.chat
    return ChatCaller(system.chat, system, root)


def _secrets(system: System) -> list[str]:
    """Whatever is sent from the environment, under any name."""
    if system.http:
        texts = [system.http.url, *system.http.headers.values()]
        return [value for text in texts for value in values_in(text)]
    return [system.chat.api_key()] if system.chat else []


async def _ask(caller: Caller, system: System, case: Case, repeat: int) -> Output:
    await caller.prepare()
    output = Output(case.id, repeat)
    seconds = None
    started = time.perf_counter()
    try:
        async with asyncio.timeout(None if caller.keeps_time else system.timeout):
            answer, output.cost, seconds = await caller.call(case.input)
    except TimeoutError:
        output.error = f"timed out after {system.timeout:g} s"
    except CallFailed as failure:
        output.error = str(failure)
    else:
        output.output = answer = structured(answer)
        if system.cost_path and type(cost := lookup(answer, system.cost_path)) in (int, float):
            output.cost = cost if 0 <= cost < math.inf else None
        if system.output_path:
            output.output = lookup(answer, system.output_path)
            if output.output is MISSING:
                output.error = f"the reply has nothing at `output_path: {system.output_path}`"
    output.latency_ms = round((seconds or time.perf_counter() - started) * 1000, 2)
    return output
