import csv
import io
import re

import openpyxl
import pytest
import yaml
from samples import REFERENCES, TICKET

from gate.tuning.rates import rate

WORDS = list("abcdefghij")


def labels(repo, good_from, total=20):
    """Answers that share 0 to 9 of a reference's 10 words."""
    rows = [
        {
            "id": f"l{n}",
            "input": f"ticket {n}",
            "references": [" ".join(WORDS)],
            "actual": " ".join(WORDS[: n % 10] + ["x"] * (10 - n % 10)),
            "label": n % 10 >= good_from,
        }
        for n in range(total)
    ]
    repo.rows("labels.jsonl", rows)


def calibrate(repo, *words, file="labels.jsonl"):
    return repo.gate("calibrate", "label", "--labels", file, *words)


@pytest.mark.parametrize("as_list", [False, True])
def test_calibrate_fits_twenty_labels_and_writes_only_when_asked(repo, as_list):
    repo.simple(grader="rouge", threshold=0.1)
    if as_list:
        repo.config({"label": {"checks": [{"grader": "rouge", "threshold": 0.1}]}})
    labels(repo, good_from=7)
    before = repo.read("thresholds.yaml")
    calibrate(repo).expect(0, "12/14 = 86%", "0/14 = 0%", "cross-validated", "Add --write")
    assert repo.read("thresholds.yaml") == before
    calibrate(repo, "--write").expect(0, "gate baseline")
    rule = yaml.safe_load(repo.read("thresholds.yaml"))["fields"]["label"]
    assert 0.6 < (rule["checks"][0] if as_list else rule)["threshold"] <= 0.7


def test_calibrate_keeps_the_default_without_a_gain_and_lists_mistakes(repo):
    repo.simple(grader="rouge")
    labels(repo, good_from=5)
    repo.edit(
        "labels.jsonl",
        '"a b c d x x x x x x", "label": false}\n{"id": "l5"',
        '"a b c d x x x x x x", "label": true}\n{"id": "l5"',
    )
    before = repo.read("thresholds.yaml")
    calibrate(repo, "--write").expect(0, "no clear gain", "l4: false fail")
    assert repo.read("thresholds.yaml") == before


def test_calibrate_refuses_what_it_cannot_fit(repo):
    repo.simple(grader="rouge")
    labels(repo, good_from=5, total=19)
    calibrate(repo).expect(2, "needs 20 labels")
    repo.edit("labels.jsonl", "true", '"maybe"')
    calibrate(repo).expect(2, "labels.jsonl:6")
    labels(repo, good_from=5)
    repo.simple()
    calibrate(repo).expect(2, "no threshold")


def test_intervals_are_wilsons_and_widen_for_groups_that_agree():
    alone = rate((str(n), n < 10) for n in range(100))
    assert (alone.low, alone.high) == pytest.approx((0.0552, 0.1744), abs=1e-4)
    grouped = rate((str(n // 10), n < 10) for n in range(100))
    assert (grouped.low, grouped.high) == pytest.approx((0.0179, 0.4042), abs=1e-4)


def test_a_filled_review_sheet_gives_a_rate_and_feeds_calibrate(repo):
    answers = [f'=cmd|\' /c, "é"\n{" ".join(WORDS[: 6 + n % 2 * 4])}' for n in range(200)]
    repo.grade(
        {"grader": "rouge"},
        *((" ".join(WORDS), text) for text in [*answers, "no"]),
        inputs=[f"-{n}" for n in range(201)],
    )
    draw = ("review", "--outputs", "out.jsonl")
    repo.gate(*draw).expect(0, "20 passing answers")
    repo.gate(*draw).expect(2, "already exists")
    repo.gate(*draw, "--out", "same.csv")
    repo.gate(*draw, "--out", "other.csv", "--seed", "1")
    assert repo.read("review.csv") == repo.read("same.csv") != repo.read("other.csv")

    repo.gate(*draw, "--out", "review.xlsx").expect(0)
    book = openpyxl.load_workbook("review.xlsx")
    assert (book.active["D2"].value[0], book.active["D2"].data_type) == ("=", "s")
    book.active["E2"] = "invented"
    book.save("review.xlsx")
    repo.gate("review", "--labels", "review.xlsx").expect(0, "1/1", "19 rows without")

    rows = list(csv.DictReader(io.StringIO(repo.read("review.csv").removeprefix("\ufeff"))))
    assert all(
        row["answer"][:2] == "'=" and row["input"][:2] == "'-" and not row["verdict"]
        for row in rows
    )
    saved = io.StringIO()
    writer = csv.DictWriter(saved, list(rows[0]), delimiter=";")
    writer.writeheader()
    writer.writerows(
        row | {"verdict": "OK" if "j" in row["answer"] else "invented "} for row in rows
    )
    repo.write("review.csv", saved.getvalue().encode("utf-16"))
    invented = sum("j" not in row["answer"] for row in rows)
    repo.gate("review", "--labels", "review.csv").expect(0, f"{invented}/20")
    repo.gate("calibrate", "f", "--labels", "review.csv").expect(0, "threshold 0.5 -> 0.7")


def audit(repo, grader):
    """How often the grader erred on each kind of probe."""
    other = ["Login fails after a password reset.", "The user is locked out since resetting it."]
    cases = [(TICKET, REFERENCES), ("I reset my password and now I can't log in.", other)]
    repo.rows(
        "cases.jsonl",
        [{"id": n, "input": i, "expected": {"s": e}} for n, (i, e) in enumerate(cases)],
    )
    repo.config({"s": {"grader": grader}})
    text = repo.gate("audit").expect(0).text
    return dict(re.findall(r"(?m)^(\S.*?)  +(?:let|wrongly).*?(\d+/\d+)", text))


def test_audit_shows_what_a_grader_lets_through(repo):
    errors = audit(repo, "rouge")
    assert (errors["negation"], errors["added claim"]) == ("2/2", "2/2")
    assert errors["held-out wording"] == "4/4"


@pytest.mark.models
def test_semantic_passes_its_audit(repo):
    assert [counts[:2] for counts in audit(repo, "semantic").values()] == ["0/"] * 6


def test_characters_that_xml_forbids_leave_the_workbook_readable(repo):
    import openpyxl

    text = "a\ufffe\uffff\x01b"
    repo.grade({"grader": "rouge"}, (text, text))
    repo.gate("review", "--outputs", "out.jsonl", "--out", "sheet.xlsx").expect(0)
    assert openpyxl.load_workbook("sheet.xlsx").active["D2"].value == "a\ufffd\ufffd\ufffdb"
