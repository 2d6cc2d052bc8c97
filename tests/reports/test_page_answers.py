"""How the HTML report shows one answer."""

import json
import os

import pytest
import tickets
from playwright.sync_api import expect
from samples import HOSTILE, PIXEL, REFERENCES, TICKET


def marks(page, where="#table"):
    return [page.locator(f"{where} {tag}").all_text_contents() for tag in ("del", "ins")]


def test_a_score_is_visibly_under_its_threshold(repo, browse):
    repo.write("own.py", "def score(actual, expected, case): return float(actual)")
    rule = {"grader": "python", "function": "own:score", "threshold": 0.5}
    repo.grade(rule, ("x", "0.497"), ("x", "0.49996"), ("x", "0.5"))
    page = browse(0, "#show=all")
    assert page.locator("#table .score").all_text_contents() == [
        "score 0.497, under the threshold of 0.5",
        "score 0.49996, under the threshold of 0.5",
        "score 0.50, meets the threshold of 0.5",
    ]
    expect(page.locator("#table")).to_contain_text("scored 0.49996")
    expect(page.locator(".histogram")).to_contain_text("threshold 0.5")


def test_a_score_is_held_against_the_check_that_gave_it(repo, browse):
    checks = [{"grader": "rouge", "threshold": 0.9}, {"grader": "fuzzy", "threshold": 0.2}]
    repo.grade({"checks": checks}, ("one two", "one three"))
    expect(browse(0).locator("#table .score")).to_have_text(
        "score 0.50, under the threshold of 0.9"
    )


# A rule, what is wanted, what is given, and the marks in each.
MARKED = [
    ({}, "Acme Ltd", "ACME Ltd", [["Acme"], ["ACME"]]),
    ({}, "Acme", "Acme ", [[], [" "]]),
    ({}, {"a": 1, "b": 2}, {"b": 3, "a": 1.0}, [["2"], ["3"]]),
    ({"normalize": "text"}, "Acme Tools Ltd", "ACME  tools Inc", [["Ltd"], ["Inc"]]),
    ({"normalize": "alnum"}, "A.B. Tools, 12", "ab tools 13", [["12"], ["13"]]),
    ({"normalize": "alnum"}, "काम करो", "कम करो", [["काम"], []]),
    ({}, None, "N/A", [[], ["N/A"]]),
    ({"normalize": "text"}, "Acme", "ACME", [[], []]),
    ({"grader": "set", "normalize": "text"}, ["a", "b"], ["x", "A"], [['"b"'], ['"x"']]),
    ({"grader": "set", "metric": "recall"}, ["a", "b"], ["x", "a"], [['"b"'], []]),
    ({"grader": "fuzzy", "normalize": "text"}, "Mill Lane", "MILL Road", [["Lane"], ["Road"]]),
    (
        {"grader": "rouge", "threshold": 0.9},
        ["Something else", "Billed twice in October"],
        "In June, billed twice",
        [["October"], ["June"]],
    ),
]  # fmt: skip


def test_only_what_is_at_fault_is_marked(repo, browse):
    rules, wanted, got, marked = (
        {f"f{n}": x for n, x in enumerate(c)} for c in zip(*MARKED, strict=True)
    )
    repo.config({name: {"grader": "exact", "min": 0} | rule for name, rule in rules.items()})
    repo.rows("cases.jsonl", [{"id": 0, "input": "", "expected": wanted}])
    repo.rows("out.jsonl", [{"id": 0, "output": got}])
    page = browse(0, "#show=all")
    assert {name: marks(page, f"#table tr:has(div:text-is('{name}'))") for name in rules} == marked


def test_an_empty_list_of_lines_gets_a_table(repo, browse):
    lines = [{"item": "Tea"}, {"item": "Cake"}]
    repo.grade({"grader": "records"}, (lines, []), ([], lines))
    page = browse(0, "#case=0")
    assert marks(page, ".records .missing") == [["Tea", "Cake"], []]
    page.click("text=Next case")
    assert marks(page, ".records .extra") == [[], ["Tea", "Cake"]]


def test_a_document_is_a_table_of_paths_and_its_json_is_laid_out(repo, browse):
    wanted = {"to": {"name": "Ann"}, "lines": [{"sku": "a", "n": 1}, {"sku": "b", "n": 2}]}
    got = {"to": {"name": "ANN"}, "lines": [{"sku": "b", "n": 3}, {"sku": "a", "n": 1}], "x": "y"}
    source = {"id": 12345678901234567891, "text": 'a, "b": {\\', "none": [], "n": list(range(20))}
    repo.grade({"grader": "document"}, (wanted, got), inputs=[source])
    page = browse(0, "#case=0")
    expect(page.locator(".records tbody th")).to_have_text(["lines.n", "x", "lines.sku", "to.name"])
    assert marks(page, ".records") == [["2"], ["3", "y"]]
    assert page.text_content(".folded") == json.dumps(source, indent=2)
    page.click(".unfold >> nth=0")
    expect(page.locator("#case > section .folded")).to_have_count(0)


def test_a_long_invoice_is_a_table_of_paired_lines(repo, browse):
    wanted = [{"item": f"Part {n}", "price": n} for n in range(80)]
    got = [{"item": f"PART {n}", "price": n + 0.5 * (n % 10 == 3)} for n in reversed(range(79))]
    fields = {"item": {"grader": "exact", "normalize": "text"}, "price": {"grader": "exact"}}
    extra = {"item": "Tip", "price": 500}
    repo.grade({"grader": "records", "fields": fields}, (wanted, [*got, extra]))
    page = browse(0)
    expect(page.locator("#table")).to_contain_text("71 right, 8 wrong, 1 missing, 1 extra")
    page.click("#table a")
    expect(page.locator(".records tbody tr")).to_have_count(81)
    assert marks(page, ".records td.wrong") == [
        [f"{n}{half}" for n in range(3, 79, 10)] for half in ("", ".5")
    ]
    assert marks(page, ".records .missing") == [["Part 79", "79"], []]
    assert marks(page, ".records .extra") == [[], ["Tip", "500"]]
    assert marks(page, ".records .right") == [[], []]
    assert " more" not in page.inner_text("#case") and "{" not in page.inner_text("#case")


