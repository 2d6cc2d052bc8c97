"""Files in the shapes that other tools' own sources give them."""

import csv
import io
import json
from pathlib import Path

import pytest
import yaml

from gate.config.load import parse_thresholds
from gate.core.cases import Case
from gate.core.errors import GateError
from gate.core.values import as_text
from gate.evaluate.gate import is_private_gate
from gate.formats.cases import cases_for, files_named_by, parse_cases, read_inputs
from gate.formats.layout import Layout
from gate.formats.outputs import read_outputs
from gate.formats.relabel import relabelled
from gate.normalize.replies import structured
from gate.starter.keys import find_case_keys
from gate.starter.plan import make_plan
from gate.systems.stamps import Origin

ASH, ELM = {"shop": "Ash"}, {"shop": "Elm"}
LAYOUT = Layout(fields={"shop": False}, sources={"shop": "shop"})


@pytest.fixture
def save(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)

    def save(name, content):
        path = tmp_path / "repo" / name
        path.parent.mkdir(exist_ok=True)
        if not isinstance(content, str):
            is_yaml = name.endswith(".yaml")
            content = yaml.safe_dump(content) if is_yaml else json.dumps(content, indent=2)
        path.write_text(content)
        return path

    return save


def cases(path, layout=LAYOUT):
    return parse_cases(path.read_bytes(), path, layout)


def pairs(path, layout=LAYOUT):
    return [(case.input, case.expected) for case in cases(path, layout).values()]


def answers(eval_set, outputs):
    own = cases(eval_set)
    found = read_outputs([outputs], own, own, LAYOUT, Origin(None, Path(), ""))
    return [[run.error or run.output for run in runs] for runs in found.by_case.values()]


def equals(value):
    return [{"type": "is-json"}, {"type": "equals", "value": value}]


def promptfoo(variables, label=ASH, **more):
    return {"vars": variables, "assert": equals(label), **more}


@pytest.mark.parametrize("name", ["p.yaml", "p.json"])
def test_promptfoo_defaults_lists_and_files(save, name):
    save("docs/a.txt", "first\r\ntext\n")
    save("docs/b.txt", "second")
    save("scan.png", "pixels")
    save("label.json", ELM)
    save("more.csv", 'q,__description,__expected\nfile://docs/b.txt,d,"equals: {""shop"": 1}"')
    save("one.yaml", promptfoo({"q": "in {{lang}}"}))
    tests = [
        promptfoo({"q": "file://docs/*.txt"}),
        promptfoo({"q": ["x", "y"], "lang": "de"}, "file://label.json"),
        promptfoo({"q": ["x", "y"]}, options={"disableVarExpansion": True}),
        promptfoo({"q": [1, 2]}),
        promptfoo({"q": "file://scan.png"}),
        "file://one.yaml",
    ]
    path = save(
        name, {"prompts": ["{{q}}"], "defaultTest": {"vars": {"lang": "en"}}, "tests": tests}
    )
    assert [(each["q"], each["lang"], label) for each, label in pairs(path)] == [
        ("first\ntext", "en", ASH),
        ("second", "en", ASH),
        ("x", "de", ELM),
        ("y", "de", ELM),
        (["x", "y"], "en", ASH),
        ([1, 2], "en", ASH),
        ("scan.png", "en", ASH),
        ("in en", "en", ASH),
    ]
    included = save(name, {"tests": "file://more.csv"})
    assert pairs(included) == pairs(path.with_name("more.csv")) == [({"q": "second"}, {"shop": 1})]
    assert [file.name for file in files_named_by(included, "utf-8")] == ["more.csv", "b.txt"]
    assert [case.input for case in read_inputs(included, "utf-8", {})] == [{"q": "second"}]


def test_a_promptfoo_variable_that_holds_the_label_is_no_input(save):
    save("t.csv", "q,gold\nx,Ash\ny,Elm")
    path = save("p.yaml", {"defaultTest": {"assert": equals("{{ gold }}")}, "tests": "t.csv"})
    assert pairs(path) == [({"q": "x"}, ASH), ({"q": "y"}, ELM)]


