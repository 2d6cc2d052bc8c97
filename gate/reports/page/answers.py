"""One graded answer, as the page's script shows it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from gate.core.grades import Fault, Grade, LeafCounts, path_below
from gate.core.values import MISSING, as_text, identity, lookup, score_text, to_json
from gate.graders import traits
from gate.graders.base import Grader, has_no_value, is_blank
from gate.graders.records import as_records
from gate.normalize.highlight import Marked, with_part
from gate.reports.view.cases import NOTHING, beyond_the_values

Fate = Literal["right", "wrong", "missing", "extra"]


class Line(NamedTuple):
    fate: Fate
    cells: list[str | tuple[str, str]]  # a wrong one has what was wanted and what was given


class Lines(TypedDict):
    summary: str
    columns: list[str]
    rows: list[Line]


def lines_of(grade: Grade, check: Grader, acceptable: list[Any], actual: Any) -> Lines | None:
    """None if the answer is no list of records."""
    got = as_records(actual)
    pairs: dict[int, tuple[int, list[str]]] = {}
    if grade.paired:
        wanted = acceptable[grade.paired.answer]
        pairs = {row: (column, wrong) for row, column, wrong in grade.paired.pairs}
    elif grade.passed:
        wanted, pairs = got, {place: (place, []) for place in range(len(got))}
    else:  # every line is missing, or every line is extra
        wanted = as_records(acceptable[0])
        is_one_sided = not wanted or actual == []
        if not (is_one_sided and all(isinstance(each, dict) for each in (*wanted, *got))):
            return None
    if not (wanted or got):
        return None
    keys = (key for record in (*wanted, *got) if isinstance(record, dict) for key in record)
    columns = list(getattr(check, "fields", None) or dict.fromkeys(keys)) or [""]

    def cells(record: Any) -> list[str | tuple[str, str]]:
        if not isinstance(record, dict):
            return [f"{to_json(record)} (not an object)", *[""] * (len(columns) - 1)]
        return [_text(lookup(record, name)) for name in columns]

    rows = []
    for place, record in enumerate(wanted):
        if place not in pairs:
            rows.append(Line("missing", cells(record)))
            continue
        column, wrong = pairs[place]
        own = cells(got[column])
        for name in set(wrong).intersection(columns):
            own[columns.index(name)] = _apart(lookup(record, name), lookup(got[column], name))
        rows.append(Line("wrong" if wrong else "right", own))
    met = {column for column, _ in pairs.values()}
    rows += [Line("extra", cells(record)) for n, record in enumerate(got) if n not in met]
    fates = Counter(row.fate for row in rows)
    order: tuple[Fate, ...] = ("right", "wrong", "missing", "extra")
    summary = ", ".join(f"{fates[fate]} {fate}" for fate in order if fates[fate])
    return Lines(summary=summary, columns=columns, rows=rows)


def _text(value: Any) -> str:
    return "" if value is MISSING else as_text(value)


def _apart(wanted: Any, got: Any) -> tuple[str, str]:
    """In quotes, where nothing else would tell "1" from 1."""
    is_alike = _text(wanted).strip() == _text(got).strip()
    written = to_json if is_alike else as_text
    ours, theirs = (NOTHING if each is MISSING else written(each) for each in (wanted, got))
    return ours, theirs


class Leaves(NamedTuple):
    """The values that a document has at one path."""

    path: str
    faults: str  # empty if all are right
    wanted: Marked
    got: Marked


def leaves_of(counts: Mapping[str, LeafCounts], label: Any, actual: Any) -> list[Leaves]:
    """Those at fault first."""
    sides: list[dict[str, list[Any]]] = [defaultdict(list), defaultdict(list)]
    for side, document in zip(sides, (label, actual), strict=True):
        for path, value in _nodes(document, "."):
            side[path].append(value)
    found = []
    for path, own in counts.items():
        wanted, got = (side[path] for side in sides)
        fates = {"wrong": own.wrong, "missed": own.missed, "invented": own.invented}
        faults = ", ".join(f"{n} {fate}" for fate, n in fates.items() if n)
        twins = Counter(map(identity, wanted)) & Counter(map(identity, got))
        # Otherwise the grader forgave some that differ, and the counts do not say which.
        is_marked = bool(faults) and twins.total() >= own.right
        shown = (_listed(values, twins if is_marked else None) for values in (wanted, got))
        found.append(Leaves(path, faults, *shown))
    return sorted(found, key=lambda each: not each.faults)


def _nodes(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):
        for member in value:
            yield from _nodes(member, path)
    elif not has_no_value(value):
        yield path, value
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield from _nodes(inner, path_below(path, key))


def _listed(values: list[Any], twins: Counter[Hashable] | None) -> Marked:
    """A value to a line. Given the `twins` on the other side, those without one are marked."""
    stretches, spare = [""], Counter(twins or ())
    for place, value in enumerate(values):
        stretches[-1] += "\n" if place else ""
        spare[identity(value)] -= 1
        if twins is None or spare[identity(value)] >= 0:
            stretches[-1] += as_text(value)
        else:
            stretches += [as_text(value), ""]
    return stretches


Outcome = Literal["passed", "failed", "ungraded"]


class ShownFault(TypedDict):
    kind: str
    clause: str
    evidence: str


class Answer(TypedDict):
    outcome: Outcome
    got: NotRequired[Marked]  # absent if it is the first acceptable answer, letter for letter
    nearest: NotRequired[int]  # which acceptable answer it is held against
    wanted: NotRequired[Marked]  # that one, if a part of it is marked
    score: NotRequired[str]
    threshold: NotRequired[float]
    reason: NotRequired[str]
    fault: NotRequired[ShownFault]
    lines: NotRequired[Lines]
    leaves: NotRequired[list[Leaves]]
    json: NotRequired[str | None]  # absent if it is the label, and None if there is no answer
    may_be_right: NotRequired[bool]  # whether another label would make it pass


def display(value: Any) -> str:
    if value is MISSING:
        return NOTHING
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return "[" + ",\n ".join(map(to_json, value)) + "]"
    return to_json(value) if is_blank(value) else as_text(value)


def outcome_of(grade: Grade) -> Outcome:
    return "ungraded" if grade.score is None else "passed" if grade.passed else "failed"


def describe(grade: Grade, check: Grader, acceptable: list[Any], actual: Any) -> Answer:
    """`check` is the one that gave the grade."""
    answer = Answer(outcome=outcome_of(grade))
    if (got := display(actual)) != display(acceptable[0]):
        answer["got"] = [got]
    if grade.score is not None and traits.has_scores(check):
        threshold = getattr(check, "threshold", None)
        answer["score"] = score_text(grade.score, threshold or 1)
        if threshold is not None:
            answer["threshold"] = threshold
    if grade.records and (lines := lines_of(grade, check, acceptable, actual)):
        answer["lines"] = lines
        answer["nearest"] = grade.paired.answer if grade.paired else 0
        return answer
    if grade.leaves and grade.faulty_paths and isinstance(actual, dict | list):
        answer["leaves"] = leaves_of(grade.leaves, acceptable[0], actual)
    if grade.fault and grade.fault.clause:
        _mark_fault(answer, grade.fault, acceptable, got)
    elif answer["outcome"] == "failed" and actual is not MISSING:
        if is_blank(actual) or all(map(is_blank, acceptable)):
            answer["got"] = ["", got]
        else:
            _mark_differences(answer, check, acceptable, actual)
    if reason := beyond_the_values(grade.reason, display(acceptable[0]), got):
        answer["reason"] = reason
    return answer


def _mark_fault(answer: Answer, fault: Fault, acceptable: list[Any], got: str) -> None:
    answer["fault"] = ShownFault(kind=fault.kind, clause=fault.clause, evidence=fault.nearest)
    if fault.kind != "omission":
        answer["got"] = with_part(got, fault.clause)
    elif fault.clause in acceptable:
        answer["nearest"] = acceptable.index(fault.clause)


def _mark_differences(answer: Answer, check: Grader, acceptable: list[Any], actual: Any) -> None:
    found = {
        place: contrast
        for place, each in enumerate(acceptable)
        if not is_blank(each) and (contrast := traits.contrast(check, each, actual))
    }
    if found:
        answer["nearest"] = nearest = min(found, key=lambda place: found[place].size)
        answer["wanted"], answer["got"] = found[nearest]
