"""A file that cannot take the results is refused before any call is paid for."""

import pytest


@pytest.fixture
def paid(repo):
    repo.write("helper.py", "LABEL = 'yes'\n")
    repo.simple(2, baseline=1, top={"system": {"command": "touch called; echo '{}'"}})
    return repo.root / "called"


@pytest.mark.parametrize(
    "suffix",
    ["csv", "tsv", "tab", "xlsx", "xlsm", "xls", "ods", "numbers", "parquet", "PQ", "yaml", "yml"],
)
def test_outputs_are_not_written_under_another_formats_name(repo, paid, suffix):
    repo.gate("run", "--out", f"o.{suffix}").expect(2, "ends in .jsonl")
    assert not paid.exists()


@pytest.mark.parametrize("name", ["o.json", "o.txt", "o", "new/folder/o.ndjson"])
def test_what_is_written_can_be_read(repo, paid, name):
    repo.gate("run", "--out", name).expect(0)
    repo.check(outputs=("--outputs", name)).expect(1)


@pytest.mark.parametrize("words", [("run", "--out"), ("grade", "--out"), ("check", "--html")])
@pytest.mark.parametrize("target", [".", "helper.py/o", "o" * 300, "cases.jsonl"])
def test_a_path_that_cannot_be_used_costs_no_call(repo, paid, words, target):
    repo.gate(*words, target).expect(2)
    assert not paid.exists()


def test_outputs_do_not_replace_source_code(repo, paid):
    repo.gate("run", "--out", "helper.py").expect(2, "other than outputs")
    assert repo.read("helper.py") == "LABEL = 'yes'\n"
