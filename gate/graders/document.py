"""The `document` grader: a label and an output compared leaf by leaf, at any depth."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import Field

from gate.core.cases import Case
from gate.core.errors import did_you_mean
from gate.core.grades import Grade, LeafCounts, Members, path_below, total_leaves
from gate.core.lock import path_hash
from gate.core.options import Share
from gate.core.values import MISSING, identity, show
from gate.graders.apply import apply_checks
from gate.graders.base import (
    Context,
    Credits,
    Grader,
    Item,
    has_no_value,
    list_faults,
    mismatch,
    scored,
    ungraded,
)
from gate.graders.exact import Exact, takes_tuples
from gate.graders.pairing import Grid, Names, best_pairs, fill, in_fixed_order
from gate.graders.registry import AnyGrader
from gate.models.names import Kind, Model
from gate.normalize.text import text

Fate = Literal["right", "wrong", "missed", "invented"]
_ROOT = "."


class _Spelling(Exact):
    """`normalize: alnum`, except in email addresses and URLs, where punctuation has meaning."""

    def key(self, value: Any) -> Hashable:
        is_address = isinstance(value, str) and ("@" in value or "://" in value)
        return text(value) if is_address else super().key(value)


_SPELLING = _Spelling(grader="exact", normalize="alnum")


class _Leaf(NamedTuple):
    path: str
    fate: Fate
    value: Any  # for a wrong leaf, the reason


class _Ungraded(Exception):
    """A path's grader failed, so the document has no score."""


class Document(Grader):
    paths: dict[str, AnyGrader] = Field(default_factory=dict)
    key: dict[str, Names] = Field(default_factory=dict)  # by the path of a list
    ignore: Names = Field(default_factory=list)
    threshold: Share | None = None

    def signed_settings(self, stated_only: bool = False) -> dict[str, Any]:
        settings = super().signed_settings(stated_only)
        if "paths" in settings:
            settings["paths"] = {p: g.signed_settings(stated_only) for p, g in self.paths.items()}
        return settings

    def acceptable(self, expected: Any) -> list[Any]:
        return [expected]

    def validate_expected(self, expected: Any) -> None:
        rules = _Rules(self)
        for path, value in rules.leaves(expected, _ROOT) if self.paths else ():
            if (grader := rules.grader(path)) is not _SPELLING:
                grader.validate_expected(value)

    def validate_column(self, column: Sequence[Any]) -> None:
        keys = [path_below(path, name) for path, names in self.key.items() for name in names]
        if not (patterns := [*self.paths, *keys]):
            return
        every = _Rules(Document(grader="document"))
        known = {path for label in column for path, _ in every.leaves(label, _ROOT)}
        for pattern in patterns:
            if not any(_covers(pattern, path) for path in known):
                hint = did_you_mean(pattern, known)
                raise ValueError(f'no label has a value at the path "{pattern}". {hint}')

    def files(self) -> list[str]:
        return [file for grader in self.paths.values() for file in grader.files()]

    def models(self) -> dict[Model, Kind]:
        return {m: kind for grader in self.paths.values() for m, kind in grader.models().items()}

    def pinned(self, context: Context) -> Self:
        paths = {path: grader.pinned(context) for path, grader in self.paths.items()}
        return self.model_copy(update={"paths": paths})

    def member_count(self, value: Any) -> int:
        return sum(1 for _ in _Rules(self).leaves(value, _ROOT))

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        """All kinds of blank are alike, as they are inside a document."""
        leaves = _Rules(self).unpaired(item.expected, item.actual, _ROOT)
        own = self._scored(leaves, item.case)
        if item.actual is MISSING:
            return replace(own, passed=False, score=0.0, reason=grade.reason)
        return own

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        rules, grades = _Rules(self), []
        for expected, actual, case in items:
            try:
                leaves = _Comparison(rules, case, context).compare(expected, actual, _ROOT)
                grades.append(self._scored(leaves, case))
            except _Ungraded as error:
                grades.append(ungraded(str(error)))
        return grades

    def _scored(self, leaves: list[_Leaf], case: Case) -> Grade:
        tally = Counter(leaf[:2] for leaf in leaves)
        by_path = {
            path: LeafCounts(*(tally[path, fate] for fate in get_args(Fate)))
            for path in sorted({path for path, _ in tally})
        }
        total = total_leaves(by_path.values())
        faults = [
            f"{path}: {value}" if fate == "wrong" else f"{path}: {fate} {show(value)}"
            for path, fate, value in leaves
            if fate != "right"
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


def _covers(pattern: str, path: str) -> bool:
    """Whether a pattern names this path, or one above it. `*` stands for any text."""
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    return pattern == _ROOT or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}.*")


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
        if path not in self._graders:
            rules = self.document.paths
            patterns = sorted(pattern for pattern in rules if _covers(pattern, path))
            grader = rules[max(patterns, key=len)] if patterns else _SPELLING
            is_ignored = any(_covers(pattern, path) for pattern in self.document.ignore)
            self._graders[path] = None if is_ignored else grader
        return self._graders[path]

    def is_leaf(self, value: Any, path: str) -> bool:
        """A list is one leaf if its rule is a grader of lists."""
        if isinstance(value, list):
            grader = self.grader(path)
            return grader.grader in ("set", "records") or takes_tuples(grader)
        return not isinstance(value, dict)

    def leaves(self, value: Any, path: str, open_lists: bool = True) -> Iterator[tuple[str, Any]]:
        """Each value that is not blank, with its path."""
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

    def marked(self, value: Any, path: str, fate: Fate) -> list[_Leaf]:
        return [_Leaf(at, fate, leaf) for at, leaf in self.leaves(value, path)]

    def unpaired(self, wanted: Any, got: Any, path: str) -> list[_Leaf]:
        return self.marked(wanted, path, "missed") + self.marked(got, path, "invented")


