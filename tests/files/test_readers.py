import csv
import datetime
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.errors import GateError
from gate.formats.cases import parse_cases
from gate.formats.layout import Layout

FIELDS = {"code": {"grader": "exact", "min": 1}, "topic_list": {"grader": "set", "min": 1}}
TABLE = [
    ["id", "input", "code", "topic_list", "tags", "critical", "notes"],
    ["12", 'Größe, "so";\nzwei €', "007", "a, b", "x; y", "yes", "ignored"],
    ["13", "b", "no || 12:30", "[]", "", "", ""],
    ["14", "c", "5", "", "", "", ""],
    ["15", "d", "null", '["a, b"]', "", "no", ""],
    ["16", "e", "TRUE", "1, 2", "", "", ""],
]
OUTPUTS = [
    {"id": 12, "output": {"code": "007", "topic_list": ["b", "a"]}},
    {"id": 13, "output": {"code": "12:30", "topic_list": []}},
    {"id": 14, "output": {"code": 5}},
    {"id": 15, "output": {"code": None, "topic_list": ["a, b"]}},
    {"id": 16, "output": {"code": True, "topic_list": [2, 1]}},
]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content := io.BytesIO())
    return content.getvalue()


def check(repo, name, content, **top):
    repo.write(name, content if isinstance(content, bytes) else content.encode())
    repo.config(FIELDS, eval_set=name, **top)
    repo.rows("out.jsonl", OUTPUTS)
    return repo.check()


TITLED = [["Eval set, March"], [], [name.replace("_", " ").title() for name in TABLE[0]], [""] * 7]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", as_csv(TABLE, lineterminator="\n").encode("utf-8-sig")),
        ("c.csv", as_csv(TABLE).replace(";\nz", ";\r\nz").encode("utf-16")),
        ("c.csv", "sep=;\r\n" + as_csv(TABLE, delimiter=";")),
        ("c.CSV", as_csv([*TITLED, *TABLE[1:], [], TABLE[0]], quoting=csv.QUOTE_ALL)),
        ("c.tsv", as_csv([[*row, ""] for row in TABLE], delimiter="\t")),
        ("c.txt", as_csv(TABLE, delimiter="\t").encode("utf-16")),
        ("c.xlsx", as_xlsx(TITLED + TABLE[1:])),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_a_table_gives_one_result_however_it_was_saved(repo, name, content):
    clean = check(repo, "clean.csv", as_csv(TABLE)).expect(0).result
    assert [clean["cases"][0][key] for key in ("tags", "critical")] == [["x", "y"], True]
    assert clean["fields"]["topic_list"]["total"] == 4
    assert check(repo, name, content).result == clean


def test_a_legacy_encoding_is_named_not_guessed(repo):
    clean = check(repo, "c.csv", as_csv(TABLE)).result["cases"]
    saved = as_csv(TABLE).encode("cp1252")
    check(repo, "c.csv", saved).expect(2, "c.csv:2", "CSV UTF-8", "windows-1252")
    assert check(repo, "c.csv", saved, encoding="windows-1252").result["cases"] == clean


def test_a_cell_is_not_a_number_that_it_does_not_spell(repo):
    check(repo, "c.csv", as_csv(TABLE))
    repo.edit("out.jsonl", '"007"', "7")
    repo.edit("out.jsonl", "true", "1")
    repo.check().expect(1, 'got 7, wanted "007"', "got 1, wanted true")


def test_outputs_can_be_a_table(repo):
    check(repo, "c.csv", as_csv(TABLE))
    rows = ["ID,Code,Topic List,error", "12,007,b|a,", "13,no,,", "14,5,,", '15,,"[""a, b""]",']
    repo.write("o.csv", "\n".join([*rows, "16,true,1;2,"]))
    repo.check(outputs=("--outputs", "o.csv")).expect(0)
    repo.write("o.csv", "\n".join([*rows, "16,,,timed out"]))
    repo.check(outputs=("--outputs", "o.csv")).expect(2, "16: timed out")


@pytest.mark.parametrize(
    ("cell", "members"),
    [
        ("Ann, Bo", ["Ann", "Bo"]),
        ("Lee, Ann; Chan, Bo", ["Lee, Ann", "Chan, Bo"]),
        ("Lee, Ann | Chan, Bo", ["Lee, Ann", "Chan, Bo"]),
        ("Lee, Ann\nChan, Bo", ["Lee, Ann", "Chan, Bo"]),
        ("Lee, Ann;", ["Lee, Ann"]),
        ("1,5; 2,5", ["1,5", "2,5"]),
        ("Ann, Bo, \nCy", ["Ann", "Bo", "Cy"]),
        ("Lee, Ann; Bo || Ann, Bo", [["Lee, Ann", "Bo"], ["Ann", "Bo"]]),
    ],
)
def test_commas_separate_a_lists_members_only_if_nothing_else_does(cell, members):
    content = as_csv([["id", "input", "names"], ["a", "x", cell]]).encode()
    cases = parse_cases(content, Path("c.csv"), Layout(fields={"names": True}))
    assert cases["a"].expected == {"names": members}


