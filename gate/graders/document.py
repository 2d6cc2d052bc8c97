"""The `document` grader: a label and an output compared leaf by leaf, at any depth."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, NamedTuple, get_args

from pydantic import Field

from gate.core.cases import Case
from gate.core.errors import did_you_mean
from gate.core.grades import Grade, LeafCounts, Members, path_below, total_leaves
from gate.core.lock import path_hash
from gate.core.options import Share
from gate.core.values import MISSING, identity, show
from gate.graders.apply import apply_checks
from gate.graders.base import (
    Composite,
    Context,
    Credits,
    Grader,
    Item,
    as_list,
    has_no_value,
    list_faults,
    mismatch,
    scored,
    ungraded,
)
from gate.graders.exact import Exact, takes_tuples
from gate.graders.pairing import Grid, Names, best_pairs, fill, in_fixed_order
from gate.graders.registry import AnyGrader
from gate.normalize.text import text

Outcome = Literal["right", "wrong", "missed", "invented"]
_ROOT = "."


class _Spelling(Exact):
    """`normalize: alnum`, except in email addresses and URLs, where punctuation has meaning."""

    def key(self, value: Any) -> Hashable:
        is_address = isinstance(value, str) and ("@" in value or "://" in value)
        return text(value) if is_address else super().key(value)


_SPELLING = _Spelling(grader="exact", normalize="alnum")


class _Leaf(NamedTuple):
    path: str
    outcome: Outcome
    value: Any  # for a wrong leaf, the reason


class _Ungraded(Exception):
    """A path's grader failed, so the document has no score."""


class Document(Composite):
    paths: dict[str, AnyGrader] = Field(default_factory=dict)
    key: dict[str, Names] = Field(default_factory=dict)  # by the path of a list
    ignore: Names = Field(default_factory=list)
    threshold: Share | None = None

    parts_option: ClassVar[str] = "paths"

    def acceptable(self, expected: Any) -> list[Any]:
        return [expected]

    def validate_expected(self, expected: Any) -> None:
        if not self.paths:
            return
        rules = _Rules(self)
        for path, value in rules.leaves(expected, _ROOT):
            if (grader := rules.grader(path)) is not _SPELLING:
                grader.validate_expected(value)

    def validate_column(self, column: Sequence[Any]) -> None:
        keys = [path_below(path, name) for path, names in self.key.items() for name in names]
        patterns = [*self.paths, *keys]
        if not patterns:
            return
        no_rules = _Rules(Document(grader="document"))
        labelled_paths = {path for label in column for path, _ in no_rules.leaves(label, _ROOT)}
        for pattern in patterns:
            if not any(_covers(pattern, path) for path in labelled_paths):
                hint = did_you_mean(pattern, labelled_paths)
                raise ValueError(f'no label has a value at the path "{pattern}". {hint}')

    def member_count(self, value: Any) -> int:
        return sum(1 for _ in _Rules(self).leaves(value, _ROOT))

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        """The grade by leaves, under which all kinds of blank are alike."""
        leaves = _Rules(self).unpaired(item.expected, item.actual, _ROOT)
        by_leaves = self._scored(leaves, item.case)
        if item.actual is MISSING:
            return replace(by_leaves, passed=False, score=0.0, reason=grade.reason)
        return by_leaves

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        rules = _Rules(self)
        grades = []
        for expected, actual, case in items:
            try:
                leaves = _Comparison(rules, case, context).compare(expected, actual, _ROOT)
                grades.append(self._scored(leaves, case))
            except _Ungraded as error:
                grades.append(ungraded(str(error)))
        return grades

    def _scored(self, leaves: list[_Leaf], case: Case) -> Grade:
        tally = Counter((leaf.path, leaf.outcome) for leaf in leaves)
        by_path = {
            path: LeafCounts(*(tally[path, outcome] for outcome in get_args(Outcome)))
            for path in sorted({path for path, _ in tally})
        }
        total = total_leaves(by_path.values())
        faults = [
            f"{path}: {value}" if outcome == "wrong" else f"{path}: {outcome} {show(value)}"
            for path, outcome, value in leaves
            if outcome != "right"
        ]
        paired = total.right + total.wrong
        return replace(
            scored(total.accuracy, self.threshold, list_faults(faults)),
            members=Members(total.right, paired + total.missed, paired + total.invented),
            leaves=by_path,
            faulty_paths={
                path_hash(case, path): round(float(counts.accuracy), 4)
                for path, counts in by_path.items()
                if counts.right < counts.total
            },
        )


