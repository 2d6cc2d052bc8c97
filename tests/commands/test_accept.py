import json
import re
import shlex

import pytest

from gate.formats.results import read_result
from gate.reports.markdown import render_markdown
from gate.reports.view.advice import Artifact

EXTRACTOR = """
def extract(text):
    return {"kind": "bill" if "pay" in text else "bug", "size": len(text)}
"""


def red(repo, **top):
    """A lock of three runs, and a result in which c1 and c2 newly fail."""
    repo.simple(top=top)
    repo.answers(10, (), (), ())
    repo.baseline().expect(0)
    repo.commit()
    repo.answers(10, (1, 2), (1, 2), (1, 2))
    return repo.check().expect(1)


def accept(repo, *ids):
    return repo.gate("accept", "--result", "r.json", "--case", *ids)


@pytest.mark.parametrize("top", [{}, {"private": True}, {"keep_answers": False}])
def test_an_accepted_case_passes_and_the_others_stay_red(repo, top):
    red(repo, **top)
    accept(repo, "c1").expect(0, "c1, label: yes -> no")
    assert repo.check().expect(1).result["fields"]["label"]["newly_failing"] == ["c2"]
    accept(repo, "c2").expect(0)
    repo.check().expect(0)
    shown = repo.check("--base", "main").expect(1).result["base"]["weakenings"]
    assert [each["what"] for each in shown] == [f"case c{n}: expected label" for n in (1, 2)]


def test_the_comment_says_which_cases_its_table_counts_after_a_correction(repo):
    red(repo)
    accept(repo, "c1").expect(0)
    summary = repo.check("--base", "main").expect(1).summary
    assert "| 88.9% (8/9) |" in summary
    assert "at 90.0% on all 10 cases, but the table counts only the 9 " in summary


def test_one_result_serves_until_the_case_itself_changes(repo):
    red(repo)
    accept(repo, "c1").expect(0)
    accept(repo, "c2").expect(0)
    accept(repo, "c1").expect(2, "before case c1 was last changed. Run `gate check --json")
    accept(repo, "c3").expect(2, "fails no field")


def test_a_result_knows_a_label_that_a_table_spells_in_its_own_way(repo):
    repo.config({"f": {"grader": "exact"}}, eval_set="c.csv")
    repo.write("c.csv", "id,input,f\na,a,TRUE\nb,b,TRUE\n")
    repo.rows("out.jsonl", [{"id": i, "output": {"f": True}} for i in "ab"])
    repo.baseline().expect(0)
    repo.edit("out.jsonl", "true", "false")
    repo.check().expect(1)
    accept(repo, "a").expect(0)
    accept(repo, "b").expect(0)


def test_a_documents_columns_match_numbers_and_can_be_corrected(repo):
    repo.config({"doc": {"grader": "document"}}, eval_set="c.csv")
    repo.write("c.csv", "id,input,name,total\na,a,x,1\n")
    repo.rows("out.jsonl", [{"id": "a", "output": {"name": "x", "total": 1}}])
    repo.baseline().expect(0, "100.0%")
    repo.edit("out.jsonl", "1", "2")
    repo.check().expect(1)
    accept(repo, "a").expect(0)
    assert repo.read("c.csv").endswith("a,a,x,2\n")


def test_a_withheld_result_is_refused(repo, monkeypatch):
    red(repo, private=True)
    monkeypatch.setenv("CI", "true")
    repo.check()
    accept(repo, "c1").expect(2, "withholds its answers", "gate check --json")


def test_the_comment_gives_commands_that_work(repo):
    red(repo)
    text = render_markdown(read_result(repo.root / "r.json"), "", Artifact("o/r", "7", "reports"))
    assert "gh run download 7 --repo o/r --name reports --dir fieldgate-report/7" in text
    repo.write("fieldgate-report/7/result.json", repo.read("r.json"))
    repo.gate(*shlex.split(re.search("gate (accept [^`]*)", text)[1])).expect(0)
    repo.check().expect(0)


def test_a_typed_label_that_no_answer_meets_is_a_known_failure(repo):
    pin = red(repo).result["eval_set_sha256"]
    typed = {"field": "label", "label": "yes", "answers": ["no"], "typed": True}
    corrections = [typed | {"id": "c1", "accept": "maybe"}, typed | {"id": "c2", "accept": "no"}]
    saved = {"format": 1, "eval_set_sha256": pin, "corrections": corrections}
    repo.write("fix.json", json.dumps(saved))
    repo.gate("accept", "fix.json").expect(0, "yes -> maybe (it fails on record)")
    assert repo.check().expect(0).result["fields"]["label"]["baseline"] == 0.9
    repo.gate("accept", "fix.json").expect(2, "another version of the eval set")


