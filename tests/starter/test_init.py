import json
import subprocess

import jsonschema
import pytest
import yaml
from harness import ROOT
from manual import CONFIGURATIONS

from gate import __version__

CSV = """\
ID,Input,Category,Email,Due,Amount,Zip,Topics
1,bill A@x.com 31/01/2026 5.50 01234,billing,a@x.com,31/01/2026,$5.50,01234,"card, fee"
2,login b@x.com 01/02/2026 7 99501,account,b@x.com,01/02/2026,7,99501,login
3,bill c@x.com 02/02/2026 1200 10115,billing,c@x.com,02/02/2026,"1,200",10115,"card, fee"
"""
EXTRACTOR = """
def read(text):
    word, email, due, amount, zip = text.split()
    is_bill = word == "bill"
    return {
        "category": "billing" if is_bill else "account", "email": email, "due": due,
        "amount": float(amount), "zip": zip, "topics": ["fee", "card"] if is_bill else ["login"],
    }
"""


def drafted(repo):
    fields = yaml.safe_load(repo.read("thresholds.yaml"))["fields"]
    return {name: rule.get("normalize", rule["grader"]) for name, rule in fields.items()}


def test_from_a_csv_to_green_to_red(repo, program):
    repo.write("tickets.csv", CSV)
    repo.write("mine.py", EXTRACTOR)
    repo.git("init", "-q")
    repo.gate("init").expect(0, "gate baseline", "only dmy fits")
    assert list(drafted(repo).values()) == ["exact", "email", "date", "number", "exact", "set"]
    repo.edit("thresholds.yaml", "extractor:extract", "mine:read")
    assert repo.gate("baseline").expect(0).text.count("100.0%") == 6
    repo.gate("check").expect(0)
    repo.edit("mine.py", '"zip": zip', '"zip": int(zip)')
    repo.gate("check").expect(1, "FAIL: zip regressed", 'got 1234, wanted "01234"')
    assert subprocess.run([program("actionlint")]).returncode == 0


def test_init_overwrites_nothing(repo):
    repo.write("a.csv", CSV)
    repo.write("b.csv", CSV)
    repo.write(".github/workflows/fieldgate.yml", "mine")
    repo.gate("init").expect(2, "a.csv, b.csv")
    repo.gate("init", "a.csv").expect(0, "as it is")
    before = repo.read("thresholds.yaml")
    repo.gate("init", "b.csv").expect(2, "already exists")
    assert (repo.read("thresholds.yaml"), repo.read(".github/workflows/fieldgate.yml")) == (
        before,
        "mine",
    )


@pytest.mark.parametrize(
    ("cases", "graders"),
    [
        (
            "tickets/cases.jsonl",
            {
                "category": "exact",
                "priority": "exact",
                "customer_email": "email",
                "summary": "semantic",
            },
        ),
        (
            "invoices/cases.yaml",
            {
                "vendor.name": "text",
                "number": "exact",
                "date": "date",
                "total": "number",
                "lines": "records",
            },
        ),
    ],
)
def test_graders_are_chosen_from_the_data(repo, cases, graders):
    repo.gate("init", ROOT / "examples" / cases).expect(0)
    assert drafted(repo) == graders


def test_graders_are_chosen_from_a_pydantic_model(repo):
    repo.write(
        "shapes.py",
        """
        import datetime, typing, pydantic
        class Line(pydantic.BaseModel):
            qty: int
        class Buyer(pydantic.BaseModel):
            email: str | None
        class Order(pydantic.BaseModel):
            kind: typing.Literal["a", "b"]
            buyer: Buyer
            day: datetime.date
            lines: list[Line]
            labels: list[str]
            summary: str
        """,
    )
    repo.gate("init", "--model", "shapes:Nothing").expect(2, "cannot load")
    repo.gate("init", "--model", "shapes:Order").expect(0, "Write your cases")
    assert list(drafted(repo).values()) == ["exact", "email", "date", "records", "text", "semantic"]


def test_the_shipped_schema_is_current_and_agrees_with_the_reader(repo):
    schema = json.loads((ROOT / "thresholds.schema.json").read_text())
    assert json.loads(repo.gate("schema").text) == schema
    validator = jsonschema.Draft202012Validator(schema)
    own = [ROOT / "thresholds.yaml", ROOT / "examples/invoices/thresholds.yaml"]
    for text in [*CONFIGURATIONS, *(path.read_text() for path in own)]:
        validator.validate(yaml.safe_load(text))
    for rule in (
        {"grader": "exakt"},
        {"grader": "exact", "baseline": 85},
        {"grader": "exact", "metric": "f1"},
    ):
        assert not validator.is_valid({"eval_set": "c", "fields": {"a": rule}})


