"""What `gate init` works out from the cases and, if there are any, the outputs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import TOOL_CALLS, WHOLE_OUTPUT, Case, Place
from gate.core.errors import GateError, short_list
from gate.core.values import MISSING, lookup
from gate.formats.cases import BARE_FIELD, parse_cases
from gate.formats.csv import heading
from gate.formats.folders import folder_rows, read_source
from gate.formats.keys import Record
from gate.formats.layout import Layout
from gate.formats.outputs import read_outputs
from gate.formats.presets import is_label_studio_task, is_run, is_tools_case, output_preset
from gate.formats.rows import raw_rows
from gate.graders.registry import grader_class
from gate.normalize.replies import answer_at, structured
from gate.normalize.tool_calls import label_as_calls, tool_calls
from gate.runtime.secrets import redactor
from gate.starter.column import Choice, Column, field_names, labels_of, snake
from gate.starter.from_cases import choose
from gate.starter.from_outputs import fit_to_answers, with_trial
from gate.starter.keys import find_case_keys, find_output_keys
from gate.starter.shapes import RARE, are_tool_calls, share_few_keys
from gate.starter.sources import Sample, find_paths, is_prediction_of
from gate.starter.trial import members, sample
from gate.starter.unlabelled import with_unlabelled
from gate.systems.stamps import Origin

_DOCUMENT_NAMES = ("document", "whole_document")
_INPUT_NAME = re.compile(r"context|passage|premise|hypothesis|(?:sentence|question)_?\d|tools")
_OUR_KEY = "in the cases it is read as Fieldgate's own key. To grade it, add it to `fields`"
_SECOND_INPUT = (
    "it looks like an input. If the system needs it, make `input` an object that holds all inputs"
)


class Plan(NamedTuple):
    """All that a drafted thresholds file will say, and the fields that it leaves out."""

    choices: Sequence[Choice]
    case_keys: Mapping[str, str] = {}
    output_keys: Mapping[str, str] = {}
    left_out: Mapping[str, str] = {}  # fields, each with the reason
    cases: int = 0


class _EvalSet(NamedTuple):
    path: Path
    layout: Layout
    cases: Mapping[str, Case]

    @classmethod
    def read(cls, path: Path, layout: Layout) -> "_EvalSet":
        return cls(path, layout, parse_cases(read_source(path), path, layout))

    def read_again(self, **settings: Any) -> "_EvalSet":
        return self.read(self.path, replace(self.layout, **settings))

    @property
    def expected(self) -> list[dict[str, Any]]:
        return [case.expected for case in self.cases.values()]

    @property
    def label_keys(self) -> list[str]:
        return list(dict.fromkeys(key for labels in self.expected for key in labels))

    @property
    def bare_fields(self) -> set[str]:
        return {name for case in self.cases.values() for name in case.bare_fields}

    def labels(self, field: str) -> list[Any]:
        return labels_of(field, self.expected)


class _Fields(NamedTuple):
    """The fields to draft, and the eval set as it reads with them."""

    eval_set: _EvalSet
    names: list[str]
    left_out: dict[str, str]  # other fields, each with the reason
    suggested: Sequence[Choice] = ()  # rules to try before those that the labels suggest


class _Answers(NamedTuple):
    """Where outputs hold each field that they answer, and a sample of them if any are recorded."""

    layout: Layout
    paths: dict[str, str]
    samples: Mapping[str, Sample] = {}


def make_plan(
    path: Path, outputs: Sequence[Path], encoding: str, from_model: Sequence[Choice] | None
) -> Plan:
    """The draft for the eval set at `path`. A model's fields take the place of its labels' keys."""
    if from_model is not None and not path.exists():
        return Plan(from_model)
    rows = folder_rows(path) if path.is_dir() else raw_rows(path, encoding)
    output_rows = [row for source in outputs for row in _output_rows(source, encoding)]
    case_keys = find_case_keys(rows, output_rows) if rows and not is_tools_case(rows[0]) else {}
    as_written = _EvalSet.read(path, Layout(encoding, case_keys=case_keys))
    if from_model is None:
        eval_set, names, left_out, suggested = _fields_in_labels(as_written, rows, output_rows)
    else:
        eval_set, names, left_out, suggested = _suggested_fields(as_written, from_model)

    if outputs and names:
        # One sheet may hold labels and answers.
        names = [n for n in names if not any(is_prediction_of(other, n) for other in names)]
        graded_keys = as_written.label_keys if eval_set.layout.free_names else names
        answers = _recorded_answers(eval_set, names, outputs, output_rows, graded_keys)
        left_out |= _unanswered(eval_set, names, answers)
    else:
        answers = _Answers(eval_set.layout, _likely_paths(eval_set, names))

    choices = [
        choose(_column(name, eval_set, answers), [c for c in suggested if c.field == name])
        for name in names
        if name in answers.paths
    ]
    if outputs and choices:
        # Read again, now that it is known which cells of a table hold lists.
        lists = {choice.field: grader_class(choice.options).takes_list for choice in choices}
        typed = _EvalSet.read(path, replace(answers.layout, fields=lists, sources=answers.paths))
        answers = answers._replace(samples=_samples(outputs, typed.cases, typed.layout))
    must_skip = bool(rows) and _has_cases_that_state_no_label(rows[0], eval_set)
    choices = [_finished(choice, eval_set, answers, must_skip) for choice in choices]
    return Plan(choices, case_keys, answers.layout.output_keys, left_out, len(eval_set.cases))


def _fields_in_labels(
    eval_set: _EvalSet, rows: Sequence[Record], output_rows: Sequence[Record]
) -> _Fields:
    """A field for each of the labels' keys, or one for them all if they are calls or documents."""
    case_keys = eval_set.layout.case_keys
    is_nested = bool(rows) and ("expected" in rows[0] or "expected" in case_keys)
    if is_nested and _are_calls(eval_set.expected):  # each label is one call
        eval_set = eval_set.read_again(fields={BARE_FIELD: False}, sources={BARE_FIELD: TOOL_CALLS})
    if share_few_keys(eval_set.expected):
        whole = _whole_document([*rows, *output_rows])
        eval_set = eval_set.read_again(fields={whole.field: False}, free_names=[whole.field])
        return _suggested_fields(eval_set, [whole])
    names = _field_names(eval_set)
    _refuse_mistyped_keys(eval_set, names)
    left_out = dict.fromkeys(_second_inputs(names, rows, case_keys), _SECOND_INPUT)
    return _Fields(eval_set, [name for name in names if name not in left_out], left_out)


