"""Branches that each re-record, and git's merge of them."""

import random
import subprocess

import pytest


class History:
    """The system is a folder with a file for each case that it gets wrong, so it merges too."""

    def __init__(self, repo, total, wrong):
        self.repo = repo
        repo.simple(total)
        repo.write(".gitignore", "")
        self.set_wrong(wrong)
        self.record()
        repo.git("rm", "-q", "--cached", "out.jsonl")
        repo.write(".gitignore", "r.*\nout.jsonl\n")
        repo.commit()

    @property
    def ids(self):
        return [row["id"] for row in self.repo.read_rows("cases.jsonl")]

    @property
    def wrong(self):
        return {path.name for path in self.repo.root.glob("wrong/*")}

    def set_wrong(self, ids):
        for name in self.wrong - set(ids):
            (self.repo.root / "wrong" / name).unlink()
        for name in ids:
            self.repo.write(f"wrong/{name}", name)

    def run(self, also_wrong=()):
        wrong = self.wrong | set(also_wrong)
        rows = [{"id": i, "output": {"label": "no" if i in wrong else "yes"}} for i in self.ids]
        self.repo.rows("out.jsonl", rows)
        return self.repo

    def record(self, *flags):
        self.run().baseline(*flags).expect(0)
        self.repo.commit()

    def merge(self, branch):
        try:
            self.repo.git("merge", "-q", "--no-edit", branch)
        except subprocess.CalledProcessError:
            self.repo.git("merge", "--abort")
            return False
        return True


def spaced(numbers):
    return {f"c{n}" for n in numbers}


@pytest.mark.parametrize("fixes", [True, False])
def test_a_baseline_that_a_merge_outdated_gives_way_to_the_lock(repo, fixes):
    sides = spaced(range(20, 30)), spaced(range(60, 70))
    start = sides[0] | sides[1] if fixes else spaced(range(80, 100))
    history = History(repo, 100, start)
    for name, side in zip("ab", sides, strict=True):
        repo.git("switch", "-qc", name, "main")
        history.set_wrong(start ^ side)
        history.record()
    assert history.merge("a")
    history.run().check().expect(0, "A merge has outdated", "100.0%" if fixes else "60.0%")
    history.run(["c0"]).check().expect(1)
    repo.gate("baseline", "--from-lock").expect(0)
    assert "outdated" not in history.run().check("--base", "HEAD").expect(0).text


def test_a_baseline_typed_by_hand_stands(repo):
    history = History(repo, 10, [])
    repo.edit("thresholds.yaml", "1.0", "0.8")
    assert "merge" not in history.run(["c0", "c1"]).check().expect(0).text


def change(history, chance, step, name):
    rows = history.repo.read_rows("cases.jsonl")
    flags = []
    if step == "add":
        rows.insert(chance.randrange(len(rows)), rows[0] | {"id": f"c{chance.randrange(40)}{name}"})
        flags = ["--new-only"]
    elif step == "remove":
        rows.remove(chance.choice(rows))
    elif step == "edit":
        chance.choice(rows)["input"] = name
    else:
        wrong = history.wrong & set(history.ids)
        right = set(history.ids) - wrong
        pools = {"fix": [wrong], "break": [right], "trade": [wrong, right]}[step]
        history.set_wrong(history.wrong ^ {chance.choice(sorted(pool)) for pool in pools})
    history.repo.rows("cases.jsonl", rows)
    history.record(*flags)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_clean_merge_the_verdict_is_earned(repo, seed):
    chance = random.Random(seed)
    history = History(repo, 40, spaced(chance.sample(range(40), 15)))
    merges = 0
    for turn in range(4):
        branches = [f"b{turn}{letter}" for letter in "xyz"]
        usual = chance.choice(["fix", "break"])  # equal changes to a baseline merge cleanly
        for name in branches:
            repo.git("switch", "-qc", name, "main")
            change(
                history,
                chance,
                chance.choice([usual] * 4 + ["add", "remove", "edit", "trade"]),
                name,
            )
        repo.git("switch", "-q", "main")
        for name in branches:
            if history.merge(name):
                merges += 1
                history.run().check("--base", "main").expect(0)
                victim = chance.choice(sorted(set(history.ids) - history.wrong))
                history.run([victim]).check().expect(1)
    assert merges > 4