def test_promptfoo_columns_hold_bare_labels_and_other_assertions(save):
    path = save("t.csv", "q,__expected1,__expected2\nx,is-json,Ash\ny,equals: Elm,icontains: e")
    assert pairs(path) == [({"q": "x"}, ASH), ({"q": "y"}, ELM)]


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        *((cell, cell) for cell in ("https://a.example", "is-active", "note: late", "human")),
        *((cell, None) for cell in ("not-equals: a", "similar(0.8):a", "latency", "fn:true")),
        *((cell, None) for cell in ("file://check.py:f", "similar:dot:a", "grade: kind")),
        ("equals:cost", "cost"),
    ],
)
def test_a_promptfoo_cell_is_a_label_unless_it_names_another_assertion(save, cell, label):
    path = save("t.csv", f"q,__expected_shop,__metadata:kind\nx,{cell},m\ny,Ash,m")
    first, _ = cases(path).values()
    assert (first.input, first.expected) == ({"q": "x"}, {"shop": label} if label else {})
    assert not first.remarks
    assert not make_plan(path, [], "utf-8", None).case_keys


def test_a_promptfoo_table_keeps_its_ids_where_a_cell_names_a_file(save):
    save("a.txt", "text")
    save("t.csv", "id,q,__expected\nfirst,file://a.txt,Ash\nsecond,y,Elm")
    assert list(cases(save("p.yaml", {"tests": "file://t.csv"}))) == ["first", "second"]


@pytest.mark.parametrize("name", ["p.yaml", "p.csv"])
def test_init_takes_no_part_of_an_unlabelled_promptfoo_test_for_a_label(save, name):
    tests = [promptfoo({"q": "x"}), {"description": "d", "vars": {"q": "y"}, "assert": []}]
    table = 'q,__expected\nx,"{""shop"": ""Ash""}"\ny,is-json'
    path = save(name, table if name == "p.csv" else tests)
    assert pairs(path, Layout()) == [({"q": "x"}, ASH), ({"q": "y"}, {})]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"tests": [promptfoo({"q": "file://../secret.txt"})]}, "not among the checkout's"),
        ({"tests": [promptfoo({"q": "file://link.txt"})]}, "not among the checkout's"),
        ({"tests": [promptfoo({"q": "file://.git/config"})]}, "not among the checkout's"),
        ({"tests": [promptfoo({"q": "file://../*.txt"})]}, "not among the checkout's"),
        ({"tests": [promptfoo({"q": "x"}, "file://../secret.txt")]}, "not among the checkout's"),
        ({"tests": [promptfoo({"q": "file://gone.pdf"})]}, "does not exist"),
        ({"tests": [promptfoo({"q": "file://*.md"})]}, "no file matches"),
        ({"tests": [promptfoo({"q": "file://load.py"})]}, "is a script"),
        ({"tests": [promptfoo({"q": "{{q}}!"})]}, "refers to itself"),
        ({"tests": [promptfoo({"q": "x"}, "{{ q | upper }}")]}, "not one of the test's"),
        ({"tests": [promptfoo({"q": "x"}, options={"transformVars": "f"})]}, "transformVars"),
        ({"tests": [promptfoo({"q": "x"})], "defaultTest": {"assert": equals(ELM)}}, "differ"),
        ({"tests": [{"vars": {"q": "x"}, "asert": equals(ASH)}]}, "Did you mean `assert`"),
        ({"tests": [], "scenarios": [{"config": []}]}, "scenarios"),
        ({"tests": "file://make.py:tests"}, "is a script"),
        ({"tests": {"path": "file://make.py"}}, "are not read"),
        ({"tests": "file://p.yaml"}, "no test"),
        ({"tests": "huggingface://datasets/a/b"}, "is not fetched"),
    ],
)
def test_what_cannot_be_read_of_promptfoo_is_refused(save, config, cause):
    save(".git/config", "token")
    path = save("p.yaml", config)
    path.with_name("link.txt").symlink_to(save("../secret.txt", "secret"))
    with pytest.raises(GateError, match=cause):
        cases(path)


