"""The `set` grader: lists compared without regard to order or repeats."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from gate.core.errors import short_list
from gate.core.grades import Grade, Members
from gate.core.options import Share
from gate.core.values import show
from gate.graders.base import PASS, Context, Item, fail, is_blank, not_blank, scored
from gate.graders.exact import Normalizing, are_equal_as_typed, holds_only_lists

if TYPE_CHECKING:
    from gate.normalize.highlight import Contrast


class Set(Normalizing):
    metric: Literal["jaccard", "f1", "recall", "precision"] = "jaccard"
    threshold: Share | None = None

    takes_list: ClassVar[bool] = True

    def acceptable(self, expected: Any) -> list[Any]:
        if self.tuples and holds_only_lists(expected) and not any(map(holds_only_lists, expected)):
            return [expected]
        return acceptable_lists(expected)

    def validate_expected(self, expected: Any) -> None:
        for answer in not_blank(self.acceptable(expected)):
            for member in answer:
                self._require_readable(member)

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        return [self._grade(item) for item in items]

    def contrast(self, answer: Any, actual: Any) -> "Contrast | None":
        from gate.normalize.highlight import unshared_members

        if not isinstance(actual, list):
            return None
        wanted = self.members(answer)
        got = self.members(actual, like=wanted)
        contrast = unshared_members(wanted, got)
        # Recall forgives what is extra, and precision what is missing.
        if self.metric == "recall":
            return contrast._replace(got=["".join(contrast.got)])
        if self.metric == "precision":
            return contrast._replace(wanted=["".join(contrast.wanted)])
        return contrast

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        if grade.passed or not isinstance(item.actual, list) or not item.actual:
            return grade
        return replace(grade, members=Members(0, 0, self.member_count(item.actual)))

    def member_count(self, value: Any) -> int:
        return len(self.members(value)) if isinstance(value, list) else 1

    def classes(self, value: Any) -> dict[Hashable, Any]:
        return self.by_class(value) if isinstance(value, list) else {}

    def _grade(self, item: Item) -> Grade:
        lists = not_blank(self.acceptable(item.expected))
        # The label itself is right, be it a lone value or a list whose members are lists.
        is_plain_list = lists == [item.expected]
        if not is_plain_list and are_equal_as_typed(item.expected, item.actual):
            return PASS
        if not isinstance(item.actual, list):
            return fail(f"got {show(item.actual)}, wanted a list")
        answers = map(self.members, lists)
        pairs = [(self.members(item.actual, like=answer), answer) for answer in answers]
        got, wanted = max(pairs, key=lambda pair: self._score(*pair))
        differences = {
            "missing": [show(member) for key, member in wanted.items() if key not in got],
            "extra": [show(member) for key, member in got.items() if key not in wanted],
        }
        reason = "; ".join(
            f"{kind} {short_list(names)}" for kind, names in differences.items() if names
        )
        if not self.tuples and holds_only_lists(item.expected) and holds_only_lists(item.actual):
            reason += " (for members that are lists, add `tuples: true`)"
        members = Members(len(got.keys() & wanted.keys()), len(wanted), len(got))
        return replace(scored(self._score(got, wanted), self.threshold, reason), members=members)

    def _score(self, got: dict[Hashable, Any], wanted: dict[Hashable, Any]) -> Fraction:
        shared = len(got.keys() & wanted.keys())
        match self.metric:
            case "jaccard":
                return Fraction(shared, len(got) + len(wanted) - shared)
            case "f1":
                return Fraction(2 * shared, len(got) + len(wanted))
            case "recall":
                return Fraction(shared, len(wanted))
            case "precision":
                return Fraction(shared, len(got))


def acceptable_lists(expected: Any) -> list[Any]:
    """The lists that count as right. A list of lists gives several; a lone value, one of one."""
    if not isinstance(expected, list):
        return [expected if is_blank(expected) else [expected]]
    return expected if holds_only_lists(expected) else [expected]
