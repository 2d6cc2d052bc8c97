from xml.etree import ElementTree

from samples import HOSTILE


def test_junit_parses_and_fails_exactly_when_the_gate_does(repo):
    def outcome(code):
        repo.check("--junit", "r.xml").expect(code)
        suite = ElementTree.parse("r.xml").find("testsuite")
        return suite.get("failures"), suite.get("errors"), "".join(suite.itertext())

    repo.simple(wrong=[1], baseline=0.9)
    assert outcome(0)[:2] == ("0", "0")
    rows = repo.read_rows("out.jsonl")
    repo.rows("out.jsonl", [{"id": "c0", "output": {"label": "\x1b\x00\uffff"}}, *rows[1:]])
    assert outcome(1)[:2] == ("1", "0")
    repo.rows("out.jsonl", [{"id": "c0", "error": HOSTILE}, *rows[1:]])
    failures, errors, text = outcome(2)
    assert (failures, errors, "\\x1b[2J" in text) == ("0", "1", True)


def test_the_action_writes_the_html_and_junit_reports(repo, github):
    repo.simple(baseline=1)
    outputs = repo.action(github).expect(0).outputs
    assert repo.read(outputs["html-path"]).startswith("<!doctype html>")
    assert ElementTree.parse(outputs["junit-path"]).getroot().get("tests") == "2"
