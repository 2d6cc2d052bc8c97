import json
import random
from functools import partial
from pathlib import Path

import pytest
import yaml

from gate.config.edit import edited
from gate.config.load import parse_thresholds
from gate.core.cases import Case
from gate.core.cells import Cell
from gate.core.errors import GateError
from gate.evaluate.attachments import with_files
from gate.formats import spans
from gate.formats.cases import cases_for
from gate.formats.folders import read_source
from gate.formats.relabel import relabelled
from gate.formats.sheet import SheetRow, checked_cases, write_label_sheet
from gate.starter.label import inputs_in, unseen


def rewritten(path, field, label, added=(), settings="", rule="exact"):
    text = f"eval_set: x\n{settings}\nfields:\n  {field}: {{grader: {rule}}}\n"
    config = parse_thresholds(text, Path("t.yaml"))[0]
    cases = cases_for(config, read_source(path), path)
    return relabelled(config, path, cases, {"a": {field: label}}, added)[0]


LAYOUTS = [
    ("c.jsonl", "k", "", '\ufeff{"id":"a",  "input":"\\u00e9","expected":{"k":"OLD"}}\r\n\r\n'),
    ("c.jsonl", "k", "", '{"id": "a", "input": "x", "k": "OLD", "note": 1.50}'),
    ("c.jsonl", "k", "", '{"id": "a", "input": "x", "expected": "OLD"}\n'),
    ("c.jsonl", "k.j", "", '{"id": "a", "input": "x", "expected": {"k": {"i": 1, "j": "OLD"}}}\n'),
    ("c.jsonl", "k", "case_keys: {id: n, input: q.t, expected: gold}",
     '{"n": "a", "q": {"t": "x"}, "gold": {"k": "OLD"}}\n'),
    ("c.json", "k", "", '[\n  {\n    "id": "a", "input": "x",\n    "k": "OLD"\n  }\n]\n'),
    ("c.json", "k", "", '{"examples": [{"id": "a", "input": "x", "k": "OLD"}]}'),
    ("c.yaml", "k", "", "# top\n- id: a\n  expected:\n    k: OLD  # why\n  input: |\n    x\n# e\n"),
    ("c.yaml", "k", "", "- {id: a, input: x, k: OLD}\r\n"),
    ("c.csv", "k", "", 'Title\r\n\r\nID;Input;K;Note\r\nb;"2\nlines";z;\r\na;"x;""y""";OLD; n\r\n'),
    ("c.csv", "k", "encoding: windows-1252", '"id","input","k"\n"a","caf\xe9","OLD"'),
    ("c.csv", "k", "case_keys: {expected: gold_*}", "id,input,k,gold_k\na,x,other,OLD\n"),
    ("c.csv", "k", "", 'id,input,expected\na,x,"{""k"": ""OLD""}"\n'),
    ("c.csv", "k", "", "id,input,expected\na,x,OLD\n"),
    ("c.tsv", "k", "", 'id\tinput\tk\na\t"5 inch\tOLD\n'),
]  # fmt: skip


@pytest.mark.parametrize(("name", "field", "settings", "text"), LAYOUTS)
def test_only_the_label_changes_and_a_case_can_be_added(tmp_path, name, field, settings, text):
    path, encoding = tmp_path / name, "cp1252" if "1252" in settings else "utf-8"
    path.write_bytes(text.encode(encoding))
    wanted = text.replace("OLD", "new").encode(encoding)
    assert rewritten(path, field, "new", (), settings) == {path: wanted}
    source = "y" if name == "c.tsv" else "y\nz"  # that one has no quoting
    for label in ("=1+1", "null", "a || b", None, ["one", "other, too"], 12):
        added = [Case("z", 'say "no"; 1', {field: label}), Case("y", source, {field: Cell("v")})]
        assert b"OLD" not in rewritten(path, field, label, added, settings)[path]


ROW = "- id: a\n  input: x\n  k:"
COMMA = 'exact, normalize: number, decimal: ","'


