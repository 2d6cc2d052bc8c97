"""How often the verdict is red on a flaky extractor: `python -m benchmarks.noise [DATA] [LOCKS]`.

Each lock is recorded by `gate baseline` and put to `gate check` several times, with no options
but a pull request's `--base`. The extractor is a Python function that draws its answers at random.
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.timing import write_rows
from gate.commands.main import main as gate

Chance = np.random.Generator
Odds = np.ndarray  # each case's chance to pass each field

# With bursts, one run in ten has a spell in which 20 calls in a row fail half the time.
EXTRACTOR = """
import json, random

with open(WORLD) as file:
    world = json.load(file)
chance, spell = random.Random(world["seed"]), 0

def extract(case):
    global spell
    spell = 20 if world["bursts"] and chance.random() < 0.1 / len(world["odds"]) else spell - 1
    is_down = spell > 0 and chance.random() < 0.5
    passes = (chance.random() < odds and not is_down for odds in world["odds"][case])
    return dict(zip("abcd", passes))
"""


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


# Each change, how many times it is tried on one lock, and the check's arguments.
CHANGES: dict[str, tuple[Callable[[Odds, Chance], None], int, list[str]]] = {
    "No change": (partial(break_steady, 0), 4, []),
    "One broken": (partial(break_steady, 1), 1, []),
    "Thin drop": (thin_drop, 2, []),
    "No change, with a base": (partial(break_steady, 0), 2, ["--base", "HEAD"]),
}
COMMIT = "git init -q && git add . && git -c user.name=gate -c user.email=gate commit -qm Record"


def trials(world: Callable[[Chance], Odds], bursts: bool, seed: int) -> list[tuple[float, float]]:
    """For each change: the share of red checks, and their calls as a multiple of one run's."""
    chance = np.random.default_rng(seed)
    recorded = world(chance)
    names = "abcd"[: recorded.shape[1]]

    def run(odds: Odds, *words: str) -> int:
        state = {"odds": odds.tolist(), "bursts": bursts, "seed": int(chance.integers(2**62))}
        Path("../world.json").write_text(json.dumps(state))
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            code = gate(words)
        assert code in (0, 1), words
        return code

    def check(change: Callable[[Odds, Chance], None], words: list[str]) -> tuple[int, float]:
        change(odds := recorded.copy(), chance)
        code = run(odds, "check", "--json", "../result.json", *words)
        return code, json.loads(Path("../result.json").read_text())["calls"] / len(odds)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FIELDGATE_CACHE"] = "off"
        (root := Path(scratch) / "project").mkdir()
        with contextlib.chdir(root):
            Path("extractor.py").write_text(f"WORLD = {scratch + '/world.json'!r}{EXTRACTOR}")
            labels = dict.fromkeys(names, True)
            rows = ({"id": n, "input": n, "expected": labels} for n in range(len(recorded)))
            write_rows(Path("cases.jsonl"), rows)
            settings = {
                "eval_set": "cases.jsonl",
                "system": {"python": "extractor:extract", "concurrency": 1},
                "fields": {name: {"grader": "exact"} for name in names},
            }
            Path("thresholds.yaml").write_text(json.dumps(settings))
            run(recorded, "baseline")
            subprocess.run(COMMIT, shell=True, check=True)
            return [
                tuple(np.mean([check(change, words) for _ in range(times)], 0))
                for change, times, words in CHANGES.values()
            ]


def main(data: Path | None, locks: int) -> None:
    worlds = [("simulated", simulated, False), ("in bursts", simulated, True)]
    if data:
        worlds.append(("GPT-4o", partial(measured, data.resolve()), False))
    print(f"| Extractor | {' | '.join(CHANGES)} | Calls: no change | Calls: one broken |")
    print("|---|" + "--:|" * (len(CHANGES) + 2))
    with ProcessPoolExecutor() as pool:
        for title, world, bursts in worlds:
            means = np.mean(list(pool.map(partial(trials, world, bursts), range(locks))), 0)
            reds = " | ".join(f"{red:.1%}" for red, _ in means)
            print(f"| {title} | {reds} | {means[0][1]:.2f} | {means[1][1]:.2f} |", flush=True)


if __name__ == "__main__":
    folders = [Path(word) for word in sys.argv[1:] if not word.isdecimal()]
    main(next(iter(folders), None), next((int(w) for w in sys.argv[1:] if w.isdecimal()), 100))