def test_free_text_gains_a_wording(repo):
    repo.config({"label": {"grader": "rouge"}})
    repo.cases(10)
    repo.answers()
    repo.baseline().expect(0)
    repo.answers(10, (1,))
    repo.check().expect(1)
    accept(repo, "c1").expect(0)
    assert repo.read_rows("cases.jsonl")[1]["expected"] == {"label": ["yes", "no"]}
    repo.check().expect(0)


def test_a_sheets_checked_rows_join_the_gate_with_their_records(repo):
    repo.write("extractor.py", EXTRACTOR)
    rule = {"grader": "exact"}
    repo.config({"kind": rule, "size": dict(rule)}, system={"python": "extractor:extract"})
    repo.rows("cases.jsonl", [{"id": "a", "input": "pay"}])
    repo.gate("run", "--out", "out.jsonl").expect(0, "1 output")
    repo.rows("cases.jsonl", [{"id": "a", "input": "pay", "kind": "bill", "size": 3}])
    repo.gate("baseline").expect(0)
    repo.write("new.csv", "id,text\n1,pay\n2,crash\n3,crash\n4,slow\n")
    repo.gate("label", "new.csv", "--out", "s.csv").expect(0, "Left out 2 inputs", "2 rows")
    repo.gate("accept", "s.csv").expect(2, "no row is checked")
    repo.edit("s.csv", '"","2","crash","bug","5"', '"x","2","crash","bug","6"')
    run = repo.gate("accept", "s.csv").expect(0, "Added 1 case", "Left out 1 row", "size in 2")
    assert "--new-only" not in run.text
    assert repo.read_rows("cases.jsonl")[1:] == [
        {"id": "2", "input": "crash", "kind": "bug", "size": 6}
    ]
    repo.gate("check").expect(0)

    repo.edit("extractor.py", '"bug"', '"fault"')
    repo.edit("s.csv", '"","4"', '"x","4"')
    repo.gate("accept", "s.csv").expect(0, "already", "gate baseline --new-only")
    repo.gate("check").expect(2, "gate baseline --new-only")


@pytest.mark.parametrize(
    ("rule", "old", "new"),
    [
        ({"grader": "set"}, ["a"], ["a", "b"]),
        ({"grader": "exact"}, "a", None),
        ({"grader": "exact"}, "a", ["a", "b"]),
        ({"grader": "records"}, [{"n": 1}], [{"n": 2}, {"n": 3}]),
        ({"grader": "document"}, {"a": 1, "b": {"c": 2}}, {"a": 1, "b": {"c": 3}}),
        ({"checks": [{"grader": "schema", "file": "s.json"}, {"grader": "exact"}]}, "a", "b"),
    ],
)
def test_any_kind_of_answer_can_be_accepted_and_graded_again(repo, rule, old, new):
    repo.write("s.json", '{"type": "object", "required": ["f", "g"]}')
    repo.config({"f": rule})
    repo.rows("cases.jsonl", [{"id": i, "input": i, "expected": {"f": old}} for i in "ab"])
    repo.rows("out.jsonl", [{"id": i, "output": {"f": old, "g": 1}} for i in "ab"])
    repo.baseline().expect(0)
    answers = {"a": new, "b": old}
    repo.rows("out.jsonl", [{"id": i, "output": {"f": f, "g": 1}} for i, f in answers.items()])
    repo.check().expect(1)
    accept(repo, "a").expect(0)
    repo.gate("baseline", "--regrade").expect(0)
    assert repo.check().expect(0).result["fields"]["f"]["baseline"] == 1


def test_the_actions_comment_names_its_own_run_and_artifact(repo, github):
    red(repo)
    run = repo.action(github, "push", {"ref": "main"}, {"GITHUB_RUN_ID": "41"}, name="two words")
    assert re.search(r"gh run download 41 .*--name fieldgate-report-two_words ", run.summary)


def test_inputs_whose_runs_disagree_come_first(repo):
    repo.write("extractor.py", "import os\ndef f(t): return os.urandom(8).hex() if t == 'b' else t")
    repo.rows("in.jsonl", [{"id": text, "input": text} for text in "abc"])
    repo.gate("label", "in.jsonl", "--out", "s.csv", "--system", "extractor:f").expect(0)
    assert [line.split(",")[1] for line in repo.read("s.csv").splitlines()[1:]] == [
        '"b"',
        '"a"',
        '"c"',
    ]
    repo.config({"label": {"grader": "exact"}}, eval_set="s.csv")
    repo.gate("check").expect(2, "unchecked rows are no labels")
