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
from gate.core.grades import Grade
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
from gate.verdict.decide import decide
from gate.verdict.rewording import is_doubtful, is_reworded, losses

_FAULTS, _SOUND = 8, 4  # a judge must get all right, which a coin does once in 4,096 times
_ENDPOINT = {"base_url", "model", "api", "api_key_env", "headers"}
# These say where data may go. A system's other `params` shape its replies.
_ROUTING = ("provider", "store")
_FAITHFUL = "Pass the answer if the input supports everything that it says."

_Answer: TypeAlias = tuple[str, str]  # a case's id, and a text


class SecondOpinions:
    """The judges' word on the fields of one check."""

    def __init__(self, gate: Gate, guard: Guard | None, spending: Spending) -> None:
        self._gate, self._guard, self._spending = gate, guard, spending
        self._opinions: dict[str, _Opinion] = {}

    def apply(
        self,
        measured: Measured,
        baselines: Mapping[str, Baseline],
        red: Sequence[Change],
        settle: Callable[[Measured], Measured],
    ) -> Measured:
        """The runs, in which what a judge has cleared passes.

        `red` has the fields that fail by the gate's own rules. `settle` makes the reruns that
        clearing calls for, whose answers may need the judge in their turn.
        """
        own = measured.changes(baselines)
        while True:
            against_base = self._against_base(own, measured)
            for change in [*red, *_red(against_base)]:
                self._open(change)
            for name, opinion in self._opinions.items():
                opinion.consider([c for c in (*own, *against_base) if c.name == name and c.before])
            cleared = {n: each.cleared for n, each in self._opinions.items() if not each.refusal}
            if cleared == measured.cleared:
                break
            measured = settle(measured._replace(cleared=cleared))
            own = measured.changes(baselines)
            red = _red(own)
        return measured._replace(
            runs=_passed(measured.runs, cleared),
            reruns=_passed(measured.reruns, cleared),
            controls=_passed(measured.controls, cleared),
        )

    def findings(self) -> list[Finding]:
        return [opinion.finding() for opinion in self._opinions.values()]

    def _against_base(self, own: list[Change], measured: Measured) -> list[Change]:
        """Empty if the base asks nothing that the gate's own rules do not."""
        others = self._guard.against_base(own, measured.runs) if self._guard else own
        return [] if others == own else others

    def _open(self, change: Change) -> None:
        """Turn to the field's judge, if a case fell for an answer that it may clear."""
        gate, name = self._gate, change.name
        if name in self._opinions or not change.before:
            return
        disputed = losses(change).keys() & {case_id for case_id, _ in _failing_answers(change)}
        judge = _judge_of(name, gate, self._guard)
        if judge and not all(gate.cases[case_id].critical for case_id in disputed):
            self._opinions[name] = _Opinion(gate, name, *judge, self._spending)


def _red(changes: Sequence[Change]) -> list[Change]:
    decisions = decide(changes)
    return [change for change in changes if decisions[change.name].reasons]


def _failing_answers(change: Change) -> list[_Answer]:
    """The answers that a judge may clear, of both sides, in the cases that were reworded."""
    found: list[_Answer] = []
    last_check = len(change.rule.checks) - 1  # an earlier failure has skipped the later checks
    for case_id in dict.fromkeys([*change.with_reruns.failing, *change.before.failing]):
        record = change.before[case_id]
        is_unknown = record.answers is None and not any(record.credits)
        if is_unknown or not is_reworded(change, case_id):
            continue
        recorded = zip(
            answers_by_run(change.name, change.rule, record), record.credits, strict=False
        )
        may_clear = {text: credit < 1 for text, credit in recorded if isinstance(text, str)}
        for row in filter(None, (change.with_reruns[case_id], change.controls.get(case_id))):
            for text, grade in zip(row.answers or (), row.grades, strict=True):
                if isinstance(text, str):
                    may_clear[text] = is_doubtful(grade) and grade.check == last_check
        found += [(case_id, text) for text, may in may_clear.items() if may and text.strip()]
    return found


