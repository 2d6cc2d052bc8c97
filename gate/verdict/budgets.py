"""Latency and cost against their budgets."""

import math
from collections.abc import Sequence

from gate.config import Budgets
from gate.data import Budget, CaseResult
from gate.errors import GateError, some
from gate.verdict.accuracy import exact


def judge_budgets(budgets: Budgets, results: Sequence[CaseResult]) -> dict[str, Budget]:
    found = {}
    if (limit := budgets.p95_latency_ms) is not None:
        latencies = sorted(_measured(results, "latency_ms"))
        p95 = latencies[math.ceil(len(latencies) * 95 / 100) - 1]
        found["p95_latency_ms"] = Budget(p95, limit, p95 > limit)
    if (limit := budgets.mean_cost) is not None:
        costs = _measured(results, "cost")
        mean = sum(map(exact, costs)) / len(costs)
        found["mean_cost"] = Budget(float(mean), limit, mean > exact(limit))
    return found


def _measured(results: Sequence[CaseResult], key: str) -> list[float]:
    values = [value for result in results if (value := getattr(result, key)) is not None]
    lacking = {r.id: None for r in results if getattr(r, key) is None and r.error is None}
    if lacking or not values:
        raise GateError(
            f"a budget needs `{key}` on every output, and these lack it: "
            f"{some(lacking) or 'all'}. Record it, or remove the budget."
        )
    return values