class _Comparison:
    """One label against one answer."""

    def __init__(self, rules: _Rules, case: Case, context: Context) -> None:
        self.rules, self.case, self.context = rules, case, context
        # Inner lists are compared to pair the outer ones, and needed again once those are paired.
        self._lists: dict[tuple[int, int, str], list[_Leaf]] = {}

    def compare(self, wanted: Any, got: Any, path: str) -> list[_Leaf]:
        rules = self.rules
        if has_no_value(wanted) or has_no_value(got) or rules.is_ignored(path):
            return rules.unpaired(wanted, got, path)
        if rules.is_leaf(wanted, path) and rules.is_leaf(got, path):
            return [self._leaf(wanted, got, path)]
        if isinstance(wanted, list) or isinstance(got, list):
            if (at := (id(wanted), id(got), path)) not in self._lists:
                self._lists[at] = self._members(_as_list(wanted), _as_list(got), path)
            return self._lists[at]
        if not (isinstance(wanted, dict) and isinstance(got, dict)):
            return rules.unpaired(wanted, got, path)
        leaves = []
        for key in wanted | got:
            leaves += self.compare(wanted.get(key), got.get(key), path_below(path, key))
        return leaves

    def _leaf(self, wanted: Any, got: Any, path: str) -> _Leaf:
        if type(wanted) is type(got) and identity(wanted) == identity(got):
            return _Leaf(path, "right", wanted)
        grader = self.rules.grader(path)
        item = Item(*grader.align(wanted, got), self.case)
        (grade,) = apply_checks([grader], [item], self.context)
        if grade.score is None:
            raise _Ungraded(f"{path}: {grade.reason}")
        if grade.passed:
            return _Leaf(path, "right", wanted)
        return _Leaf(
            path, "wrong", mismatch(got, [wanted]) if grader is _SPELLING else grade.reason
        )

    def _members(self, wanted: list[Any], got: list[Any], path: str) -> list[_Leaf]:
        """Equal members pair at once, so that only the faulty ones cost a search."""
        spare: dict[Hashable, list[Any]] = defaultdict(list)
        for member in got:
            spare[identity(member)].append(member)
        leaves, rest = [], []
        for member in wanted:
            if twins := spare.get(identity(member)):
                leaves += self.rules.marked(twins.pop(), path, "right")
            else:
                rest.append(member)
        wanted = in_fixed_order(rest)[0]
        got = in_fixed_order([member for twins in spare.values() for member in twins])[0]
        missed, invented = dict(enumerate(wanted)), dict(enumerate(got))
        keys = [path_below(path, name) for name in self.rules.document.key.get(path, ())]
        for row, column in self._assign(wanted, got, path, keys):
            own = self.compare(wanted[row], got[column], path)
            is_alike = any(leaf.fate == "right" for leaf in own)
            if is_alike and all(leaf.fate == "right" for leaf in own if _is_key(leaf.path, keys)):
                leaves += own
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

        ours, theirs = self._columns(wanted, path), self._columns(got, path)
        shape = len(wanted), len(got)
        right, allowed = np.zeros(shape, int), np.ones(shape, bool)
        for at in ours | theirs:
            labels, answers = ours.get(at, {}), theirs.get(at, {})
            cells = np.ix_(list(labels), list(answers))
            earned = np.zeros(shape, int)
            if labels and answers:
                earned[cells] = self._right([*labels.values()], [*answers.values()], at)
            right += earned
            if _is_key(at, keys):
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
            for at, value in self.rules.leaves(member, path, open_lists=False):
                columns[at][place] = value
        return columns

    def _right(self, labels: list[Any], answers: list[Any], path: str) -> Any:
        """A matrix of how many leaves each answer has right, against each label."""
        if not all(self.rules.is_leaf(value, path) for value in labels + answers):
            return [
                [sum(leaf.fate == "right" for leaf in self.compare(w, g, path)) for g in answers]
                for w in labels
            ]
        grid = Grid(self.rules.grader(path), labels, answers, self.case)
        fill(grid.grader, [grid], self.context)
        if at := grid.first_ungraded():
            raise _Ungraded(f"{path}: {grid.grade(*at, self.context).reason}")
        return grid.passes()


def _is_key(path: str, keys: list[str]) -> bool:
    return any(_covers(key, path) for key in keys)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
