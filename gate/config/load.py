"""Reading thresholds.yaml."""

from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gate.config.schema import Config
from gate.config.yaml import Tree, parse_yaml
from gate.core.conflicts import first_conflict
from gate.core.errors import GateError, Problem
from gate.core.values import show

_MAX_LENGTH = 2**20
_NOT_A_BLOCK = "must be a block of `key: value` pairs"
_RULES_BY_ERROR_TYPE = {
    "model_type": _NOT_A_BLOCK,
    "dict_type": _NOT_A_BLOCK,
    "too_short": "must not be empty",
}


def parse_thresholds(text: str, path: Path) -> tuple[Config, Tree]:
    """The file's settings, and the YAML tree that knows their lines. Reports all faults at once."""
    if len(text) > _MAX_LENGTH:
        raise GateError("is over 1 MB, which no thresholds file is. Check --config.", path)
    if line := first_conflict(text):
        message = "holds a merge conflict. `gate baseline --from-lock` settles baselines and pin."
        raise GateError(message, path, line)
    tree = parse_yaml(text, path)
    if not isinstance(tree.value, dict):
        raise GateError("must hold at least the keys `eval_set` and `fields`.", path)
    try:
        return Config.model_validate(tree.value), tree
    except ValidationError as error:
        raise GateError.of(_problem(detail, tree, path) for detail in error.errors()) from None


def _problem(detail: ErrorDetails, tree: Tree, path: Path) -> Problem:
    """One of pydantic's errors in plain words, with its key and line."""
    at, line = tree.locate(*detail["loc"])
    kind = detail["type"]
    if kind == "missing":
        cause = f"add the key `{detail['loc'][-1]}`."
    elif kind in ("option", "value_error"):
        cause = detail["msg"].removeprefix("Value error, ")
    else:
        rule = _RULES_BY_ERROR_TYPE.get(kind) or detail["msg"].replace("Input should", "must", 1)
        cause = f"{rule}; found {show(detail['input'])}."
    name = ".".join(map(str, at))
    return Problem(f"{name}: {cause}" if name else cause, str(path), line)
