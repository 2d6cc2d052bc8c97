"""The result as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from gate.core.errors import GateError, Problem
from gate.core.findings import (
    BaseCheck,
    Budget,
    Finding,
    as_errors,
    base_finding,
    budget_finding,
    note,
    warning,
)
from gate.core.result import FieldResult, Result, Verdict
from gate.formats.runs import RunRow, as_rows, from_rows, with_rows
from gate.runtime.disk import read_text

_AS_THEY_ARE = {each.name for each in fields(Result)} - {"findings", "cases", "checks"}


@dataclass(kw_only=True)
class _Stored:
    format: Literal[1] = 1
    verdict: Verdict
    fields: dict[str, FieldResult] = field(default_factory=dict)
    budgets: dict[str, Budget] = field(default_factory=dict)
    base: BaseCheck | None = None
    rules: list[Finding] = field(default_factory=list)  # those without a key of their own
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    config: str = "thresholds.yaml"
    command: str = "gate check"
    commit: str | None = None
    eval_set_sha256: str | None = None
    case_count: int = 0
    repeats: int = 1
    confirmed: bool = False
    mask_emails: bool = True
    version: str = ""
    private: bool = False
    untested: str | None = None
    reruns: list[RunRow] = field(default_factory=list)
    controls: list[RunRow] = field(default_factory=list)
    cases: list[RunRow] = field(default_factory=list)  # last, so that rows can be streamed


def _plain_parts(source: Result | _Stored) -> dict[str, Any]:
    return {name: getattr(source, name) for name in _AS_THEY_ARE}


def format_result(result: Result) -> Iterator[bytes]:
    """In chunks, since every run repeats its case's input."""
    stored = _Stored(
        verdict=result.verdict,
        budgets={f.name: f.detail for f in result.rulings if isinstance(f.detail, Budget)},
        base=result.base,
        rules=[finding for finding in result.rulings if finding.detail is None],
        errors=result.errors,
        warnings=result.warnings,
        notes=result.notes,
        reruns=list(as_rows(result.cases, "reruns")),
        controls=list(as_rows(result.cases, "controls")),
        **_plain_parts(result),
    )
    unused = None if stored.rules else {"rules"}
    yield TypeAdapter(_Stored).dump_json(stored, exclude=unused).removesuffix(b"]}")
    for number, row in enumerate(map(TypeAdapter(RunRow).dump_json, as_rows(result.cases))):
        yield b"," + row if number else row
    yield b"]}\n"


def read_result(path: Path) -> Result:
    try:
        stored = TypeAdapter(_Stored).validate_json(read_text(path))
        cases = with_rows(from_rows(stored.cases), "reruns", stored.reruns)
        cases = with_rows(cases, "controls", stored.controls)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its start"
        if where == "format":
            raise GateError("is a result from a newer Fieldgate. Upgrade.", path) from None
        raise _not_a_result(path, where) from None
    except ValueError:
        raise _not_a_result(path, "cases") from None
    findings = [
        *as_errors(stored.errors),
        *(budget_finding(name, budget) for name, budget in stored.budgets.items()),
        *stored.rules,
        *map(warning, stored.warnings),
        *map(note, stored.notes),
    ]
    if stored.base:
        findings.append(base_finding(stored.base))
    result = Result(findings=findings, cases=cases, **_plain_parts(stored))
    if result.verdict != stored.verdict:
        raise _not_a_result(path, "verdict")
    return result


def _not_a_result(path: Path, where: str) -> GateError:
    return GateError(f"is not a result of `gate check --json` (see {where}).", path)
