"""One field of a graded run, beside its record."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from gate.config.schema import FieldRule
from gate.core.grades import GradedCase, graded_for
from gate.core.lock import Lock, mean
from gate.verdict.accuracy import Passes, accuracy, below, exact, passes_of


class Moves(NamedTuple):
    broke: list[str]
    fixed: list[str]
    flaky: list[str]


@dataclass(frozen=True)
class Column:
    name: str
    rule: FieldRule
    cases: Sequence[GradedCase]  # those that expect the field
    passes: Passes
    recorded: Passes  # empty unless the lock has every one of the cases

    @classmethod
    def of(
        cls, name: str, rule: FieldRule, cases: Sequence[GradedCase], lock: Lock | None
    ) -> "Column":
        own = graded_for(cases, name)
        passes, recorded = passes_of(own, name), lock.passes(name) if lock else {}
        return cls(name, rule, own, passes, recorded if recorded.keys() >= passes.keys() else {})

    @cached_property
    def accuracy(self) -> Fraction:
        return accuracy(self.passes)

    @cached_property
    def with_reruns(self) -> Passes:
        """Reruns were chosen by looking, so no accuracy is taken from these."""
        name = self.name
        more = {
            case.id: [run.grades[name].credit for run in (*case.runs, *case.reruns)]
            for case in self.cases
            if case.reruns
        }
        return {**self.passes, **more} if more else self.passes

    @cached_property
    def moves(self) -> Moves:
        """A case is broken or fixed only if it is steady on both sides; else it is flaky."""
        broke, fixed, falls = [], [], {}
        for case_id, now in self.with_reruns.items():
            before = self.recorded.get(case_id, now)
            if before == now and len(now) == 1:
                continue
            if min(now) != max(now) or min(before) != max(before):
                falls[case_id] = mean(now) - mean(before)
            elif now[0] < before[0]:
                broke.append(case_id)
            elif now[0] > before[0]:
                fixed.append(case_id)
        return Moves(broke, fixed, sorted(falls, key=falls.__getitem__))

    @cached_property
    def is_inside_answer(self) -> bool:
        """Whether the lock keeps whole outputs, of which the field is one part."""
        return len({check.whole_output for check in self.rule.checks}) == 2

    @cached_property
    def failing(self) -> set[str]:
        return {case_id for case_id, credits in self.passes.items() if sum(credits) < len(credits)}

    def shortfall(self, share: Fraction) -> str | None:
        """How an accuracy falls short of the baseline, if it does."""
        baseline, tolerance = self.rule.baseline, self.rule.tolerance
        if baseline is None or share >= exact(baseline) - exact(tolerance):
            return None
        said = below(share, "the baseline", exact(baseline))
        return (
            f"{said} by more than the tolerance of {tolerance * 100:g} points"
            if tolerance
            else said
        )
