"""A run as a whole: its errors, latency and cost, against their limits and their record.

The 95th percentile is by nearest rank. An error with no latency is slower than any answer.
"""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from statistics import fmean, median

from gate.config.schema import Budgets
from gate.core.errors import GateError, Problem, count, short_list
from gate.core.lock import Usage
from gate.core.result import Budget, Finding, budget_finding, note, warning
from gate.core.table import Evaluation
from gate.core.values import as_fraction, shorten

_KEPT_WITHIN = 1.5  # the factor by which a recorded figure may be off before it is replaced
_INSTANT = 100.0  # milliseconds; shorter times say more of the machine than of the system


def refuse_errors(errors: Mapping[str, str], max_errors: int) -> None:
    """Raise GateError if more cases have errors than `max_errors` allows."""
    if len(errors) > max_errors:
        remedy = f"`max_errors` allows {max_errors}. Fix the causes below, or raise it."
        raise explain_errors(errors, remedy)


def explain_errors(errors: Mapping[str, str], remedy: str) -> GateError:
    """An error that lists the commonest causes of these errors, each with its cases."""
    by_cause: dict[str, list[str]] = {}
    for case_id, cause in errors.items():
        by_cause.setdefault(shorten(cause, 400), []).append(case_id)
    commonest = sorted(by_cause.items(), key=lambda entry: -len(entry[1]))[:5]
    total = Problem(f"{count(len(errors), 'case')} could not be graded. {remedy}")
    return GateError.of(
        [total, *(Problem(f"{short_list(ids)}: {cause}") for cause, ids in commonest)]
    )


def budget_findings(budgets: Budgets, runs: Evaluation) -> Iterator[Finding]:
    """Whether each budget holds. One that cannot be measured raises GateError."""
    if (limit := budgets.p95_latency_ms) is not None:
        latencies = sorted(_measured(runs, "latency_ms"))
        rank = math.ceil(runs.calls * 95 / 100)
        p95 = latencies[rank - 1] if rank <= len(latencies) else None
        yield budget_finding("p95_latency_ms", Budget(p95, limit, p95 is None or p95 > limit))
    if (limit := budgets.mean_cost) is not None:
        costs = _measured(runs, "cost")
        mean = sum(map(as_fraction, costs)) / len(costs)
        yield budget_finding("mean_cost", Budget(float(mean), limit, mean > as_fraction(limit)))


def usage_to_record(runs: Evaluation, before: Usage) -> Usage:
    """The cost and latency for the lock: coarse figures, so that it seldom changes."""
    return Usage(*map(_coarse, _usage(runs), before))


def usage_findings(runs: Evaluation, before: Usage) -> Iterator[Finding]:
    """A warning for each figure that is far above its record, and a note for one far below."""
    if not any(before):
        return
    subjects = (("The mean cost of a call", "", 2), ("The median latency", " ms", 3))
    for (subject, unit, factor), now, was in zip(subjects, _usage(runs), before, strict=True):
        if now and was and max(now / was, was / now) >= factor:
            step = f"from {_figure(was)} to {_figure(now)}{unit}"
            if now > was:
                yield warning(f"{subject} rose {step}, {now / was:.0f} times as much.")
            else:
                yield note(f"{subject} fell {step}.")


def _measured(runs: Evaluation, key: str) -> list[float]:
    """The outputs' values of `key`. Raises GateError if an output that has no error lacks one."""
    outputs = list(runs.all_outputs())
    values = [value for each in outputs if (value := getattr(each, key)) is not None]
    lacking = {each.id: None for each in outputs if getattr(each, key) is None and not each.error}
    if lacking or not values:
        raise GateError(
            f"a budget needs `{key}` on every output, and these lack it: "
            f"{short_list(lacking) or 'all'}. Record it, or remove the budget."
        )
    return values


def _coarse(now: float | None, was: float | None) -> float | None:
    """The recorded figure if the new one is near it, or else the new one to two digits."""
    if now is None:
        return None
    if was and was / _KEPT_WITHIN < now < was * _KEPT_WITHIN:
        return was
    return float(f"{now:.1e}")


def _usage(runs: Evaluation) -> Usage:
    costs = [each.cost for each in runs.all_outputs() if each.cost is not None]
    times = [each.latency_ms for each in runs.all_outputs() if each.latency_ms is not None]
    return Usage(fmean(costs) if costs else None, max(median(times), _INSTANT) if times else None)


def _figure(amount: float) -> str:
    """An amount to two significant digits, with no exponent."""
    return f"{Decimal(f'{amount:.2g}'):,f}"
