"""Correcting labels in the HTML report."""

import json

from playwright.sync_api import expect

LONG = 12345678901234567891


def saved(page):
    with page.expect_download() as download:
        page.press("#save", "Enter")
    return json.loads(download.value.path().read_text(encoding="utf-8"))


def test_marks_and_typed_labels_are_kept_for_their_own_report_and_saved(repo, browse):
    pairs = [(1, LONG), ("a", 'b "</script>'), ("c", "c"), ("d", None)]
    repo.grade({"grader": "exact"}, *pairs)
    page = browse(0)
    expect(page.locator("#corrections")).to_be_hidden()
    for row in (0, 1, 2, 2):
        page.locator("#table button.right").nth(row).press("Space")
    page.goto(page.url + "#case=2")
    page.locator("input.label").press_sequentially("e/f")
    page.reload()
    expect(page.locator("input.label")).to_have_value("e/f")
    page.click("#corrected")
    expect(page.locator("#table tbody a")).to_have_text(["0", "1", "2"])
    expect(page.locator("[aria-pressed=true]")).to_have_count(2)

    file = saved(page)
    assert (file["format"], len(file["eval_set_sha256"])) == (1, 64)
    keys = ("id", "label", "answers", "accept", "typed")
    assert [tuple(map(each.get, keys)) for each in file["corrections"]] == [
        ("0", 1, [LONG], LONG, False),
        ("1", "a", [pairs[1][1]], pairs[1][1], False),
        ("2", "c", ["c"], "e/f", True),
    ]
    repo.grade({"grader": "exact"}, (1, 2), *pairs[1:])
    expect(browse(0).locator("#corrections")).to_be_hidden()
