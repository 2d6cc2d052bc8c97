"""How often the verdict is red on a flaky extractor: `python -m benchmarks.noise [DATA] [TRIALS]`.

Answers are drawn at random. Reruns and verdicts come from the gate's own code.
"""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gate.config.schema import Config
from gate.core.grades import Grade, GradedCase, Run
from gate.core.lock import CaseRecord, FieldRecord, Lock
from gate.verdict.accuracy import as_baseline
from gate.verdict.decide import decide
from gate.verdict.reruns import wanted_runs

GRADES = (Grade(False, 0.0), Grade(True, 1.0))
Chance = np.random.Generator
Odds = np.ndarray  # each case's chance to pass each field


class Rule(NamedTuple):
    recorded: int
    new: int = 1
    tolerance: float = 0
    confirm: bool = False


RULES = {
    "any drop fails": Rule(1),
    "2-point tolerance": Rule(1, tolerance=0.02),
    "5 recorded runs, 1 new": Rule(5),
    "5 recorded runs, 3 new": Rule(5, 3),
    "5 recorded runs, `confirm`": Rule(5, confirm=True),
}


def simulated(chance: Chance) -> Odds:
    """200 cases and 4 fields: a tenth are flaky, and 90% of the rest are right."""
    shape = (200, 4)
    is_flaky = chance.random(shape) < 0.1
    return np.where(is_flaky, chance.uniform(0.2, 0.95, shape), chance.random(shape) < 0.9)


@cache
def _pass_rates(data: Path) -> dict[str, list[float]]:
    tasks: dict[str, list[float]] = {}
    for row in map(json.loads, (data / "repeats/gpt-4o.jsonl").read_text().splitlines()):
        tasks.setdefault(row["task"], []).append(row["answers"].count(row["expected"]) / 5)
    return tasks


def measured(data: Path, chance: Chance) -> Odds:
    """One of the tasks, with each question's five real answers drawn from again."""
    tasks = list(_pass_rates(data).values())
    return np.array(tasks[chance.integers(len(tasks))])[:, None]


def break_steady(number: int, odds: Odds, chance: Chance) -> None:
    odds[chance.choice(np.flatnonzero(odds[:, 0] == 1), number, replace=False), 0] = 0


def thin_drop(odds: Odds, chance: Chance) -> None:
    """Every flaky case of one field passes half as often."""
    odds[odds[:, 0] < 1, 0] /= 2


CHANGES: dict[str, Callable[[Odds, Chance], None]] = {
    "No change": partial(break_steady, 0),
    **{f"{n} broken": partial(break_steady, n) for n in (2, 4, 8)},
    "Thin drop": thin_drop,
}


def one_pass(odds: Odds, chance: Chance, bursts: bool) -> list[list[bool]]:
    """With `bursts`, one pass in ten has a spell in which 20 cases in a row fail half the time."""
    passed = chance.random(odds.shape) < odds
    if bursts and chance.random() < 0.1:
        start = chance.integers(len(odds) - 20)
        passed[start : start + 20] &= chance.random((20, 1)) < 0.5
    return passed.tolist()


def trial(
    world: Callable[[Chance], Odds], bursts: bool, rule: Rule, change: str, seed: int
) -> tuple[bool, float]:
    """Whether the verdict is red, and the calls as a multiple of one run's."""
    chance = np.random.default_rng(seed)
    odds = world(chance)
    names = "abcd"[: odds.shape[1]]
    before = np.array([one_pass(odds, chance, bursts) for _ in range(rule.recorded)], dtype=int)
    lock = Lock()
    for n, passes in enumerate(before.transpose(1, 2, 0).tolist()):
        fields = {name: FieldRecord("", runs) for name, runs in zip(names, passes, strict=True)}
        lock.cases[str(n)] = CaseRecord("", False, fields)
    settings = {"grader": "rouge", "tolerance": rule.tolerance}
    rules = {n: settings | {"baseline": float(as_baseline(lock.passes(n)))} for n in names}
    config = Config.model_validate({"eval_set": "simulated", "fields": rules})

    CHANGES[change](odds, chance)
    now = [one_pass(odds, chance, bursts) for _ in range(5)]

    def runs(case_id: str, start: int, end: int) -> list[Run]:
        grades = ([GRADES[each] for each in now[n][int(case_id)]] for n in range(start, end))
        expected = dict.fromkeys(names, "")
        return [Run(0, dict(zip(names, each, strict=True)), expected, {}) for each in grades]

    cases = [GradedCase(i, "", (), False, runs(i, 0, rule.new)) for i in lock.cases]
    while rule.confirm and (wanted := wanted_runs(config, cases, lock)):
        cases = [
            c._replace(reruns=runs(c.id, 1, wanted[c.id])) if c.id in wanted else c for c in cases
        ]
    is_red = any(field.reasons for field in decide(config, cases, lock).fields.values())
    return is_red, sum(len(case.runs) + len(case.reruns) for case in cases) / len(cases)


def main(data: Path | None, trials: int) -> None:
    main_rules = dict(list(RULES.items())[2::2])
    worlds = [("simulated", simulated, False, RULES), ("in bursts", simulated, True, main_rules)]
    if data:
        worlds.append(("GPT-4o", partial(measured, data), False, main_rules))
    print(f"| Extractor | Rule | {' | '.join(CHANGES)} | Calls with no change |")
    print("|---|---|" + "--:|" * (len(CHANGES) + 1))
    with ProcessPoolExecutor() as pool:
        for title, world, bursts, rules in worlds:
            for name, rule in rules.items():
                each = (partial(trial, world, bursts, rule, change) for change in CHANGES)
                means = [
                    np.mean(list(pool.map(run, range(trials), chunksize=25)), 0) for run in each
                ]
                reds = " | ".join(f"{red:.1%}" for red, _ in means)
                print(f"| {title} | {name} | {reds} | {means[0][1]:.2f} |", flush=True)


if __name__ == "__main__":
    folders = [Path(word) for word in sys.argv[1:] if not word.isdecimal()]
    main(next(iter(folders), None), next((int(w) for w in sys.argv[1:] if w.isdecimal()), 1000))