@pytest.mark.parametrize("has_lock", [True, False])
def test_a_promptfoo_file_belongs_to_its_case(repo, has_lock):
    repo.write("app.py", "def f(given):\n    return {'shop': given['q'].split()[0]}\n")
    repo.write("a.txt", "Ash bill\n")
    repo.write("p.yaml", yaml.safe_dump([promptfoo({"q": "file://a.txt"})]))
    rules = {"shop": {"grader": "exact", "min": 1}}
    repo.config(rules, eval_set="p.yaml", system={"python": "app:f"})
    if has_lock:
        repo.gate("baseline").expect(0)
    base = repo.commit()
    repo.check("--base", base, outputs=()).expect(0)
    repo.write("a.txt", "Ash and nothing else\n")
    if has_lock:
        repo.check(outputs=()).expect(2, "the eval set changed")
        repo.gate("baseline").expect(0)
    repo.check("--base", base, outputs=()).expect(1, "removed")


def test_cases_are_private_if_git_ignores_a_file_that_they_name(repo):
    repo.write("a.txt", "Ash bill")
    repo.write("p.yaml", yaml.safe_dump([promptfoo({"q": "file://a.txt"})]))
    repo.config({"shop": {"grader": "exact", "min": 1}}, eval_set="p.yaml")
    repo.commit()
    assert not is_private_gate(repo.root / "thresholds.yaml")
    repo.write("b.txt", "Ash bill")
    repo.write(".gitignore", "b.txt")
    repo.edit("p.yaml", "a.txt", "b.txt")
    assert is_private_gate(repo.root / "thresholds.yaml")


def langsmith_run(own_id, example, outputs, **more):
    run = {"id": own_id, "run_type": "chain", "session_id": "s", "parent_run_id": None}
    run |= {"reference_example_id": example, "inputs": {"q": "x"}, "outputs": outputs}
    return run | {"error": None} | more


def test_langsmith_runs_join_their_examples(save):
    examples = save("e.json", [{"id": n, "inputs": {"q": "x"}, "outputs": ASH} for n in "ab"])
    runs = [
        langsmith_run("r0", None, {"generations": []}, parent_run_id="r1"),
        langsmith_run("r1", "b", ELM),
        langsmith_run("r2", "a", {"output": ASH}),
        langsmith_run("r3", "a", None, error="Timeout"),
        langsmith_run("r4", "b", None),
    ]
    expected = [[ASH, "Timeout"], [ELM, "the run has no outputs"]]
    assert answers(examples, save("r.json", {"runs": runs})) == expected
    ours = save("c.json", [{"id": "mine", "input": {"q": "x"}, "expected": ASH}])
    assert answers(ours, save("r.json", runs[:2])) == [[ELM]]
    with pytest.raises(GateError, match="another experiment"):
        answers(examples, save("r.json", [runs[1], runs[2] | {"session_id": "t"}]))


@pytest.mark.parametrize(
    "table",
    [
        "id,inputs,reference_outputs,outputs,error\n"
        'a,"{""q"": ""x""}","{""shop"": ""Ash""}","{""shop"": ""Elm""}",',
        ",inputs.q,outputs.shop,error,reference.shop,reference.n,execution_time,example_id,id\n"
        "0,x,Elm,,Ash,,0.4,a,r1",
        "example_id,reference.shop,input.q,outputs.shop,execution_time,error,id\na,Ash,x,Elm,1,,r1",
    ],
)
def test_a_langsmith_experiments_table_holds_labels_and_answers(save, table):
    path = save("e.csv", table)
    assert pairs(path) == pairs(path, Layout()) == [({"q": "x"}, ASH)]
    assert list(cases(path)) == ["a"]
    ours = save("c.json", [{"id": "mine", "input": {"q": "x"}, "expected": ASH}])
    assert answers(path, path) == answers(ours, path)
    assert structured(answers(path, path)[0][0]) == ELM


