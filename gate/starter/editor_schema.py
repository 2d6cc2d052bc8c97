"""The JSON Schema of thresholds.yaml, with the shorthands that the models expand."""

from typing import Any

from pydantic.json_schema import models_json_schema

from gate.config.schema import Config
from gate.core.options import Options
from gate.graders.registry import GRADERS, grader_class


def editor_schema() -> dict[str, Any]:
    graders = {name: grader_class({"grader": name}) for name in GRADERS}
    models: list[type[Options]] = [Config, *graders.values()]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for definition in definitions.values():
        for key in ("title", "description"):
            definition.pop(key, None)
        for option in definition["properties"].values():
            option.pop("title", None)

    _allow_shorthands(definitions)

    rule = definitions["FieldRule"]
    limits = {key: option for key, option in rule["properties"].items() if key != "checks"}
    blocks = {name: definitions.pop(model.__name__) for name, model in graders.items()}
    definitions["Grader"] = _by_name(blocks, {})
    definitions["FieldRule"] = {
        "if": {"required": ["checks"]},
        "then": rule,
        "else": _by_name(blocks, limits),
    }
    root = definitions.pop("Config")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


def _allow_shorthands(definitions: dict[str, Any]) -> None:
    variant = definitions["Rouge"]["properties"]["variant"]
    variant["enum"] += [1, 2, "l"]
    del variant["type"]
    definitions["System"]["properties"]["http"]["anyOf"].append({"type": "string"})
    records = definitions["Records"]["properties"]
    records["fields"] = {"anyOf": [records["fields"], {"type": "array"}]}


def _by_name(blocks: dict[str, Any], beside: dict[str, Any]) -> dict[str, Any]:
    """One branch for each grader, so that an editor offers only that grader's options."""
    branches = [
        {
            "if": {"properties": {"grader": {"const": name}}},
            "then": block | {"properties": block["properties"] | dict.fromkeys(beside, True)},
        }
        for name, block in blocks.items()
    ]
    shared = {"grader": {"enum": list(blocks)}, **beside}
    return {"type": "object", "required": ["grader"], "properties": shared, "allOf": branches}