def _suggested_fields(eval_set: _EvalSet, suggested: Sequence[Choice]) -> _Fields:
    """The fields of these rules, as far as the cases have labels for them."""
    names = [choice.field for choice in suggested]
    cases = {case_id: _respelled(case, names) for case_id, case in eval_set.cases.items()}
    eval_set = eval_set._replace(cases=cases)
    left_out = {name: "no case has a label for it" for name in names if not eval_set.labels(name)}
    return _Fields(eval_set, [name for name in names if name not in left_out], left_out, suggested)


def _field_names(eval_set: _EvalSet) -> list[str]:
    """The labels' keys and dotted paths. A tool call stays whole."""
    calls = _call_fields(eval_set, eval_set.label_keys)
    names = ((name.partition(".")[0], name) for name in field_names(eval_set.expected))
    return list(dict.fromkeys(key if key in calls else name for key, name in names))


def _whole_document(rows: Sequence[Record]) -> Choice:
    """One field for the whole label, under a name that no row uses."""
    taken = {heading(key) for row in rows for key in row}
    name = next((each for each in _DOCUMENT_NAMES if each not in taken), "whole_answer")
    why = "documents that share few keys, compared leaf by leaf"
    return Choice(name, {"grader": "document"}, why)


def _second_inputs(
    names: Sequence[str], rows: Sequence[Record], case_keys: Mapping[str, str]
) -> list[str]:
    """The keys of a flat file that are no labels, such as `hypothesis` beside `premise`."""
    if not rows or "input" not in case_keys or "expected" in case_keys:
        return []
    at_top = set(map(heading, rows[0]))
    inputs = [n for n in names if heading(n) in at_top and _INPUT_NAME.fullmatch(snake(n))]
    return inputs if len(inputs) < len(names) else []


