"""Choosing a grader for each field of a pydantic model, from its types."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gate.core.errors import CallFailed, GateError
from gate.runtime.workers import IMPORT_SECONDS, Worker
from gate.starter.from_cases import FREE_TEXT_NAME, Choice, without_models

_DEEPEST = 4  # a model may contain itself
_FORMATS = {
    "date": ("date", "a date"),
    "date-time": ("timestamp", "a date with a time of day"),
    "uri": ("url", "a web address"),
}


def choose_from_model(name: str) -> list[Choice]:
    worker = Worker(Path(), json.loads, extends_gate=True)
    try:
        schema = worker.ask("describe_model", name, timeout=IMPORT_SECONDS)
    except CallFailed as error:
        message = f"cannot load the pydantic model {name} ({error}). Write module:Class."
        raise GateError(message) from None
    finally:
        worker.close()
    return list(_properties(schema, schema.get("$defs", {}), "", 0))


def _resolve(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Past references and `| None`."""
    if "$ref" in schema:
        return _resolve(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    options = [option for option in schema.get("anyOf", []) if option.get("type") != "null"]
    return _resolve(options[0], definitions) if options else schema


def _properties(
    schema: dict[str, Any], definitions: dict[str, Any], prefix: str, depth: int
) -> Iterator[Choice]:
    for key, inner in _resolve(schema, definitions).get("properties", {}).items():
        inner = _resolve(inner, definitions)
        members = _resolve(inner.get("items", {}), definitions)
        if "properties" in inner and depth < _DEEPEST:
            yield from _properties(inner, definitions, f"{prefix}{key}.", depth + 1)
        elif "properties" in members and depth < _DEEPEST:
            subfields = _properties(members, definitions, "", _DEEPEST)
            options = {
                "grader": "records",
                "fields": {c.field: without_models(c.options) for c in subfields},
            }
            yield Choice(prefix + key, options, "a list of objects, paired in any order")
        else:
            yield Choice(prefix + key, *_choose(key.lower(), inner))


def _choose(name: str, schema: dict[str, Any]) -> tuple[dict[str, Any], str]:
    exact, kind = {"grader": "exact"}, schema.get("type")
    if "enum" in schema or "const" in schema:
        return exact, "one of a fixed set of values"
    if kind == "boolean":
        return exact | {"normalize": "boolean"}, "yes or no"
    if kind == "array":
        return {"grader": "set"}, "a list, with partial credit for overlap"
    if kind in ("number", "integer"):
        return exact | {"normalize": "number"}, "a number"
    if kind != "string":
        return exact, "compared as a whole"
    if known := _FORMATS.get(schema.get("format", "")):
        return exact | {"normalize": known[0]}, known[1]
    for normaliser in ("email", "phone"):
        if schema.get("format") == normaliser or name.removesuffix("_number").endswith(normaliser):
            return exact | {"normalize": normaliser}, f"text named like {normaliser}"
    if FREE_TEXT_NAME.search(name):
        return {"grader": "semantic"}, "named like free text, which may be reworded"
    return exact | {"normalize": "text"}, "text; use `semantic` if it may be reworded"
