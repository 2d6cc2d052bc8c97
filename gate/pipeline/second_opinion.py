"""A judge's second opinion on reworded free text that the grader newly fails.

Eight planted faults and four sound answers are mixed in, and the judge must get them all right.
Failing answers on record are judged too, and the baseline rises by those that pass. If the lock
keeps no answers, fixed cases do not make up for broken ones.

The judge never sees the system's prompt, and never clears a failure before the last of a field's
checks. Its calls count toward `max_cost` if its model is the system's and has a price. What goes on
record is the grader's own grade.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from random import Random
from typing import Any, TypeAlias

from gate.config.schema import Price, System
from gate.core.errors import GateError, count
from gate.core.grades import Credit, Grade
from gate.core.result import Finding, note, warning
from gate.core.table import Evaluation
from gate.core.values import digest, lookup, shorten
from gate.evaluate.calls import Spending
from gate.evaluate.gate import Gate
from gate.evaluate.rerun import Measured
from gate.graders.base import Item
from gate.graders.judge import JudgeSettings, question
from gate.graders.planted import HELD_OUT, WORD_LIST, planted_answers, wordings_of
from gate.guard.guard import Guard
from gate.runtime.endpoints import Limits
from gate.verdict.change import Baseline, Change, Cleared, answers_by_run, with_cleared
from gate.verdict.decide import decide, red_changes
from gate.verdict.rewording import is_doubtful, is_reworded, losses

# A judge must get all these planted answers right, which a coin does once in 4,096 times.
_FAULTS = 8
_SOUND = 4
_ENDPOINT = {"base_url", "model", "api", "api_key_env", "headers"}
# These say where data may go. A system's other `params` shape its replies.
_ROUTING = ("provider", "store")
_FAITHFUL = "Pass the answer if the input supports everything that it says."

_Answer: TypeAlias = tuple[str, str]  # a case's id, and a text


class SecondOpinions:
    """The judges' word on the fields of one check."""

    def __init__(self, gate: Gate, guard: Guard | None, spending: Spending) -> None:
        self._gate = gate
        self._guard = guard
        self._spending = spending
        self._opinions: dict[str, _Opinion] = {}

    def apply(
        self,
        measured: Measured,
        baselines: Mapping[str, Baseline],
        red: Sequence[Change],
        rerun: Callable[[Measured], Measured],
    ) -> Measured:
        """The runs, in which what a judge has cleared passes.

        `red` has the fields that fail by the gate's own rules. `rerun` makes the reruns that
        clearing calls for, whose answers may need the judge in their turn.
        """
        changes = measured.changes(baselines)
        while True:
            by_base = self._against_base(changes, measured)
            for change in [*red, *red_changes(by_base, decide(by_base))]:
                self._open(change)
            for name, opinion in self._opinions.items():
                opinion.consider([c for c in (*changes, *by_base) if c.name == name and c.before])
            cleared = {
                name: opinion.cleared
                for name, opinion in self._opinions.items()
                if not opinion.refusal
            }
            if cleared == measured.cleared:
                break
            measured = rerun(measured._replace(cleared=cleared))
            changes = measured.changes(baselines)
            red = red_changes(changes, decide(changes))
        return measured._replace(
            runs=_with_cleared(measured.runs, cleared),
            reruns=_with_cleared(measured.reruns, cleared),
            controls=_with_cleared(measured.controls, cleared),
        )

    def findings(self) -> list[Finding]:
        return [opinion.finding() for opinion in self._opinions.values()]

    def _against_base(self, changes: list[Change], measured: Measured) -> list[Change]:
        """The fields' changes by the base's baselines; none if those are the gate's own."""
        if self._guard is None:
            return []
        by_base = self._guard.against_base(changes, measured.runs)
        return [] if by_base == changes else by_base

    def _open(self, change: Change) -> None:
        """Turn to the field's judge, if a case fell for an answer that it may clear."""
        gate, name = self._gate, change.name
        if name in self._opinions or not change.before:
            return
        disputed = losses(change).keys() & {case_id for case_id, _ in _failing_answers(change)}
        judge = _judge_of(name, gate, self._guard)
        if judge and not all(gate.cases[case_id].critical for case_id in disputed):
            self._opinions[name] = _Opinion(gate, name, *judge, self._spending)


