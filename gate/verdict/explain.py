"""What the reports show of a field, once it is decided."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any

from gate.config.schema import FieldRule
from gate.core.grades import Grade, RecordCounts, total_leaves
from gate.core.result import Before, Confusion, FieldResult, GapCount, MemberScores, Noise, Pattern
from gate.core.table import Evaluation, FieldTable, or_missing
from gate.core.values import MISSING, as_fraction, digest, identity, show
from gate.graders import traits
from gate.verdict import statistics
from gate.verdict.causes import find_causes
from gate.verdict.change import CLEARED, Change, answers_by_run, kept_answers
from gate.verdict.decide import Decision, critical_failures, lost_to_drift
from gate.verdict.gaps import find_gaps, total
from gate.verdict.noise import NoiseTest, is_paired
from gate.verdict.paths import by_path
from gate.verdict.slices import by_class, by_tag, count_members

_WELL_ABOVE = Fraction(2, 100)  # the gain at which a higher baseline is suggested
_MOST_CONFUSIONS = 5


def explain(
    change: Change, decision: Decision, runs: Evaluation, in_full: bool = True
) -> FieldResult:
    """A field's figures, the cases that changed, and why they fail.

    `runs` has every field's runs and reruns, in which a swap between fields shows. Unless
    `in_full`, a field in which nothing moved gets only what a short report shows.
    """
    change = change.with_second_opinion
    adjusted = change.without_drift
    rule, now, test = change.rule, change.now, decision.test
    step = _step(change)
    moves = adjusted.moves
    in_full = in_full or bool(decision.reasons) or any(change.moves)
    before = _changed_cases(change) if in_full else {}
    members = count_members(change)
    paths = by_path(adjusted, decision.fallen_paths)
    is_partial = any(0 < credit < 1 for credits in now.tally for credit in credits)
    return FieldResult(
        status=decision.status,
        accuracy=float(now.accuracy),
        baseline=rule.baseline,
        total=len(now),
        correct=float(now.accuracy * len(now)),
        change=step,
        newly_failing=moves.broke,
        fixed=moves.fixed,
        flaky=moves.flaky,
        drifted=lost_to_drift(change),
        cleared=_cleared_cases(change),
        suspect_labels=suspect_labels(change),
        before=before,
        in_lock=bool(change.before),
        answers_in_lock=change.before.has_answers,
        graders=[check.grader for check in rule.checks],
        threshold=getattr(rule.checks[-1], "threshold", None),
        records=_count_records(change),
        members=MemberScores(members.precision, members.recall, members.f1) if members else None,
        leaves=total_leaves(each.leaves for each in paths.values()) if paths else None,
        paths=paths,
        has_partial_credit=is_partial,
        wholly_right=_wholly_right(now) if is_partial or paths else None,
        gaps=_count_gaps(adjusted, decision.risen_gaps),
        faults=_count_faults(change),
        lengths=_mean_lengths(change),
        interval=None if step is None else _interval(change, decision, step),
        noise=_noise(change, test),
        noise_untested=test.untested if adjusted.shortfall(now.accuracy) else None,
        paired_p_value=test.p_value if is_paired(change) else None,
        tags=by_tag(change) if in_full else {},
        classes=by_class(change) if in_full else {},
        critical_failures=critical_failures(change),
        reasons=list(decision.reasons),
        pattern=_find_pattern(change, moves.broke if change.before else now.failing),
        causes=find_causes(change, before, runs) if decision.reasons else [],
        suggested_baseline=_suggested_baseline(change, decision),
    )


def suspect_labels(change: Change) -> list[str]:
    """The cases in which every run, recorded ones too, gives one answer, and that answer fails."""
    table, before = change.with_reruns, change.before
    reads_label = [not check.whole_output for check in change.rule.checks]

    def is_against_label(grade: Grade) -> bool:
        return not grade.passed and grade.score is not None and reads_label[grade.check]

    suspects = []
    for case_id in change.now.failing:
        position = table.positions[case_id]
        has_passed_before = before and 1 in before.credits[position]
        if has_passed_before or not all(map(is_against_label, table.grades[position])):
            continue
        answers = list(table.answers[position] or ())
        if before and all(reads_label):
            answers += before.answers[position] or ()
        elif before:  # the lock keeps whole outputs
            answers += answers_by_run(change.name, change.rule, before[case_id])
        if _agree(answers):
            suspects.append(case_id)
    return suspects


def suspect_labels_on_record(name: str, rule: FieldRule, table: FieldTable) -> list[str]:
    """The same as `suspect_labels`, from a lock's own runs if it keeps their answers."""
    if rule.main_check.whole_output:
        return []
    suspects = []
    for case_id in table.failing:
        row = table[case_id]
        answers = answers_by_run(name, rule, row)
        if 1 not in row.credits and _agree(answers) and digest(answers[0]) != row.label:
            suspects.append(case_id)
    return suspects


def _step(change: Change) -> float | None:
    """The accuracy less the baseline; 0 if they differ only by the baseline's rounding."""
    if change.rule.baseline is None:
        return None
    baseline = as_fraction(change.rule.baseline)
    return 0.0 if change.now.as_baseline == baseline else float(change.now.accuracy - baseline)


def _suggested_baseline(change: Change, decision: Decision) -> float | None:
    """The field's accuracy, if that is well enough above its baseline to be worth recording."""
    # `gate baseline` asks no judge, so it would not record a gain that one has granted.
    if decision.status != "improved" or change.cleared:
        return None
    now = change.now
    gain = now.accuracy - as_fraction(change.rule.baseline or 0)
    return float(now.as_baseline) if gain >= max(_WELL_ABOVE, Fraction(2, len(now))) else None


