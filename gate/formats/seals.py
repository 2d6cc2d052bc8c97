"""The mark on every row of a run that chose its own reruns: a hash of those reruns.

Reruns can excuse a failure, so a row that was added, removed or edited later must not go unseen.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gate.core.cases import Output
from gate.core.errors import GateError
from gate.core.values import digest

SEAL = "rerun_seal"
PENDING = "pending"


def seal_of(outputs: Iterable[Output], first_runs: int) -> str:
    """`first_runs` is how often every case was run, before any rerun."""
    reruns = [each for each in outputs if each.repeat]
    hashed = digest(sorted(digest([o.id, o.repeat, o.error or o.output]) for o in reruns))
    return hashed if first_runs == 1 else f"{first_runs}x{hashed}"


def first_runs_of(seal: str) -> int:
    runs = seal.rpartition("x")[0]
    return int(runs) if runs.isdecimal() else 1


def require_intact(sealed: Mapping[str, list[Output]], path: Path) -> None:
    if PENDING in sealed:
        raise GateError("is from a `gate run` that did not finish. Run it with --resume.", path)
    if any(seal_of(outputs, first_runs_of(seal)) != seal for seal, outputs in sealed.items()):
        message = "does not hold exactly the reruns that `gate run` made. Produce it again."
        raise GateError(message, path)
