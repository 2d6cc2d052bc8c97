"""Calling a system, so that no answer is paid for twice."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from gate.config.schema import System
from gate.core.cases import Case, Output, Stamp
from gate.core.errors import GateError
from gate.core.shards import WHOLE
from gate.systems.dependencies import Dependencies
from gate.systems.stamps import Origin


@dataclass
class Calls:
    system: System
    root: Path
    cases: Mapping[str, Case]
    max_errors: int
    variables: Mapping[str, str] = field(default_factory=dict)  # set for the system's processes
    own_files: Sequence[Path] = ()  # of the gate: no dependencies, even if the system reads them
    _done: dict[tuple[str, int], Output] = field(default_factory=dict)
    _record: Callable[[Output], None] | None = None

    @cached_property
    def dependencies(self) -> Dependencies:
        """The files that the answers so far depend on."""
        return Dependencies(self.system, self.root, self.own_files)

    def up_to(self, runs: Mapping[str, int]) -> dict[str, list[Output]]:
        """So many outputs of each of these cases. Only those that are new are asked for."""
        from gate.systems.runner import run_system

        # Case by case: a run cut short lacks cases, and cannot pass for one with fewer repeats.
        wanted = [(case_id, n) for case_id, total in runs.items() for n in range(total)]
        if new := [(self.cases[i], n) for i, n in wanted if (i, n) not in self._done]:
            run_system(
                self.system,
                new,
                self.root,
                self.max_errors,
                self._add,
                self.variables,
                self.dependencies.opened,
            )
        return {i: [self._done[i, n] for n in range(total)] for i, total in runs.items()}

    def _add(self, output: Output) -> None:
        self._done[output.id, output.repeat] = output
        self.dependencies.answered()
        if self._record:
            self._record(output)

    @contextlib.contextmanager
    def recorded_in(
        self, path: Path, stamps: Mapping[str, object], kept: list[Output], earlier: Stamp | None
    ) -> Iterator[None]:
        """`earlier` is the stamp of the `kept` answers."""
        from gate.formats.journal import journal

        self._done |= {(output.id, output.repeat): output for output in kept}
        if kept and earlier:
            self.dependencies.inherit(earlier.file_hashes)
        with journal(path, self.cases, stamps, self.dependencies, kept) as self._record:
            yield

    def kept_in(self, path: Path | None) -> contextlib.AbstractContextManager[None]:
        """Use the answers that a private file still holds, and add the new ones to it."""
        if path is None:
            return contextlib.nullcontext()
        from gate.formats.journal import finished_calls
        from gate.formats.outputs import MAX_REPEATS

        kept, origin = [], Origin(self.system, self.root, "")
        with contextlib.suppress(GateError):
            kept = finished_calls(path, self.cases, MAX_REPEATS, WHOLE, origin)
        stamp = Origin(self.system, self.root, "").own_stamp()
        return self.recorded_in(path, stamp._asdict(), kept, origin.admitted)
