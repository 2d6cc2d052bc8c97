"""The sentences against_base a field, and against_base the run."""

from collections.abc import Mapping, Sequence

from gate.core.errors import count, short_list
from gate.core.result import Effect, FieldResult, Part, PathSlice, Result
from gate.core.values import percent, shorten
from gate.reports.view.figures import out_of, right_cases
from gate.verdict.statistics import ALPHA

_MUCH_LONGER = 1.3
_MOST_PATHS = 10


def field_lines(result: Result, field: FieldResult) -> list[str]:
    """Why a field has its status, and what else there is to know of it."""
    return [*status_lines(field), *detail_lines(result, field)]


def status_lines(field: FieldResult) -> list[str]:
    """Why a field has its status."""
    return [
        *field.reasons,
        *_scope_lines(field),
        *_rewording_lines(field),
        *_unlabelled_lines(field),
        *_noise_lines(field),
        *_base_lines(field),
        *_length_lines(field),
    ]


def detail_lines(result: Result, field: FieldResult) -> list[str]:
    """The figures behind a field's accuracy, which say nothing if every answer is right."""
    if field.accuracy == 1:
        return []
    kinds = ", ".join(count(n, kind) for kind, n in field.faults.items())
    return [
        *_gap_lines(field),
        *_record_lines(field, result.repeats),
        *_document_lines(field, result.repeats),
        *_member_lines(field),
        *([f"failures: {kinds}"] if kinds else []),
    ]


def broken_lines(field: FieldResult) -> list[str]:
    """A line on the newly failing cases, for a report that does not list them."""
    ids = [f"`{case_id}`" for case_id in field.newly_failing]
    return [f"{count(len(ids), 'newly failing case')} ({short_list(ids, 3)})"] if ids else []


def caveats(result: Result) -> list[str]:
    """What qualifies the verdict: that the change was not tested, or that the provider drifted."""
    untested = [result.untested] if result.untested else []
    return untested + drift_lines(result)


def drift_lines(result: Result) -> list[str]:
    """A line for each field that has cases which the base's system fails too, and what to do."""
    lines = [
        f"Drift in `{name}`: the base's system fails {count(len(field.drifted), 'case')} too "
        f"({short_list(field.drifted, 10)}), so they do not count against this change."
        for name, field in result.fields.items()
        if field.drifted
    ]
    advice = "The provider may have changed the model. Fix or record that on the base branch."
    return [*lines, advice] if lines else []


def notes(result: Result) -> list[str]:
    """What is worth knowing about the run, and bears on no verdict."""
    lines = []
    if anew := [f"`{name}`" for name, field in result.fields.items() if field.against_base]:
        lines.append(
            f"This change records {short_list(anew)} anew, so the figures are against the base's "
            "lock."
        )
    return [*lines, *_calls_made(result), *result.notes]


def suspect_labels(result: Result) -> list[str]:
    """A line on the result's labels that may be wrong, if it has any."""
    return label_note({name: field.suspect_labels for name, field in result.fields.items()})


def label_note(ids_by_field: Mapping[str, Sequence[str]]) -> list[str]:
    """A line that asks for a second look at these cases' labels, if there are any."""
    named = [f"`{name}` of {short_list(ids, 3)}" for name, ids in ids_by_field.items() if ids]
    if not named:
        return []
    lead = "Labels worth a second look, since every run gives the same other answer"
    more = "; and others" if len(named) > 3 else ""
    return [f"{lead}: {'; '.join(named[:3])}{more}."]


def sentence(line: str) -> str:
    """A line about a field, with a capital and a full stop."""
    return f"{line[:1].upper()}{line[1:]}."


def _scope_lines(field: FieldResult) -> list[str]:
    """Why the table and a reason may give different figures."""
    shared = field.against_base.shared.total if field.against_base else 0
    if not field.reasons or shared in (0, field.total):
        return []
    return [
        f"it is at {percent(field.accuracy)} on all {field.total:,} cases, but the table counts "
        f"only the {shared:,} that are the same on the base"
    ]


def _rewording_lines(field: FieldResult) -> list[str]:
    """What became of the reworded answers that the grader fails."""
    if field.status == "unsure":
        command = "gate accept" if "semantic" in field.graders else "gate baseline"
        return [
            "the answers that newly fail were reworded, and the grader may reject this many honest "
            f"ones by mistake. Read them, and if they are right, run `{command}`"
        ]
    if not field.cleared:
        return []
    ids = short_list([f"`{case_id}`" for case_id in field.cleared], 10)
    return [f"the judge cleared {count(len(field.cleared), 'case')} that the grader fails ({ids})"]


def _base_lines(field: FieldResult) -> list[str]:
    """What a change that recorded anew did to the cases, the labels and the grader."""
    if not (against_base := field.against_base):
        return []
    lines = [
        f"{count(part.total, f'{kind} case')}, counted apart: {_earned(part, field)}"
        for kind, part in (("added", against_base.added), ("edited", against_base.edited))
        if part.total
    ]
    if against_base.of_rules and against_base.of_answers:
        of_rules, of_answers = _effect(against_base.of_rules), _effect(against_base.of_answers)
        lines.append(f"the base's answers, with the new labels and grader: {of_rules}")
        lines.append(f"then with the new answers: {of_answers}")
    elif against_base.is_regraded:
        lines.append("the labels or grader changed too, and the base has no answers to regrade")
    return lines