def _noise(change: Change, test: NoiseTest) -> Noise | None:
    if test.p_value is None or is_paired(change):
        return None
    return Noise(test.p_value, change.before.usual_runs, is_of_reruns=not test.is_of_first_runs)


def _interval(change: Change, decision: Decision, step: float) -> tuple[float, float] | None:
    """The 95% interval of a drop, if the first runs' total decided it, and the two agree."""
    test, baseline = decision.test, change.rule.baseline or 0
    if not test.is_of_first_runs or change.drifted or not (test.drop or decision.status == "noise"):
        return None
    margin = statistics.margin(change.pairs)
    if (step + margin < 0) != bool(test.drop):
        return None
    return max(-baseline, step - margin), min(1 - baseline, step + margin)


def _cleared_cases(change: Change) -> list[str]:
    rows = change.with_reruns.select(change.cleared or ())
    return [row.id for row in rows if any(grade.reason == CLEARED for grade in row.grades)]


def _changed_cases(change: Change) -> dict[str, Before]:
    """What the lock holds for the cases whose grade or answer is not as it was."""
    moved = {case_id for ids in change.moves for case_id in ids}
    changed = {}
    cases = zip(change.before.ids, change.before.answers, change.now.answers, strict=False)
    for case_id, recorded, answers in cases:
        if case_id not in moved and (recorded is None or recorded == answers):
            continue
        row = change.before[case_id]
        old = kept_answers(change.name, change.rule, row)
        new = change.now[case_id].distinct_answers
        if case_id in moved or (old is not None and _differ(old, new)):
            changed[case_id] = Before(list(map(float, row.credits)), old)
    return changed


def _differ(old: list[Any], new: list[Any]) -> bool:
    return any(each not in old for each in new) or any(each not in new for each in old)


def _wholly_right(table: FieldTable) -> float:
    """How many cases have no fault at all, in an average run."""

    def is_right(grade: Grade) -> bool:
        return grade.credit == 1 and not grade.faulty_paths

    return sum(fmean(map(is_right, grades)) for grades in table.grades)


def _count_records(change: Change) -> RecordCounts | None:
    """The records of all runs together, if the field is graded record by record."""
    tallies = [grade.records for grades in change.now.grades for grade in grades if grade.records]
    if not tallies:
        return None
    expected: Counter[str] = Counter()
    correct: dict[str, float] = defaultdict(float)
    for tally in tallies:
        expected.update(tally.expected)
        for subfield in tally.expected:
            correct[subfield] += tally.correct[subfield]
    fates = ((tally.right, tally.wrong, tally.missing, tally.extra) for tally in tallies)
    right, wrong, missing, extra = map(sum, zip(*fates, strict=True))
    return RecordCounts(right, wrong, missing, extra, dict(expected), dict(correct))


def _count_gaps(change: Change, risen: Collection[str]) -> dict[str, GapCount]:
    """By kind, the gaps now and on record. `risen` has the kinds that really rose."""
    return {
        kind: GapCount(
            float(total(flags.now.values())),
            float(flags.totals[0]) if flags.before.keys() == flags.now.keys() else None,
            flags.risen if kind in risen else [],
        )
        for kind, flags in find_gaps(change).items()
    }


def _count_faults(change: Change) -> dict[str, int]:
    """Failing cases of free text, by the kind of fault in their worst run."""
    if not traits.is_free_text(change.rule.main_check):
        return {}
    faults = (change.with_reruns[case_id].worst[1].fault for case_id in change.now.failing)
    return dict(Counter(fault.kind for fault in faults if fault).most_common())


def _mean_lengths(change: Change) -> tuple[float, float] | None:
    """The mean lengths of the lock's free text and of the new one.

    They are in characters, since not every script has spaces.
    """

    def length(answers: Sequence[Any] | None) -> float:
        return fmean([len(each) for each in answers or () if isinstance(each, str)] or [0])

    if not traits.is_free_text(change.rule.main_check):
        return None
    pairs = [
        (length(kept_answers(change.name, change.rule, old)), length(new))
        for old, new in zip(change.before, change.now.answers, strict=False)
    ]
    pairs = [pair for pair in pairs if all(pair)]
    if not pairs:
        return None
    return fmean(old for old, _ in pairs), fmean(new for _, new in pairs)


def _find_pattern(change: Change, ids: Sequence[str]) -> Pattern | None:
    """What these failing cases have in common."""
    if not ids:
        return None
    pairs: Counter[tuple[str, str]] = Counter()
    if traits.is_categorical(change.rule.main_check):
        rows = map(change.with_reruns.__getitem__, ids)
        pairs.update((show(row.label), show(row.worst[0])) for row in rows)
    confusions = [Confusion(*pair, n) for pair, n in pairs.most_common(_MOST_CONFUSIONS)]
    for tag, tagged in Counter(tag for i in ids for tag in change.cases[i].tags).most_common(3):
        share = tagged / len(ids)
        usual = sum(tag in case.tags for case in change.cases.values()) / len(change.cases)
        # Worth a mention if most failures carry it, and far more often than cases at large do.
        if tagged >= 3 and share > 0.5 and share >= 1.5 * usual:
            return Pattern(len(ids), confusions, tag, tagged)
    return Pattern(len(ids), confusions)


def _agree(answers: Sequence[Any]) -> bool:
    """Whether there are several answers, and all are one and the same value."""
    if len(answers) < 2 or or_missing(answers[0]) is MISSING:
        return False
    return len(set(map(identity, answers))) == 1
