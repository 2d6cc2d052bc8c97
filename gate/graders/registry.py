"""Graders by name. Each module is imported only when a field asks for it."""

import difflib
import pkgutil
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from gate.core.errors import did_you_mean
from gate.core.options import as_whole, invalid
from gate.graders.base import Grader

# Each version of a grader is a class of its own. Old ones stay for the locks that name them.
GRADERS = {
    "exact": {1: "gate.graders.exact:Exact"},
    "fuzzy": {1: "gate.graders.fuzzy:Fuzzy"},
    "set": {1: "gate.graders.set:Overlap"},
    "records": {1: "gate.graders.records:Records"},
    "schema": {1: "gate.graders.schema:Schema"},
    "rouge": {1: "gate.graders.rouge:Rouge"},
    "embedding": {1: "gate.graders.similarity:Embedding"},
    "paraphrase": {1: "gate.graders.similarity:Paraphrase"},
    "faithfulness": {
        1: "gate.graders.faithfulness:Faithfulness",
        2: "gate.graders.summary.faithfulness:Faithfulness2",
    },
    "semantic": {1: "gate.graders.semantic:Semantic", 2: "gate.graders.summary.semantic:Semantic2"},
    "judge": {1: "gate.graders.judge:Judge"},
    "python": {1: "gate.graders.python:Custom"},
}


def grader_class(options: dict[str, Any]) -> type[Grader]:
    if "grader" not in options:
        for meant in ("grader", "checks"):
            for typo in difflib.get_close_matches(meant, options, n=1):
                raise invalid({typo: f'unknown key. Did you mean "{meant}"?'})
        raise invalid({"grader": f"add `grader`, one of: {', '.join(GRADERS)}."})
    name = _name(options)
    if name not in GRADERS:
        raise invalid({"grader": f'"{name}" is not a grader. {did_you_mean(name, GRADERS)}'})
    versions = GRADERS[name]
    version = as_whole(options["version"]) if "version" in options else _first_to_know(options)
    if type(version) is not int or version not in versions:
        known = " or ".join(map(str, versions))
        raise invalid({"version": f"`{name}` has no version {version}. Write {known}, or upgrade."})
    found: type[Grader] = pkgutil.resolve_name(versions[version])
    return found


def _first_to_know(options: dict[str, Any]) -> int:
    """An option that only a later version has, such as `multilingual`, asks for that version."""
    versions = GRADERS[_name(options)]
    own = [set(pkgutil.resolve_name(each).known_keys()) for each in versions.values()]
    named = options.keys() & set().union(*own)
    return next((n for n, keys in zip(versions, own, strict=True) if named <= keys), min(versions))


def newest(name: str) -> int:
    return max(GRADERS[name])


def at_version(check: Grader, version: int) -> Grader:
    """The settings that were written for `check`, with that version's defaults."""
    if version == check.version:
        return check
    return parse_grader(check.model_dump(mode="json", exclude_unset=True) | {"version": version})


def parse_grader(options: Any) -> Grader:
    if not isinstance(options, dict):
        raise ValueError("must be a block like {grader: exact}.")
    return grader_class(options).model_validate(options | {"grader": _name(options)})


def _name(options: dict[str, Any]) -> str:
    return str(options["grader"]).strip().lower()


AnyGrader = Annotated[SerializeAsAny[Grader], BeforeValidator(parse_grader)]
