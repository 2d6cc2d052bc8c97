"""A grader is one file and one registration."""

import pytest

from gate.graders.registry import GRADERS

INITIALS = """
from fractions import Fraction
from typing import ClassVar

from gate.graders.base import Grader, scored


class Initials(Grader):
    takes_list: ClassVar[bool] = True

    def acceptable(self, expected):
        return [expected]

    def classes(self, value):
        return {word[0]: word[0] for word in value}

    def grade(self, items, context):
        found = [(self.classes(i.expected).keys(), self.classes(i.actual).keys()) for i in items]
        return [scored(Fraction(len(a & b), len(a | b)), None, "differs") for a, b in found]
"""


@pytest.fixture
def initials(repo, monkeypatch):
    repo.write("own_grader.py", INITIALS)
    monkeypatch.syspath_prepend(repo.root)
    monkeypatch.setitem(GRADERS, "initials", "own_grader:Initials")
    repo.write("cases.csv", "id,input,f\n" + "".join(f'{n},x,"ant, bee"\n' for n in range(4)))
    repo.rows("out.jsonl", [{"id": n, "output": {"f": ["ape", "bbBB"[n]]}} for n in range(4)])
    repo.config({"f": {"grader": "initials"}}, eval_set="cases.csv")
    repo.baseline().expect(0, "66.7%")
    return repo


def test_a_new_grader_gets_table_cells_slices_and_its_view(initials):
    classes = initials.check("--html", "r.html").expect(0).result["fields"]["f"]["classes"]
    assert {name: each["recall"] for name, each in classes.items()} == {"a": 1, "b": 0.5}
    assert "Scores of initials" in initials.read("r.html")
