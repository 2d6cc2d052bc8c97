"""One graded answer, as the page's script shows it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict, get_args

from gate.core.grades import Fault, Grade, LeafCounts, path_below
from gate.core.values import MISSING, as_text, identity, lookup, score_text, to_json
from gate.graders import traits
from gate.graders.base import Grader, has_no_value, is_blank
from gate.graders.records import as_records
from gate.normalize.highlight import Marked, with_part
from gate.reports.view.cases import NOTHING, reason_without_values

Outcome = Literal["passed", "failed", "ungraded"]
Fate = Literal["right", "wrong", "missing", "extra"]
_RecordCell = str | tuple[str, str]  # a wrong one has what was wanted and what was given


class Line(NamedTuple):
    """One record of a list."""

    fate: Fate
    cells: list[_RecordCell]


class Lines(TypedDict):
    """A list of records as a table."""

    summary: str
    columns: list[str]
    rows: list[Line]


class Leaves(NamedTuple):
    """The values that a document has at one path."""

    path: str
    faults: str  # empty if all are right
    wanted: Marked
    got: Marked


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


def answer_view(grade: Grade, check: Grader, acceptable: list[Any], actual: Any) -> Answer:
    """An answer with its faults marked. `check` is the grader that gave the grade."""
    wanted, got = display(acceptable[0]), display(actual)
    answer = Answer(outcome=_outcome(grade))
    if got != wanted:
        answer["got"] = [got]
    if grade.score is not None and traits.has_scores(check):
        _add_score(answer, grade.score, getattr(check, "threshold", None))
    if grade.records and (lines := _records_table(grade, check, acceptable, actual)):
        answer["lines"] = lines
        answer["nearest"] = grade.paired.answer if grade.paired else 0
        return answer
    if grade.leaves and grade.faulty_paths and isinstance(actual, dict | list):
        answer["leaves"] = _leaves_table(grade.leaves, acceptable[0], actual)
    if grade.fault and grade.fault.clause:
        _mark_fault(answer, grade.fault, acceptable, got)
    elif answer["outcome"] == "failed" and actual is not MISSING:
        _mark_differences(answer, check, acceptable, actual)
    if reason := reason_without_values(grade.reason, wanted, got):
        answer["reason"] = reason
    return answer


def display(value: Any) -> str:
    """A value as text, with a line for each record. A blank one is JSON, so that it shows."""
    if value is MISSING:
        return NOTHING
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return "[" + ",\n ".join(map(to_json, value)) + "]"
    return to_json(value) if is_blank(value) else as_text(value)


def _outcome(grade: Grade) -> Outcome:
    if grade.score is None:
        return "ungraded"
    return "passed" if grade.passed else "failed"


def _add_score(answer: Answer, score: float, threshold: float | None) -> None:
    answer["score"] = score_text(score, threshold or 1)
    if threshold is not None:
        answer["threshold"] = threshold


def _mark_fault(answer: Answer, fault: Fault, acceptable: list[Any], got: str) -> None:
    answer["fault"] = ShownFault(kind=fault.kind, clause=fault.clause, evidence=fault.nearest)
    if fault.kind != "omission":
        answer["got"] = with_part(got, fault.clause)
    elif fault.clause in acceptable:
        answer["nearest"] = acceptable.index(fault.clause)


def _mark_differences(answer: Answer, check: Grader, acceptable: list[Any], actual: Any) -> None:
    """Mark where an answer differs from the nearest acceptable one."""
    if is_blank(actual) or all(map(is_blank, acceptable)):
        answer["got"] = ["", display(actual)]  # all of it
        return
    contrasts = {
        place: contrast
        for place, label in enumerate(acceptable)
        if not is_blank(label) and (contrast := traits.contrast(check, label, actual))
    }
    if contrasts:
        answer["nearest"] = nearest = min(contrasts, key=lambda place: contrasts[place].size)
        answer["wanted"], answer["got"] = contrasts[nearest]


# Lists of records


class _Pairing(NamedTuple):
    wanted: list[Any]
    # By a wanted record's place: that of the record given for it, and the subfields that differ.
    pairs: dict[int, tuple[int, list[str]]]


def _records_table(grade: Grade, check: Grader, acceptable: list[Any], actual: Any) -> Lines | None:
    """The wanted records beside those given, and then the extra ones. None if there are none."""
    got = as_records(actual)
    pairing = _pairing(grade, acceptable, actual)
    if pairing is None or not (pairing.wanted or got):
        return None
    objects = [record for record in (*pairing.wanted, *got) if isinstance(record, dict)]
    keys = dict.fromkeys(key for record in objects for key in record)
    columns = list(getattr(check, "fields", None) or keys) or [""]
    rows = _record_lines(pairing, got, columns)
    fates = Counter(row.fate for row in rows)
    summary = ", ".join(f"{fates[fate]} {fate}" for fate in get_args(Fate) if fates[fate])
    return Lines(summary=summary, columns=columns, rows=rows)


def _pairing(grade: Grade, acceptable: list[Any], actual: Any) -> _Pairing | None:
    """Which given record stands for each wanted one. None if the answer is no list of records."""
    if grade.paired:
        pairs = {place: (partner, wrong) for place, partner, wrong in grade.paired.pairs}
        return _Pairing(acceptable[grade.paired.answer], pairs)
    got = as_records(actual)
    if grade.passed:
        return _Pairing(got, {place: (place, []) for place in range(len(got))})
    wanted = as_records(acceptable[0])
    is_one_sided = not wanted or actual == []  # every record is extra, or every one is missing
    if is_one_sided and all(isinstance(record, dict) for record in (*wanted, *got)):
        return _Pairing(wanted, {})
    return None


def _record_lines(pairing: _Pairing, got: list[Any], columns: list[str]) -> list[Line]:
    lines = []
    for place, record in enumerate(pairing.wanted):
        if place not in pairing.pairs:
            lines.append(Line("missing", _record_cells(record, columns)))
            continue
        partner, wrong = pairing.pairs[place]
        cells = _record_cells(got[partner], columns)
        for name in set(wrong).intersection(columns):
            cells[columns.index(name)] = _wrong_cell(
                lookup(record, name), lookup(got[partner], name)
            )
        lines.append(Line("wrong" if wrong else "right", cells))
    partners = {partner for partner, _ in pairing.pairs.values()}
    extra = [record for place, record in enumerate(got) if place not in partners]
    return lines + [Line("extra", _record_cells(record, columns)) for record in extra]


def _record_cells(record: Any, columns: list[str]) -> list[_RecordCell]:
    if not isinstance(record, dict):
        return [f"{to_json(record)} (not an object)", *[""] * (len(columns) - 1)]
    return [_text(lookup(record, name)) for name in columns]


def _wrong_cell(wanted: Any, got: Any) -> tuple[str, str]:
    """Both values as text, or as JSON where nothing else would tell "1" from 1."""
    look_alike = _text(wanted).strip() == _text(got).strip()

    def write(value: Any) -> str:
        if value is MISSING:
            return NOTHING
        return to_json(value) if look_alike else as_text(value)

    return write(wanted), write(got)


def _text(value: Any) -> str:
    return "" if value is MISSING else as_text(value)


# Documents


def _leaves_table(counts: Mapping[str, LeafCounts], label: Any, actual: Any) -> list[Leaves]:
    """A row for each path of a document, with those at fault first."""
    wanted_by_path, got_by_path = _values_by_path(label), _values_by_path(actual)
    rows = []
    for path, tally in counts.items():
        wanted, got = wanted_by_path[path], got_by_path[path]
        fates = {"wrong": tally.wrong, "missed": tally.missed, "invented": tally.invented}
        faults = ", ".join(f"{n} {fate}" for fate, n in fates.items() if n)
        equal = Counter(map(identity, wanted)) & Counter(map(identity, got))
        # If fewer are equal than right, the grader forgave some, and the counts do not say which.
        if faults and equal.total() >= tally.right:
            rows.append(
                Leaves(path, faults, _mark_unequal(wanted, equal), _mark_unequal(got, equal))
            )
        else:
            rows.append(Leaves(path, faults, _unmarked(wanted), _unmarked(got)))
    return sorted(rows, key=lambda row: not row.faults)


def _values_by_path(document: Any) -> dict[str, list[Any]]:
    values = defaultdict(list)
    for path, value in _nodes(document, "."):
        values[path].append(value)
    return values


def _nodes(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Every object and leaf with its path. A list's members share the list's path."""
    if isinstance(value, list):
        for member in value:
            yield from _nodes(member, path)
    elif not has_no_value(value):
        yield path, value
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from _nodes(inner, path_below(path, key))


def _unmarked(values: list[Any]) -> Marked:
    return ["\n".join(map(as_text, values))]


def _mark_unequal(values: list[Any], equal: Counter[Hashable]) -> Marked:
    """A value to a line, marked unless it is among those that the other side has too."""
    stretches = [""]
    unused = equal.copy()
    for place, value in enumerate(values):
        if place:
            stretches[-1] += "\n"
        if unused[identity(value)]:
            unused[identity(value)] -= 1
            stretches[-1] += as_text(value)
        else:
            stretches += [as_text(value), ""]
    return stretches
