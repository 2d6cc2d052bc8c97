"""The grader interface: a batch of items in, a grade for each out."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from gate.core.cases import Case, Place
from gate.core.grades import Grade
from gate.core.options import Options
from gate.core.values import MISSING, as_fraction, in_full, show, to_json

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from gate.models.names import Kind, Model
    from gate.models.scorer import Scorer

PASS = Grade(passed=True, score=1.0)
_MOST_FAULTS = 4
# An endpoint's settings that cannot change a grade.
_HOW_TO_CALL = ("api_key_env", "concurrency", "headers", "max_tokens", "retries", "timeout")


class Item(NamedTuple):
    """One answer to grade, with its label."""

    expected: Any
    actual: Any
    case: Case


class Credits(NamedTuple):
    """A matrix of exact fractions, as two matrices of whole numbers."""

    earned: "NDArray[Any]"
    out_of: "NDArray[Any]"


@dataclass(frozen=True)
class Context:
    """What graders may reach: the folder of thresholds.yaml, and models."""

    root: Path
    models: "Scorer"
    is_multilingual: Callable[[], bool] = lambda: False  # whether the field's cases are


class Grader(Options):
    """A grader's settings and its rule. Only `grade` has no default. See also `traits`."""

    grader: str

    # Whether an answer is a list of labels, so that a table's cell `a, b` holds two.
    takes_list: ClassVar[bool] = False
    # Whether it reads the expected value; if not, labels for calibration need give none.
    reads_reference: ClassVar[bool] = True
    # Whether it grades each case's whole output, and needs no expected value.
    whole_output: ClassVar[bool] = False

    # Grading.

    @abstractmethod
    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        """Grade items whose actual value, and at least one acceptable answer, is not blank."""

    def explain_blank(self, grade: Grade, item: Item) -> Grade:
        """The grade that the rule on blanks gave, with any detail that this grader can add."""
        return grade

    def with_gap_rules(self, place: Place) -> Self:
        """This grader, applying its field's rules on missing keys to the keys inside a value."""
        return self

    # Reading labels.

    def acceptable(self, expected: Any) -> list[Any]:
        """The answers that count as right: an expected list means "any of these"."""
        return expected if isinstance(expected, list) and expected else [expected]

    def align(self, expected: Any, actual: Any) -> tuple[Any, Any]:
        """Both values, with the untyped cells of tables read as the other side's type."""
        return expected, actual

    def validate_expected(self, expected: Any) -> None:
        """Raise ValueError, with the remedy, if no output could be held to this label."""

    def validate_column(self, column: Sequence[Any]) -> None:
        """Raise ValueError if a setting applies to none of a field's expected values."""

    # What its grades depend on.

    @property
    def version(self) -> int:
        """The revision of this implementation. Raise it with each change that can move a grade."""
        return 1

    def signed_settings(self, stated_only: bool = False) -> dict[str, Any]:
        """The settings that can change a grade: all with `version`, or only those written."""
        settings = _without_how_to_call(self.model_dump(mode="json", exclude_unset=stated_only))
        if stated_only:
            return settings
        return {"grader": self.grader, "version": self.version} | settings

    def files(self) -> list[str]:
        """The files that hold part of its rule, from the folder of the thresholds file."""
        return []

    def models(self) -> "dict[Model, Kind]":
        """The local models that it runs."""
        return {}

    def pinned(self, context: Context) -> Self:
        """This grader with the revision of each model and file filled in."""
        return self


class Composite(Grader):
    """A grader that gives the parts of a value to other graders, and depends on all they do."""

    parts_option: ClassVar[str]  # the option that holds those graders, by the name of a part

    @property
    def parts(self) -> dict[str, Grader]:
        parts: dict[str, Grader] = getattr(self, self.parts_option)
        return parts

    def with_parts(self, change: Callable[[Grader], Grader]) -> Self:
        """A copy in which each part's grader is changed."""
        changed = {name: change(grader) for name, grader in self.parts.items()}
        return self.model_copy(update={self.parts_option: changed})

    def signed_settings(self, stated_only: bool = False) -> dict[str, Any]:
        settings = super().signed_settings(stated_only)
        # A list of names stays one, since `records` then reads labels in another way.
        if isinstance(settings.get(self.parts_option), dict):
            settings[self.parts_option] = {
                name: grader.signed_settings(stated_only) for name, grader in self.parts.items()
            }
        return settings

    def files(self) -> list[str]:
        return [file for grader in self.parts.values() for file in grader.files()]

    def models(self) -> "dict[Model, Kind]":
        return dict(pair for grader in self.parts.values() for pair in grader.models().items())

    def pinned(self, context: Context) -> Self:
        return self.with_parts(lambda grader: grader.pinned(context))


def is_blank(value: Any) -> bool:
    """Whether it is null, white space, or an empty list or object."""
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, list | dict) and not value)


def has_no_value(answer: Any) -> bool:
    return answer is MISSING or is_blank(answer)


def not_blank(values: Iterable[Any]) -> list[Any]:
    return [value for value in values if not is_blank(value)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def fail(reason: str) -> Grade:
    return Grade(passed=False, score=0.0, reason=reason)


def ungraded(reason: str) -> Grade:
    """The grade of an answer on which the grader itself failed: an error, not a wrong answer."""
    return Grade(passed=False, score=None, reason=reason)


def mismatch(actual: Any, answers: Sequence[Any]) -> str:
    """A reason such as `got billing, wanted technical or other`."""
    return f"got {show(actual)}, wanted {' or '.join(map(show, answers[:3]))}"


def list_faults(faults: list[str]) -> str:
    """The first few faults as one reason."""
    if len(faults) > _MOST_FAULTS and not in_full.get():
        faults = [*faults[:_MOST_FAULTS], f"and {len(faults) - _MOST_FAULTS} more"]
    return "; ".join(faults)


def as_written(option: str, value: Any) -> str:
    """A setting as the thresholds file has it, such as `decimal: ","`."""
    return f"{option}: {value if str(value).isalpha() else to_json(value)}"


def scored(score: Fraction, threshold: float | None, reason: str) -> Grade:
    """Pass or fail at the threshold; without one, the score is partial credit."""
    passed = score >= (1 if threshold is None else as_fraction(threshold))
    partial = score if threshold is None and 0 < score < 1 else None
    return Grade(passed, float(score), "" if passed else reason, partial)


def _without_how_to_call(settings: dict[str, Any]) -> dict[str, Any]:
    is_endpoint = isinstance(settings.get("base_url"), str)
    return {
        key: _without_how_to_call(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not (is_endpoint and (key in _HOW_TO_CALL or (key == "params" and not value)))
    }
