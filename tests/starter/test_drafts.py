"""The rule that `gate init` drafts for a column, judged by the grades that it gives."""

import csv
import io
import json
import random
from datetime import datetime, timedelta

import pytest
import yaml

from gate.starter.trial import failure_of

ABSENT = ...
BANKS = [
    ["First Harbour Bank, N.A.", "Elm Street Savings, National Association"],
    ["Northgate Trust Company, N.A.", "The Bank of Port Ellery"],
    ["Ashby Mutual Bank, N.A.", "Fernhill Credit, National Association"],
]
TASKS = [["send the invoice by next week", "call the customer back today"], ["ask for a new card"]]


def right(*labels):
    return [(label, label, True) for label in labels]


# A field, whether its labels are a table's cells, and each label with an answer and its grade.
# fmt: off
COLUMNS = [
    ("dose", False, [("2.5 mg", "25mg", False), ("10 mg", "10mg", True), ("5 ml", "5ml", True),
                     ("1.5 g", "15g", False), ("20 mg", "20mg", True), ("7 mg", "7mg", True)]),
    ("cold", True, [("-5 °C", "5 °C", False), ("12 °C", "12°C", True), *right("3 °C")]),
    ("due", False, [("2026-05-04T10:00:00+05:30", "2026-05-04T04:30:00Z", True),
                    ("2026-05-06T08:00:00Z", "2026-05-06T08:00:00+00:00", True),
                    ("2026-05-07T10:00:00+05:30", "2026-05-07T10:00:00Z", False)]),
    ("seen", True, [("25/03/2026 14:30", "2026-03-25T14:30:00", True),
                    ("02/04/2026 09:15", "2026-04-02T09:16:00", False)]),
    ("day", True, [("2026-03-25 00:00:00", "25 March 2026", True),
                   ("2026-04-02 00:00:00", "2026-04-03", False)]),
    ("signed", True, [("Yes", True, True), ("No", False, True), ("Yes", False, False)]),
    ("paid", True, [("Y", "yes", True), ("N", False, True), ("Y", "no", False)]),
    ("is_open", True, [("1", True, True), ("0", False, True), ("1", False, False)]),
    ("site", False, [("https://example.com", "https://example.com/", True),
                     *right("https://example.org/menu"),
                     ("https://my-shop.example.net", "https://myshop.example.net/", False)]),
    ("site", False, [*right("https://example.com/a", "https://example.org", "see the flyer"),
                     ("https://my-shop.example.net", "https://myshop.example.net", False)]),
    ("lenders", False, [(BANKS[0], BANKS[0][::-1], True), *right(BANKS[1]),
                        (BANKS[2], BANKS[2][0], False)]),
    ("lender", False, [*right(*BANKS[:2]), (BANKS[2], BANKS[2][:1], False)]),
    ("intent", False, [(["refund", "billing"], "billing", True), *right("login", "login")]),
    ("action_items", False, [*right(TASKS[1]), (TASKS[0], TASKS[0][:1], False)]),
    ("guests", True, [("Ann Lee; Bo Chan", ["Bo Chan", "Ann Lee"], True),
                      ("Cy Dunn", ["Cy Dunn"], True), ("Di Eno; Ed Fox", ["Di Eno"], False)]),
    ("amounts", False, [([5, 7.5], ["$7.50", 5], True), ([1, 2], [1], False)]),
    ("zip", False, [*right("95240", "12345"), ("60614", "$60,614.00", False),
                    ("73301", "073301", False)]),
    ("area", True, [*right("95240", "12345"), ("60614", "60,614", False)]),
    ("ticket_ref", False, [*right("7", "412"), ("88213", "88213.0", False)]),
    ("total", False, [("1200", "$1,200.00", True), ("3500", 3500, True), ("4100", "410", False)]),
    ("app_version", True, [*right("2.3", "1.9"), ("1.1", "1.10", False)]),
    ("sdk", False, [*right("2.3", "1.9"), ("1.10", "1.1", False)]),
    ("driver", False, [*right("2.3.11", "1.9.20"), ("1.10.12", "01.10.2012", False)]),
    ("host", False, [*right("192.168.100.200"), ("110.200.100.101", "110200100101", False)]),
    ("item_no", False, right(*map(str, range(1, 25)), "X")),
    ("total", False, right(*range(1, 25), "unknown")),
    ("price", True, [("$5.50", 5.5, True), ("1,200", 1200, True), ("7", 70, False), *right("TBD")]),
    ("error", False, [*right("E1", "E2"), ("E3", "E1", False)]),
    ("issued", True, right(*(f"2026-01-{n:02}" for n in range(1, 25)), "n/a")),
    ("date", False, [*right("21/09/2017", "4/22/2018", "02/01/2019"),
                     ("22 MAR 18", "22 Mar 18", True), ("05/06/2019", "05/07/2019", False)]),
    ("date", True, [*right("02/01/2019"), ("05/06/2019", "06/05/2019", False)]),
    ("language", False, [("C", "C++", False), *right("Go", "Rust")]),
    ("lines", False, right([{"qty": 1}, {"qty": "some"}], [{"qty": 3}], [{}])),
    ("opens", False, [("14:00", "2:00 PM", True), ("08:05", "8:05", True),
                      ("10:00", "10pm", False)]),
    ("date", True, [("20251130", "2025-11-30", True), ("20240101", "20240102", False)]),
    ("city", True, [*right("Austin, TX", "Austin, TX", "London"), ("Reno, NV", "Reno", False)]),
    ("bbox", False, [*right([1, 2, 30, 40]), ([5, 5, 20, 20], [5, 20, 5, 20], False),
                     ([3, 9, 12, 44], 3, False)]),
    ("bbox", True, [*right([1, 2, 30, 40]), ([5, 5, 20, 20], [5, 20, 5, 20], False)]),
    ("place", False, [*right([51.5, -0.12], [40.7, -74]), ([48.8, 2.3], [2.3, 48.8], False)]),
    ("ner", False, [*right(["O", "B-PER"]), (["B-LOC", "O", "O"], ["O", "O", "B-LOC"], False)]),
    ("ner", False, [*right([0, 1, 0]), ([3, 0, 0, 0], [0, 0, 3, 0], False)]),
    ("classes", False, [*right([0, 1], [1, 4]), ([2, 3], [3, 2], True)]),
    ("steps", False, [(["Mix", "bake"], ["Mix", "bake"], True),
                      (["boil", "drain"], ["drain", "boil"], False)]),
    ("spans", False, [([[4, 9, "ORG"], [12, 15, "PER"]], [[12, 15, "PER"], [4, 9, "ORG"]], True),
                      ([[1, 2, "PER"]], [[1, 2, "LOC"]], False), *right([])]),
    ("triples", False, [*right([["Cy", "knows", "Di"]]),
                        ([["Ed", "pays", "Flo"]], [["Flo", "pays", "Ed"]], False),
                        ([["a", "r", "b"], ["c", "r", "d"]], ["a", "r", "b"], False)]),
    ("words", False, [*right([{"text": "a", "box": [1, 2, 3, 4]}]),
                      ([{"text": "b", "box": [5, 6, 7, 8]}], [{"text": "b", "box": [6, 5, 7, 8]}],
                       False)]),
    ("found", False, [({"name": ["Bo", "Cy"]}, {"name": ["Cy", "Bo"], "email": []}, True),
                      ({"city": ["Ely"]}, {"city": ["Ely"], "card": ["41"]}, False)]),
    ("sums", False, [({"net": "5,000.00", "tax": "9.50"}, {"net": 5000, "tax": "9.50"}, True),
                     ({"net": "7.25"}, {"net": 72.5}, False)]),
]
# fmt: on