def test_outputs_whose_inputs_match_no_case_are_told_the_cases_shape(save):
    with pytest.raises(GateError, match="as the case has it: an object with q"):
        answers(save("p.yaml", [promptfoo({"q": "x"})]), save("o.json", [{"input": "x"} | ASH]))


def test_braintrust_events_join_their_records(save):
    def event(own_id, **more):
        return {
            "id": own_id,
            "span_id": own_id,
            "root_span_id": own_id,
            "span_parents": None,
        } | more

    records = [event(n, input=n * 2, expected=ASH, tags=None) for n in "ab"]
    events = [
        event("e0", input="aa", output={"score": 1}, span_parents=["e1"]),
        event("e1", input="aa", output=ELM, expected=ASH, origin={"id": "a"}, error=None),
        event("e2", input="bb", output=ASH, expected=ASH, origin=None),
    ]
    eval_set, outputs = save("d.json", {"events": records}), save("e.json", {"events": events})
    assert answers(eval_set, outputs) == [[ELM], [ASH]]
    plan = make_plan(eval_set, [outputs], "utf-8", None)
    assert ([each.field for each in plan.choices], plan.output_keys) == (["shop"], {})


@pytest.mark.parametrize("name", ["20260304_120000", ".latest_test_run.json"])
def test_a_deepeval_test_run_holds_cases_and_outputs(save, name):
    row = {"name": "test_case_0", "input": "x", "success": False, "metricsData": [], "order": 0}
    row |= {"actualOutput": json.dumps(ELM), "expectedOutput": json.dumps(ASH)}
    run = {"testCases": [row], "conversationalTestCases": [], "testPassed": 0}
    path = save(name, json.dumps({"testRunData": run} if "latest" in name else run))
    assert pairs(path) == [("x", ASH)]
    assert answers(path, path) == [[json.dumps(ELM)]]


def test_no_case_of_a_deepeval_test_run_is_passed_over(save):
    rows = [{"name": n, "input": n, "actualOutput": "Elm", "metricsData": []} for n in "xy"]
    run = {"testCases": [rows[0] | {"expectedOutput": "Ash"}, rows[1]]}
    plain = save("plain.json", run)
    assert pairs(plain) == [("x", ASH), ("y", {})]
    assert pairs(plain, Layout()) == [("x", {"label": "Ash"}), ("y", {})]
    mixed = save("r.json", run | {"conversationalTestCases": [{"turns": [], "metricsData": []}]})
    with pytest.raises(GateError, match=r"r\.json:18: holds a conversation"):
        cases(mixed)
    assert answers(plain, mixed) == [["Elm"], ["Elm"]]


def test_a_file_with_two_lists_of_rows_is_refused(save):
    row = {"id": "a", "inputs": {"q": "x"}, "outputs": ASH}
    with pytest.raises(GateError, match="several lists of rows: examples, runs"):
        cases(save("e.json", {"examples": [row], "runs": [row]}))


def pydantic_case(name, text, label):
    row = {"name": name, "inputs": {"q": text}, "metadata": None}
    return row | {"expected_output": label, "evaluators": []}


@pytest.mark.parametrize("name", ["d.yaml", "d.json"])
def test_a_pydantic_evals_data_set_and_its_report(save, name):
    rows = [pydantic_case("a", "x", ASH), pydantic_case(None, "y", ELM)]
    path = save(name, {"name": "d", "cases": rows, "evaluators": ["EqualsExpected"]})
    assert pairs(path) == [({"q": "x"}, ASH), ({"q": "y"}, ELM)]
    assert next(iter(cases(path))) == "a"
    done = {"output": ELM, "task_duration": 0.1, "source_case_name": None, "span_id": None}
    report = {"cases": [rows[0] | done, rows[1] | done | {"name": "Case 2"}], "failures": []}
    assert answers(path, save("r.json", report)) == [[ELM], [ELM]]
    report = {"cases": report["cases"][1:], "failures": [rows[0] | {"error_message": "Timeout"}]}
    assert answers(path, save("r.json", report)) == [["Timeout"], [ELM]]


