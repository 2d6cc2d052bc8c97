"""Calling a Python function. It runs in a worker process, so a time-out can end it."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from gate.core.cases import Case
from gate.core.errors import CallFailed, GateError
from gate.core.strict_json import parse_json
from gate.runtime.workers import IMPORT_SECONDS, Worker, interpreter
from gate.systems.base import Caller, Reply


class PythonCaller(Caller):
    keeps_time = True

    def __init__(
        self,
        function: str,
        root: Path,
        timeout: float,
        variables: Mapping[str, str],
        on_file: Callable[[Path, bool], None],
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
            on_file=self.on_file,
        )
        try:
            await self._ask("load", timeout=IMPORT_SECONDS)
        except CallFailed as error:
            raise GateError(
                f"cannot load the system {self.function} ({error}). Modules are found in the "
                "folder of the thresholds file, and among the packages of "
                f"{interpreter()}; FIELDGATE_PYTHON names another Python. The Action's container "
                "has none of your packages: in a workflow, use fieldgate/host."
            ) from None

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
        closed = self.thread.submit(self.worker.close) if self.worker else None
        self.thread.shutdown(wait=False)
        if closed:
            await asyncio.shield(asyncio.wrap_future(closed))