def write_cases(repo, columns, is_table=False, inputs=None):
    """Returns the name of the file."""
    rows = [
        {"id": f"c{n}", "input": inputs[n] if inputs else "a scanned page"}
        | {name: label for name, label in zip(columns, labels, strict=True) if label is not ABSENT}
        for n, labels in enumerate(zip(*columns.values(), strict=True))
    ]
    if not is_table:
        repo.rows("cases.jsonl", rows)
        return "cases.jsonl"
    writer = csv.DictWriter(text := io.StringIO(), ["id", "input", *columns])
    writer.writeheader()
    writer.writerows(
        {k: v if type(v) is str else json.dumps(v) for k, v in r.items()} for r in rows
    )
    repo.write("cases.csv", text.getvalue().encode())
    return "cases.csv"


def write_answers(repo, columns):
    outputs = (
        {name: answer for name, answer in zip(columns, row, strict=True) if answer is not ABSENT}
        for row in zip(*columns.values(), strict=True)
    )
    repo.rows("out.jsonl", [{"id": f"c{n}", "output": each} for n, each in enumerate(outputs)])


def rules(repo):
    return yaml.safe_load(repo.read("thresholds.yaml"))["fields"]


@pytest.mark.parametrize("source", [(), ("--outputs", "out.jsonl")], ids=["labels", "outputs"])
@pytest.mark.parametrize(("field", "is_table", "rows"), COLUMNS, ids=[c[0] for c in COLUMNS])
def test_a_draft_passes_the_right_answers_and_no_others(repo, field, is_table, rows, source):
    labels, answers, passes = zip(*rows, strict=True)
    write_answers(repo, {field: answers})
    repo.gate("init", write_cases(repo, {field: labels}, is_table), *source).expect(0)
    repo.baseline().expect(0)
    cases = repo.check().expect(0).result["cases"]
    graded = {case["id"]: case["grades"][field]["passed"] for case in cases}
    assert graded == {f"c{n}": passed for n, passed in enumerate(passes)}, rules(repo)


