"""Calling a system: no answer is paid for twice, errors are tried again, and cost has a limit."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gate.config.schema import System
from gate.core.cases import UNSHARDED, Case, Output, Stamp
from gate.core.errors import GateError, count
from gate.core.values import digest
from gate.formats.outputs import MAX_REPEATS
from gate.runtime.cache import cache_folder
from gate.systems.dependencies import Dependencies
from gate.systems.stamps import Origin

if TYPE_CHECKING:
    from gate.systems.runner import Runner

_Call: TypeAlias = tuple[str, int]  # a case's id, and the number of the repeat

FIRST_PAUSE = 0.5  # seconds before the cases that erred are called again; it then doubles
_LONGEST_PAUSE = 30
# How many cases beyond `max_errors` may fail, with none answered, before the system counts as down.
_FAILURES_WHEN_DOWN = 20
_KEPT_SECONDS = 24 * 60 * 60


@dataclass
class Spending:
    """The calls that one command has really made, to any system, and what they cost."""

    limit: float | None = None
    calls: int = 0
    cost: float | None = None  # None until a reply states its cost
    dearest: float = 0  # the highest cost of one call

    def add(self, cost: float | None) -> None:
        """Count one call, and its cost if that is known."""
        self.calls += 1
        if cost is not None:
            self.cost = (self.cost or 0) + cost
            self.dearest = max(self.dearest, cost)

    def room_for(self, calls: int) -> int:
        """How many of so many calls may run at once, if each costs as much as the dearest yet."""
        if self.limit is None:
            return calls
        if not self.cost:  # nothing says yet what a call costs
            return 1
        return min(calls, int(round((self.limit - self.cost) / self.dearest, 9)))

    def require_room_for(self, calls: int) -> int:
        """The same as `room_for`, but raises GateError if not even one call may run."""
        if (room := self.room_for(calls)) < 1:
            raise GateError(
                f"stopped after {count(self.calls, 'call')}, which cost {self.cost:.4g}: one more "
                f"could pass the `max_cost` of {self.limit:g}. Raise it, and run this again."
            )
        return room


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
        self.system = system
        self.root = root
        self.cases = cases
        self.dependencies = Dependencies(system, root, own_files)
        self.outputs: dict[_Call, Output] = {}
        self.spending = spending or Spending()
        self._max_errors = max_errors
        self._variables = variables or {}
        self._journal: Callable[[Output], None] | None = None

    @cached_property
    def _stamp(self) -> Stamp:
        return Origin(self.system, self.root, "").own_stamp()

    @property
    def stamp(self) -> Stamp:
        """What identifies the system: its settings, and the files that it has read so far."""
        return self._stamp._replace(file_hashes=self.dependencies.hashes)

    def answers(self, wanted: Sequence[_Call]) -> list[Output]:
        """The outputs of these cases and repeats. A call that errs is made again later."""
        system = self.system
        pending = asked = [call for call in wanted if call not in self.outputs]
        # An endpoint's calls have had their `retries` already, each with its own pauses.
        is_endpoint = bool(system.http or system.chat)
        retries = min(1, system.retries) if is_endpoint else system.retries
        errors: list[Output] = []
        for attempt in range(1 + retries):
            if attempt and pending:
                time.sleep(min(_LONGEST_PAUSE, FIRST_PAUSE * 2 ** (attempt - 1)))
            errors, is_down = self._attempt(pending, may_be_down=len(pending) == len(asked))
            if is_down and (is_endpoint or attempt == retries):
                cases = len({each.id for each in errors})
                raise GateError(f"the first {cases} cases got no answer: {errors[-1].error}")
            pending = [call for call in pending if call not in self.outputs]
        for output in errors:
            self._add(output)
        return [self.outputs[call] for call in wanted]

    def _attempt(self, calls: list[_Call], may_be_down: bool) -> tuple[list[Output], bool]:
        """Make each call once. Returns the errors, and whether the system is down.

        If it is down, the remaining calls are not made, which saves a time-out for each.
        """
        errors: list[Output] = []
        answered_before = len(self.outputs)
        concurrency = self.system.concurrency

        def arrived(output: Output) -> None:
            self.spending.add(output.cost)
            if output.error is not None:
                errors.append(output)
                return
            self._add(output)
            if output.cost is None and self.spending.limit is not None:
                raise GateError(
                    "`max_cost` needs the cost of every answer. Give the system a `price` or a "
                    "`cost_path`, or remove the budget."
                )

        def is_down() -> bool:
            if not may_be_down or len(self.outputs) > answered_before:
                return False
            return len({each.id for each in errors}) > self._max_errors + _FAILURES_WHEN_DOWN

        def should_stop() -> bool:
            return is_down() or self.spending.room_for(concurrency) != at_once

        while calls and not is_down():
            at_once = self.spending.require_room_for(concurrency)
            jobs = [(self.cases[case_id], repeat) for case_id, repeat in calls]
            started = self._runner.run(jobs, arrived, at_once, should_stop)
            calls = calls[started:]
        return errors, is_down()

    @cached_property
    def _runner(self) -> "Runner":
        from gate.systems.runner import Runner  # asyncio is slow to import

        return Runner(self.system, self.root, self._variables, self.dependencies.opened)

    def _add(self, output: Output) -> None:
        self.outputs[output.id, output.repeat] = output
        self.dependencies.answered()
        if self._journal:
            self._journal(output)

    def close(self) -> None:
        if "_runner" in vars(self):  # a call was made
            self._runner.close()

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

        origin = Origin(self.system, self.root, "")
        kept = []
        with contextlib.suppress(GateError):
            kept = finished_calls(path, self.cases, MAX_REPEATS, UNSHARDED, origin)
        return self.recorded_in(path, self._stamp._asdict(), kept, origin.admitted)


@contextlib.contextmanager
def unfinished_calls(calls: Calls, key: object) -> Iterator[None]:
    """Keep the answers in the cache until the work is done, so that doing it again continues."""
    path = _unfinished_file(calls.root, key)
    with calls.kept_in(path):
        if calls.outputs:
            kept = count(len(calls.outputs), "answer")
            print(f"Continuing with {kept} from a run that did not finish.", file=sys.stderr)
        yield
    if path:
        path.unlink(missing_ok=True)


def _unfinished_file(root: Path, key: object) -> Path | None:
    """The cache's file for this work, or None if it cannot be written. Old ones are deleted."""
    cache = cache_folder(root)
    if cache is None:
        return None
    folder = cache / "unfinished"
    path = folder / f"{digest(key)}.jsonl"
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for file in folder.iterdir():
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
        path.touch()
    except OSError:  # the cache only saves calls
        return None
    return path
