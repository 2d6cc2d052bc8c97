"""Tables of credits, for testing the verdict's rules without files."""

from dataclasses import replace

from gate.config.schema import FieldRule
from gate.core.cases import Case
from gate.core.grades import Grade
from gate.core.table import FieldTable
from gate.verdict.change import Change

EXACT = FieldRule.model_validate({"grader": "exact"})


def table(credits, ids=None):
    """`credits` has a list of runs for each case. A right answer is "a", and any other "b"."""
    runs = {
        case_id: len(own)
        for case_id, own in zip(ids or map(str, range(len(credits))), credits, strict=True)
    }
    flat = [credit for own in credits for credit in own]
    grades = [Grade(x == 1, float(x), partial=None if x in (0, 1) else x) for x in flat]
    return FieldTable.of_runs(runs, ["a"] * len(flat), ["ba"[x == 1] for x in flat], grades)


def change(before, now, name="f", reruns=None, **rule):
    """Against a baseline recorded from `before`, if there is one. `reruns` is by case number."""
    recorded, new = table(before), table(now)
    figure = {"baseline": float(recorded.as_baseline)} if before else {}
    rule = EXACT.model_copy(update=figure | rule)
    cases = {case_id: Case(case_id, "", {}, ("all",)) for case_id in new.ids}
    found = Change(name, rule, new, recorded, cases)
    if reruns:
        return replace(found, reruns=table(list(reruns.values()), list(map(str, reruns))))
    return found