@pytest.mark.parametrize(
    ("options", "labels", "example"),
    [
        ({"normalize": "date"}, ["2026-05-04 10:00"], "would pass"),
        ({"normalize": "alnum"}, ["https://my-shop.example.net"], "would pass"),
        ({"normalize": "number", "abs_tolerance": 5}, ["3"], "would pass"),
        ({"grader": "set", "metric": "precision"}, [["a", "b"]], "would pass"),
        ({"normalize": "number"}, ["1", "X", "Y"], "not a number"),
    ],
)
def test_the_trial_rejects_a_rule_that_does_not_suit_the_labels(options, labels, example):
    assert example in failure_of({"grader": "exact", **options}, labels)


def test_problems_come_first_and_put_no_label_in_a_file(repo):
    columns = {
        "kind": ["a", "b", "a"],
        "born": ["03/04/1961", "05/06/1972", "07/08/1983"],
        "total": [5, 7, "ask Ann Lee"],
    }
    run = repo.gate("init", write_cases(repo, columns)).expect(0)
    first = run.text.partition("\n\n")[0]
    for said in ("To settle:", "03/04/1961", "cannot read 1 of 3 labels", "Ann Lee"):
        assert said in first
    written = repo.read("thresholds.yaml")
    assert (written.count("TO DO"), "1961" in written, "Ann" in written) == (2, False, False)
    assert "sample" not in run.text


def test_a_field_with_no_right_answer_is_a_problem(repo):
    write_answers(repo, {"kind": ["x", "y"]})
    run = repo.gate("init", write_cases(repo, {"kind": ["a", "b"]}), "--outputs", "out.jsonl")
    assert run.text.startswith("To settle:\n  kind: No recorded answer is right")


def test_a_mistyped_key_becomes_no_field(repo):
    columns = {"category": ["a"] * 9 + [ABSENT], "catgory": [ABSENT] * 9 + ["a"]}
    repo.gate("init", write_cases(repo, columns)).expect(2, "catgory")
    assert not (repo.root / "thresholds.yaml").exists()


def test_tags_that_the_system_answers_are_not_dropped_in_silence(repo):
    columns = {"kind": ["a", "b"], "tags": [["x"], ["y"]]}
    write_answers(repo, columns)
    cases = write_cases(repo, columns)
    repo.gate("init", cases, "--outputs", "out.jsonl").expect(0, "tags: Left out")


def test_a_large_set_is_sampled_but_every_label_is_read(repo):
    totals = [*range(2100), "unknown"]
    write_answers(repo, {"total": totals})
    run = repo.gate("init", write_cases(repo, {"total": totals}), "--outputs", "out.jsonl")
    run.expect(0, "sample of 2,000 of the 2,101 cases", "cannot read 1 of 2,101")
    repo.baseline().expect(0, "100.0%")


def test_a_models_types_are_tried_on_the_labels(repo):
    model = "class Bill(pydantic.BaseModel):\n    total: float\n    dueDay: str\n    note: str\n"
    repo.write("shapes.py", f"import pydantic\n{model}")
    cases = write_cases(repo, {"Total": ["1,50", "20,25"], "DUEDAY": ["Mon", "Tue"]}, is_table=True)
    repo.gate("init", cases, "--model", "shapes:Bill").expect(0, "note: Left out")
    write_answers(repo, {"total": [1.5, 20.25], "dueDay": ["Mon", "Tue"]})
    assert repo.baseline().expect(0).text.count("100.0%") == 2


EMAILS = [f"u{n}@example.com" for n in range(20)]
LETTERS = [f"Write to {email} please" for email in EMAILS]
KINDS = ["refund", "login"] * 10
NOTHING = [None] * 20


def every_other(values, other=ABSENT):
    return [other if n % 4 > 1 else value for n, value in enumerate(values)]


