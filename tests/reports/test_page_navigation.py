"""From a figure of the HTML report to its cases."""

import csv
import os
import re

import pytest
import tickets
from harness import ROOT
from playwright.sync_api import expect

AXE = ROOT / "node_modules/axe-core/axe.min.js"


def ids(page):
    return page.locator("#table tbody a").all_text_contents()


def compare(repo, page):
    repo.gate("compare", "before.jsonl", "out.jsonl", "--html", "c.html").expect(0)
    page.goto((repo.root / "c.html").as_uri())
    return page


@pytest.mark.parametrize("runs", [1, 3])
def test_every_figure_counts_the_cases_that_it_leads_to(repo, browse, runs):
    tickets.regress(repo, runs)
    page = browse(1)
    followed = page.evaluate(
        """() => [...document.querySelectorAll(
            ".matrix a, .histogram a, .causes a, figure .name a, #fields td a:not([title])"
        )].map((link) => {
            link.click();
            const figure = link.closest(".name")?.nextElementSibling ?? link;
            return [link.hash, figure.textContent, document.querySelector("#shown").textContent];
        })"""
    )
    kinds = {key for view, *_ in followed for key in re.findall(r"(\w+)=", view)}
    assert kinds == {"field", "show", "wanted", "got", "bin", "cause", "tag", "class"}
    for view, figure, shown in followed:
        assert re.search(rf" of {figure.split()[0]} cases?$", shown), view
    page.click("#fields a[href='#field=category&show=broke']")
    assert ids(page) == ["t0", "t3", "t6"]
    expect(page.locator("#cases-title")).to_be_in_viewport()


@pytest.mark.parametrize("classes", [20, 60])
def test_with_many_classes_each_mistake_can_be_found(repo, browse, classes):
    pairs = [(f"k{n % classes}", f"k{n % classes}") for n in range(2 * classes)]
    pairs += [(f"k{n}", f"k{n + 1}") for n in range(classes)]
    repo.grade({"grader": "exact"}, *pairs)
    page = browse(0)
    assert "(other)" not in page.inner_text("main")
    expect(page.locator("#mix-ups-1 tbody tr")).to_have_count(classes)
    page.locator("#mix-ups-1 tr", has_text=f"k{classes}").locator("a").click()
    assert ids(page) == [str(3 * classes - 1)]


def test_the_matrix_joins_the_spellings_of_a_class(repo, browse):
    pairs = [("Bug", "bug"), ("bug", "BUG"), ("bug", "Other"), ("other", "OTHER")]
    repo.grade({"grader": "exact", "normalize": "text"}, *pairs)
    rows = browse(0).locator(".matrix tr").all_inner_texts()
    assert [row.split() for row in rows] == [["Bug", "other"], ["Bug", "2", "1"], ["other", "1"]]


def test_long_class_names_can_be_told_apart(repo, browse):
    names = [f"{'Payments and refunds > ' * 4}{end}" for end in ("card", "cash")]
    repo.grade({"grader": "exact"}, *[(a, b) for a in names for b in names])
    page = browse(0)
    for where in (".row-name", ".column-name", ".name a"):
        assert sorted(page.locator(where).all_text_contents()) == names


def test_back_restores_the_controls_and_the_table(repo, browse):
    tickets.regress(repo)
    page = browse(1)

    def view():
        return [page.input_value(f"#{name}") for name in ("q", "field", "show")], ids(page)

    start = view()
    page.select_option("#field", "category")
    page.select_option("#show", "passing")
    page.locator("#q").press_sequentially("t2")
    chosen, address = view(), page.url
    assert chosen == (["t2", "category", "passing"], ["t2", *(f"t2{n}" for n in range(10))])

    for link in ("#fields a[href='#field=title&show=broke']", "#table a >> nth=0"):
        page.click(link)
        page.go_back()
        expect(page.locator("#shown")).to_have_text("1 to 11 of 11 cases")
        expect(page.locator("#table")).to_be_visible()
        assert view() == chosen
    page.goto("about:blank")
    page.go_back()
    assert view() == chosen
    page.evaluate("history.go(-3)")
    expect(page.locator("#field")).to_have_value("")
    assert view() == start

    page.goto("about:blank")
    page.goto(address)
    assert view() == chosen


def test_an_address_that_makes_no_sense_shows_an_empty_table(repo, browse):
    tickets.regress(repo)
    page = browse(1, "#field=gone&show=constructor&page=x&sort.table=99&sort.fields=-50&%zz")
    expect(page.locator("#shown")).to_have_text("Nothing matches")


def test_tables_sort_and_the_address_keeps_their_order(repo, browse):
    tickets.regress(repo)
    page = browse(1, "#field=category&show=failing")
    for _ in range(2):
        page.click("#table th:has-text('Case') button")
    page.click("#slices-1 th:has-text('Now') button")
    page.reload()
    assert ids(page) == ["t12", "t6", "t3", "t0"]
    expect(page.locator("#table th[aria-sort=descending]")).to_have_text("Case")
    expect(page.locator("#slices-1 tbody td:nth-child(4)")).to_have_text(
        ["50.0%", "60.0%", "100.0%", "100.0%"]
    )


