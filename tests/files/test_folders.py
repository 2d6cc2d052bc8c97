"""Folders with one file for each case."""

import pytest

from gate.core.errors import GateError
from gate.formats.folders import folder_rows

OUT = ("--outputs", "out")


@pytest.fixture
def folders(repo):
    repo.config({"total": {"grader": "exact"}}, eval_set="labels/")
    for stem in "abc":
        repo.write(f"labels/{stem}.json", '{"id": "not ours", "total": 5}')
        repo.write(f"out/{stem}.json", '{"id": 1, "total": 5}')
    repo.write("documents/a.txt", b"Total\r\n5")
    repo.write("documents/b.pdf", "%PDF")
    return repo


def test_a_cases_input_is_the_document_of_its_stem(folders):
    folders.write("labels/.DS_Store", b"\0")
    rows = folder_rows(folders.root / "labels")
    assert {row["id"]: row["input"] for row in rows} == {
        "a": "Total\n5",
        "b": "documents/b.pdf",
        "c": "c",
    }


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{\n"total": }', "a.json:2: is not valid JSON"),
        ("a.json", "[" * 101 + "]" * 101, "more than 100 levels"),
        ("a.json", "", "a.json: is empty"),
        ("a.yaml", "total: 5", "same stem as a.json"),
    ],
)
def test_a_bad_label_file_is_named(folders, name, text, cause):
    folders.write(f"labels/{name}", text)
    with pytest.raises(GateError, match=cause):
        folder_rows(folders.root / "labels")


def test_a_document_that_is_not_utf_8_gets_no_advice_to_set_encoding(folders):
    folders.write("documents/c.csv", "Größe,5".encode("cp1252"))
    with pytest.raises(GateError, match=r"c\.csv:1: is not UTF-8 text\. Save it as UTF-8\.$"):
        folder_rows(folders.root / "labels")


def test_folders_are_gated_guarded_and_protected(folders):
    folders.gate("baseline", *OUT).expect(0, "100.0%")
    base = folders.commit()
    folders.check("--base", base, outputs=OUT).expect(0, "the very ones that the base has")
    folders.gate("check", *OUT, "--json", "out/a.json").expect(2, "folder that this run reads")
    folders.gate("check", *OUT, "--json", "documents/a.txt").expect(2, "folder that this run")
    folders.write("out/c.json", '{"total": ')
    folders.check(outputs=OUT).expect(1, "not a JSON object")
    (folders.root / "labels/c.json").unlink()
    folders.gate("baseline", *OUT).expect(0)
    folders.check("--base", base, outputs=OUT).expect(1)
    folders.write("documents/b.pdf", "%PDF edited")
    folders.check(outputs=OUT).expect(2, "the eval set changed")


def test_in_the_action_the_lock_stands_in_for_the_bases_folder(folders, github):
    folders.gate("baseline", *OUT).expect(0)
    github.origin, github.pull["base"]["sha"] = folders.root, folders.commit()
    (folders.root / "labels/c.json").unlink()
    folders.gate("baseline", *OUT).expect(0)
    assert "case c" in folders.action(github, outputs="out").expect(1).summary
    assert not [each for each in github.requests if "/contents/labels" in each.path]


def test_without_a_lock_the_bases_folder_is_read(folders):
    folders.config({"total": {"grader": "exact", "min": 1}}, eval_set="labels")
    base = folders.commit()
    folders.check("--base", base, outputs=OUT).expect(0)
    (folders.root / "labels/c.json").unlink()
    folders.check("--base", base, outputs=OUT).expect(1)


@pytest.mark.parametrize(
    ("ignored", "is_private"),
    [("*.log", False), ("labels/", True), ("labels/*.json", True), ("documents", True)],
)
def test_ignored_labels_or_documents_are_private(folders, ignored, is_private):
    folders.git("init", "-q")
    folders.write(".gitignore", ignored)
    folders.gate("baseline", *OUT).expect(0)
    assert ('"answers"' not in folders.read("thresholds.lock")) == is_private


def test_outputs_that_each_answer_every_case_are_repeats(folders):
    folders.config({"total": {"grader": "exact", "min": 0}}, eval_set="labels")
    folders.rows("more.jsonl", [{"id": stem, "output": {"total": 6}} for stem in "abc"])
    result = folders.check(outputs=(*OUT, "more.jsonl")).expect(0).result
    assert (result["repeats"], result["fields"]["total"]["accuracy"]) == (2, 0.5)
    folders.check(outputs=(*OUT, "out/")).expect(2, "given twice")
    folders.rows("more.jsonl", [{"id": "a", "output": {"total": 6}}])
    folders.check(outputs=(*OUT, "more.jsonl")).expect(2, "more.jsonl: has no output for b, c")


def test_a_label_may_be_named_after_its_documents_whole_name(folders):
    folders.write("labels/d.pdf.json", '{"total": 5}')
    folders.write("documents/d.pdf", "%PDF")
    assert folder_rows(folders.root / "labels")[-1]["input"] == "documents/d.pdf"


@pytest.mark.parametrize("name", ["output", "expected", "error"])
def test_a_files_only_field_may_be_named_like_our_key(repo, name):
    repo.config({name: {"grader": "exact", "min": 1}}, eval_set="labels")
    for folder in ("labels", "out"):
        repo.write(f"{folder}/a.json", f'{{"{name}": "E1"}}')
    assert repo.check(outputs=OUT).expect(0).result["cases"][0]["expected"] == {name: "E1"}


def test_a_file_that_holds_only_an_error_is_no_wrong_answer(folders):
    folders.write("out/a.json", '{"error": "timed out"}')
    folders.gate("baseline", *OUT).expect(2, "a: timed out")