@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize(
    ("labels", "inputs", "answers", "meaning"),
    [
        (every_other(EMAILS), every_other(LETTERS, "Hello"), None, "none"),
        (every_other(EMAILS), every_other(LETTERS, "Hello"), every_other(EMAILS, None), "none"),
        (every_other(EMAILS), every_other(LETTERS, "Hello"), EMAILS, "none"),  # all invented
        (every_other(EMAILS), LETTERS, EMAILS, "skip"),
        (every_other(EMAILS), LETTERS, None, None),
        ([None, *every_other(EMAILS)[1:]], None, None, "skip"),
        (KINDS[:8] + [ABSENT] * 12, None, None, "skip"),
        (every_other(KINDS), None, KINDS, "skip"),
        (every_other(KINDS), None, None, None),
    ],
)
def test_unlabelled_is_set_from_the_data(repo, labels, inputs, answers, meaning, is_table):
    cases = write_cases(repo, {"kind": KINDS, "f": labels}, is_table, inputs)
    write_answers(repo, {"kind": KINDS, "f": answers or NOTHING})
    run = repo.gate("init", cases, *(("--outputs", "out.jsonl") if answers else ())).expect(0)
    assert [rule.get("unlabelled") for rule in rules(repo).values()] == [None, meaning]
    assert f"No label in {labels.count(ABSENT)} of 20 cases" in repo.read("thresholds.yaml")
    assert ("To settle" in run.text) == (meaning is None)


def test_a_subfield_that_records_leave_out_has_no_value(repo):
    lines = [[{"item": "pen", "colour": "red"}], [{"item": "ink"}]]
    repo.gate("init", write_cases(repo, {"lines": lines})).expect(0, "No label for colour")
    assert rules(repo)["lines"]["unlabelled"] == "none"


def usual_kinds(rng):
    """For each usual name of a column, a function that makes one label."""

    def moment():
        return datetime(2020, 1, 1) + timedelta(minutes=rng.randrange(3_000_000))

    def name():
        return " ".join(rng.sample(["Ann", "Bo", "Łucja", "O'Neil", "Harbour", "Bank", "N.A."], 4))

    def short_list(make):
        return [make() for _ in range(rng.randrange(4))]

    day = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%d.%m.%Y"])
    zone = rng.choice(["", "Z", "+05:30"])
    money = rng.choice(["{:.2f}", "${:,.2f}", "{:.0f}", "({:.1f})"])
    truths = rng.choice([(True, False), ("Yes", "No"), ("Y", "N"), ("TRUE", "false"), (0, 1)])
    return {
        "category": lambda: rng.choice(["billing", "Billing", "C++", "A-", "no"]),
        "vendor": name,
        "email": lambda: f"U{rng.randrange(99)}@example.com",
        "phone": lambda: rng.choice(["+44 20 7946 0{}", "(212) 555-0{}"]).format(
            rng.randint(100, 999)
        ),
        "site": lambda: f"{rng.choice(['https://', 'www.'])}example.com/{rng.randrange(99)}",
        "issued": lambda: moment().strftime(day),
        "either_order": lambda: moment().strftime(rng.choice(["%d/%m/%Y", "%m/%d/%Y"])),
        "seen_at": lambda: moment().isoformat() + zone,
        "total": lambda: money.format(rng.uniform(0, 5000)),
        "betrag": lambda: f"{rng.randrange(900)},{rng.randrange(100):02}",
        "quantity": lambda: rng.choice([rng.randint(-5, 50), round(rng.random(), 3)]),
        "dose": lambda: f"{rng.randrange(200) / 4:g} {rng.choice(['mg', 'ml'])}",
        "zip": lambda: f"{rng.randrange(100_000):05}",
        "version": lambda: ".".join(str(rng.randrange(13)) for _ in range(rng.randint(2, 3))),
        "signed": lambda: rng.choice(truths),
        "parties": lambda: short_list(name),
        "topics": lambda: short_list(lambda: rng.choice(["card", "Card", "fee", "login"])),
        "lines": lambda: short_list(lambda: {"item": name(), "price": rng.randrange(900) / 4}),
        "slots": lambda: {key: name() for key in rng.sample("abc", rng.randint(1, 3))},
    }


@pytest.mark.parametrize("seed", range(8))
def test_generated_labels_score_in_full_against_themselves(repo, seed):
    rng = random.Random(seed)
    size, is_table, columns = rng.choice([2, 5, 30]), seed % 2, {}
    for field, make in usual_kinds(rng).items():
        columns[field] = labels = [make() for _ in range(size)]
        odd = [None, ABSENT]
        if not isinstance(labels[0], list | dict):
            odd += ["n/a", "7" if is_table else 7]
        for _ in range(rng.choice([0, 0, 1, 2])):
            labels[rng.randrange(1, size)] = rng.choice(odd)
    write_answers(repo, columns)
    source = ("--outputs", "out.jsonl") if seed % 4 > 1 else ()
    repo.gate("init", write_cases(repo, columns, is_table), *source).expect(0)
    repo.baseline().expect(0)
    assert {field.partition(".")[0] for field in rules(repo)} == set(columns)
    assert {field: rule for field, rule in rules(repo).items() if rule["baseline"] != 1} == {}
    repo.check().expect(0)
