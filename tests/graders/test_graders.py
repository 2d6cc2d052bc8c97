import random
from pathlib import Path
from typing import get_args

import pytest
from harness import ABSENT
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from gate.core.cases import Case
from gate.core.cells import Cell, NumberCell
from gate.core.values import to_json
from gate.graders.apply import apply_checks
from gate.graders.base import Context, Item
from gate.graders.exact import Exact
from gate.graders.registry import parse_grader
from gate.graders.rouge import rouge
from gate.normalize import normalizers as normalize

DMY, MDY = ({"normalize": "date", "date_order": order} for order in ("dmy", "mdy"))
EMAIL, TEXT, ALNUM, NUMBER, DATE, PHONE = (
    {"normalize": name} for name in ("email", "text", "alnum", "number", "date", "phone")
)


@pytest.mark.parametrize(
    ("options", "expected", "same", "different"),
    [
        ({}, "billing", ["billing"], ["Billing", " billing", ["billing"]]),
        ({}, 1, [1, 1.0], [True, "1"]),
        ({}, True, [True], [1, "true"]),
        ({}, {"a": [0]}, [{"a": [0.0]}], [{"a": [False]}, {"a": 0}]),
        ({}, ["a", "b", None], ["a", "b", None], ["c", ["a", "b", None], ""]),
        (EMAIL, "a.b@x.com", [" A.B@X.com\n"], ["ab@x.com", "a.b+c@x.com", 3]),
        (TEXT, "Straße  café", ["STRASSE cafe\u0301", "straße\u00a0café"], ["strasse cafe"]),
        (ALNUM, "No. 5, Jalan Café", ["NO 5 JALAN CAFÉ.", "no5,jalancafé"], ["No 5 Jalan Cafe", 5]),
        (ALNUM, "किला, 東京", ["किला東京。"], ["कुल 東京", "किला"]),
        (ALNUM, "-", [" - "], ["?"]),
        (NUMBER, 1234.5, ["1,234.50", "$1234.5", "EUR 1 234.5"], ["1.234,5", "12,34.5", "-1234.5"]),
        (NUMBER, "1.234", [1.234], [1234, "1,234"]),
        (NUMBER, 1, ["1.0", "+1", "01"], [True, "1k", "NaN", "1 2"]),
        (NUMBER, -5, ["(5)", "−5", "-$5"], [5]),
        (NUMBER | {"decimal": ","}, "1.234", [1234, "1234,00 €"], [1.234, "1,234"]),
        (
            DATE,
            "2026-04-03",
            ["3 April 2026", "Apr 3rd, 2026", "20260403"],
            ["03/04/2026", "April 3"],
        ),
        (DMY, "03/04/2026", ["2026-04-03T10:00:00Z", "3.4.26"], ["2026-03-04", "Fri 04/03/2026"]),
        (MDY, "03/04/2026", ["2026-03-04"], ["2026-04-03"]),
        (MDY, "2026-12-25", ["12/25/2026"], ["25/12/2026"]),
        (PHONE, "+44 20 7946 0958", ["+44 (0)20 7946-0958"], ["020 7946 0958", "+442079460958 x2"]),
        (PHONE | {"region": "GB"}, "+442079460958", ["020 7946 0958"], ["020 7946 0959", "none"]),
    ],
)
def test_exact_forgives_only_what_its_normaliser_does(repo, options, expected, same, different):
    pairs = [(expected, actual) for actual in same + different]
    passes = repo.passes({"grader": "exact", **options}, *pairs)
    assert passes == [True] * len(same) + [False] * len(different)


