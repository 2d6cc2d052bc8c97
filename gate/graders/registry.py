"""Graders by name. Each module is imported only when a field asks for it."""

import difflib
import importlib
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from gate.errors import did_you_mean
from gate.graders.base import Grader
from gate.options import invalid

GRADERS = {
    "exact": "exact:Exact",
    "set": "overlap:Overlap",
    "records": "records:Records",
    "schema": "schema:Schema",
    "rouge": "rouge:Rouge",
    "embedding": "similarity:Embedding",
    "paraphrase": "similarity:Paraphrase",
    "faithfulness": "faithfulness:Faithfulness",
    "semantic": "semantic:Semantic",
    "judge": "judge:Judge",
    "python": "custom:Custom",
}


def grader_class(options: dict[str, Any]) -> type[Grader]:
    if "grader" not in options:
        for meant in ("grader", "checks"):
            for typo in difflib.get_close_matches(meant, options, n=1):
                raise invalid({typo: f'unknown key. Did you mean "{meant}"?'})
        raise invalid({"grader": f"add `grader`, one of: {', '.join(GRADERS)}."})
    name = str(options["grader"])
    if name not in GRADERS:
        raise invalid({"grader": f'"{name}" is not a grader. {did_you_mean(name, GRADERS)}'})
    module, _, attribute = GRADERS[name].partition(":")
    found: type[Grader] = getattr(importlib.import_module(f"gate.graders.{module}"), attribute)
    return found


def parse_grader(options: Any) -> Grader:
    if not isinstance(options, dict):
        raise ValueError("must be a block like {grader: exact}.")
    return grader_class(options).model_validate(options)


AnyGrader = Annotated[SerializeAsAny[Grader], BeforeValidator(parse_grader)]
