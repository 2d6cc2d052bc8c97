"""The cases to look at: as rows, in groups that share a cause, and as commands to run."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from gate.core.cases import SUPPORTED, VALID
from gate.core.result import BaseCheck, CauseKind, Result
from gate.core.table import Row
from gate.core.values import MISSING, as_text
from gate.graders.apply import LACKS_FIELD

NOTHING = "(nothing)"
_MOST_TO_ACCEPT = 10
_MOST_FIELDS_TO_ACCEPT = 5
_MISMATCH = re.compile(r"got .*, wanted (?P<wanted>.*?)(?: \((?P<remark>[^()]*)\))?", re.DOTALL)
_TYPES = ("text", "a list", "objects")


@dataclass(frozen=True)
class CaseRow:
    id: str
    critical: bool
    input: str
    wanted: str
    got: str
    reason: str
    tally: str
    was: str | None  # None if the lock keeps no answers

    @property
    def why(self) -> str:
        return beyond_the_values(self.reason, self.wanted, self.got)


def beyond_the_values(reason: str, wanted: str, got: str) -> str:
    """A reason, less what only repeats the wanted and the given answer."""
    if reason == LACKS_FIELD:
        return ""
    found = _MISMATCH.fullmatch(reason)
    if not found or (found["wanted"] in _TYPES and found["wanted"] != wanted):
        return reason
    if wanted.strip() == got.strip():
        return reason  # only its quotes tell "1" from 1
    return found["remark"] or ""


def to_fix(result: Result, name: str) -> tuple[str, list[str]]:
    """The cases to look at for a field, critical ones first, and what to call them."""
    field = result.fields[name]
    own = field.against_base.broke_own_lock if field.against_base else []
    rose = [i for kind, gap in field.gaps.items() if kind != "unlabelled" for i in gap.rose_in]
    fell = [i for path in field.paths.values() for i in path.fell_in]
    ids = list(dict.fromkeys([*field.critical_failures, *own, *field.newly_failing, *rose, *fell]))
    if field.status == "regressed" and not (field.in_lock and (ids or field.flaky)):
        return "failing", list(dict.fromkeys([*ids, *result.runs.table(name).failing]))
    return "newly failing" if len(ids) == len(field.newly_failing) else "failing", ids


def case_rows(result: Result, name: str, ids: Iterable[str]) -> list[CaseRow]:
    """Each case's worst run."""
    table = result.table(name)
    return [_case_row(result, table[i], name) for i in dict.fromkeys(ids) if i in table]


def _case_row(result: Result, row: Row, name: str) -> CaseRow:
    case, expected, (actual, grade) = result.runs.cases[row.id], row.label, row.worst
    is_choice = isinstance(expected, list) and isinstance(actual, str)
    return CaseRow(
        id=case.id,
        critical=case.critical,
        input=as_text(case.input),
        wanted=" OR ".join(map(as_text, expected or [[]])) if is_choice else as_text(expected),
        got=NOTHING if actual is MISSING else as_text(actual),
        reason=grade.reason,
        tally=_tally(result, row, name),
        was=_was(result, row, name),
    )


def _was(result: Result, row: Row, name: str) -> str | None:
    before = result.fields[name].before.get(row.id)
    if before is None or before.answers is None:
        return None
    return " OR ".join(map(as_text, before.answers)) or NOTHING


def _tally(result: Result, row: Row, name: str) -> str:
    """`failed 5 of 5 now, and passed 5 of 5 before`, for a case that has several runs."""
    now = [grade.passed for grade in row.grades]
    before = result.fields[name].before.get(row.id)
    if len(now) == 1 or before is None:
        return ""
    return (
        f"failed {now.count(False)} of {len(now)} now, and passed {before.credits.count(1)} of "
        f"{len(before.credits)} before"
    )


# Each {} takes one of the cause's names, which are users' text.
_WORDS: dict[tuple[CauseKind, int], str] = {
    ("ungraded", 0): "no answer or no grade",
    ("unreadable", 0): "the reply is not one whole JSON object",
    ("missing", 0): "the field is missing from the output",
    ("missing", 1): "the field is missing where null is wanted, which {} would forgive",
    ("swapped", 1): "the value is swapped with that of {}",
    ("blank", 0): "the answer is null or empty",
    ("unwanted", 0): "there is an answer where null or nothing is wanted",
    ("format", 1): "only case, punctuation or format differs, which {} would forgive",
    ("cut short", 0): "the answer is cut short",
    ("invention", 0): "the answer invents something",
    ("contradiction", 0): "the answer contradicts the input or a reference",
    ("omission", 0): "the answer misses the main point",
    ("missing records", 0): "records are missing",
    ("extra records", 0): "there are extra records",
    ("subfield", 1): "records have a wrong {}",
    ("confusion", 2): "{} is answered as {}",
    ("reason", 1): "the grader says {}",
}


@dataclass(frozen=True)
class Group:
    """Failures that share a cause."""

    words: str
    names: tuple[str, ...]
    ids: list[str]

    def worded(self, quote: Callable[[str], str] = str) -> str:
        return self.words.format(*map(quote, self.names))