def test_fuzzy_counts_edits_against_the_longer_text(repo):
    answers = ["abcdefghiX", "abcdefghi", "abcdefghXY", "ABCDEFGHIJ", 7]
    grades = repo.grade({"grader": "fuzzy"}, *((["zz", "abcdefghij"], a) for a in answers))
    assert [grade["score"] for grade in grades] == [0.9, 0.9, 0.8, 0, 0]
    assert [grade["passed"] for grade in grades] == [True, True, False, False, False]
    assert grades[2]["reason"] == "got abcdefghXY, wanted abcdefghij (0.8 alike, below 0.9)"
    rule = {"grader": "fuzzy", "normalize": "alnum", "threshold": 1}
    assert repo.passes(rule, ("A.B. Ltd", "ab ltd"), ("AB Ltd", "AC Ltd")) == [True, False]


@pytest.mark.parametrize("options", [{}, ALNUM])
def test_fuzzy_forgives_a_misreading_but_no_other_number(repo, options):
    label = "Flat 1-23, 105 Long Mill Lane, Little Snoring, Norfolk"
    same = [("105", "1O5"), ("Mill", "Mi1l"), ("Lane", "Lame"), ("1-23", "1 23")]
    different = [("105", "106"), ("105", "15"), ("105", "150"), ("1-23", "12-3"), ("105 ", "")]
    pairs = [(label, label.replace(*edit)) for edit in same + different]
    pairs += [
        (f"{a} mg of paracetamol, taken daily", "25 mg of paracetamol, taken daily")
        for a in ("2.5", "-25")
    ]
    grades = repo.grade({"grader": "fuzzy", **options}, *pairs)
    assert [grade["passed"] for grade in grades] == [True] * 4 + [False] * 7
    assert "their numbers differ" in grades[-1]["reason"]


NORMALIZERS = get_args(get_args(Exact.model_fields["normalize"].annotation)[0])
READINGS = [{}, *({"normalize": name} for name in NORMALIZERS), DMY, NUMBER | {"decimal": ","}]
NUMBERS = st.integers(-(10**9), 10**9) | st.floats(-1e6, 1e6).map(lambda n: round(n, 3))
TEXTS = st.text() | st.sampled_from(["N/A", "03/04/2026", "4/22/2018", "1,5", "12%", "kır", "a.io"])
LABEL_AND_ANSWER = st.one_of(
    (TEXTS | NUMBERS | st.booleans() | st.none()).map(lambda value: (value, value)),
    TEXTS.map(lambda text: (Cell(text), text)),
    TEXTS.map(lambda text: (text, Cell(text))),
    NUMBERS.map(lambda number: (NumberCell(number), Cell(number))),
    (st.integers(-(10**9), 10**9) | st.booleans()).map(lambda v: (Cell(to_json(v)), v)),
)


@settings(max_examples=60)
@given(st.sampled_from(READINGS), st.lists(LABEL_AND_ANSWER, min_size=1, max_size=3))
def test_an_answer_equal_to_its_label_as_typed_is_right(options, pairs):
    labels, answers = map(list, zip(*pairs, strict=True))
    trials = [({"grader": "set", **options}, labels, answers)]
    is_for_text = options.get("normalize") in (None, *normalize.OF_TEXT)
    for name in ("exact", "fuzzy") if is_for_text else ("exact",):
        rule = {"grader": name, **options}
        trials.append((rule, labels[0], answers[0]))
        records = ([{"v": value} for value in side] for side in (labels, answers))
        trials.append(({"grader": "records", "fields": {"v": rule}}, *records))
    for rule, label, answer in trials:
        grader = parse_grader(rule)
        item = Item(*grader.align(label, answer), Case("1", "", {}))
        assert apply_checks([grader], [item], Context(Path(), None))[0].passed, rule


def test_a_set_takes_its_own_label_whatever_its_shape(repo):
    pairs = [["a", "b"], ["c", "d"]]
    right, wrong = [("a", "a"), ("a", ["a"]), (pairs, pairs)], [(["a"], "a"), (["a", "b"], "a")]
    assert repo.passes({"grader": "set"}, *right, *wrong) == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        (NUMBER, ["1", "2", "X"]),
        (NUMBER, ["N/A"]),
        (DATE, ["21/09/2017", "4/22/2018", "22 MAR 18", "02/01/2019"]),
        (DMY, ["21/09/2017", "02/01/2019", "4/22/2018"]),
        ({"grader": "fuzzy"}, ["Mill Lane", 7]),
    ],
)
def test_an_odd_label_matches_only_as_typed(repo, options, labels):
    pairs = [(label, label) for label in labels]
    assert all(repo.passes({"grader": "exact", **options}, *pairs))
    assert not repo.passes({"grader": "exact", **options}, *pairs[:-1], (labels[-1], "3"))[-1]


