"""The settings that a grader signs, and the `version` among them."""

import pytest

from gate.graders.registry import parse_grader


def records(fields):
    return {"grader": "records", "fields": fields}


@pytest.mark.parametrize(
    ("rule", "version"),
    [
        *(({"grader": name}, 3) for name in ("semantic", "faithfulness")),
        ({"grader": "fuzzy"}, 2),
        ({"grader": "records"}, 3),
        *(({"grader": name}, 1) for name in ("exact", "set", "rouge", "embedding", "paraphrase")),
        ({"grader": "exact", "normalize": "number"}, 2),
        ({"grader": "set", "normalize": "text"}, 2),
        ({"grader": "exact", "normalize": "date"}, 1),
    ],
)
def test_the_version_is_computed_at_every_depth_whatever_was_written(rule, version):
    grader = parse_grader(records({"version": rule | {"version": 7}}) | {"version": 1})
    signed = grader.signed_settings()
    assert (signed["version"], signed["fields"]["version"]["version"]) == (3, version)
    assert grader.signed_settings(stated_only=True) == records({"version": rule})
    assert parse_grader(signed).signed_settings() == signed


def test_a_list_of_names_signs_apart_from_a_grader_for_each():
    names, blocks = (parse_grader(records(each)) for each in (["a"], {"a": {"grader": "exact"}}))
    assert names.signed_settings() != blocks.signed_settings()
    assert parse_grader(names.signed_settings()) == names


@pytest.mark.parametrize("name", ["semantic", "faithfulness"])
def test_a_threshold_for_version_1_is_refused_in_a_thresholds_file_but_not_in_a_lock(repo, name):
    old = {"grader": name, "version": 1, "threshold": 0.9}
    for rule in (old, {"checks": [old]}, records({"a": old})):
        repo.config({"f": rule})
        repo.check().expect(2, "thresholds.yaml", "Delete `threshold` and `version`")
    assert parse_grader(records({"a": old})).fields["a"].version == 3


def test_retired_keys_are_accepted(repo):
    repo.simple(1, grader="fuzzy", threshold=0.8, version=1, min=1)
    repo.check().expect(0)
    repo.simple(1, grader="semantic", unsure=0.3, min=1)
    repo.check().expect(0)


@pytest.mark.parametrize(("name", "option"), [("records", "fields"), ("document", "paths")])
def test_a_schema_inside_another_grader_is_among_its_files(name, option):
    rule = {"grader": name, option: {"a": {"grader": "schema", "file": "a.json"}}}
    assert parse_grader(rule).files() == ["a.json"]
