"""Rules about the run as a whole. Each is one function, listed in RULES."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from gate.config.schema import Config
from gate.core.errors import GateError, count, some
from gate.core.findings import Budget, Finding, budget_finding, warning
from gate.core.grades import GradedCase, all_runs, usual_repeats
from gate.verdict.accuracy import exact
from gate.verdict.prose import foreign_text
from gate.verdict.unanswered import refuse_errors

# A rule that cannot be applied raises GateError, and the run is not judged.
Rule: TypeAlias = Callable[[Config, Sequence[GradedCase]], Iterable[Finding]]


def errors_allowed(config: Config, cases: Sequence[GradedCase]) -> Iterator[Finding]:
    if unanswered := refuse_errors(cases, config.max_errors):
        yield warning(
            f"{count(len(unanswered), 'case')} with an error counted as failed, within "
            f"`max_errors`: {some(unanswered)}."
        )


def repeats_as_set(config: Config, cases: Sequence[GradedCase]) -> Iterator[Finding]:
    if (runs := usual_repeats(cases)) < config.repeats:
        yield warning(
            f"`repeats` is {config.repeats}, but this run has {runs} of each case, so a small drop "
            "is harder to tell from noise."
        )


def latency_budget(config: Config, cases: Sequence[GradedCase]) -> Iterator[Finding]:
    if (limit := config.budgets.p95_latency_ms) is not None:
        latencies = sorted(_measured(cases, "latency_ms"))
        # A call that ended in an error with no latency counts as slower than any other.
        rank = math.ceil(sum(len(case.runs) for case in cases) * 95 / 100)
        p95 = latencies[rank - 1] if rank <= len(latencies) else None
        yield budget_finding("p95_latency_ms", Budget(p95, limit, p95 is None or p95 > limit))


def cost_budget(config: Config, cases: Sequence[GradedCase]) -> Iterator[Finding]:
    if (limit := config.budgets.mean_cost) is not None:
        costs = _measured(cases, "cost")
        mean = sum(map(exact, costs)) / len(costs)
        yield budget_finding("mean_cost", Budget(float(mean), limit, mean > exact(limit)))


def _measured(cases: Sequence[GradedCase], key: str) -> list[float]:
    values = [value for _, run in all_runs(cases) if (value := getattr(run, key)) is not None]
    lacking = {c.id: None for c, r in all_runs(cases) if getattr(r, key) is None and not r.error}
    if lacking or not values:
        raise GateError(
            f"a budget needs `{key}` on every output, and these lack it: "
            f"{some(lacking) or 'all'}. Record it, or remove the budget."
        )
    return values


BUDGETS: list[Rule] = [latency_budget, cost_budget]
RULES: list[Rule] = [errors_allowed, repeats_as_set, foreign_text, *BUDGETS]