@pytest.mark.models
def test_a_summarys_false_clause_stands_beside_its_evidence(repo, browse):
    false = "The cushion is torn. The armchair cost €920."
    repo.grade({"grader": "semantic"}, (REFERENCES, false), inputs=[TICKET])
    page = browse(0, "#case=0")
    expect(page.locator(".fault ins")).to_have_text("The armchair cost €920.")
    expect(page.locator(".fault mark")).to_contain_text("paid €290")
    expect(page.locator("#case dd").first).to_have_text(TICKET)
    expect(page.locator("#case dd mark").first).to_contain_text("paid €290")


def test_a_case_is_found_by_id_and_shown_whole(repo, browse):
    tickets.regress(repo)
    repo.edit("cases.jsonl", "Ticket 29", "word " * 2000 + "END")
    repo.gate("baseline", "--outputs", "before.jsonl").expect(0)
    page = browse(1)

    def entries(case_id, field):
        page.fill("#id", case_id)
        page.press("#id", "Enter")
        section = page.locator("#case section", has=page.locator("h3", has_text=field))
        found = section.locator("dt, dd > .text:first-child").all_text_contents()
        page.go_back()
        return found[:-1]  # the last is the box for a right label

    assert entries("t3", "category") == ["Wanted", "billing", "Was", "billing", "Now", "bug"]
    assert entries("t12", "category") == ["Wanted", "billing", "Was", "other", "Now", "bug"]
    assert entries("t4", "category") == ["Wanted", "bug", "Was", "bug", "Now", "bug"]
    entries("t29", "title")
    page.go_forward()
    expect(page.locator("#case dd").first).to_contain_text("word END")
    assert page.locator("#case h3").all_text_contents() == list(tickets.FIELDS)
    page.goto(page.url.replace("t29", "t99"))
    expect(page.locator("#case h2")).to_have_text("No case has the id t99")


def test_a_flaky_case_is_explained_and_shows_its_runs_together(repo, browse):
    tickets.regress(repo, runs=3)
    page = browse(1, "#show=flaky")
    expect(page.locator("#overview")).to_contain_text("A flaky case passes in some runs and fails")
    expect(page.locator("#table tbody tr")).to_have_count(1)
    expect(page.locator("#table .runs")).to_have_text("✓✗✓ passed 2 of 3 runs; 3 of 3 before")
    page.click("#table a")
    titles = page.locator("#case section", has_text="category").locator("dt")
    expect(titles).to_have_text(["Wanted", "Was", "Now, runs 1, 3", "Now, run 2", "Right label"])


def test_cases_that_were_never_graded_are_not_failing(repo, browse):
    repo.simple(wrong=[1], baseline=1)
    repo.rows("out.jsonl", [*repo.read_rows("out.jsonl")[:6], {"id": "c6", "error": "timed out"}])
    page = browse(2)
    expect(page.locator("#table b")).to_have_text(["not graded"] * 4)
    expect(page.locator("#table")).to_contain_text("timed out")
    page.select_option("#show", "failing")
    expect(page.locator("#table a")).to_have_text(["c1"])


def test_errors_that_the_gate_allows_are_among_the_failures_that_it_counts(repo, browse):
    repo.simple(wrong=[1], top={"max_errors": 1}, baseline=1)
    repo.rows("out.jsonl", repo.read_rows("out.jsonl")[:9])
    page = browse(1)
    page.click("#fields a:text('80.0%')")
    assert sorted(page.locator("#table b").all_text_contents()) == ["failing", "not graded"]
    expect(page.locator(".matrix a")).to_have_text(["8", "1", "1"])


def test_text_stays_text(repo, browse):
    repo.config({HOSTILE: {"grader": "exact", "baseline": 1}})
    case = {"input": HOSTILE, "expected": {HOSTILE: "<b>"}, "tags": [HOSTILE]}
    repo.rows("cases.jsonl", [case | {"id": f"{n}&#%{HOSTILE}."} for n in range(2)])
    answers = [{"id": f"{n}&#%{HOSTILE}.", "output": {HOSTILE: HOSTILE}} for n in range(2)]
    repo.rows("out.jsonl", answers)
    page = browse(1)
    for link in (".matrix a", "figure .name a >> nth=-1", ".causes a"):
        page.click(link)
        expect(page.locator("#shown")).to_have_text("1 to 2 of 2 cases")
    expect(page.locator("#table")).to_contain_text("<img src=x>")
    page.click("#table a >> nth=0")
    expect(page.locator("#case dd").first).to_contain_text("<img src=x>")
    assert page.title().startswith("Fieldgate")
    expect(page.locator("img")).to_have_count(0)
    os.remove("cases.jsonl")
    expect(browse(2).locator("main")).to_contain_text("cannot be read")


def test_a_scan_stands_beside_the_answer(repo, browse):
    (repo.root / "a.gif").write_bytes(PIXEL)
    repo.grade({"grader": "exact"}, ("a", "b"), inputs=["a.gif"])
    page = browse(0, "#case=0")
    expect(page.locator(".beside img")).to_have_js_property("naturalWidth", 1)