def _failing_answers(change: Change) -> list[_Answer]:
    """The answers that a judge may clear, new and on record, in the cases that were reworded."""
    answers: list[_Answer] = []
    for case_id in dict.fromkeys([*change.with_reruns.failing, *change.before.failing]):
        record = change.before[case_id]
        has_failed_unseen = record.answers is None and not any(record.credits)
        if not has_failed_unseen and is_reworded(change, case_id):
            answers += [(case_id, text) for text in _clearable_texts(change, case_id)]
    return answers


def _clearable_texts(change: Change, case_id: str) -> list[str]:
    """A case's answers that fail on record, or that the field's last check fails with doubt."""
    last_check = len(change.rule.checks) - 1  # an earlier failure has skipped the later checks
    recorded = _recorded_runs(change, case_id)
    may_clear = {text: credit < 1 for text, credit in recorded if isinstance(text, str)}
    for row in filter(None, (change.with_reruns[case_id], change.controls.get(case_id))):
        for text, grade in zip(row.answers or (), row.grades, strict=True):
            if isinstance(text, str):
                may_clear[text] = is_doubtful(grade) and grade.check == last_check
    return [text for text in may_clear if may_clear[text] and text.strip()]


def _recorded_runs(change: Change, case_id: str) -> list[tuple[Any, Credit]]:
    """The answer and credit of each of a case's recorded runs; none if no answers are kept."""
    record = change.before[case_id]
    return list(zip(answers_by_run(change.name, change.rule, record), record.credits, strict=False))


def _with_cleared(evaluation: Evaluation, cleared: Mapping[str, Cleared]) -> Evaluation:
    tables = {
        name: with_cleared(table, cleared[name]) if name in cleared else table
        for name, table in evaluation.tables.items()
    }
    return replace(evaluation, tables=tables)


def _judge_of(
    name: str, gate: Gate, guard: Guard | None
) -> tuple[JudgeSettings, Price | None] | None:
    """A field's judge, and its price if that is known.

    The base's model goes before the change's. A change to `judge` itself is a weakening.
    """
    configs = [guard.base.gate.config, gate.config] if guard and guard.base else [gate.config]
    systems = [each.system for each in configs if each.system and each.system.chat]
    check = gate.config.fields[name].checks[-1]
    judge = getattr(check, "judge", None) or next(map(_system_model, systems), None)
    if judge is None:
        return None
    if not check.reads_reference and "rubric" not in judge.model_fields_set:
        judge = judge.model_copy(update={"rubric": _FAITHFUL})
    prices = (
        chat.price
        for chat in (system.chat for system in systems)
        if chat and (chat.base_url, chat.model) == (judge.base_url, judge.model)
    )
    return judge, next(filter(None, prices), None)


def _system_model(system: System) -> JudgeSettings:
    """A `chat` system's model, with nothing of what the system tells it."""
    chat = system.model_dump(exclude_unset=True)["chat"]
    return JudgeSettings(
        **{key: chat[key] for key in _ENDPOINT & chat.keys()},
        **system.model_dump(include=set(Limits.model_fields)),
        params={key: each for key, each in chat.get("params", {}).items() if key in _ROUTING},
    )


