"""Reworded free text that newly fails, which may be the grader's error and not the system's.

The failures allowed are the 95th percentile of a beta-binomial count with mean 5% and concentration
40. A few false answers look just the same, so `unsure` is never a pass.
"""

from gate.core.grades import Credit, Grade
from gate.core.table import Evaluation, mean
from gate.verdict import statistics
from gate.verdict.change import Change, kept_answers

# The share of honest answers that the graders reject. It varies with the style of writing, as a
# beta distribution with this concentration does.
_ERROR_RATE = 0.05
_CONCENTRATION = 40


def allowed_failures(reworded: int) -> int:
    """How many of so many honest, reworded answers the grader's own error may fail."""
    return statistics.beta_binomial_quantile(
        reworded, _ERROR_RATE, _CONCENTRATION, 1 - statistics.ALPHA
    )


def is_doubtful(grade: Grade) -> bool:
    """Whether a model failed this text. A fault that is certain, as a wrong number is, scores 0."""
    return not grade.passed and grade.fault is not None and bool(grade.score)


def has_doubtful_failures(runs: Evaluation) -> bool:
    rows = (table[case_id] for table in runs.tables.values() for case_id in table.failing)
    return any(is_doubtful(grade) for row in rows for grade in row.grades)


def is_reworded(change: Change, case_id: str) -> bool:
    """Whether a case has an answer that is not on record. Without kept answers, any may be new."""
    recorded = kept_answers(change.name, change.rule, change.before[case_id])
    answers = change.with_reruns[case_id].distinct_answers
    return recorded is None or any(answer not in recorded for answer in answers)


def losses(change: Change) -> dict[str, Credit]:
    """By case, how much credit it has lost since the record."""
    table = change.with_reruns
    pairs = zip(table.ids, change.before.credits, table.credits, strict=False)
    return {i: mean(old) - mean(new) for i, old, new in pairs if mean(new) < mean(old)}


def may_be_grader_error(change: Change) -> bool:
    """Whether only reworded text fell, in doubtful ways, and no more often than the grader errs."""
    lost = losses(change)
    if not lost or change.cleared is not None or change.shortfall(change.before.accuracy):
        return False
    grades = (grade for case_id in lost for grade in change.with_reruns[case_id].grades)
    if not all(grade.passed or is_doubtful(grade) for grade in grades):
        return False
    reworded = {case_id for case_id in change.now.ids if is_reworded(change, case_id)}
    return lost.keys() <= reworded and sum(lost.values()) <= allowed_failures(len(reworded))
