"""The answers that a lock keeps: putting them in that form, and grading them again."""

from dataclasses import replace
from typing import Any

from gate.core.cases import KeptAnswer, Output, Outputs
from gate.core.lock import Lock
from gate.core.table import UNREADABLE, Evaluation, FieldTable
from gate.core.values import MISSING
from gate.evaluate.evaluator import Evaluator
from gate.evaluate.gate import Gate
from gate.formats.layout import places_of
from gate.graders.registry import GRADERS, grader_class
from gate.normalize.replies import answer_at, structured
from gate.runtime.secrets import redactor


def as_recorded(gate: Gate, evaluation: Evaluation, name: str) -> FieldTable:
    """A field's table as a lock holds it: labels hashed, and answers as the system gave them.

    A field whose checks read the whole output keeps that.
    """
    table = evaluation.table(name)
    redact = redactor()
    is_whole = any(check.whole_output for check in gate.config.fields[name].checks)
    place = places_of(gate.config, gate.cases)[name]

    def answer(output: Output) -> Any:
        reply = structured(output.output)
        if reply is MISSING or (place.needs_object and not isinstance(reply, dict)):
            return UNREADABLE
        value = reply if is_whole else answer_at(place, reply)
        return redact(value, gate.cases[output.id])

    return replace(
        table,
        labels=gate.outline.tables[name].select(table.ids).labels,
        answers=[tuple(map(answer, evaluation.outputs[case_id])) for case_id in table.ids],
        grades=[()] * len(table),
    )


def regrade(gate: Gate, lock: Lock, name: str) -> Evaluation:
    """The answers that a lock keeps for one field, graded by the gate. Nothing is called.

    It is empty if the field now reads a part of the output that the lock did not keep.
    """
    rule = gate.config.fields[name]
    recorded = [each.settings["grader"] for each in lock.signatures.get(name, ())]
    is_whole = any(grader_class({"grader": g}).whole_output for g in recorded if g in GRADERS)
    needs_whole = any(check.whole_output for check in rule.checks)
    has_other_source = lock.sources.get(name, name) != (rule.source or name)
    if not is_whole and (needs_whole or has_other_source):
        return Evaluation()
    edited = set(gate.diff_from(lock).input_edited)
    table = lock.table(name).select(i for i in gate.outline.tables[name].ids if i not in edited)
    return grade_answers(gate, name, table, is_whole)


def grade_answers(gate: Gate, name: str, table: FieldTable, are_whole: bool) -> Evaluation:
    """Grade a table's answers again. `are_whole` says that each is a whole output."""
    place = places_of(gate.config, gate.cases)[name]

    def reply(answer: Any) -> Any:
        if answer is UNREADABLE:
            return "" if place.needs_object else MISSING  # a bare answer may be empty
        if are_whole:
            return answer
        return KeptAnswer({} if answer is MISSING else {place.path: answer})

    outputs = {
        row.id: [Output(row.id, run, reply(answer)) for run, answer in enumerate(row.answers)]
        for row in table
        if row.answers
    }
    return Evaluator(gate, Outputs(outputs), {name: place}).evaluate(outputs, 1, [name])