def _call_fields(eval_set: _EvalSet, names: Sequence[str]) -> list[str]:
    """The fields whose labels are tool calls."""
    return [name for name in names if _are_calls(eval_set.labels(name))]


def _are_calls(labels: Sequence[Any]) -> bool:
    return are_tool_calls(
        [call for label in labels if label for call in members(label_as_calls(label))]
    )


def _likely_paths(eval_set: _EvalSet, names: Sequence[str]) -> dict[str, str]:
    """Each field's `from`, as far as the shape of its labels tells."""
    bare = eval_set.bare_fields
    paths = {name: WHOLE_OUTPUT if name in bare else name for name in names}
    return paths | dict.fromkeys(_call_fields(eval_set, names)[:1], TOOL_CALLS)


def _recorded_answers(
    eval_set: _EvalSet,
    names: Sequence[str],
    outputs: Sequence[Path],
    rows: Sequence[Record],
    graded_keys: Sequence[str],
) -> _Answers:
    """Where the outputs hold each field. Raises GateError if they hold none."""
    calls = _call_fields(eval_set, names)
    output_keys = _output_keys(outputs[0], rows, eval_set.cases, graded_keys)
    layout = replace(eval_set.layout, output_keys=output_keys, reads_tool_calls=bool(calls))
    samples = _samples(outputs, eval_set.cases, layout)
    if not (paths := _find_paths(names, calls, layout, list(samples.values()))):
        there = short_list(list(rows[0]) if rows else ["none"], 20)
        message = f"has no answers like the labels of {short_list(names)}. Its keys are: {there}."
        raise GateError(message, outputs[0])
    return _Answers(layout, paths, samples)


def _unanswered(eval_set: _EvalSet, names: Sequence[str], answers: _Answers) -> dict[str, str]:
    """The labels that get no field, each with the reason."""
    reasons = dict.fromkeys(names, "nothing in the outputs is like it")
    for key in ("tags", "critical"):  # if answers hold these too, they may be meant as fields
        is_used = any(getattr(case, key) for case in eval_set.cases.values())
        if is_used and any(key in answer for _, answer in answers.samples.values()):
            reasons[key] = _OUR_KEY
    return {name: reason for name, reason in reasons.items() if name not in answers.paths}


def _column(field: str, eval_set: _EvalSet, answers: _Answers) -> Column:
    """A field's labels, with the sampled answers to its cases."""
    path = answers.paths[field]
    needs_object = path not in (WHOLE_OUTPUT, TOOL_CALLS)
    pairs, unlabelled_answers, labels_without_object = [], [], []
    for expected, answer in answers.samples.values():
        label = lookup(expected, field)
        if needs_object and not _is_object(answer):
            labels_without_object.append(label)
        elif label is MISSING:
            unlabelled_answers.append(lookup(answer, path))
        else:
            pairs.append((label, lookup(answer, path)))
    if path == field and field in eval_set.bare_fields:
        labels_without_object = []  # such an output is itself the answer, and may be right
    labels = eval_set.labels(field)
    if path == TOOL_CALLS and _are_calls(labels):
        labels = [members(label_as_calls(label)) if label else label for label in labels]
        pairs = [(label_as_calls(label), answer) for label, answer in pairs]
    return Column(field, labels, pairs, unlabelled_answers, labels_without_object)


def _has_cases_that_state_no_label(first_row: Record, eval_set: _EvalSet) -> bool:
    """Whether another tool's cases lack the very place for a label, as a test with no `equals`."""
    # In Label Studio, an annotation that marks nothing says that there is nothing.
    is_annotated = is_label_studio_task(first_row)
    return is_tools_case(first_row) and not is_annotated and not all(eval_set.expected)


def _finished(choice: Choice, eval_set: _EvalSet, answers: _Answers, must_skip: bool) -> Choice:
    """The choice fitted to the answers, with its `from`, its `unlabelled` and its accuracy."""
    column = _column(choice.field, eval_set, answers)
    path = answers.paths[choice.field]
    choice = _with_source(fit_to_answers(choice, column), eval_set, answers)
    by_case = {case_id: lookup(answer, path) for case_id, (_, answer) in answers.samples.items()}
    choice = with_unlabelled(choice, list(eval_set.cases.values()), by_case, must_skip)
    return with_trial(choice, column)


