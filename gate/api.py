"""The Python API. Importing it costs nothing; the work is imported when it is asked for."""

import json
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from gate.core.result import Result

_File: TypeAlias = str | PathLike[str]


class Report:
    """The outcome of `check`. `str(report)` is the table that `gate check` prints."""

    def __init__(self, result: "Result") -> None:
        self._result = result

    @property
    def verdict(self) -> Literal["pass", "regression", "error"]:
        return self._result.verdict

    @property
    def accuracy(self) -> dict[str, float]:
        """Each field's accuracy. Empty if the gate could not judge."""
        return {name: field.accuracy for name, field in self._result.fields.items()}

    @property
    def unsure_fields(self) -> list[str]:
        """The fields that need a look. With any, the verdict is not `pass`."""
        return self._result.unsure_fields

    def to_dict(self) -> dict[str, Any]:
        """What `gate check --json` writes."""
        from gate.formats.results import format_result

        return dict(json.loads(b"".join(format_result(self._result))))

    def assert_passed(self) -> None:
        """Raise AssertionError, with the table, on a regression or an error."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        """Whether the gate passed, so that `assert gate.check()` cannot pass by accident."""
        return self.verdict == "pass"

    def __str__(self) -> str:
        from gate.reports.terminal import render_terminal

        return render_terminal(self._result)

    def __repr__(self) -> str:
        return f"<Report {str(self).splitlines()[0]}>"


def check(
    config: _File = "thresholds.yaml",
    *,
    outputs: _File | Iterable[_File] = (),
    repeats: int | None = None,
    base: str | None = None,
) -> Report:
    """Run the gate as `gate check` does. What cannot be judged is the verdict `error`."""
    from gate.guard.guard import git_base
    from gate.pipeline import check as stage
    from gate.reports.private import for_this_machine

    files = [outputs] if isinstance(outputs, str | PathLike) else outputs
    guard = None if base is None else git_base(Path(config), base)
    request = stage.Request(Path(config), list(map(Path, files)), repeats, base=guard)
    return Report(for_this_machine(stage.check(request)))
