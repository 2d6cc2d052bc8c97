"""What went wrong with free text, and whether it only changed in length or language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from gate.config.schema import Config
from gate.core.findings import Finding, warning
from gate.core.grades import GradedCase, graded_for
from gate.core.lock import Lock
from gate.core.values import as_text
from gate.verdict.before import kept_answers
from gate.verdict.column import Column

_SAMPLE = 200


def count_faults(column: Column) -> dict[str, int]:
    """Failing cases, by the kind of fault in their worst run."""
    if not column.rule.main_check.free_text:
        return {}
    failing = (case for case in column.cases if case.id in column.failing)
    faults = (case.worst_run(column.name).grades[column.name].fault for case in failing)
    return dict(Counter(fault.kind for fault in faults if fault).most_common())


def mean_lengths(column: Column, lock: Lock | None) -> tuple[float, float] | None:
    """Of the lock's answers and of the new ones, in characters: not every script has spaces."""
    if not (lock and column.recorded and column.rule.main_check.free_text):
        return None
    name, pairs = column.name, []
    for case in column.cases:
        before = _length(kept_answers(column, lock.cases[case.id].fields[name]) or [])
        if before and (now := _length([run.actual.get(name) for run in case.runs])):
            pairs.append((before, now))
    return (fmean(each[0] for each in pairs), fmean(each[1] for each in pairs)) if pairs else None


def _length(answers: Sequence[Any]) -> float:
    return fmean([len(each) for each in answers if isinstance(each, str)] or [0])


def foreign_text(config: Config, cases: Sequence[GradedCase]) -> Iterator[Finding]:
    for name, rule in config.fields.items():
        if not any(check.assumes_english for check in rule.checks):
            continue
        from gate.normalize.language import plainly_not_english

        own = graded_for(cases, name)
        sample = own[:: 1 + len(own) // _SAMPLE]
        texts = ([case.input for case in sample], [case.runs[0].expected[name] for case in sample])
        if any(plainly_not_english(map(as_text, each)) for each in texts):
            yield warning(
                f"Cases of `{name}` are not in English, which its grader assumes. Set "
                "`multilingual: true` (in version 2), and run `gate baseline`."
            )
