"""The verdict on a graded run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gate.config.schema import Config
from gate.core.errors import GateError, some
from gate.core.findings import Finding, as_errors, warning
from gate.core.grades import GradedCase, all_runs
from gate.core.lock import Lock
from gate.core.result import FieldResult
from gate.core.values import to_json
from gate.verdict.baselines import with_merged_baselines
from gate.verdict.fields import judge_fields
from gate.verdict.rules import RULES

_FEWEST_CHURNED = 3
_HEAVY_CHURN = 0.02  # of a field's cases


class Decision(NamedTuple):
    """`fields` is empty if the run could not be judged."""

    fields: Mapping[str, FieldResult]
    findings: Sequence[Finding]
    untested: str | None = None

    def adding(self, *findings: Finding) -> "Decision":
        return self._replace(findings=[*self.findings, *findings])


def decide(config: Config, cases: Sequence[GradedCase], lock: Lock | None) -> Decision:
    try:
        findings = [finding for rule in RULES for finding in rule(config, cases)]
    except GateError as error:
        return Decision({}, as_errors(error.problems))
    config, outdated = with_merged_baselines(config, lock)
    findings += outdated
    fields = judge_fields(config.fields, cases, lock)
    if idle := [name for name, f in fields.items() if f.baseline == 0 and not f.accuracy]:
        findings.append(
            warning(f"No answer is right for {some(idle)}, so nothing is guarded there.")
        )
    return Decision(fields, [*findings, *_churn(config, fields), *_gained_keys(cases, lock)])


def _gained_keys(cases: Sequence[GradedCase], lock: Lock | None) -> Iterator[Finding]:
    if lock and lock.other_keys is not None:
        keys = {key for _, run in all_runs(cases) for key in run.other_keys}
        if gained := sorted(keys.difference(lock.other_keys)):
            names = some([to_json(key) for key in gained])
            yield warning(f"The outputs have gained keys that no field grades: {names}.")


def _churn(config: Config, fields: Mapping[str, FieldResult]) -> Iterator[Finding]:
    """Gains can hide any number of broken cases from the total."""
    for name, field in fields.items():
        broke, fixed = len(field.newly_failing), len(field.fixed)
        is_heavy = min(broke, fixed) >= max(_FEWEST_CHURNED, _HEAVY_CHURN * field.total)
        if is_heavy and field.status != "regressed":
            said = f"`{name}` passes, but {broke:,} cases broke while {fixed:,} were fixed."
            has_limit = config.fields[name].max_broken is not None
            yield warning(said if has_limit else f"{said} `max_broken` sets a limit to that.")
