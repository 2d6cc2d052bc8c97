"""Whole reports of varied scenarios, compared with those in kept/.

After a change that is meant to alter a report, run with REWRITE_KEPT=1 and review the diff.
"""

import json
import os
import re
from pathlib import Path

import pytest
import tickets

from gate import __version__

KEPT = Path(__file__).with_name("kept")


class Transcript:
    """Runs commands, and keeps what each printed and the reports that it wrote."""

    def __init__(self, repo):
        self.repo, self.parts = repo, []

    def gate(self, command):
        run = self.repo.gate(*command.split())
        self.parts.append(f"$ gate {command}\n{run.text}[exit {run.code}]\n")
        for name in re.findall(r"--(?:markdown|junit|json) (\S+)", command):
            report = self.repo.read(name).rstrip()
            if name.endswith(".json"):
                report = json.dumps(json.loads(report), indent=1)
            self.parts.append(f"$ cat {name}\n{report}\n")

    def check(self, flags=""):
        self.gate(f"check --outputs out.jsonl --markdown r.md {flags}".strip())

    def baseline(self):
        self.gate("baseline --outputs out.jsonl")

    def text(self):
        text = "\n".join(self.parts).replace("\r\n", "\n")
        if (self.repo.root / ".git").exists():
            for number, commit in enumerate(self.repo.git("rev-list", "--reverse", "HEAD").split()):
                text = re.sub(rf"\b{commit[:7]}[0-9a-f]*", f"commit{number + 1}", text)
        return text.replace(str(self.repo.root), ".").replace(__version__, "VERSION")


def label(repo, wanted, **extras):
    """Cases of the one field `label`. Each of `extras` gives a key's value for a case's number."""
    cases = [
        {"id": f"c{n}", "input": f"in {n}", "expected": {"label": value}}
        | {key: value_of(n) for key, value_of in extras.items()}
        for n, value in enumerate(wanted)
    ]
    repo.rows("cases.jsonl", cases)


def answer(repo, given, **extras):
    rows = [{"id": f"c{n}", "output": {"label": value}} | extras for n, value in enumerate(given)]
    repo.rows("out.jsonl", rows)


def passing(repo, show):
    repo.simple(20, wrong=range(5))
    show.baseline()
    show.check()
    repo.answers(20, [0])
    show.check()


def regression_with_causes(repo, show):
    tickets.regress(repo)
    show.check("--junit r.xml")


def records(repo, show):
    repo.config({"label": {"grader": "records", "fields": ["name", "price"]}})
    bolt, nut = {"name": "bolt", "price": 2}, {"name": "nut", "price": 1}
    label(repo, [[bolt, nut]] * 4)
    answer(repo, [[bolt, nut]] * 4)
    show.baseline()
    answer(repo, [[nut, bolt], [bolt], [bolt, nut | {"price": 7}], [bolt, nut, {"name": "tax"}]])
    show.check()


def sets(repo, show):
    repo.config({"label": {"grader": "set"}})
    label(repo, [["red", "blue"]] * 3)
    answer(repo, [["red", "blue"]] * 3)
    show.baseline()
    answer(repo, [["blue", "red"], ["red"], ["red", "blue", "green"]])
    show.check("--json r.json")


def tags_and_floors(repo, show):
    floors = {"min": 0.8, "min_by_tag": {"urgent": 0.9}, "min_recall": {"fraud": 0.5}}
    repo.config({"label": {"grader": "exact", **floors}})
    wanted = ["fraud"] * 3 + ["billing"] * 14 + ["login"] * 13
    label(repo, wanted, tags=lambda n: ["urgent"] * (n < 6))
    answer(repo, wanted[:27] + ["billing"] * 3)
    show.baseline()
    answer(repo, ["billing"] * 3 + wanted[3:])
    show.check()


def critical_case(repo, show):
    repo.simple(tolerance=0.2)
    label(repo, ["yes"] * 10, critical=lambda n: n == 4)
    show.baseline()
    repo.answers(10, [4])
    show.check()