def result(name, kind, value, region=None):
    return {"id": region or name, "from_name": name, "to_name": "t", "type": kind, "value": value}


def choice(*chosen, name="shop"):
    return result(name, "choices", {"choices": list(chosen)})


def task(number, *annotations):
    done = [{"was_cancelled": False, "ground_truth": False} | each for each in annotations]
    return {"id": number, "data": {"text": f"t{number}"}, "annotations": done, "predictions": []}


def test_label_studios_json_export_gives_a_case_for_each_annotated_task(save):
    first = [
        choice("Ash"),
        choice("x", name="topics"),
        result("note", "textarea", {"text": ["late"]}),
        result("marks", "labels", {"start": 0, "end": 2, "text": "t1", "labels": ["code"]}),
        result("box", "rectangle", {"x": 1}, "r"),
        result("kind", "labels", {"x": 1, "labels": ["total"]}, "r"),
        result("words", "textarea", {"x": 1, "text": ["9.50"]}, "r"),
    ]
    second = {"result": [choice("Elm"), choice("x", "y", name="topics")], "ground_truth": True}
    tasks = [
        task(1, {"result": [choice("Oak")], "was_cancelled": True}, {"result": first}),
        task(2, {"result": [choice("Oak")]}, second),
        task(3),
    ]
    path = save("export.json", tasks)
    assert pairs(path, Layout()) == [
        ({"text": "t1"}, ASH | {"topics": ["x"], "note": "late", "code": "t1", "total": "9.50"}),
        ({"text": "t2"}, ELM | {"topics": ["x", "y"]}),
    ]
    plan = make_plan(path, [], "utf-8", None)
    assert not plan.case_keys
    assert {each.field for each in plan.choices} == {"shop", "topics", "note", "code", "total"}
    with pytest.raises(GateError, match="annotations differ"):
        cases(save("export.json", [task(1, {"result": [choice("A")]}, {"result": [choice("B")]})]))


@pytest.mark.parametrize("name", ["export.csv", "export.json"])
def test_label_studios_flat_exports_are_cases(save, name):
    def export(*annotations):
        rows = [
            {"annotation_id": n, "annotator": n, "lead_time": n / 2, "id": task, "text": f"t{task}"}
            | {"shop": "Ash", "topics": topics, "stars": [{"rating": 4}]}
            | {"marks": [{"start": 0, "end": 1, "text": "t", "labels": ["code"]}]}
            for n, (task, topics) in enumerate(annotations, 1)
        ]
        rows.append(dict.fromkeys(rows[0], "") | {"id": 9, "text": "not annotated"})
        table = csv.writer(text := io.StringIO())
        table.writerows([rows[0], *(map(as_text, row.values()) for row in rows)])
        return save(name, text.getvalue() if name.endswith(".csv") else rows)

    layout = Layout(case_keys={"input": "text"})
    path = export((1, "x"), (1, "x"), (2, {"choices": ["x", "y"]}))
    labels = ASH | {"stars": "4" if name.endswith(".csv") else 4, "code": "t"}
    assert pairs(path, layout) == [
        ("t1", labels | {"topics": ["x"]}),
        ("t2", labels | {"topics": ["x", "y"]}),
    ]
    assert make_plan(path, [], "utf-8", None).case_keys == layout.case_keys
    with pytest.raises(GateError, match="annotations differ"):
        cases(export((1, "x"), (1, "y")), layout)


