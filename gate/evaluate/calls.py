"""Calling a system: no answer is paid for twice, errors are tried again, and cost has a limit."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.config.schema import System
from gate.core.cases import WHOLE, Case, Output, Stamp
from gate.core.errors import GateError, count
from gate.core.values import digest
from gate.formats.outputs import MAX_REPEATS
from gate.runtime.cache import cache_folder
from gate.systems.dependencies import Dependencies
from gate.systems.stamps import Origin

if TYPE_CHECKING:
    from gate.systems.runner import Runner

_FIRST_PAUSE = 0.05  # seconds before the cases that erred are called again; it then doubles
_LONGEST_PAUSE = 5
_KEPT_SECONDS = 24 * 60 * 60


@dataclass
class Spending:
    """The calls that one command has really made, to any system, and what they cost."""

    limit: float | None = None
    calls: int = 0
    cost: float | None = None  # None until an answer states its cost
    dearest: float = 0

    def add(self, output: Output) -> None:
        self.calls += 1
        if output.cost is not None:
            self.cost, self.dearest = (self.cost or 0) + output.cost, max(self.dearest, output.cost)
        elif self.limit is not None and output.error is None:
            raise GateError(
                "`max_cost` needs the cost of every answer. Give the system a `price` or a "
                "`cost_path`, or remove the budget."
            )

    def affordable(self, wanted: int) -> int:
        """How many of these calls to start now. Half of what is left allows for dearer ones."""
        if self.limit is None:
            return wanted
        if self.cost is None:
            return min(wanted, self.calls + 1)
        left = round((self.limit - self.cost) / self.dearest, 9) if self.dearest else 2 * wanted
        if left < 1:
            raise GateError(
                f"stopped after {count(self.calls, 'call')}, which cost {self.cost:.4g}: one more "
                f"could pass the `max_cost` of {self.limit:g}. Raise it, and run this again."
            )
        return max(1, int(left / 2))


class Calls:
    """A system's answers. None is paid for twice, and its workers start once."""

    def __init__(
        self,
        system: System,
        root: Path,
        cases: Mapping[str, Case],
        max_errors: int = 0,
        variables: Mapping[str, str] | None = None,
        own_files: Sequence[Path] = (),
        spending: Spending | None = None,
    ) -> None:
        """`own_files` are the gate's: no dependencies, even if the system reads them."""
        self.system, self.root, self.cases = system, root, cases
        self.dependencies = Dependencies(system, root, own_files)
        self.outputs: dict[tuple[str, int], Output] = {}  # by case and repeat
        self.spending = spending or Spending()
        self._max_errors, self._variables = max_errors, variables or {}
        self._runner: Runner | None = None
        self._journal: Callable[[Output], None] | None = None

    @cached_property
    def _stamp(self) -> Stamp:
        return Origin(self.system, self.root, "").own_stamp()

    @property
    def stamp(self) -> Stamp:
        return self._stamp._replace(file_hashes=self.dependencies.hashes)

    def answers(self, wanted: Sequence[tuple[str, int]]) -> list[Output]:
        """The outputs of these cases and repeats. A call that errs is made again later."""
        system, pending = self.system, [call for call in wanted if call not in self.outputs]
        # An endpoint's calls have had their `retries` already, each with its own pauses.
        rounds = min(1, system.retries) if system.http or system.chat else system.retries
        for number in range(1 + rounds):
            if number and pending:
                time.sleep(min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** (number - 1)))
            self._call(pending, keeps_errors=number == rounds)
            pending = [call for call in pending if call not in self.outputs]
        return [self.outputs[call] for call in wanted]

    def _call(self, calls: list[tuple[str, int]], keeps_errors: bool) -> None:
        def arrived(output: Output) -> None:
            if keeps_errors or output.error is None:
                self._add(output)
            self.spending.add(output)

        while calls:
            if self._runner is None:
                from gate.systems.runner import Runner

                on_file = self.dependencies.opened
                self._runner = Runner(
                    self.system, self.root, self._max_errors, self._variables, on_file
                )
            size = self.spending.affordable(len(calls))
            self._runner.run([(self.cases[i], repeat) for i, repeat in calls[:size]], arrived)
            calls = calls[size:]

    def _add(self, output: Output) -> None:
        self.outputs[output.id, output.repeat] = output
        self.dependencies.answered()
        if self._journal:
            self._journal(output)

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner:
            runner.close()

    @contextlib.contextmanager
    def recorded_in(
        self, path: Path, stamps: Mapping[str, object], kept: list[Output], earlier: Stamp | None
    ) -> Iterator[None]:
        """Write each answer to a file as it arrives. `earlier` is the stamp of the `kept` ones."""
        from gate.formats.journal import journal

        self.outputs |= {(output.id, output.repeat): output for output in kept}
        if kept and earlier:
            self.dependencies.inherit(earlier.file_hashes)
        with (
            journal(path, self.cases, stamps, self.dependencies, kept) as self._journal,
            contextlib.closing(self),  # a worker may use a file as it exits
        ):
            yield

    def kept_in(self, path: Path | None) -> contextlib.AbstractContextManager[Any]:
        """Use the answers that a file of the gate's own still holds, and add the new ones to it."""
        if path is None:
            return contextlib.closing(self)
        from gate.formats.journal import finished_calls

        kept, origin = [], Origin(self.system, self.root, "")
        with contextlib.suppress(GateError):
            kept = finished_calls(path, self.cases, MAX_REPEATS, WHOLE, origin)
        return self.recorded_in(path, self._stamp._asdict(), kept, origin.admitted)


@contextlib.contextmanager
def unfinished_calls(calls: Calls, key: object) -> Iterator[None]:
    """Keep the answers in the cache until the work is done, so that doing it again continues."""
    cache, path = cache_folder(calls.root), None
    with contextlib.suppress(OSError):  # the cache only saves calls
        if cache:
            (cache / "unfinished").mkdir(parents=True, exist_ok=True, mode=0o700)
            for file in (cache / "unfinished").iterdir():
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
            (file := cache / "unfinished" / f"{digest(key)}.jsonl").touch()
            path = file
    with calls.kept_in(path):
        if calls.outputs:
            kept = count(len(calls.outputs), "answer")
            print(f"Continuing with {kept} from a run that did not finish.", file=sys.stderr)
        yield
    if path:
        path.unlink(missing_ok=True)
