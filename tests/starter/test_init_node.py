"""`gate init` for a JavaScript project: its system, its workflow and its schema."""

import json
import subprocess

import pytest
import yaml

from gate.core.errors import GateError
from gate.starter.from_model import choose_from_model


def test_the_workflow_sets_up_the_projects_node_and_packages(repo, program):
    repo.git("init", "-q")
    repo.cases(3)
    for name in (".nvmrc", "pnpm-lock.yaml", "app/package.json", "app/extract.ts"):
        repo.write(name, "")
    repo.gate("init", "--system", "app/extract.ts").expect(2, "app/extract.ts:extract")
    repo.gate("init", "--system", "app/extract.ts:extract", "--config", "app/t.yaml").expect(0)
    assert yaml.safe_load(repo.read("app/t.yaml"))["system"] == {"node": "extract.ts:extract"}
    (job,) = yaml.safe_load(repo.read(".github/workflows/fieldgate-app-t.yml"))["jobs"].values()
    assert job["steps"][1]["with"] == {"node-version-file": ".nvmrc"}
    assert "pnpm install" in job["steps"][2]["run"]
    assert subprocess.run([program("actionlint")]).returncode == 0


def test_graders_are_chosen_from_a_json_schema(repo):
    properties = {
        "total": {"type": ["number", "null"]},
        "due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
        "again": {"$ref": "#/definitions/Order/properties/due/anyOf/0"},
        "buyer": {"allOf": [{"properties": {"email": {"type": "string"}}}]},
        "anything": True,
        "at": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "boolean"}]},
    }
    schema = {"$ref": "#/definitions/Order", "definitions": {"Order": {"properties": properties}}}
    repo.write("order.json", json.dumps(schema))
    assert {c.field: c.options.get("normalize") for c in choose_from_model("order.json")} == {
        "total": "number",
        "due": "date",
        "again": "date",
        "buyer.email": "email",
        "anything": None,
        "at.0": "number",
        "at.1": "boolean",
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{", "is not JSON"),
        ('{"properties": 3}', "not a valid JSON Schema"),
        ('{"$ref": "#"}', "not a valid JSON Schema"),
        ('{"$ref": "other.json#/a"}', "other.json#/a"),
    ],
)
def test_a_faulty_schema_is_refused(repo, text, said):
    repo.write("order.json", text)
    with pytest.raises(GateError, match=said):
        choose_from_model("order.json")