@pytest.mark.parametrize("in_records", [False, True])
@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["21/09/2017", "22/09/2017", "23/09/2017", "02/01/2019", "soon"], "date_order"),
        (["21/09/2017", "soon", "later"], "2 of 3 labels"),
    ],
)
def test_labels_that_show_a_wrong_setting_are_refused(repo, labels, said, in_records):
    rule = {"grader": "exact", **DATE}
    if in_records:
        rule, labels = {"grader": "records", "fields": {"v": rule}}, [[{"v": v}] for v in labels]
    repo.config({"f": rule | {"min": 0}})
    rows = [{"id": n, "input": n, "expected": {"f": label}} for n, label in enumerate(labels)]
    repo.rows("cases.jsonl", rows)
    repo.check().expect(2, said)


def test_an_ambiguous_expected_date_asks_for_the_option(repo):
    repo.simple(baseline=1, normalize="date")
    repo.edit("cases.jsonl", "yes", "03/04/2026")
    repo.check().expect(2, "cases.jsonl:1", "03/04/2026", "date_order")


@pytest.mark.parametrize(
    "rule",
    [
        *(
            {"grader": name}
            for name in (
                "exact",
                "fuzzy",
                "set",
                "rouge",
                "embedding",
                "paraphrase",
                "faithfulness",
                "semantic",
            )
        ),
        {"grader": "exact", "normalize": "text"},
        {"grader": "judge", "base_url": "http://127.0.0.1:1", "model": "never-called"},
        {"grader": "python", "function": "lenient:accept"},
    ],
)
def test_null_empty_and_missing_follow_one_rule(repo, rule):
    repo.write("lenient.py", "def accept(actual, expected, case): return True")
    right = [(None, None), ("", " "), ([], [])]
    wrong = [(None, ""), ("", None), ([], None), (None, ABSENT), ("a", ABSENT), ("a", None)]
    wrong += [("a", ""), (None, "a"), (None, False), (None, 0)]
    assert repo.passes(rule, *right, *wrong) == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(
    ("metric", "score"),
    [("jaccard", 2 / 5), ("f1", 4 / 7), ("recall", 2 / 4), ("precision", 2 / 3)],
)
def test_set_metrics(repo, metric, score):
    (grade,) = repo.grade({"grader": "set", "metric": metric}, (list("abcd"), list("abxx")))
    assert (grade["score"], grade["reason"]) == (score, "missing c, d; extra x")


def test_set_gives_partial_credit_unless_it_has_a_threshold(repo):
    pairs = [(list("abcde"), list("abcd")), ([["x"], ["y", "z"]], ["z", "y"]), ([1], [True])]
    assert repo.passes({"grader": "set"}, *pairs) == [False, True, False]
    assert repo.check().result["fields"]["f"]["accuracy"] == 0.6
    assert repo.passes({"grader": "set", "threshold": 0.8}, *pairs) == [True, True, False]
    assert repo.check().result["fields"]["f"]["accuracy"] == 2 / 3


def test_rouge_equals_the_reference_package_on_english():
    chance = random.Random(0)
    pool = ["the", "Bill", "wasn't", "paid,", "$12.50", "re-sent", "twice!", "a_b", "app"]
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"])
    for _ in range(100):
        first, second = (" ".join(chance.choices(pool, k=chance.randint(2, 15))) for _ in "ab")
        for name, score in scorer.score(first, second).items():
            assert float(rouge(second, first, name[-1])) == pytest.approx(score.fmeasure)