def test_the_rows_in_view_export_as_text(repo, browse):
    texts = ["=1+1", "+49 30", "@a", "-2", "007", 'a,"b"\nü', "\t=x", *["plain"] * 60]
    repo.grade({"grader": "exact"}, ("yes", "yes"), *(("yes", text) for text in texts))
    page = browse(0)
    with page.expect_download() as download:
        page.click("#export")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    guarded = ["'=1+1", "'+49 30", "'@a", "'-2", "'007", texts[5], "'\t=x"]
    assert [row["now"] for row in rows] == [*guarded, *texts[7:]]
    assert {(row["wanted"], row["result"]) for row in rows} == {("yes", "failing")}


def test_the_keyboard_alone_reaches_a_case_and_comes_back(repo, browse):
    repo.simple(1000)
    repo.baseline()
    repo.answers(1000, range(0, 1000, 7))
    page = browse(1)

    def press_on(words):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == words:
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab does not reach {words}")

    press_on("Skip to the cases")
    press_on("Next")
    expect(page.locator("#shown")).to_have_text("51 to 100 of 143 cases")
    press_on("c357")
    expect(page.locator("#case-title")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#case-title")).to_have_text("Case c364")
    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#table a:focus")).to_have_text("c364")
    page.keyboard.type("/c994")
    expect(page.locator("#shown")).to_have_text("1 to 1 of 1 case")


def test_a_comparisons_figures_lead_to_the_cases_of_one_run(repo, page):
    tickets.regress(repo)
    compare(repo, page).click("a[href='#system=out&field=category&show=broke']")
    assert (ids(page), page.input_value("#system")) == (["t0", "t3", "t6"], "out")
    page.click("#table a >> nth=0")
    expect(page.locator(".rivals").first.locator("h4")).to_have_text(["before", "out"])
    expect(page.locator(".rivals").first.locator(".text")).to_have_text(["billing", "bug"])

    page.goto(page.url.partition("#")[0])
    expect(page.locator("#sides th").nth(5)).to_have_text("out")
    expect(page.locator("#shown")).to_have_text("1 to 7 of 7 rows, from 6 cases")
    expect(
        page.locator("#sides tbody tr", has_text="t12").locator("td:nth-child(n+4)")
    ).to_have_text(["billing", "other✗ failed", "bug✗ failed"])
    for view in ("differs", "broke"):
        page.select_option("#show", view)
        assert not re.search(r"\b(was|now)\b", page.inner_text("#cases"), re.IGNORECASE)


def test_a_search_covers_passing_cases_or_says_what_hides_them(repo, browse):
    tickets.regress(repo)
    page = browse(1)
    page.fill("#q", "t29")
    assert ids(page) == ["t29"] * 3
    page.select_option("#show", "failing")
    expect(page.locator("#shown")).to_have_text("None under these filters")
    page.click("text=The filters hide 3 matching rows")
    assert ids(page) == ["t29"] * 3


def test_flaky_cases_that_now_always_fail_and_suspect_labels_have_filters(repo, browse):
    def wrong(runs_by_case):
        def change(n, run, output):
            if run in runs_by_case.get(n, ()):
                output["category"] = "spam"

        tickets.answer(repo, change, runs=2)

    tickets.regress(repo)
    wrong({1: [0], 2: [0], 3: [0, 1]})
    repo.baseline().expect(0)
    wrong({1: [0, 1], 2: [1], 3: [0, 1]})
    page = browse(0)
    page.click("text=1 now always fails")
    assert ids(page) == ["t1"]
    page.select_option("#show", "suspect")
    assert ids(page) == ["t3"]


def every_kind_of_page(repo, browse):
    tickets.regress(repo, runs=3)
    page = browse(1)
    page.evaluate("for (const each of document.querySelectorAll('details')) each.open = true")
    page.click("button.right >> nth=0")
    yield page
    page.click("#table a:text-is('t1') >> nth=0")
    yield page
    yield compare(repo, page)
    repo.rows("out.jsonl", repo.read_rows("out.jsonl")[:-9])
    yield browse(2)
    repo.commit()
    repo.gate("history", "--html", "h.html").expect(0)
    page.goto((repo.root / "h.html").as_uri())
    yield page


def test_every_page_fits_a_phone_and_axe_finds_nothing_serious_in_either_scheme(repo, browse):
    if not (AXE.exists() or os.environ.get("CI")):
        pytest.skip("axe is not installed; `make lint` installs it")
    backgrounds = set()
    for page in every_kind_of_page(repo, browse):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        for scheme, width in (("light", 1280), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
    assert len(backgrounds) == 2
