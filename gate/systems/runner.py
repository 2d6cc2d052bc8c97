"""Putting cases to the system."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gate.concurrency import in_lanes
from gate.data import Case, Output
from gate.errors import CallFailed
from gate.progress import progress
from gate.redact import redactor
from gate.systems.base import Caller
from gate.systems.python import PythonCaller
from gate.systems.settings import System

Call = tuple[Case, int]  # a case and the number of the repeat


def run_system(
    system: System, calls: Sequence[Call], root: Path, on_output: Callable[[Output], None]
) -> None:
    """Hand each output, or error, to `on_output` as it arrives."""
    redact = redactor()

    async def lane(queue: Iterator[Call]) -> None:
        caller = PythonCaller(system.python, root)
        try:
            for case, repeat in queue:
                output = await _ask(caller, system, case, repeat)
                output.output, output.error = redact(output.output), redact(output.error)
                on_output(output)
                bar.update()
        finally:
            await caller.close()

    with progress("running", len(calls), "call") as bar:
        in_lanes(lane, calls, system.concurrency)


async def _ask(caller: Caller, system: System, case: Case, repeat: int) -> Output:
    await caller.prepare()
    started = time.perf_counter()
    try:
        reply = await asyncio.wait_for(caller.call(case.input), system.timeout)
    except TimeoutError:
        return Output(case.id, repeat, error=f"timed out after {system.timeout:g} s")
    except CallFailed as failure:
        return Output(case.id, repeat, error=str(failure))
    latency = round((time.perf_counter() - started) * 1000, 2)
    return Output(case.id, repeat, reply.output, latency_ms=latency, cost=reply.cost)
