"""What `gate init` works out from the cases and, if there are any, the outputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gate.core.cases import TOOL_CALLS, WHOLE_OUTPUT, Case, Place
from gate.core.errors import GateError, some
from gate.core.values import MISSING, lookup
from gate.formats.cases import parse_cases
from gate.formats.csv import heading
from gate.formats.folders import folder_rows, read_source
from gate.formats.keys import Record
from gate.formats.layout import Layout
from gate.formats.outputs import read_outputs
from gate.formats.presets import is_run, is_tools_case, output_preset
from gate.formats.rows import raw_rows
from gate.graders.registry import grader_class
from gate.normalize.replies import answer_at, structured, tool_calls
from gate.runtime.secrets import redactor
from gate.starter.from_cases import Choice, Column, choose, field_names, labels_of
from gate.starter.from_outputs import fit_to_answers
from gate.starter.keys import Sample, find_case_keys, find_output_keys, find_paths, is_prediction_of
from gate.starter.shapes import RARE, are_tool_calls, share_few_keys
from gate.starter.trial import members, sample
from gate.starter.unlabelled import with_unlabelled
from gate.systems.stamps import Origin

_DOCUMENT_NAMES = ("document", "whole_document")
_OUR_KEY = "in the cases it is read as Fieldgate's own key. To grade it, add it to `fields`"


class Plan(NamedTuple):
    choices: Sequence[Choice]
    case_keys: Mapping[str, str] = {}
    output_keys: Mapping[str, str] = {}
    left_out: Mapping[str, str] = {}  # fields, each with the reason
    cases: int = 0


def make_plan(
    path: Path, outputs: Sequence[Path], encoding: str, given: Sequence[Choice] | None
) -> Plan:
    """`given` are the fields of a schema, which take the place of those in the cases."""
    if given is not None and not path.exists():
        return Plan(given)
    rows = folder_rows(path) if path.is_dir() else raw_rows(path, encoding)
    answers = [row for source in outputs for row in _output_rows(source, encoding)]
    case_keys = find_case_keys(rows, answers) if rows and not is_tools_case(rows[0]) else {}
    layout = Layout(encoding, case_keys=case_keys)
    cases = parse_cases(read_source(path), path, layout)
    label_keys = list({key: None for case in cases.values() for key in case.expected})
    if given is None and share_few_keys([case.expected for case in cases.values()]):
        taken = {heading(key) for row in (*rows, *answers) for key in row}
        name = next((each for each in _DOCUMENT_NAMES if each not in taken), "whole_answer")
        why = "documents that share few keys, compared leaf by leaf"
        given = [Choice(name, {"grader": "document"}, why)]
        layout = replace(layout, fields={name: False}, free_names=[name])
        cases = parse_cases(read_source(path), path, layout)
    if given is None:
        names = list(field_names([case.expected for case in cases.values()]))
        _refuse_mistyped_keys(path, layout, names, cases)
    else:
        names = [choice.field for choice in given]
        cases = {i: _respelled(case, names) for i, case in cases.items()}
    every = list(cases.values())
    labels = {name: labels_of(name, [case.expected for case in every]) for name in names}
    left_out = {name: "no case has a label for it" for name in names if not labels[name]}
    names = [name for name in names if labels[name]]

    # Where the labels' shape alone tells where the answers are.
    bare = {name for case in every for name in case.bare_fields}
    calls = [n for n in names if are_tool_calls([m for x in labels[n] if x for m in members(x)])]
    paths = {name: WHOLE_OUTPUT if name in bare else name for name in names}
    paths |= dict.fromkeys(calls[:1], TOOL_CALLS)
    samples: dict[str, Sample] = {}
    if outputs and names:
        # One sheet may hold labels and answers.
        names = [n for n in names if not any(is_prediction_of(other, n) for other in names)]
        answered = label_keys if layout.free_names else names
        output_keys = _output_keys(outputs[0], answers, cases, answered)
        layout = replace(layout, output_keys=output_keys, reads_tool_calls=bool(calls))
        samples = _samples(outputs, cases, layout)
        paths = _find_paths(names, calls, layout, list(samples.values()))
        if not paths:
            there = some(list(answers[0]) if answers else ["none"], 20)
            message = f"has no answers like the labels of {some(names)}. Its keys are: {there}."
            raise GateError(message, outputs[0])
        left_out |= {n: "nothing in the outputs is like it" for n in names if n not in paths}
        left_out |= {key: _OUR_KEY for key in _answered_keys(every, samples) if key not in paths}

    def column(name: str) -> Column:
        return Column(name, labels[name], _pairs(name, paths[name], samples))

    choices = [
        choose(column(name), [choice for choice in given or () if choice.field == name])
        for name in names
        if name in paths
    ]
    if outputs and choices:
        # Read again, now that it is known which cells of a table hold lists.
        lists = {choice.field: grader_class(choice.options).takes_list for choice in choices}
        layout = replace(layout, fields=lists, sources=paths)
        samples = _samples(outputs, parse_cases(read_source(path), path, layout), layout)
        choices = [fit_to_answers(choice, column(choice.field)) for choice in choices]
    finished = []
    for choice in choices:
        if paths[choice.field] != choice.field or (calls and choice.field == TOOL_CALLS):
            choice = choice._replace(options=choice.options | {"from": paths[choice.field]})
            if not outputs and choice.field != TOOL_CALLS:
                note = f"If your extractor returns an object with `{choice.field}`, remove `from`."
                choice = choice._replace(note=note)
        own = {i: lookup(answer, paths[choice.field]) for i, (_, answer) in samples.items()}
        finished.append(with_unlabelled(choice, every, own))
    return Plan(finished, case_keys, layout.output_keys, left_out, len(cases))


def _output_rows(source: Path, encoding: str) -> list[Record]:
    """The rows of a file, or the objects in a folder's files, under their own keys."""
    if not source.is_dir():
        return raw_rows(source, encoding)
    contents = (row.get("output") for row in folder_rows(source, are_outputs=True))
    return [content for content in contents if isinstance(content, dict)]