def test_yaml_values_stay_as_typed():
    text = (
        b"- {id: 012, input: x, expected: {a: no, b: 007, c: 12:30, d: 1.10, e: 2026-01-02, f: 5}}"
    )
    (case,) = parse_cases(text, Path("c.yaml"), Layout()).values()
    assert case.id == "012"
    assert list(case.expected.values()) == ["no", "007", "12:30", "1.10", "2026-01-02", 5]


def test_a_workbook_is_read_as_it_looks():
    def dress(sheet):
        sheet["C2"].number_format = "000"
        sheet.merge_cells("F2:F3")

    row = [12.0, "x", 7, datetime.datetime(2026, 3, 4), datetime.time(12, 30), 0.1 + 0.2]
    content = as_xlsx([["id", "input", *"abcd"], row, [13, "y"]], dress)
    cases = parse_cases(content, Path("c.xlsx"), Layout())
    assert list(cases["12"].expected.values()) == ["007", "2026-03-04", "12:30", "0.3"]
    assert cases["13"].expected == {"d": "0.3"}


def laughs():
    levels = "".join(f"- &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
    return "- &a0 [x]\n" + levels


def bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("sheet", "x")
        archive.filelist[0].file_size = 2**30
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", "id,text,code\n1,a,b", "`case_keys: {input: text}`"),
        ("c.csv", "id,input,code,topics_list\n1,a,b,c", 'Did you mean "topics_list"'),
        ("c.csv", "id,input,code,Code\n1,a,b,c", "c.csv:1: the column `code` is repeated"),
        ("c.csv", "id,input,code,topic_list\n1,a, really,b,c", "c.csv:2: this row has 5 cells"),
        ("c.csv", 'id,input,code,topic_list\n1,"a,b,c\n2,a,b,c', "c.csv:2: is not valid CSV"),
        ("c.csv", "id,input,code,topic_list\n1,a,b,['x]", "looks like JSON"),
        ("c.json", '[\n{"id": 1, "input": 1, "expected": {}},\n\n{"id": 2}]', "c.json:4"),
        ("c.json", "[" * 10**5, "nested more than 100"),
        ("c.yaml", "[" * 200 + "]" * 200, "nested more than 100"),
        ("c.yaml", laughs(), "aliases expand"),
        ("c.yaml", "- id: 1\n  input: Order #12 is late", "c.yaml:2: YAML ends this value"),
        ("c.yaml", "- &a [*a]", "no earlier anchor"),
        ("c.yaml", "- !!python/object:os.system {}", "tags"),
        ("c.xlsx", "text", "cannot be read as a workbook"),
        ("c.xlsx", bomb(), "unpacks to over"),
        ("c.xlsx", as_xlsx([TABLE[0], [1, "a", "=A1"]]), "formula in C2"),
        (
            "c.xlsx",
            as_xlsx(TABLE, lambda sheet: sheet.parent.copy_worksheet(sheet)),
            "several sheets",
        ),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_what_cannot_be_read_surely_is_refused_with_its_cause(repo, name, content, cause):
    check(repo, name, content).expect(2, cause)


TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\n\t"))
VALUE = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@given(VALUE, VALUE)
def test_json_and_yaml_give_back_what_was_written(source, expected):
    row = {"id": "a", "input": source, "expected": {"f": expected}}
    forms = {"c.jsonl": json.dumps(row, ensure_ascii=False), "c.json": json.dumps([row], indent=1)}
    for name, text in (forms | {"c.yaml": yaml.safe_dump([row])}).items():
        case = parse_cases(text.encode(), Path(name), Layout())["a"]
        assert json.dumps([case.input, case.expected], sort_keys=True) == json.dumps(
            [source, {"f": expected}], sort_keys=True
        )


@given(TEXT, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_input_survives_csv(text, delimiter, encoding):
    content = as_csv([["id", "input"], ["a", text]], delimiter=delimiter).encode(encoding)
    assert parse_cases(content, Path("c.csv"), Layout())["a"].input.lstrip(" ") == text.lstrip(" ")


@settings(max_examples=400)
@given(
    st.sampled_from(["c.csv", "c.json", "c.jsonl", "c.yaml"]),
    st.integers(0, 60),
    st.binary(max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name, at, junk):
    row = {"id": "a", "input": "b", "expected": {"f": [1]}}
    whole = {".csv": as_csv(TABLE), ".json": json.dumps([row]), ".jsonl": json.dumps(row)}
    data = whole.get(Path(name).suffix, yaml.safe_dump([row])).encode()
    try:
        assert parse_cases(data[:at] + junk + data[at + 1 :], Path(name), Layout())
    except GateError as error:
        assert str(error).startswith(name)


def test_ids_exported_as_floats_match_and_a_label_typed_two_ways_is_pointed_out(repo):
    repo.write("c.csv", "id,input,label\n1.0,a,Billing.\n2.0,b,billing")
    repo.config({"label": {"grader": "exact", "min": 0}}, eval_set="c.csv")
    repo.rows("out.jsonl", [{"id": n, "output": {"label": "billing"}} for n in (1, 2)])
    repo.check().expect(0, 'expects both "Billing." and "billing"')


def test_quotes_in_an_unquoted_tsv_do_not_swallow_rows():
    text = b'id\tinput\n1\t"Hello\n2\tit is 27"\n3\t"a ""b"""\n'
    cases = parse_cases(text, Path("c.tsv"), Layout()).values()
    assert [case.input for case in cases] == ['"Hello', 'it is 27"', 'a "b"']