@pytest.mark.parametrize("recorded", [False, True])
def test_the_workflow_is_one_step_unless_outputs_are_recorded(repo, program, recorded):
    repo.cases(4)
    repo.answers(4)
    repo.write("requirements.txt", "")
    repo.git("init", "-q")
    source = ("--outputs", "out.jsonl") if recorded else ("--system", "mine:read")
    repo.gate("init", "cases.jsonl", *source).expect(0)
    steps = yaml.safe_load(repo.read(".github/workflows/fieldgate.yml"))["jobs"]["gate"]["steps"]
    (gate,) = [step for step in steps if "/fieldgate" in step.get("uses", "")]
    assert gate["uses"].endswith(f"/fieldgate/host@v{__version__}")
    fresh = "${{ runner.temp }}/outputs.jsonl\n"
    assert gate["with"].get("outputs") == (fresh if recorded else None)
    assert "OPENAI_API_KEY" in gate["env"]
    assert {"run": "pip install -r requirements.txt"} in steps
    assert subprocess.run([program("actionlint")]).returncode == 0


def test_the_workflow_for_recorded_outputs_is_red_until_it_produces_them(repo, github, tmp_path):
    repo.cases(4)
    repo.answers(4)
    repo.git("init", "-qb", "main")
    repo.gate("init", "cases.jsonl", "--outputs", "out.jsonl").expect(0, "It fails until you do")
    repo.baseline().expect(0)
    repo.commit()
    workflow = yaml.safe_load(repo.read(".github/workflows/fieldgate.yml"))
    *_, produce, gate = workflow["jobs"]["gate"]["steps"]
    assert subprocess.run(["bash", "-e", "-c", produce["run"]]).returncode == 1
    # Nor does it help to delete that step, though the old answers are committed.
    outputs = gate["with"]["outputs"].replace("${{ runner.temp }}", str(tmp_path)).strip()
    repo.action(github, "push", {"ref": "refs/heads/main"}, outputs=outputs).expect(
        2, "outputs.jsonl"
    )
    (tmp_path / "outputs.jsonl").write_text(repo.read("out.jsonl"))
    repo.action(github, "push", {"ref": "refs/heads/main"}, outputs=outputs).expect(0)


def test_each_gate_of_a_monorepo_gets_a_workflow_of_its_own(repo, program, monkeypatch):
    repo.git("init", "-q")
    repo.cases(4)
    repo.answers(4)
    repo.write("requirements.txt", "")
    repo.write("apps/bills/pyproject.toml", "")
    names = {"apps/bills": "apps-bills", "Apps Bills": "apps-bills-2", "請求": "", ".": "2"}
    steps = {}
    for folder, name in names.items():
        for file in ("cases.jsonl", "out.jsonl"):
            repo.write(f"{folder}/{file}", repo.read(file))
        monkeypatch.chdir(repo.root / folder)
        source = ("--outputs", "out.jsonl") if folder == "Apps Bills" else ("--system", "mine:read")
        repo.gate("init", "cases.jsonl", *source).expect(0)
        suffix = name and f"-{name}"
        workflow = yaml.safe_load(repo.read(f".github/workflows/fieldgate{suffix}.yml"))
        assert workflow["concurrency"]["group"].startswith(f"gate{suffix}-${{{{")
        steps[folder] = workflow["jobs"][f"gate{suffix}"]["steps"]
        (gate,) = [step["with"] for step in steps[folder] if "/fieldgate" in step.get("uses", "")]
        assert gate["config"] == f"{folder}/thresholds.yaml".removeprefix("./")
        assert gate.get("name", "") == name
    assert {"run": "pip install .", "working-directory": "apps/bills"} in steps["apps/bills"]
    assert {"run": "pip install -r requirements.txt"} in steps["請求"]
    (repo.root / "thresholds.yaml").unlink()
    repo.gate("init", "cases.jsonl").expect(0, "Left .github/workflows/fieldgate-2.yml")
    assert subprocess.run([program("actionlint")]).returncode == 0