@pytest.mark.parametrize(
    ("expected", "near", "far"),
    [
        ("客户被重复收费", "客户被收费两次", "天气很好"),
        ("ลูกค้าขอคืนเงิน", "ลูกค้าต้องการคืนเงิน", "ฝนตก"),
        ("клиент просит возврат", "Клиент хочет возврат", "всё хорошо"),
    ],
)
def test_rouge_reads_other_scripts(repo, expected, near, far):
    assert repo.passes({"grader": "rouge"}, (expected, near), (expected, far)) == [True, False]


def test_checks_stop_at_the_first_failure(repo):
    repo.write(
        "late.py", "def check(actual, expected, case): return {'a b': True, 'a c': 0}[actual]"
    )
    checks = [{"grader": "rouge"}, {"grader": "python", "function": "late:check"}]
    grades = repo.grade({"checks": checks}, ("a b", "a b"), ("a b", "x"), ("a b", "a c"))
    assert [grade["reason"][:10] for grade in grades] == ["", "ROUGE-1 is", "late:check"]


def test_a_python_grader_gets_the_case_and_may_return_a_score(repo):
    repo.write("own.py", "def f(actual, expected, case): return len(case['input']) / expected")
    rule = {"grader": "python", "function": "own:f"}
    grades = repo.grade(rule, (4, "x"), (4, "x"), inputs=["abc", "abcd"])
    assert [(grade["passed"], grade["score"]) for grade in grades] == [(False, 0.75), (True, 1)]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("raise KeyError('x')", "raised KeyError"),
        ("raise GeneratorExit", "raised GeneratorExit"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("return float('nan')", "returned nan"),
        ("return 85", "returned 85"),
        ("return None", "returned None"),
        ("return 'false'", "returned 'false'"),
        ("syntax error", "cannot load the grader"),
    ],
)
def test_a_broken_grader_is_an_error(repo, body, said):
    repo.write("own.py", f"def f(actual, expected, case): {body}")
    repo.simple(grader="python", function="own:f", baseline=0)
    repo.check().expect(2, said)


@given(st.decimals(-(10**9), 10**9, places=2))
def test_numbers_survive_either_spelling(amount):
    english = f"{amount:,}"
    assert normalize.number(english, ".") == amount
    assert normalize.number(english.translate(str.maketrans(",.", ".,")), ",") == amount


@given(st.dates().filter(lambda day: day.year >= 1000))
def test_dates_survive_each_order(day):
    assert normalize.day(f"{day:%d/%m/%Y}", "dmy") == normalize.day(f"{day:%m/%d/%Y}", "mdy") == day
    assert normalize.day(f"{day:%d %B %Y}", None) == normalize.day(str(day), "dmy") == day


@given(st.text())
def test_normalisers_read_a_text_or_refuse_it(text):
    assert normalize.text(normalize.text(text)) == normalize.text(text)
    for read, option in ((normalize.number, "."), (normalize.day, None), (normalize.phone, "US")):
        try:
            assert read(text, option) is not None
        except ValueError as error:
            assert str(error).startswith("is ")


@pytest.mark.parametrize("position", [0, 1])
def test_a_schema_among_checks_reads_the_whole_output(repo, position):
    repo.write("s.json", '{"type": "object", "properties": {"f": {"maxLength": 5}}}')
    checks = [{"grader": "exact"}]
    checks.insert(position, {"grader": "schema", "file": "s.json"})
    pairs = [("a", "a"), ("valid", "valid"), (None, None), ("a", "b"), ("too long", "too long")]
    assert repo.passes({"checks": checks}, *pairs) == [True, True, True, False, False]


def test_a_schema_that_allows_no_object_reads_the_field(repo):
    repo.write("s.json", '{"type": "string", "maxLength": 1}')
    checks = [{"grader": "exact"}, {"grader": "schema", "file": "s.json"}]
    assert repo.passes({"checks": checks}, ("a", "a"), ("ab", "ab")) == [True, False]