def _passed(evaluation: Evaluation, cleared: Mapping[str, Cleared]) -> Evaluation:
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
    judge = getattr(check, "judge", None) or next(map(_own_model, systems), None)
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


def _own_model(system: System) -> JudgeSettings:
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
        self._gate, self._name, self._judge = gate, name, judge
        self._price, self._spending = price, spending
        self._reads_reference = gate.config.fields[name].checks[-1].reads_reference
        self._passes: dict[_Answer, bool] = {}
        self.refusal = ""  # why its word does not count

    @property
    def cleared(self) -> Cleared:
        found: dict[str, set[str]] = {}
        for case_id, text in filter(self._passes.get, self._passes):
            found.setdefault(case_id, set()).add(text)
        return found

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
        answers = dict.fromkeys(chain.from_iterable(map(_failing_answers, changes)))
        cases = self._gate.cases
        new = [a for a in answers if a not in self._passes and not cases[a[0]].critical]
        if self.refusal or not new:
            return
        chance = Random(digest(new))
        try:
            texts = self._as_sent(Item(self._references(i), text, cases[i]) for i, text in new)
            planted = {} if self._passes else self._planted(changes[0], chance)
            # The test comes early, so that a judge that fails it costs little.
            first = [*planted, *texts[: len(planted)]]
            chance.shuffle(first)
            passes = self._ask(list(dict.fromkeys([*first, *texts])), planted)
        except GateError as error:
            self.refusal = str(error)
        else:
            self._passes |= zip(new, map(passes.__getitem__, texts), strict=True)

    def _references(self, case_id: str) -> list[str]:
        label = lookup(self._gate.cases[case_id].expected, self._name)
        return wordings_of(label) if self._reads_reference else []

    def _as_sent(self, items: Iterable[Item]) -> list[str]:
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
        record, row = change.before[case_id], change.now[case_id]
        runs = chain(
            zip(answers_by_run(change.name, change.rule, record), record.credits, strict=False),
            zip(row.answers or (), row.credits, strict=True),
        )
        return wordings_of([text for text, credit in runs if credit == 1])[:1]

    def _planted(self, change: Change, chance: Random) -> dict[str, bool]:
        """Questions of every kind, each with whether its answer is sound."""
        wordings = {i: texts for i in change.now.ids if (texts := self._sound_texts(change, i))}
        pool = list(chain(*wordings.values()))
        by_kind: dict[str, list[Item]] = {}
        as_written = []
        for case_id in chance.sample(sorted(wordings), min(len(wordings), 4 * _FAULTS)):
            case, texts = self._gate.cases[case_id], wordings[case_id]
            as_written.append(Item(texts, texts[0], case))
            for kind, item in planted_answers(case, texts, pool, chance):
                by_kind.setdefault(kind, []).append(item)
        by_kind.pop(WORD_LIST, None)  # it says nothing false
        sound = self._as_sent([*by_kind.pop(HELD_OUT, ()), *as_written])
        for items in by_kind.values():
            chance.shuffle(items)
        faulty = self._as_sent(filter(None, chain(*zip_longest(*by_kind.values()))))
        planted = dict.fromkeys([*dict.fromkeys(sound)][:_SOUND], True)
        planted |= dict.fromkeys([*dict.fromkeys(faulty)][:_FAULTS], False)
        if len(planted) < _FAULTS + _SOUND:
            raise GateError("the field has too few cases to test a judge with")
        return planted

    def _ask(self, texts: list[str], planted: Mapping[str, bool]) -> dict[str, bool]:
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

        while texts:
            size = len(texts)
            if self._price and self._spending.limit is not None:
                size = self._spending.require_room_for(self._judge.concurrency)
            self._judge.call(texts[:size], arrived)
            if problems:
                raise GateError(problems[0])
            texts = texts[size:]
        return passes