class _Rules:
    """A document's settings, looked up by path."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._graders: dict[str, Grader | None] = {}

    def grader(self, path: str) -> Grader:
        return self._look_up(path) or _SPELLING

    def is_ignored(self, path: str) -> bool:
        return self._look_up(path) is None

    def _look_up(self, path: str) -> Grader | None:
        """The grader of the longest pattern that covers the path, or None if it is ignored."""
        if path not in self._graders:
            rules = self.document.paths
            patterns = sorted(pattern for pattern in rules if _covers(pattern, path))
            grader = rules[max(patterns, key=len)] if patterns else _SPELLING
            is_ignored = any(_covers(pattern, path) for pattern in self.document.ignore)
            self._graders[path] = None if is_ignored else grader
        return self._graders[path]

    def is_leaf(self, value: Any, path: str) -> bool:
        """Whether a value is graded whole, as a list is if its rule is a grader of lists."""
        if isinstance(value, list):
            grader = self.grader(path)
            return grader.grader in ("set", "records") or takes_tuples(grader)
        return not isinstance(value, dict)

    def leaves(self, value: Any, path: str, open_lists: bool = True) -> Iterator[tuple[str, Any]]:
        """Each value that is not blank, with its path. Unless `open_lists`, a list is one."""
        if has_no_value(value) or self.is_ignored(path):
            return
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from self.leaves(inner, path_below(path, key), open_lists)
        elif open_lists and not self.is_leaf(value, path):
            for inner in value:
                yield from self.leaves(inner, path)
        else:
            yield path, value

    def marked(self, value: Any, path: str, outcome: Outcome) -> list[_Leaf]:
        """The value's leaves, all with one outcome."""
        return [_Leaf(inner_path, outcome, leaf) for inner_path, leaf in self.leaves(value, path)]

    def unpaired(self, wanted: Any, got: Any, path: str) -> list[_Leaf]:
        """The leaves of two values that cannot be compared: all missed, and all invented."""
        return self.marked(wanted, path, "missed") + self.marked(got, path, "invented")