class _Opinion:
    """One judge's word on one field. Nothing is cached: it must pass its test in this run."""

    def __init__(
        self, gate: Gate, name: str, judge: JudgeSettings, price: Price | None, spending: Spending
    ) -> None:
        self._gate = gate
        self._name = name
        self._judge = judge
        self._price = price
        self._spending = spending
        self._reads_reference = gate.config.fields[name].checks[-1].reads_reference
        self._passes: dict[_Answer, bool] = {}
        self.refusal = ""  # why its word does not count

    @property
    def cleared(self) -> Cleared:
        cleared: dict[str, set[str]] = {}
        for (case_id, text), has_passed in self._passes.items():
            if has_passed:
                cleared.setdefault(case_id, set()).add(text)
        return cleared

    def finding(self) -> Finding:
        about = f"second opinion on `{self._name}` from `{self._judge.model}`"
        if self.refusal:
            return warning(f"There is no {about}: {shorten(self.refusal, 500).rstrip('.')}.")
        return note(
            f"The {about}: it got all {_FAULTS + _SOUND} planted answers right, and passed "
            f"{sum(self._passes.values())} of {count(len(self._passes), 'failing answer')}, new "
            "and on record. The accuracy and the baseline count those as right."
        )

    def consider(self, changes: Sequence[Change]) -> None:
        """Ask about the answers that it has not yet seen; the first time, among planted ones."""
        cases = self._gate.cases
        new = [
            (case_id, text)
            for case_id, text in dict.fromkeys(chain.from_iterable(map(_failing_answers, changes)))
            if (case_id, text) not in self._passes and not cases[case_id].critical
        ]
        if self.refusal or not new:
            return
        rng = Random(digest(new))
        try:
            questions = self._questions(
                Item(self._references(case_id), text, cases[case_id]) for case_id, text in new
            )
            planted = {} if self._passes else self._planted(changes[0], rng)
            # The test comes early, so that a judge that fails it costs little.
            first = [*planted, *questions[: len(planted)]]
            rng.shuffle(first)
            passes = self._ask(list(dict.fromkeys([*first, *questions])), planted)
        except GateError as error:
            self.refusal = str(error)
        else:
            self._passes |= zip(new, (passes[text] for text in questions), strict=True)

    def _references(self, case_id: str) -> list[str]:
        label = lookup(self._gate.cases[case_id].expected, self._name)
        return wordings_of(label) if self._reads_reference else []

    def _questions(self, items: Iterable[Item]) -> list[str]:
        """The text that the judge is sent for each answer."""
        return self._judge.as_sent(
            [
                question(case.input, references if self._reads_reference else [], answer)
                for references, answer, case in items
            ]
        )

    def _sound_texts(self, change: Change, case_id: str) -> list[str]:
        """A case's references; for a grader that has none, an answer that it passed."""
        if self._reads_reference:
            return self._references(case_id)
        row = change.now[case_id]
        runs = [*_recorded_runs(change, case_id), *zip(row.answers or (), row.credits, strict=True)]
        return wordings_of([text for text, credit in runs if credit == 1])[:1]

    def _planted(self, change: Change, rng: Random) -> dict[str, bool]:
        """Questions of every kind, each with whether its answer is sound."""
        wordings = {i: texts for i in change.now.ids if (texts := self._sound_texts(change, i))}
        pool = list(chain(*wordings.values()))
        by_kind: dict[str, list[Item]] = {}
        as_written = []
        for case_id in rng.sample(sorted(wordings), min(len(wordings), 4 * _FAULTS)):
            case, texts = self._gate.cases[case_id], wordings[case_id]
            as_written.append(Item(texts, texts[0], case))
            for kind, item in planted_answers(case, texts, pool, rng):
                by_kind.setdefault(kind, []).append(item)
        by_kind.pop(WORD_LIST, None)  # it says nothing false
        sound = self._questions([*by_kind.pop(HELD_OUT, ()), *as_written])
        for items in by_kind.values():
            rng.shuffle(items)
        faulty = self._questions(filter(None, chain(*zip_longest(*by_kind.values()))))
        planted = dict.fromkeys([*dict.fromkeys(sound)][:_SOUND], True)
        planted |= dict.fromkeys([*dict.fromkeys(faulty)][:_FAULTS], False)
        if len(planted) < _FAULTS + _SOUND:
            raise GateError("the field has too few cases to test a judge with")
        return planted

    def _ask(self, questions: list[str], planted: Mapping[str, bool]) -> dict[str, bool]:
        """Whether the judge passes each. Raises GateError at its first error or known mistake."""
        passes: dict[str, bool] = {}
        problems: list[str] = []

        def arrived(text: str, grade: Grade, usage: dict[str, Any]) -> bool:
            passes[text] = grade.passed
            if grade.score is None:  # the reason may quote its reply, and that a case
                problems.append("it gave no verdict" if self._gate.is_private else grade.reason)
            elif grade.passed != planted.get(text, grade.passed):
                mistake = "passed a planted fault" if grade.passed else "failed a sound answer"
                problems.append(f"it {mistake}. Name a stronger model as the field's `judge`")
            self._spending.add(self._price.of(usage) if self._price else None)
            return not problems

        while questions:
            size = len(questions)
            if self._price and self._spending.limit is not None:
                size = self._spending.require_room_for(self._judge.concurrency)
            self._judge.call(questions[:size], arrived)
            if problems:
                raise GateError(problems[0])
            questions = questions[size:]
        return passes
