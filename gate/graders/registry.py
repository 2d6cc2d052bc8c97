"""Graders by name. Each module is imported only when a field asks for it."""

import difflib
import pkgutil
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from gate.core.errors import did_you_mean
from gate.core.options import as_whole, invalid
from gate.graders.base import Grader

GRADERS = {
    "exact": "gate.graders.exact:Exact",
    "fuzzy": "gate.graders.fuzzy:Fuzzy",
    "set": "gate.graders.set:Set",
    "records": "gate.graders.records:Records",
    "document": "gate.graders.document:Document",
    "schema": "gate.graders.schema:Schema",
    "rouge": "gate.graders.rouge:Rouge",
    "embedding": "gate.graders.embedding:Embedding",
    "paraphrase": "gate.graders.paraphrase:Paraphrase",
    "faithfulness": "gate.graders.faithfulness:Faithfulness",
    "semantic": "gate.graders.semantic:Semantic",
    "judge": "gate.graders.judge:Judge",
    "python": "gate.graders.python:Python",
}
# Stored files may hold these. They have no effect.
RETIRED_KEYS = ("version", "unsure")


def grader_class(options: dict[str, Any]) -> type[Grader]:
    """The class that a block's `grader` names."""
    if "grader" not in options:
        for meant in ("grader", "checks"):
            if typos := difflib.get_close_matches(meant, options, n=1):
                raise invalid({typos[0]: f'unknown key. Did you mean "{meant}"?'})
        raise invalid({"grader": f"add `grader`, one of: {', '.join(GRADERS)}."})
    name = _name(options)
    if name not in GRADERS:
        raise invalid({"grader": f'"{name}" is not a grader. {did_you_mean(name, GRADERS)}'})
    grader: type[Grader] = pkgutil.resolve_name(GRADERS[name])
    return grader


def parse_grader(settings: Any) -> Grader:
    """Today's grader with these settings, whichever `version` signed them."""
    return _read_block(_without_versions(settings))


def _without_versions(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    options = {key: value for key, value in block.items() if key != "version"}
    for key in ("fields", "paths"):
        if isinstance(rules := options.get(key), dict):
            options[key] = {name: _without_versions(rule) for name, rule in rules.items()}
    return options


def _read_block(block: Any) -> Grader:
    """The grader that a block of thresholds.yaml describes."""
    if not isinstance(block, dict):
        raise ValueError("must be a block like {grader: exact}.")
    options = {key: value for key, value in block.items() if key not in RETIRED_KEYS}
    grader = grader_class(options).model_validate(options | {"grader": _name(options)})
    is_version_1 = as_whole(block.get("version")) == 1
    if grader.grader in ("semantic", "faithfulness") and is_version_1 and "threshold" in block:
        message = (
            f"was set for version 1 of `{grader.grader}`, which is gone, and today's scores are on "
            "another scale. Delete `threshold` and `version`, then run `gate baseline`. "
            "`gate calibrate` finds a new threshold."
        )
        raise invalid({"threshold": message})
    return grader


def _name(options: dict[str, Any]) -> str:
    return str(options["grader"]).strip().lower()


AnyGrader = Annotated[SerializeAsAny[Grader], BeforeValidator(_read_block)]
