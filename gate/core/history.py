"""What the lock recorded, commit by commit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """The lock's figures at one commit."""

    commit: str
    date: str
    subject: str
    cases: int
    accuracy: dict[str, float]
    # By field, what keeps its figure from being compared with the one before: "cases", "grader".
    changed: dict[str, list[str]]


@dataclass(frozen=True)
class History:
    lock: str
    entries: list[Entry]  # oldest first
    remarks: list[str]

    @property
    def fields(self) -> list[str]:
        return sorted({name for entry in self.entries for name in entry.accuracy})
