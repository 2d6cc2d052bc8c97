"""What `gate baseline` refuses to record, and what a failure halfway leaves behind."""

import errno
import os
from pathlib import Path

import pytest


def both_files(repo):
    return repo.read("thresholds.yaml"), repo.read("thresholds.lock")


def test_a_field_with_no_right_answer_is_not_recorded(repo):
    repo.simple()
    repo.baseline().expect(0)
    before = both_files(repo)
    repo.answers(10, range(10))
    repo.baseline().expect(2, "no answer for label is right", 'Every answer is "no"', "API key")
    assert both_files(repo) == before


def test_the_refusal_names_the_key_that_the_outputs_use(repo):
    repo.simple()
    repo.edit("out.jsonl", '"label"', '"verdict"')
    repo.baseline().expect(2, 'If it is one of "verdict", name it with `from`')


def test_a_typed_zero_allows_it(repo):
    repo.simple(wrong=range(10), baseline=0)
    repo.baseline().expect(0)
    repo.check().expect(0, "nothing is guarded")


def test_a_fallback_to_null_does_not_replace_a_sparse_fields_record(repo):
    labels = [{"label": "yes" if n < 4 else None} for n in range(40)]
    repo.config({"label": {"grader": "exact"}})
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": e} for n, e in enumerate(labels)])
    repo.rows("out.jsonl", [{"id": n, "output": each} for n, each in enumerate(labels)])
    repo.baseline().expect(0)
    repo.edit("out.jsonl", '"yes"', "null")
    repo.baseline().expect(2, "right only where no value is expected")


def test_a_fallback_to_one_class_does_not_replace_the_record(repo):
    labels = [{"label": ("other", "billing")[n % 2]} for n in range(10)]
    repo.config({"label": {"grader": "exact"}})
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": e} for n, e in enumerate(labels)])
    repo.rows("out.jsonl", [{"id": n, "output": each} for n, each in enumerate(labels)])
    repo.baseline().expect(0)
    repo.edit("out.jsonl", "billing", "other")
    repo.baseline().expect(2, 'Every answer is "other"', "API key")


@pytest.mark.parametrize("mode", ["--from-lock", "--new-only", "--regrade"])
def test_no_mode_records_a_failing_critical_case(repo, mode):
    repo.simple(wrong=[3])
    repo.baseline().expect(0)
    repo.edit("cases.jsonl", '"id": "c3",', '"id": "c3", "critical": true,')
    before = both_files(repo)
    repo.gate("baseline", mode).expect(2, "critical", "c3")
    assert both_files(repo) == before


@pytest.mark.parametrize("survives", [0, 1, 2])
def test_a_kill_between_the_writes_never_lets_broken_cases_pass(repo, monkeypatch, survives):
    repo.simple(20, wrong=range(8))
    repo.baseline().expect(0)
    before, replace, done = both_files(repo), Path.replace, []

    def until_killed(draft, target):
        if len(done) == survives:
            raise KeyboardInterrupt
        done.append(replace(draft, target))

    repo.answers(20)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", until_killed)
        repo.baseline().expect(130)
    repo.answers(20, range(8))
    if not survives:
        assert both_files(repo) == before
        return
    repo.check().expect(2, "cut short", "--from-lock")
    repo.gate("baseline", "--from-lock").expect(0)
    repo.check().expect(1, "8 newly failing")


@pytest.mark.parametrize("fits", [0, 1, 2])
def test_a_full_disk_changes_neither_file(repo, monkeypatch, fits):
    repo.simple(20, wrong=range(8))
    repo.baseline().expect(0)
    before, written = both_files(repo), []

    def until_full(descriptor):
        if len(written) == fits:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(descriptor)

    repo.answers(20)
    monkeypatch.setattr(os, "fsync", until_full)
    repo.baseline().expect(2, "The disk is full")
    assert both_files(repo) == before and not list(repo.root.glob(".*.tmp"))


def test_regrading_keeps_the_cells_of_a_table_inside_whole_outputs(repo):
    repo.write("schema.json", '{"type": "object", "required": ["total"]}')
    checks = [{"grader": "schema", "file": "schema.json"}, {"grader": "exact"}]
    repo.config({"total": {"checks": checks}})
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": {"total": n}} for n in range(1, 5)])
    repo.write("out.csv", "id,total\n1,1\n2,2\n3,3\n4,4\n")
    repo.gate("baseline", "--outputs", "out.csv").expect(0, "100.0%")
    before = both_files(repo)
    repo.gate("baseline", "--regrade").expect(0)
    assert both_files(repo) == before


def test_outputs_that_the_base_committed_do_not_read_as_a_tested_change(repo):
    repo.simple(wrong=[1])
    repo.baseline().expect(0)
    repo.commit()
    run = repo.check("--base", "main").expect(0, "this change was not tested")
    assert "was not tested" in run.summary and "No field regressed" not in run.summary
    repo.answers(10)
    assert "No field regressed" in repo.check("--base", "main").expect(0).summary