def _output_keys(
    source: Path, rows: Sequence[Record], ids: Collection[str], fields: Collection[str]
) -> dict[str, str]:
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


def _refuse_mistyped_keys(
    path: Path, layout: Layout, names: Sequence[str], cases: Mapping[str, Case]
) -> None:
    """Read the cases with only the common keys as fields, so that a rare `catgory` is an error."""
    expected = [case.expected for case in cases.values()]
    rare = max(1, len(cases) * RARE)
    common = [name for name in names if len(labels_of(name, expected)) > rare]
    if 0 < len(common) < len(names):
        parse_cases(read_source(path), path, replace(layout, fields=dict.fromkeys(common, False)))


def _respelled(case: Case, names: Sequence[str]) -> Case:
    """The case with its labels under a model's names: a table's `DUEDAY` is `dueDay`."""
    spelled = {heading(name): name for name in names}
    labels = {spelled.get(heading(key), key): label for key, label in case.expected.items()}
    return case._replace(expected=labels | case.expected)


def _answered_keys(cases: Sequence[Case], samples: Mapping[str, Sample]) -> list[str]:
    """The keys of ours that the cases use and the answers hold too, so that they may be fields."""
    used = {"tags": any(c.tags for c in cases), "critical": any(c.critical for c in cases)}
    return [key for key in used if used[key] and any(key in a for _, a in samples.values())]


def _pairs(field: str, path: str, samples: Mapping[str, Sample]) -> list[tuple[Any, Any]]:
    """Each label that the field has, with its answer."""
    needs_object = path not in (WHOLE_OUTPUT, TOOL_CALLS)
    usable = (each for each in samples.values() if not needs_object or _is_object(each[1]))
    pairs = ((lookup(labels, field), lookup(answer, path)) for labels, answer in usable)
    return [(label, answer) for label, answer in pairs if label is not MISSING]


def _samples(files: Sequence[Path], cases: Mapping[str, Case], layout: Layout) -> dict[str, Sample]:
    """The labels and the first answer of each case that has one, by id."""
    origin = Origin(None, Path(), "Give the outputs of one system.")
    by_case = read_outputs(files, cases, cases, layout, origin).by_case
    redact = redactor()  # one answer of each field is shown
    firsts = [(cases[i], own[0].output) for i, own in by_case.items() if own[0].error is None]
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
