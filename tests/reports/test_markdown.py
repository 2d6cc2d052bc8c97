import re

import pytest
from harness import obeyed_commands
from hypothesis import given
from hypothesis import strategies as st
from rendered import Page
from samples import PIECES

from gate.reports.escape import code_span, one_line, prose

HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@given(HOSTILE)
def test_any_text_stays_inside_its_cell(text):
    page = Page(f"| a | b |\n|---|---|\n| {code_span(text, 9999, in_table=True)} | end |\n")
    assert page.tags == ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "code", "td"]
    assert page.outside_code.split() == ["a", "b", "end"]
    if text.strip() and "`" * 21 not in text:
        assert page.code == [one_line(text)]


@given(HOSTILE)
def test_a_sentence_that_quotes_anything_stays_one_paragraph(text):
    page = Page(prose(text))
    assert set(page.tags) <= {"p", "code"}
    assert not re.search(r"[@#$<]|GH-|www|:smile:", page.outside_code)


@pytest.mark.parametrize("sentence", ["1 case (`t5`).", "2 cases (`a b`, `c`), so `x` stays."])
def test_names_in_brackets_are_code_and_the_brackets_are_not(sentence):
    assert prose(sentence) == sentence


def test_a_sentences_punctuation_stays_outside_the_code_that_it_follows():
    assert prose("2/3 of in-4743ce2ad6, @me.") == "2/3 of `in-4743ce2ad6`, `@me`."


def hostile_run(repo, text):
    repo.config({text: {"grader": "exact", "baseline": 1}})
    ids = [f"{n}{text}." for n in range(2)]
    cases = [{"id": i, "input": text, "expected": {text: "a"}, "critical": True} for i in ids]
    repo.rows("cases.jsonl", cases)
    repo.rows("out.jsonl", [{"id": i, "output": {text: text}} for i in [*ids, text]])
    return repo.check().expect(1)


def test_hostile_text_everywhere_leaves_the_comments_structure_alone(repo):
    plain = Page(hostile_run(repo, "plain\a").summary)  # neither id can be pasted in a command
    run = hostile_run(repo, "".join(PIECES))
    page = Page(run.summary)
    assert [t for t in page.tags if t != "code"] == [t for t in plain.tags if t != "code"]
    assert "@" not in page.outside_code
    assert "\x1b" not in run.text
    assert obeyed_commands(run.text) == []


@pytest.mark.parametrize(("cases", "fields"), [(300, 1), (4, 40), (1, 200)])
def test_a_flood_of_failures_fits_and_says_what_was_left_out(repo, cases, fields):
    names = [f"field{n}" for n in range(fields)]
    repo.config({name: {"grader": "exact", "baseline": 1} for name in names})
    wanted, got = dict.fromkeys(names, "w| " * 70), dict.fromkeys(names, "🙂|" * 110)
    repo.rows(
        "cases.jsonl", [{"id": n, "input": "i " * 900, "expected": wanted} for n in range(cases)]
    )
    repo.rows("out.jsonl", [{"id": n, "output": got} for n in range(cases)])
    summary = repo.check().expect(1).summary
    assert len(summary) < 65_536
    assert summary.startswith("### ❌ `field0`")
    assert "left out" in summary
    assert summary.count("<details>") == summary.count("</details>")


def test_masked_emails_still_show_a_mismatch(repo):
    repo.grade({"grader": "exact"}, ("ann.b@x.com", "annb@x.com"), inputs=["From ann.b@x.com."])
    repo.edit("thresholds.yaml", "min: 0", "min: 1")
    summary = repo.check().summary
    assert "| `From a***@x***(1).` | `a***@x***(1)` | `a***@x***(2)` |" in summary
    assert "ann" not in summary.replace("cannot", "")
    repo.edit("thresholds.yaml", "fields:", "mask_emails: false\nfields:")
    assert "annb@x.com" in repo.check().summary
