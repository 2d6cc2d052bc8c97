import pytest
import yaml


@pytest.mark.parametrize(
    "fields",
    [
        "  label: {grader: exact}  # why\n",
        "  label: {grader: exact, baseline: 0.1, min: 0.5}  # why\n",
        "  label:  # why\n    grader: exact",
        "  label:\n    baseline:   # why\n    grader: 'exact'\n",
        "  label:\n    # why\n    checks:\n    - grader: exact\n",
        "  label: {checks: [{grader: exact}]}  # why\n",
        "  other: &same {grader: exact}\n  label: *same  # why\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_baseline_keeps_comments_and_layout(repo, fields, newline):
    repo.simple(wrong=[0])
    for file in ("cases.jsonl", "out.jsonl"):
        repo.edit(file, '"label"', '"other": 1, "label"')
    text = f"# café\neval_set: cases.jsonl  # pinned\nfields:\n{fields}".replace("\n", newline)
    repo.write("thresholds.yaml", text.encode())
    repo.baseline().expect(0)
    written = repo.read("thresholds.yaml")
    assert yaml.safe_load(written)["fields"]["label"]["baseline"] == 0.9
    assert written.startswith(
        f"# café{newline}eval_set: cases.jsonl  # pinned{newline}eval_set_sha"
    )
    assert "# why" in written
    assert written.count("\n") == written.count(newline)
    lock = repo.read("thresholds.lock")
    repo.baseline().expect(0)
    assert (repo.read("thresholds.yaml"), repo.read("thresholds.lock")) == (written, lock)
    repo.check().expect(0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_pin_ignores_row_order_line_ends_and_encoding(repo, encoding):
    repo.simple()
    repo.baseline()
    for name in ("cases.jsonl", "out.jsonl"):
        repo.write(name, "\r\n\r\n".join(repo.read(name).splitlines()[::-1]).encode(encoding))
    repo.check().expect(0)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("cases.jsonl", "in 3", "in three", "input edited: c3"),
        (
            "cases.jsonl",
            '3", "expected": {"label": "yes',
            '3", "expected": {"label": "no',
            "c3 (label)",
        ),
        ("cases.jsonl", '"c3"', '"c33"', "added: c33; removed: c3"),
        ("cases.jsonl", '"c3"', '"c3", "critical": true', "--from-lock"),
        ("thresholds.yaml", "exact", "exact\n    normalize: text", "normalize was null, is text"),
        ("thresholds.yaml", "exact", "rouge", "grader was exact, is rouge"),
        ("thresholds.lock", '"format": 3', '"format": 4', "newer Fieldgate"),
        ("thresholds.lock", '"exact"', '"psychic"', "grader was psychic, is exact"),
        ("thresholds.lock", '{"id": "c3"', '<<<<<<< HEAD\n{"id": "c3"', "merge conflict"),
        ("thresholds.lock", "[1]", "[7]", "thresholds.lock:5: is damaged"),
    ],
)
def test_cases_or_graders_that_differ_from_the_record_are_exit_2(repo, file, old, new, said):
    repo.simple()
    repo.baseline()
    repo.edit(file, old, new)
    repo.check().expect(2, said)


def test_a_pin_works_without_a_lock(repo):
    repo.simple()
    repo.baseline()
    (repo.root / "thresholds.lock").unlink()
    repo.check().expect(0, "no lock")
    repo.cases(9)
    repo.check().expect(2, "eval set changed")


def test_deleting_a_setting_is_an_edit_and_stating_a_default_is_not(repo):
    repo.simple(grader="rouge", threshold=0.2)
    repo.baseline()
    repo.edit("thresholds.yaml", "0.2", "0.2\n    variant: 1")
    repo.check().expect(0)
    repo.edit("thresholds.yaml", "    threshold: 0.2\n", "")
    repo.check().expect(2, "threshold was 0.2")


def test_new_only_keeps_old_records_so_a_regression_is_not_absorbed(repo):
    repo.simple(8)
    repo.baseline()
    repo.cases(10)
    repo.answers(10, [0, 9])
    repo.check().expect(2, "gate baseline --new-only")
    repo.baseline("--new-only").expect(0, "90.0%")
    assert repo.check().expect(1).result["fields"]["label"]["newly_failing"] == ["c0"]


def test_from_lock_repairs_baselines_and_pin_after_a_merge(repo):
    repo.simple(8)
    repo.baseline()
    stale = repo.read("thresholds.yaml")
    repo.simple(10, wrong=[9])
    repo.baseline()
    merged = repo.read("thresholds.yaml")
    repo.write("thresholds.yaml", stale)
    repo.check().expect(2, "--from-lock")
    repo.gate("baseline", "--from-lock").expect(0)
    assert repo.read("thresholds.yaml") == merged
    repo.cases(11)
    repo.gate("baseline", "--from-lock").expect(2, "c10", "--new-only")


def test_partial_credit_is_recorded_exactly(repo):
    repo.grade({"grader": "set"}, (list("abc"), ["a"]))
    repo.baseline().expect(0)
    assert '"passes": ["1/3"]' in repo.read("thresholds.lock")
    assert repo.check().expect(0).result["fields"]["f"]["newly_failing"] == []


def test_adding_a_schema_field_leaves_the_pin_alone(repo):
    repo.simple()
    repo.baseline()
    repo.write("s.json", "{}")
    repo.edit("thresholds.yaml", "fields:", "fields:\n  ok: {grader: schema, file: s.json, min: 1}")
    repo.check().expect(0, "The lock has no record of ok")
    repo.baseline("--new-only").expect(0)
    repo.check().expect(0)