def _earned(part: Part, field: FieldResult) -> str:
    if field.has_partial_credit:
        return f"a mean score of {percent(part.correct / part.total)}"
    return f"{out_of(part.correct, part.total)} right"


def _effect(effect: Effect) -> str:
    moves = f"{effect.broke} broke, {effect.fixed} fixed"
    return f"{percent(effect.before)} to {percent(effect.after)} ({moves})"


def _gap_lines(field: FieldResult) -> list[str]:
    """The failures, with missed and invented values counted apart from wrong ones."""
    gaps = {kind: gap for kind, gap in field.gaps.items() if kind != "unlabelled"}
    if not gaps:
        return []
    counts = []
    for kind, gap in gaps.items():
        was = "" if gap.before in (None, gap.now) else f" (was {gap.before:.4g})"
        counts.append(f"{gap.now:.4g} {kind}{was}")
    wrong = field.total - right_cases(field) - sum(gap.now for gap in gaps.values())
    return [f"values: {', '.join(counts)}, {max(0, round(wrong, 1)):.4g} wrong"]


def _unlabelled_lines(field: FieldResult) -> list[str]:
    gap = field.gaps.get("unlabelled")
    if gap is None or not gap.rose_in:
        return []
    return [
        f"newly answered: {short_list(gap.rose_in)}. If those answers are right, label the cases, "
        "or set `unlabelled: skip`"
    ]


def _record_lines(field: FieldResult, repeats: int) -> list[str]:
    if not (counts := field.records):
        return []
    shares = {name: counts.correct.get(name, 0) / n for name, n in counts.expected.items() if n}
    weakest = sorted(shares, key=shares.__getitem__)[:15]
    scope = " in all runs together" if repeats > 1 else ""
    return [
        f"records{scope}: {counts.right} right, {counts.wrong} wrong, {counts.missing} missing, "
        f"{counts.extra} extra",
        "subfields: " + ", ".join(f"`{name}` {percent(shares[name])}" for name in weakest),
    ]


def _document_lines(field: FieldResult, repeats: int) -> list[str]:
    if not (leaves := field.leaves):
        return []
    scope = " in all runs together" if repeats > 1 else ""
    lines = [
        f"leaves{scope}: {leaves.right} right, {leaves.wrong} wrong, {leaves.missed} missed, "
        f"{leaves.invented} invented",
        f"documents wholly right: {percent((field.wholly_right or 0) / field.total)}",
    ]
    faulty = [(path, scores) for path, scores in field.paths.items() if scores.accuracy < 1]
    # Those that fell come first, and then those that fail the most cases.
    faulty.sort(key=lambda pair: (not pair[1].fell_in, (pair[1].accuracy - 1) * pair[1].total))
    if faulty:
        weakest = [_path_accuracy(path, scores) for path, scores in faulty]
        lines.append(f"weakest paths: {short_list(weakest, _MOST_PATHS)}")
    return lines


def _path_accuracy(path: str, scores: PathSlice) -> str:
    name = shorten(path, 80).replace("`", "'")
    text = f"`{name}` {percent(scores.accuracy)}"
    if scores.before is None or scores.before == scores.accuracy:
        return text
    return f"{text} (was {percent(scores.before)})"


def _member_lines(field: FieldResult) -> list[str]:
    if not (scores := field.members):
        return []
    return [
        f"precision {percent(scores.precision)}, recall {percent(scores.recall)}, "
        f"F1 {percent(scores.f1)}"
    ]


def _length_lines(field: FieldResult) -> list[str]:
    if field.lengths is None:
        return []
    before, now = field.lengths
    if now < _MUCH_LONGER * before:
        return []
    growth = f"from {before:.0f} to {now:.0f} characters on average"
    if (field.change or 0) >= 0 or field.status == "noise":
        return [f"answers merely grew longer, {growth}, and are no less accurate"]
    return [f"answers grew longer, {growth}; length alone fails no case"]


def _noise_lines(field: FieldResult) -> list[str]:
    """How a drop fared in the noise test."""
    if field.paired_p_value is not None and field.status == "noise":
        chance = _p_value(field.paired_p_value)
        return [f"chance can explain this many more broken than fixed {chance}"]
    if field.noise_untested:
        return [f"not tested for noise: {field.noise_untested}"]
    if field.noise and field.status == "noise":
        if field.noise.is_of_reruns:
            return ["the drop did not hold when cases were run again"]
        return [f"run-to-run noise can explain this drop {_p_value(field.noise.p_value)}"]
    return []


def _p_value(value: float) -> str:
    strictness = "; the level is stricter when several fields are tested" if value <= ALPHA else ""
    return f"(p = {value:.2g}{strictness})"


def _calls_made(result: Result) -> list[str]:
    """What the check really spent, and on what."""
    runs, reruns, controls = result.runs, result.reruns, result.controls
    if result.calls is None or not runs.cases:
        return []
    if not result.calls:
        return ["This check made no calls: it used the answers of an earlier run on the same code."]
    cost = "" if result.cost is None else f", which cost {result.cost:.3g}"
    text = f"This check made {count(result.calls, 'call')}{cost}."
    if reruns.cases:
        text += f" It reran {count(len(reruns.cases), 'case')}, in {count(reruns.calls, 'run')}."
    if controls.cases:
        text += f" {count(len(controls.cases), 'case')} also went to the base's system."
    return [text]