@pytest.mark.parametrize(
    "row", [task(1), {"inputs": {"text": "t1"}, "outputs": ASH}, {"vars": {"text": "t1"}}]
)
def test_a_tools_rows_are_inputs_to_label(save, row):
    assert [case.input for case in read_inputs(save("i.json", [row]), "utf-8", {})] == [
        {"text": "t1"}
    ]


def test_init_never_guesses_that_labels_are_the_input():
    rows = [{"id": 1, "stuff": "x", "annotations": ["a long list of labels"]}]
    assert find_case_keys(rows, [])["input"] == "stuff"


ROWS = [{"id": n, "input": n, "expected": ASH} for n in "ab"]


@pytest.mark.parametrize("name", ["c.json", "c.jsonl"])
@pytest.mark.parametrize("objects", [ROWS, ROWS[:1], [{"data": ROWS}], [{"v": 1, "cases": ROWS}]])
def test_indented_objects_are_rows(save, name, objects):
    path = save(name, "\n".join(json.dumps(each, indent=2) for each in objects))
    assert list(cases(path)) == (["a"] if objects == ROWS[:1] else ["a", "b"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n "a": {},\n "b": {}\n}', "is one object, with the keys a, b"),
        ('{\n "cases": [\n  {"id": 1,}\n ]\n}', "c.json:3: is not valid JSON"),
    ],
)
def test_an_indented_object_is_refused_for_its_real_fault(save, text, cause):
    with pytest.raises(GateError, match=cause):
        cases(save("c.json", text))


def accept(path, added=()):
    text = "eval_set: x\nfields:\n  shop: {grader: exact}\n"
    config = parse_thresholds(text, Path("t.yaml"))[0]
    own = cases_for(config, path.read_bytes(), path)
    return relabelled(config, path, own, {next(iter(own)): ELM}, added)[0][path].decode()


@pytest.mark.parametrize("name", ["c.yaml", "c.json"])
@pytest.mark.parametrize(
    "content",
    [
        [promptfoo({"q": "file://a.txt"})],
        {"defaultTest": {"vars": {"n": 1}}, "tests": [promptfoo({"q": "x"}, "Ash")]},
        {"tests": [promptfoo({"q": "x"}, json.dumps(ASH))]},
        {"name": "d", "cases": [pydantic_case("a", "x", ASH)]},
        {"testRunData": {"testCases": [{"input": "x", "expectedOutput": json.dumps(ASH)}]}},
    ],
)
def test_accept_changes_the_label_where_the_tool_keeps_it(save, name, content):
    save("a.txt", "text")
    path = save(name, content)
    assert yaml.safe_load(accept(path)) == yaml.safe_load(path.read_text().replace("Ash", "Elm"))


def test_accept_adds_a_case_that_pydantic_evals_can_read(save):
    path = save("d.yaml", {"cases": [pydantic_case(None, "x", ASH)], "name": "d"})
    written = yaml.safe_load(accept(path, [Case("b", {"q": "y"}, ASH)]))
    assert written["cases"][1] == {"name": "b", "inputs": {"q": "y"}, "expected_output": ASH}


@pytest.mark.parametrize(
    ("content", "added", "cause"),
    [
        ([promptfoo({"q": ["x", "y"]})], [], "from lists or from other files"),
        ([promptfoo({"q": "x"}, "file://a.txt")], [], "not spelled out"),
        ([promptfoo({"q": "x", "gold": "Ash"}, "{{gold}}")], [], "not spelled out"),
        ([promptfoo({"q": "x"})], [Case("b", {"q": "y"}, ASH)], "new promptfoo tests"),
        ([task(1, {"result": [choice("Ash")]})], [], "Label Studio's"),
    ],
)
def test_accept_lists_the_changes_that_it_cannot_make(save, content, added, cause):
    save("a.txt", "Ash")
    with pytest.raises(GateError, match=f'(?s){cause}.*set shop to "Elm"'):
        accept(save("c.json", content), added)