def _with_source(choice: Choice, eval_set: _EvalSet, answers: _Answers) -> Choice:
    """The choice with its `from`, unless the field's name says it."""
    field = choice.field
    path = answers.paths[field]
    if path != field or (path == TOOL_CALLS and _call_fields(eval_set, [field])):
        choice = choice.with_options(**{"from": path})
    if path != field and not answers.samples:
        note = f"If your extractor returns an object with `{field}`, remove `from`."
        choice = choice._replace(note=note)
    return choice


def _output_rows(source: Path, encoding: str) -> list[Record]:
    """The rows of a file, or the objects in a folder's files, under their own keys."""
    if not source.is_dir():
        return raw_rows(source, encoding)
    contents = (row.get("output") for row in folder_rows(source, are_outputs=True))
    return [content for content in contents if isinstance(content, dict)]


def _output_keys(
    source: Path, rows: Sequence[Record], ids: Collection[str], fields: Collection[str]
) -> dict[str, str]:
    """The outputs' names for Fieldgate's keys. Another tool's rows need none."""
    if not rows or output_preset(rows[0]) or is_run(rows[0]):
        return {}
    keys = find_output_keys(rows, ids, fields)
    if not source.is_dir():
        return keys
    # A file's name is its id, and its keys are the answer's own unless one of them wraps that.
    is_wrapped = 2 * sum(keys.get("output") in row for row in rows) > len(rows)
    return {key: name for key, name in keys.items() if is_wrapped and key not in ("id", "repeat")}


def _find_paths(
    names: Sequence[str], calls: Sequence[str], layout: Layout, samples: Sequence[Sample]
) -> dict[str, str]:
    """Each field's `from`. `calls` are the fields whose labels are tool calls."""
    if layout.free_names:
        return dict.fromkeys(names, WHOLE_OUTPUT)
    objects = [(labels, answer) for labels, answer in samples if _is_object(answer)]
    paths = find_paths(names, [(labels, answer[WHOLE_OUTPUT]) for labels, answer in objects])
    if len(names) == 1 and 2 * len(objects) < len(samples):
        paths = {names[0]: WHOLE_OUTPUT}
    if calls and any(answer.get(TOOL_CALLS) not in ([], None) for _, answer in samples):
        paths[calls[0]] = TOOL_CALLS
    return paths


def _is_object(answer: dict[str, Any]) -> bool:
    return isinstance(answer[WHOLE_OUTPUT], dict)


def _refuse_mistyped_keys(eval_set: _EvalSet, names: Sequence[str]) -> None:
    """Read the cases with only the common keys as fields, so that a rare `catgory` is an error."""
    rare = max(1, len(eval_set.cases) * RARE)
    common = [name for name in names if len(eval_set.labels(name)) > rare]
    if 0 < len(common) < len(names):
        eval_set.read_again(fields=dict.fromkeys(common, False))


def _respelled(case: Case, names: Sequence[str]) -> Case:
    """The case with its labels under a model's names: a table's `DUEDAY` is `dueDay`."""
    spelled = {heading(name): name for name in names}
    labels = {spelled.get(heading(key), key): label for key, label in case.expected.items()}
    return case._replace(expected=labels | case.expected)


def _samples(files: Sequence[Path], cases: Mapping[str, Case], layout: Layout) -> dict[str, Sample]:
    """The labels and the first answer of each case that has one, by id."""
    origin = Origin(None, Path(), "Give the outputs of one system.")
    by_case = read_outputs(files, cases, cases, layout, origin).by_case
    redact = redactor()  # one answer of each field is shown
    firsts = [(cases[i], runs[0].output) for i, runs in by_case.items() if runs[0].error is None]
    return {
        case.id: (case.expected, _by_source(redact(structured(output), case), layout))
        for case, output in sample(firsts)
    }


def _by_source(reply: Any, layout: Layout) -> dict[str, Any]:
    """A reply as an object in which any `from` can be looked up."""
    sources = {WHOLE_OUTPUT: answer_at(Place(WHOLE_OUTPUT), reply)}
    if layout.reads_tool_calls and (calls := tool_calls(reply)) is not MISSING:
        sources[TOOL_CALLS] = calls
    return (reply if isinstance(reply, dict) else {}) | sources