@dataclass(frozen=True)
class Failures:
    kind: str  # what to call the cases
    ids: list[str]
    groups: list[Group]  # the largest first

    def outside(self, groups: list[Group]) -> list[str]:
        inside = {case_id for group in groups for case_id in group.ids}
        return [case_id for case_id in self.ids if case_id not in inside]


def usual_answer(result: Result, name: str, failed: Failures) -> tuple[str, int] | None:
    """One wrong answer that draws in cases of several classes, and how many."""
    if not result.fields[name].classes:
        return None
    answers = Counter(row.got for row in case_rows(result, name, failed.ids))
    bar = max(2, answers.total() / 5, *(len(group.ids) for group in failed.groups))
    return next((each for each in answers.most_common(1) if each[1] > bar), None)


def at_issue(result: Result) -> list[str]:
    """The fields to explain: those that regressed, and those recorded anew below the base's."""
    is_red = result.verdict == "regression"
    return [n for n, f in result.fields.items() if f.reasons or (is_red and f.causes)]


def failures(result: Result, name: str) -> Failures:
    field = result.fields[name]
    kind, ids = to_fix(result, name)
    if not ids and field.reasons:
        kind, ids = "flaky", field.flaky
    places = {case_id: place for place, case_id in enumerate(ids)}
    groups = []
    for cause in field.causes:
        own = sorted(places.keys() & cause.ids, key=places.__getitem__)
        words = _WORDS.get((cause.kind, len(cause.names)))
        if words and len(own) >= cause.fewest_cases:
            groups.append(Group(words, cause.names, own))
    return Failures(kind, ids, sorted(groups, key=lambda group: -len(group.ids)))


def commands(result: Result) -> list[tuple[str, str]]:
    """What to run next, each after the words that lead up to it."""
    found = [("reproduce with", result.command)]
    # Reports respell control characters, so such an id could not be pasted.
    if ids := [each for each in at_fault(result) if each.isprintable()][:3]:
        command = shlex.join(["gate", "try", *_option("--case", ids), *_sources(result.command)])
        found.append(("look closer with", command))
    return found


@dataclass(frozen=True)
class Artifact:
    """The reports that a workflow's run has uploaded."""

    repository: str
    run_id: str
    name: str


def accepting_commands(result: Result, artifact: Artifact | None) -> list[str]:
    """What fetches a red result, and then accepts the first of each field's failing answers."""
    if artifact and not result.private:  # the uploaded result of private cases has no answers
        folder = f"fieldgate-report/{artifact.run_id}"
        path = f"{folder}/result.json"
        words = ["--repo", artifact.repository, "--name", artifact.name, "--dir", folder]
        fetch = shlex.join(["gh", "run", "download", artifact.run_id, *words])
    else:
        path = "result.json"
        fetch = shlex.join(["gate", "check", *_sources(result.command), "--json", path])
    config = [] if result.config == "thresholds.yaml" else ["--config", result.config]
    accepts = []
    for name, field in result.fields.items():
        table = result.table(name)
        rows = (table[i] for i in to_fix(result, name)[1] if i in table) if field.reasons else ()
        ids = list(islice((row.id for row in rows if _can_be_accepted(row)), _MOST_TO_ACCEPT))
        if ids:
            words = [*config, "--result", path, *_option("--field", [name])]
            accepts.append(shlex.join(["gate", "accept", *words, *_option("--case", ids)]))
    return [fetch, *accepts[:_MOST_FIELDS_TO_ACCEPT]] if accepts else []


def _can_be_accepted(row: Row) -> bool:
    answer, grade = row.worst
    has_label = row.label not in (VALID, SUPPORTED)
    is_wrong = answer is not MISSING and grade.score is not None and grade.credit < 1
    return has_label and is_wrong


def _option(flag: str, values: list[str]) -> list[str]:
    """A flag with its values. One that reports would respell is left for the reader to fill in."""
    values = [each if each.isprintable() else "NAME" for each in values]
    if any(each.startswith("-") for each in values):
        return [f"{flag}={each}" for each in values]
    return [flag, *values]


def at_fault(result: Result) -> list[str]:
    """The cases that made a result red."""
    ids = []
    for name in (*result.regressed_fields, *result.unsure_fields):
        ids += to_fix(result, name)[1] or result.fields[name].flaky
    if result.verdict == "error":
        ids += result.all_runs.errors
    return list(dict.fromkeys(ids))


def _sources(command: str) -> list[str]:
    """A command's --config and --outputs, with their values."""
    try:
        words = shlex.split(command)
    except ValueError:  # a stored result may hold anything
        return []
    kept, flag = [], ""
    for word in words:
        flag = word if word.startswith("--") else flag
        kept += [word] if flag in ("--config", "--outputs") else []
    return kept


def accepting_option(base: BaseCheck) -> str:
    """What accepts these weakenings and no others."""
    return f"--accept-changes {base.id}".strip()  # an older result has no id


def recording_command(result: Result) -> str | None:
    """What accepts an intended drop. None if it is recorded already, or cannot be."""
    has_critical = any(field.critical_failures for field in result.fields.values())
    if not result.regressed_fields or result.is_weakened or has_critical:
        return None
    return shlex.join(["gate", "baseline", *_sources(result.command)])