@pytest.mark.parametrize(
    ("name", "rule", "text", "label", "old", "new"),
    [
        ("c.yaml", "set", ROW + " # a\n  - p # b\n", ["p", "q"], "# b\n", "# b\n  - q\n"),
        ("c.yaml", "set", ROW + "\n  - p # b\n  - q # c\n", ["p"], "  - q # c\n", ""),
        ("c.yaml", "exact", ROW + " >- # a\n    p\n", "q", ">- # a\n    p", '"q"  # a'),
        ("c.yaml", "document", ROW + "\n    p: 1.50\n", {"p": 1.5, "q": 2}, "0\n", "0\n    q: 2\n"),
        ("c.yaml", "exact", "- {id: b, input: y, k: &v p}\n" + ROW + " *v\n", "q", "*v", "q"),
        ("c.csv", COMMA, "id;input;k\na;x;1,5\n", 2.125, "1,5", "2,125"),
        ("c.csv", "exact", "id,input,k\na,x,TRUE\n", False, "TRUE", "FALSE"),
        ("c.csv", "document", "id,input,p,q\na,x,m,n\n", {"p": "m", "q": "o"}, ",n\n", ",o\n"),
        ("c.jsonl", "document", '{"id":"a","input":"x","p":1.50,"q":2}', {"p": 1.5}, ',"q":2', ""),
    ],
)  # fmt: skip
def test_a_label_is_spelled_as_its_file_spells_others(tmp_path, name, rule, text, label, old, new):
    (path := tmp_path / name).write_text(text)
    assert rewritten(path, "k", label, rule=rule)[path].decode() == text.replace(old, new)


def test_any_value_can_be_edited_into_any_other():
    chance = random.Random(0)

    def value(depth):
        kind, size = chance.choice("lds" if depth else "s"), chance.randrange(4)
        if kind == "s":
            return chance.choice(["p", "q", "a: b", "two\nlines", 1, None])
        members = {key: value(depth - 1) for key in chance.sample("abcd", size)}
        return members if kind == "d" else list(members.values())

    layouts = [
        (json.dumps, spans.json_span),
        (partial(json.dumps, indent=2), spans.json_span),
        (yaml.safe_dump, spans.yaml_span),
        (partial(yaml.safe_dump, default_flow_style=True), spans.yaml_span),
    ]
    for _ in range(100):
        old, new = ({"k": [value(2), value(2)], "z": 1} for _ in range(2))
        for dump, span_of in layouts:
            text = dump(old)
            edits = spans.replacing(text, span_of(text), old, new)
            assert yaml.safe_load(edited(text, edits)) == new, text


def test_a_folder_has_only_its_file_changed(tmp_path):
    (tmp_path / "a.yaml").write_text("k:\n- p\n- q\nj: 1 # kept\n")
    (tmp_path / "b.json").write_text('{"k": "p"}')
    files = rewritten(tmp_path, "k", "r", [Case("c", "text", {"k": "p"})])
    assert {file.name: data for file, data in files.items()} == {
        "a.yaml": b'k: "r"\nj: 1 # kept\n',
        "c.json": b'{"input": "text", "expected": {"k": "p"}}\n',
    }


def test_an_edit_that_would_change_another_case_is_left_to_the_user(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text("- {id: a, input: x, expected: &e {k: p}}\n- {id: b, input: y, expected: *e}\n")
    with pytest.raises(GateError) as raised:
        rewritten(path, "k", "q")
    assert 'in case a, set k to "q"' in [problem.message for problem in raised.value.problems]


def test_a_sheet_guards_what_a_spreadsheet_would_change(tmp_path):
    texts = ["=SUM(A1)", "007", "2024-01-05", "1E5", "3 May", "TRUE", "'007", "-5", "12.50"]
    inputs = [*texts, "a\r\nb", '{"a": 1}', {"a": 1}, " padded "]
    cases = [Case(f"0{n}", x, {"k": "007"}) for n, x in enumerate(inputs)]
    write_label_sheet(path := tmp_path / "s.csv", {"k": False}, [SheetRow(c, "") for c in cases])
    written = path.read_bytes().decode()
    assert all(f'"\'{text}"' in written for text in texts)
    path.write_bytes(written.replace('\r\n"",', '\r\n"x",').encode())
    read, _ = checked_cases(path, "utf-8", {"k": False})
    assert [case[:3] for case in read] == [case[:3] for case in cases]


def test_each_line_of_a_text_is_an_input_unless_it_has_a_header(tmp_path):
    for text in ("one, two\r\n\r\nthree\r\n", "id\tInput\n1\tone, two\n2\tthree\n"):
        (path := tmp_path / "in.txt").write_bytes(text.encode())
        assert [case.input for case in inputs_in(path, "utf-8", {}, tmp_path)] == [
            "one, two",
            "three",
        ]


def test_a_scan_is_named_from_the_eval_set_and_known_by_its_content(tmp_path):
    (folder := tmp_path / "data/new").mkdir(parents=True)
    for name, content in {"a": "1", "b": "2", "copy": "1"}.items():
        (folder / f"{name}.pdf").write_text(content)
    inputs = {case.id: case for case in inputs_in(folder, "utf-8", {}, tmp_path)}
    new = unseen(with_files(inputs, tmp_path / "c.csv", tmp_path).values(), {}, by_input=False)
    assert [case.input for case in new.values()] == ["data/new/a.pdf", "data/new/b.pdf"]