class _Comparison:
    """One label against one answer."""

    def __init__(self, rules: _Rules, case: Case, context: Context) -> None:
        self.rules = rules
        self.case = case
        self.context = context
        # Inner lists are compared to pair the outer ones, and needed again once those are paired.
        self._lists: dict[tuple[int, int, str], list[_Leaf]] = {}

    def compare(self, wanted: Any, got: Any, path: str) -> list[_Leaf]:
        """The leaves of both values, each with its outcome."""
        rules = self.rules
        if has_no_value(wanted) or has_no_value(got) or rules.is_ignored(path):
            return rules.unpaired(wanted, got, path)
        if rules.is_leaf(wanted, path) and rules.is_leaf(got, path):
            return [self._compare_leaf(wanted, got, path)]
        if isinstance(wanted, list) or isinstance(got, list):
            if (at := (id(wanted), id(got), path)) not in self._lists:
                self._lists[at] = self._compare_lists(as_list(wanted), as_list(got), path)
            return self._lists[at]
        if not (isinstance(wanted, dict) and isinstance(got, dict)):
            return rules.unpaired(wanted, got, path)
        leaves = []
        for key in wanted | got:
            leaves += self.compare(wanted.get(key), got.get(key), path_below(path, key))
        return leaves

    def _compare_leaf(self, wanted: Any, got: Any, path: str) -> _Leaf:
        if type(wanted) is type(got) and identity(wanted) == identity(got):
            return _Leaf(path, "right", wanted)
        grader = self.rules.grader(path)
        item = Item(*grader.align(wanted, got), self.case)
        (grade,) = apply_checks([grader], [item], self.context)
        if grade.score is None:
            raise _Ungraded(f"{path}: {grade.reason}")
        if grade.passed:
            return _Leaf(path, "right", wanted)
        reason = mismatch(got, [wanted]) if grader is _SPELLING else grade.reason
        return _Leaf(path, "wrong", reason)

    def _compare_lists(self, wanted: list[Any], got: list[Any], path: str) -> list[_Leaf]:
        """The leaves of two lists in any order."""
        # Equal members pair at once, so that only the faulty ones cost a search.
        spare: dict[Hashable, list[Any]] = defaultdict(list)
        for member in got:
            spare[identity(member)].append(member)
        leaves, unmatched = [], []
        for member in wanted:
            if equals := spare.get(identity(member)):
                leaves += self.rules.marked(equals.pop(), path, "right")
            else:
                unmatched.append(member)
        rest = [member for equals in spare.values() for member in equals]
        return leaves + self._compare_unequal(unmatched, rest, path)

    def _compare_unequal(self, wanted: list[Any], got: list[Any], path: str) -> list[_Leaf]:
        """The leaves of two lists, whose members pair if they share the key and a right leaf."""
        wanted, _ = in_fixed_order(wanted)
        got, _ = in_fixed_order(got)
        missed, invented = dict(enumerate(wanted)), dict(enumerate(got))
        keys = [path_below(path, name) for name in self.rules.document.key.get(path, ())]
        leaves = []
        for row, column in self._assign(wanted, got, path, keys):
            in_pair = self.compare(wanted[row], got[column], path)
            in_key = [leaf for leaf in in_pair if _is_key(leaf.path, keys)]
            if _count_right(in_pair) and _count_right(in_key) == len(in_key):
                leaves += in_pair
                del missed[row], invented[column]
        for member in missed.values():
            leaves += self.rules.marked(member, path, "missed")
        for member in invented.values():
            leaves += self.rules.marked(member, path, "invented")
        return leaves

    def _assign(
        self, wanted: list[Any], got: list[Any], path: str, keys: list[str]
    ) -> list[tuple[int, int]]:
        """The pairs under which the most leaves are right."""
        if len(wanted) * len(got) <= 1:
            return [(0, 0)] if wanted and got else []
        import numpy as np

        wanted_by_path, got_by_path = self._columns(wanted, path), self._columns(got, path)
        shape = len(wanted), len(got)
        right, allowed = np.zeros(shape, int), np.ones(shape, bool)
        for inner_path in wanted_by_path | got_by_path:
            labels, answers = wanted_by_path.get(inner_path, {}), got_by_path.get(inner_path, {})
            cells = np.ix_(list(labels), list(answers))
            earned = np.zeros(shape, int)
            if labels and answers:
                earned[cells] = self._right_leaves(
                    [*labels.values()], [*answers.values()], inner_path
                )
            right += earned
            if _is_key(inner_path, keys):
                has_key = np.zeros(shape, bool)
                has_key[list(labels)] = has_key[:, list(answers)] = True
                allowed &= (earned > 0) | ~has_key
        credits = Credits(right, np.ones(shape, int))
        counts = np.full(shape, max(1, right.max()))
        return best_pairs([(list(range(len(wanted))), credits)], counts, allowed)

    def _columns(self, members: list[Any], path: str) -> dict[str, dict[int, Any]]:
        """By path, the leaf or inner list of each member that has one there."""
        columns: dict[str, dict[int, Any]] = defaultdict(dict)
        for place, member in enumerate(members):
            for inner_path, value in self.rules.leaves(member, path, open_lists=False):
                columns[inner_path][place] = value
        return columns

    def _right_leaves(self, labels: list[Any], answers: list[Any], path: str) -> Any:
        """A matrix of how many leaves each answer has right, against each label."""
        if not all(self.rules.is_leaf(value, path) for value in labels + answers):
            return [
                [_count_right(self.compare(label, answer, path)) for answer in answers]
                for label in labels
            ]
        grid = Grid(self.rules.grader(path), labels, answers, self.case)
        fill([grid], self.context)
        if error := grid.first_error():
            raise _Ungraded(f"{path}: {error.reason}")
        return grid.passes()


def _covers(pattern: str, path: str) -> bool:
    """Whether a pattern names this path, or one above it. `*` stands for any text."""
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    return pattern == _ROOT or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}.*")


def _is_key(path: str, keys: list[str]) -> bool:
    return any(_covers(key, path) for key in keys)


def _count_right(leaves: list[_Leaf]) -> int:
    return sum(leaf.outcome == "right" for leaf in leaves)
