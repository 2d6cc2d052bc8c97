"""Choosing a grader for each field of a JSON Schema or a pydantic model, from its types."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gate.core.cases import WHOLE_OUTPUT
from gate.core.errors import CallFailed, GateError
from gate.core.strict_json import parse_json
from gate.core.values import show
from gate.formats.cases import BARE_FIELD
from gate.runtime.disk import read_text
from gate.runtime.workers import IMPORT_SECONDS, Worker
from gate.starter.column import Choice, snake
from gate.starter.from_cases import NESTED, ORDERED, TUPLES, records_choice, without_models
from gate.starter.shapes import ORDERED_NAME, key_by_name
from gate.starter.values import FREE_TEXT_NAME

_DEEPEST = 4  # a model may contain itself
_JOINS = ("anyOf", "oneOf", "allOf")
_FORMATS = {
    "date": ("date", "a date"),
    "date-time": ("timestamp", "a date with a time of day"),
    "uri": ("url", "a web address"),
}


def choose_from_model(name: str) -> list[Choice]:
    """The fields of a JSON Schema file, or of the pydantic model `module:Class`."""
    is_file = name.lower().endswith(".json") or os.path.isfile(name)
    schema = _read_schema(Path(name)) if is_file else _describe_model(name)
    try:
        top = _resolve(schema, schema)
        if "properties" in top or top.keys().isdisjoint(("type", "enum")):
            return list(_properties(top, schema, "", 0))
        (bare,) = _fields(BARE_FIELD, top | {"prefixItems": []}, schema, 0)
        return [bare.with_options(**{"from": WHOLE_OUTPUT})]
    except (AttributeError, TypeError, RecursionError):
        raise GateError("is not a valid JSON Schema. Export it again.", Path(name)) from None
    except LookupError as error:
        message = f"has a `$ref` to {show(error.args[0])}, which it lacks. Put all in one file."
        raise GateError(message, Path(name)) from None


def _read_schema(path: Path) -> Any:
    try:
        return parse_json(read_text(path))
    except ValueError as error:
        raise GateError(f"is not JSON: {error}. Give a JSON Schema file.", path) from None


def _describe_model(name: str) -> Any:
    worker = Worker(Path(), json.loads, extends_gate=True)
    try:
        return worker.ask("describe_model", name, timeout=IMPORT_SECONDS)
    except CallFailed as error:
        raise GateError(
            f"cannot load the pydantic model {name} ({error}). Write module:Class, or name a "
            "JSON Schema file."
        ) from None
    finally:
        worker.close()


def _resolve(schema: Any, root: Any) -> dict[str, Any]:
    """A schema past its references and `| None`. Joined objects have the properties of all."""
    if isinstance(schema, bool | list):  # anything, or an older form of tuple
        return {}
    if "$ref" in schema:
        return _resolve(_referred(schema["$ref"], root), root)
    if isinstance(kinds := schema.get("type"), list):
        schema = schema | {"type": next((kind for kind in kinds if kind != "null"), "null")}
    parts = [_resolve(part, root) for key in _JOINS for part in schema.get(key, [])]
    parts = [part for part in parts if part.get("type") != "null"]
    unjoined = {key: value for key, value in schema.items() if key not in _JOINS}
    resolved = parts[0] | unjoined if parts else unjoined
    properties = {}
    for part in (*parts, unjoined):
        properties.update(part.get("properties", {}).items())
    return resolved | {"properties": properties} if properties else resolved


def _referred(reference: str, root: Any) -> Any:
    """What a `$ref` points at. Raises LookupError if it is not in this schema."""
    file, _, pointer = unquote(reference).partition("#")
    if file not in ("", root.get("$id")):
        raise LookupError(reference)
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        try:
            root = root[int(key) if isinstance(root, list) else key]
        except (LookupError, ValueError):
            raise LookupError(reference) from None
    return root


def _properties(schema: dict[str, Any], root: Any, prefix: str, depth: int) -> Iterator[Choice]:
    for key, inner in schema.get("properties", {}).items():
        yield from _fields(prefix + key, _resolve(inner, root), root, depth)


def _fields(name: str, schema: dict[str, Any], root: Any, depth: int) -> Iterator[Choice]:
    """The fields for a value of this schema: one, or one for each part of an object or tuple."""
    members = _resolve(schema.get("items", {}), root)
    if "properties" in schema and depth < _DEEPEST:
        yield from _properties(schema, root, f"{name}.", depth + 1)
    elif schema.get("prefixItems") and depth < _DEEPEST:  # a tuple, whose order counts
        for place, inner in enumerate(schema["prefixItems"]):
            yield from _fields(f"{name}.{place}", _resolve(inner, root), root, depth + 1)
    elif "properties" in members and depth < _DEEPEST:
        yield _list_of_objects(name, members, root)
    elif any("properties" in each or each.get("type") == "object" for each in (schema, members)):
        yield Choice(name, {"grader": "document"}, NESTED)
    elif schema.get("type") == "array":
        yield Choice(name, *_rule_for_list(snake(name.rpartition(".")[2]), schema, members))
    else:
        yield Choice(name, *_rule_for_value(name.rpartition(".")[2].lower(), schema))


def _list_of_objects(name: str, members: dict[str, Any], root: Any) -> Choice:
    """`records`, or `document` if the objects hold more objects."""
    subfields = list(_properties(members, root, "", _DEEPEST))
    if any(choice.options["grader"] == "document" for choice in subfields):
        return Choice(name, {"grader": "document"}, NESTED)
    fields = {choice.field: without_models(choice.options) for choice in subfields}
    required = [field for field in fields if field in members.get("required", ())]
    return records_choice(name, fields, key_by_name(required))


def _rule_for_list(
    name: str, schema: dict[str, Any], members: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    """The options for a list of plain values, and the reason for them."""
    if members.get("type") == "array":
        return {"grader": "set", "tuples": True}, TUPLES
    is_tuple = schema.get("prefixItems") or isinstance(schema.get("items"), list)
    has_one_length = schema.get("minItems", 0) == schema.get("maxItems")
    is_vector = has_one_length and members.get("type") in ("number", "integer")
    if is_tuple or is_vector or ORDERED_NAME.search(name):
        return {"grader": "exact", "tuples": True}, ORDERED
    options = without_models(_rule_for_value(name.removesuffix("s"), members)[0])
    return options | {"grader": "set"}, "a list, with partial credit for overlap"


def _rule_for_value(name: str, schema: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The options for one plain value, and the reason for them."""
    exact = {"grader": "exact"}
    kind = schema.get("type")
    if "enum" in schema or "const" in schema:
        return exact, "one of a fixed set of values"
    if kind == "boolean":
        return exact | {"normalize": "boolean"}, "yes or no"
    if kind in ("number", "integer"):
        return exact | {"normalize": "number"}, "a number"
    if kind != "string":
        return exact, "compared as a whole"
    if schema.get("format") in _FORMATS:
        normaliser, why = _FORMATS[schema["format"]]
        return exact | {"normalize": normaliser}, why
    for normaliser in ("email", "phone"):
        if schema.get("format") == normaliser or name.removesuffix("_number").endswith(normaliser):
            return exact | {"normalize": normaliser}, f"text named like {normaliser}"
    if FREE_TEXT_NAME.search(name):
        return {"grader": "semantic"}, "named like free text, which may be reworded"
    return exact | {"normalize": "text"}, "text; use `semantic` if it may be reworded"
