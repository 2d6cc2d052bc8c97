"""What reports and drafts ask about a grader, beyond its grades.

A grader that has classes, or can mark or forgive a difference, says so by having that method.
"""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from gate.graders.base import Grader, has_no_value
from gate.graders.exact import Exact

if TYPE_CHECKING:
    from gate.normalize.highlight import Contrast

_WITH_MODELS = ("embedding", "paraphrase", "semantic", "faithfulness")
_OF_FREE_TEXT = (*_WITH_MODELS, "rouge", "judge", "python")
_PASS_OR_FAIL = ("exact", "schema", "judge")


def is_categorical(check: Grader) -> bool:
    """Whether its answers are values to tabulate, as wanted against got."""
    return check.grader == "exact"


def is_literal(check: Grader) -> bool:
    """Whether any value can be a label, and matches only itself."""
    return isinstance(check, Exact) and check.normalize is None


def has_members(check: Grader) -> bool:
    """Whether an answer has parts, over which precision and recall can be taken."""
    return check.grader in ("set", "records", "document")


def member_count(check: Grader, value: Any) -> int:
    """How many members an answer has: its items, its records or its leaves."""
    if has_no_value(value):
        return 0
    if hasattr(check, "member_count"):
        return int(check.member_count(value))
    return len(value) if isinstance(value, list) else 1


def is_free_text(check: Grader) -> bool:
    """Whether an answer may be right in other words than the label's."""
    return check.grader in _OF_FREE_TEXT


def has_scores(check: Grader) -> bool:
    """Whether its scores fall between 0 and 1."""
    return check.grader not in _PASS_OR_FAIL


def needs_models(name: str) -> bool:
    """Whether the grader of this name runs a local model."""
    return name in _WITH_MODELS


def classes(check: Grader, value: Any) -> dict[Hashable, Any]:
    """The classes that one answer names, by their key; none if answers are not labels."""
    return check.classes(value) if hasattr(check, "classes") else {}


def contrast(check: Grader, label: Any, answer: Any) -> "Contrast | None":
    """An acceptable answer and a failed one, neither blank, with what counts against it marked."""
    return check.contrast(label, answer) if hasattr(check, "contrast") else None


def forgiving_options(check: Grader, label: Any, answer: Any) -> str | None:
    """The options, as they are written, under which a failed answer would equal the label."""
    return check.forgiving_options(label, answer) if hasattr(check, "forgiving_options") else None
