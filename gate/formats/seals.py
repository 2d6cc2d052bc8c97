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


def seal_of(outputs: Iterable[Output]) -> str:
    reruns = [each for each in outputs if each.repeat]
    return digest(sorted(digest([o.id, o.repeat, o.error or o.output]) for o in reruns))


def require_intact(sealed: Mapping[str, list[Output]], path: Path) -> None:
    if PENDING in sealed:
        raise GateError("is from a `gate run` that did not finish. Run it with --resume.", path)
    if any(seal_of(outputs) != seal for seal, outputs in sealed.items()):
        message = "does not hold exactly the reruns that `gate run` made. Produce it again."
        raise GateError(message, path)
