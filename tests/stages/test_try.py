import html
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import ROOT

from gate.formats.results import read_result
from gate.reports.markdown import render_markdown

RECORDED = ("--outputs", "out.jsonl")


def shown(run):
    return re.findall(r"(?m)^Case (.*?)(?: \(.*)?$", run.text)


def test_only_chosen_cases_are_called_and_shown_whole(repo, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789abcdef")
    repo.write("mine.py", """
        import os
        def read(text):
            print(text[:4], file=open("../calls", "a"), flush=True)
            if text == "boom":
                raise ValueError("why " * 300 + os.environ["MY_API_KEY"])
            return {"label": "no\\x1b[2J " + os.environ["MY_API_KEY"]}
    """)  # fmt: skip
    long = "long " * 2000 + "\n::error::\x1b[2J end"
    cases = [{"id": f"c{n}", "input": f"in {n}", "label": "yes"} for n in range(20)]
    cases[0]["input"] = long
    cases[1] |= {"input": "boom", "tags": ["loud"]}
    repo.rows("cases.jsonl", cases)
    repo.config({"label": {"grader": "exact"}}, system={"python": "mine:read"})
    repo.gate("try").expect(2, "20 cases", "--case")
    repo.gate("try", "--case", "c0", "cc7").expect(2, 'Did you mean "c7"?')
    repo.gate("try", "--tag", "lod").expect(2, 'Did you mean "loud"?')
    files = {path: path.read_bytes() for path in repo.root.glob("*.*")}
    run = repo.gate("try", "--case", "c0", "--tag", "loud", "--repeats", 2)
    run.expect(0, long[:9999], "why " * 300 + "***", "(2 of 2 runs)", "0 of 2 cases passed")
    assert "\x1b" not in run.text and "sk-0" not in run.text
    assert not re.search(r"(?m)^ *::", run.text)
    assert sorted(repo.read("../calls").split()) == ["boom"] * 8 + ["long"] * 2
    assert files == {path: path.read_bytes() for path in repo.root.glob("*.*")}


def test_try_shows_each_check_while_cases_and_graders_differ_from_the_lock(repo):
    repo.simple(wrong=[0])
    repo.baseline().expect(0)
    checks = [{"grader": "fuzzy", "threshold": 0.5}, {"grader": "exact"}, {"grader": "rouge"}]
    repo.config({"label": {"checks": checks}})
    repo.edit("cases.jsonl", "in 0", "edited")
    repo.edit("out.jsonl", '"no"', '"yess"')
    assert repo.gate("try", "--case", "c0", *RECORDED).expect(0).text.splitlines()[:8] == [
        "Case c0",
        "  input: edited",
        "  label: FAIL",
        '    wanted: "yes"',
        '    was:    "no" (for an earlier input)',
        '    got:    "yess"',
        "      fuzzy: pass, score 0.75, threshold 0.5",
        "      exact: fail: got yess, wanted yes",
    ]
    repo.write("thresholds.lock", "{")
    repo.gate("try", "--case", "c0", *RECORDED).expect(0, "rouge: not reached", "damaged")


def test_failed_picks_the_cases_at_fault_or_else_the_failing(repo):
    repo.simple()
    repo.baseline().expect(0)
    repo.check().expect(0)
    repo.gate("try", "--failed", "r.json").expect(0, "nothing was tried")
    repo.answers(10, [0])
    repo.baseline().expect(0)
    for wrong, code, picked in (([0], 0, ["c0"]), ([0, 3], 1, ["c3"])):
        repo.answers(10, wrong)
        repo.check().expect(code)
        assert shown(repo.gate("try", "--failed", "r.json", *RECORDED).expect(0)) == picked
    repo.cases(2)
    repo.gate("try", "--failed", "r.json").expect(2, "c3", "--config")
    repo.gate("try", "--failed", "out.jsonl").expect(2, "is not a result")


def test_try_reads_a_released_result_and_lock(repo):
    shutil.copytree(ROOT / "tests/released/format-1", repo.root, dirs_exist_ok=True)
    run = repo.gate("try", "--failed", "result.json", *RECORDED).expect(0, "FAIL")
    assert "was:" not in run.text


def test_every_red_report_ends_with_commands_that_run(repo):
    repo.simple(wrong=range(5), min=1)
    for file in ("cases.jsonl", "out.jsonl"):
        repo.edit(file, '"c0"', '"-x"')
        repo.edit(file, '"c1"', '"it\'s  <b> $HOME"')
    Path("thresholds.yaml").rename("my gate.yaml")
    Path("out.jsonl").rename("o ut.jsonl")
    flags = ("--config", "my gate.yaml", "--outputs", "o ut.jsonl")
    run = repo.check("--html", "r.html", "--junit", "r.xml", outputs=flags).expect(1)
    lines = re.findall(r"(?m)^(?:Reproduce|Look closer) with: .*", run.text)
    check, attempt = (line.partition(": ")[2] for line in lines)
    assert repo.gate(*shlex.split(check)[1:]).expect(1).text.endswith(f"{attempt}\n")
    tried = repo.gate(*shlex.split(attempt)[1:]).expect(0)
    assert shown(tried) == ["-x", "it's  <b> $HOME", "c2"]
    assert f"with `{check}`" in run.summary and f"with `{attempt}`" in run.summary
    assert render_markdown(read_result(Path("r.json"))) == run.summary
    assert attempt in html.unescape(repo.read("r.html")) and "<b> $" not in repo.read("r.html")
    assert ElementTree.parse("r.xml").find(".//failure").text.splitlines()[-2:] == lines


def test_an_unanswered_case_is_at_fault(repo):
    repo.simple(min=0)
    assert "Reproduce" not in repo.check().expect(0).text
    repo.edit("out.jsonl", '"c4", "repeat": 0, "output": {"label": "yes"}', '"c4", "error": "down"')
    repo.check().expect(2, "gate try --case c4 --outputs out.jsonl")


def test_reasons_are_whole_here_and_cut_elsewhere(repo):
    (grade,) = repo.grade({"grader": "set"}, ([f"label{n}" for n in range(9)], ["x " * 99 + "end"]))
    assert "label8" not in grade["reason"]
    reason = repo.gate("try", "--outputs", "out.jsonl").expect(0).text.partition("set: fail")[2]
    assert "label8" in reason and "x end" in reason