def errors(repo, show):
    repo.simple(top={"max_errors": 1}, tolerance=0.1)
    show.baseline()
    rows = repo.read_rows("out.jsonl")
    for n in range(2):
        rows[n] = {"id": f"c{n}", "error": "HTTP 503: overloaded"}
        repo.rows("out.jsonl", rows)
        show.check()


def budgets(repo, show):
    repo.simple(top={"budgets": {"p95_latency_ms": 500, "mean_cost": 0.02}})
    answer(repo, ["yes"] * 10, latency_ms=300, cost=0.01)
    show.baseline()
    answer(repo, ["yes"] * 10, latency_ms=800, cost=0.015)
    show.check()


def repeats_and_noise(repo, show):
    repo.simple(40)
    repo.answers(40, [0, 1, 2], [0, 3, 4], [1, 3, 5])
    show.baseline()
    repo.answers(40, [0, 1, 2, 4], [0, 3, 5], [1, 2, 3])
    show.check()
    repo.answers(40, *[[0, 1, *range(10, 18)]] * 3)
    show.check()


def missed_values(repo, show):
    repo.config({"label": {"grader": "exact"}})
    wanted = [f"PO-{n}" for n in range(8)] + [None] * 22
    label(repo, wanted)
    answer(repo, wanted[:22] + ["PO-99"] * 8)
    show.baseline()
    answer(repo, [None] * 30)
    show.check()


def private_cases(repo, show):
    repo.config({"label": {"grader": "exact"}}, private=True)
    names = ["Ann Lee", "Bo Chen", "Cy Diaz", "Di Egan"]
    label(repo, names, input=lambda n: f"This is {names[n]}, on 555 010{n}.")
    answer(repo, names)
    show.baseline()
    answer(repo, ["Ann Leigh", *names[1:]])
    show.check("--junit r.xml")


def base_with_weakenings(repo, show):
    repo.simple(min=0.9)
    repo.baseline().expect(0)
    repo.commit()
    repo.simple(9, wrong=[0, 1], min=0.5, tolerance=0.1)
    show.baseline()
    show.check("--base main")
    show.check("--base main --accept-changes")


def corrected_labels(repo, show):
    repo.simple(wrong=[0, 1])
    repo.baseline().expect(0)
    repo.commit()
    label(repo, ["no"] * 2 + ["yes"] * 8)
    show.check()
    show.baseline()
    show.check("--base main")


def other_ways_to_record(repo, show):
    repo.simple(20, wrong=range(8))
    repo.baseline().expect(0)
    repo.cases(22)
    repo.answers(22, [0, 21])
    show.check()
    show.gate("baseline --outputs out.jsonl --new-only")
    show.gate("baseline --outputs out.jsonl --ratchet")
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    normalize: text")
    show.gate("baseline --regrade")
    show.gate("baseline --from-lock")


def compare(repo, show):
    tickets.regress(repo)
    show.gate("compare before.jsonl out.jsonl --markdown r.md")


def try_cases(repo, show):
    tickets.regress(repo)
    show.gate("try --case t0 t1 t9 --outputs out.jsonl")


def history(repo, show):
    repo.simple()
    for total, wrong in ((10, range(4)), (10, range(2)), (20, range(2))):
        repo.cases(total)
        repo.answers(total, wrong)
        repo.baseline().expect(0)
        repo.commit()
    show.gate("history")


SCENARIOS = [
    passing,
    regression_with_causes,
    records,
    sets,
    tags_and_floors,
    critical_case,
    errors,
    budgets,
    repeats_and_noise,
    missed_values,
    private_cases,
    base_with_weakenings,
    corrected_labels,
    other_ways_to_record,
    compare,
    try_cases,
    history,
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_reports_are_as_kept(repo, monkeypatch, scenario):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2025-03-04T12:00:00Z")
    scenario(repo, transcript := Transcript(repo))
    kept = KEPT / f"{scenario.__name__}.txt"
    if os.environ.get("REWRITE_KEPT"):
        kept.write_text(transcript.text(), encoding="utf-8")
    assert transcript.text() == kept.read_text(encoding="utf-8")
