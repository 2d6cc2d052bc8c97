"""No calls for a change that cannot alter the answers, and errors of a Python system."""

import pytest

APP = """
import pathlib, rules

def extract(text):
    with open("../calls", "a") as file:
        file.write(".")
    return {"label": rules.LABEL}
"""


def calls(repo):
    path = repo.root.parent / "calls"
    made = len(path.read_text()) if path.exists() else 0
    path.unlink(missing_ok=True)
    return made


@pytest.fixture
def gate(repo):
    repo.write("app.py", APP)
    repo.write("rules.py", "LABEL = 'yes'\n")
    repo.write("prompts/a.txt", "Classify.")
    repo.simple(top={"system": {"python": "app:extract", "files": ["*.py", "prompts"]}})
    repo.gate("baseline").expect(0)
    repo.commit()
    calls(repo)
    return repo


def test_a_change_to_the_readme_makes_no_calls_and_says_so(gate):
    gate.write("README.md", "Hello")
    run = gate.check("--base", "main", "--html", "r.html", outputs=()).expect(
        0, "No calls were made"
    )
    assert "No calls were made" in run.summary and "No calls were made" in gate.read("r.html")
    assert calls(gate) == 0
    gate.check(outputs=()).expect(0)
    assert calls(gate) == 10


@pytest.mark.parametrize(
    "name",
    ["rules.py", "new.py", "prompts/a.txt", "requirements.txt", ".github/workflows/a.yml", None],
)
def test_any_change_that_could_matter_calls(gate, name):
    if name:
        gate.write(name, "LABEL = 'yes'  # edited\n")
    else:
        gate.edit("thresholds.yaml", "grader: exact", "grader: exact\n    min: 0.1")
    gate.git("add", "-A")
    gate.check("--base", "main", outputs=()).expect(0)
    assert calls(gate) == 10


def test_files_must_match_all_that_the_system_reads(gate):
    gate.edit("thresholds.yaml", "'*.py'", "app.py")
    gate.gate("baseline").expect(2, "the system reads rules.py, which `files` does not match")


def test_a_python_systems_error_is_retried_and_its_workers_start_once(repo):
    repo.write(
        "app.py",
        """
        with open("../starts", "a") as file:
            file.write(".")
        seen = set()

        def extract(text):
            if text == "in 3" and text not in seen:
                seen.add(text)
                raise ConnectionError
            return {"label": "yes"}
        """,
    )
    repo.simple(top={"system": {"python": "app:extract", "concurrency": 1}})
    repo.gate("baseline").expect(0)
    repo.edit("app.py", '"yes"', '"no" if text == "in 5" else "yes"')
    repo.check(outputs=()).expect(1, "c5 failed")
    assert (repo.root.parent / "starts").read_text() == ".."
    repo.edit("thresholds.yaml", "concurrency: 1", "retries: 0")
    repo.check(outputs=()).expect(2, "ConnectionError")


@pytest.mark.parametrize(("failures", "code"), [(30, 0), (1000, 2)])
def test_a_python_system_that_is_down_at_first_gets_its_retries(repo, failures, code):
    repo.write(
        "app.py",
        f"""
        calls = iter(range(1000))

        def extract(text):
            if next(calls) < {failures}:
                raise ConnectionError
            return {{"label": "yes"}}
        """,
    )
    repo.simple(100, top={"system": {"python": "app:extract", "concurrency": 1}}, min=1)
    run = repo.check(outputs=()).expect(code)
    assert run.result["calls"] == (4 * 21 if code else 130)
