"""Answers are refused after a change to a file that the system depends on, and only then."""

import shutil
import sys

import pytest

from gate.systems.dependencies import file_hash

RUN = ("run", "--out", "out.jsonl")
EXTRACTOR = """
import helper
def extract(text):
    if text == "in 2":
        import late
    return {"label": open("prompts/label.txt").read().strip()}
if __name__ == "__main__":
    print('{"label": "%s"}' % extract(input())["label"])
"""
PYTHON = {"python": "extractor:extract"}
COMMAND = {"command": [sys.executable, "extractor.py"]}
ECHO = """echo '{"label": "yes"}'"""


def ran(repo, system, prelude=""):
    repo.write("extractor.py", prelude + EXTRACTOR)
    for name in ("helper.py", "late.py", "unused.py"):
        repo.write(name, "# one\n")
    repo.write("prompts/label.txt", "yes\n")
    repo.simple(3, baseline=1, top={"system": system | {"concurrency": 1}})
    repo.gate(*RUN).expect(0)


def edit(repo, name):
    repo.write(name, repo.read(name) + "\n")


@pytest.mark.parametrize("system", [PYTHON, COMMAND])
def test_each_file_that_was_used_is_stamped_and_no_other(repo, system):
    ran(repo, system)
    repo.gate("grade", "--out", "g").expect(0)
    edit(repo, "unused.py")
    repo.baseline().expect(0)
    repo.gate(*RUN, "--resume").expect(0)
    repo.check().expect(0)
    for name in ("extractor.py", "helper.py", "late.py", "prompts/label.txt"):
        before = repo.read(name)
        edit(repo, name)
        repo.check().expect(2, f"a change to {name},")
        repo.check(outputs=("--grades", "g")).expect(2, name)
        repo.write(name, before)
    (repo.root / "helper.py").unlink()
    repo.baseline().expect(2, "helper.py")
    repo.gate(*RUN, "--resume").expect(2, "helper.py", "drop --resume")


def test_a_module_loaded_from_bytecode_stands_for_its_source(repo):
    ran(
        repo,
        PYTHON,
        "import py_compile, os\nos.path.exists('__pycache__') or py_compile.compile('helper.py')",
    )
    repo.gate(*RUN).expect(0)
    stamped = {name for row in repo.read_rows("out.jsonl") for name in row.get("file_hashes", ())}
    assert stamped == {"extractor.py", "helper.py", "late.py", "prompts/label.txt"}


def test_stamps_hold_in_another_checkout(repo, monkeypatch, tmp_path):
    repo.commit()
    repo.write(".gitignore", "local.txt\n")
    for name in ("local.txt", "env/pyvenv.cfg", "env/share/data.txt"):
        repo.write(name, "")
    repo.write(".env", "MODEL=small\n")
    ran(repo, PYTHON, "[open(name) for name in ('local.txt', '.env', 'env/share/data.txt')]")
    other = tmp_path / "other"
    shutil.copytree(repo.root, other, ignore=shutil.ignore_patterns("local.txt", ".env", "env"))
    for path in (*other.glob("*.py"), other / "prompts/label.txt"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.chdir(other)
    repo.gate("check", "--outputs", "out.jsonl").expect(0)


def test_of_an_env_file_only_the_settings_count(repo):
    repo.write(".env", "MODEL=small\nVENDOR_KEY=old-0123456789\n")
    ran(repo, PYTHON, "open('.env')")
    repo.edit(".env", "old", "new")
    repo.check().expect(0)
    repo.edit(".env", "small", "large")
    repo.check().expect(2, ".env")


@pytest.mark.parametrize(
    "system", [PYTHON, {"command": f"date >> cache; echo | tee -a cache 1>&2; {ECHO}"}]
)
def test_what_the_system_writes_is_no_dependency(repo, system):
    repo.write("cache", "")
    ran(
        repo,
        system,
        "import atexit\nopen('cache')\natexit.register(lambda: print(file=open('cache', 'a')))",
    )
    assert repo.read("cache")
    repo.check().expect(0)


def test_an_edit_during_the_run_is_seen(repo):
    repo.write("own.py", "import os\ndef f(text): '1' in text and os.system('echo >> own.py')")
    ran(repo, {"python": "own:f"})
    repo.check().expect(2, "a change to own.py")


def test_a_run_without_an_answer_resumes_after_the_fix(repo):
    repo.write("own.py", "def f(_): raise KeyError")
    repo.simple(2, baseline=1, top={"system": {"python": "own:f"}})
    repo.gate(*RUN).expect(2)
    repo.write("own.py", "def f(_): return {'label': 'yes'}")
    repo.gate(*RUN, "--resume").expect(0)
    repo.check().expect(0)


def test_shards_of_two_versions_are_not_joined(repo):
    ran(repo, PYTHON)
    repo.gate("run", "--shard", "1/2", "--out", "a.jsonl").expect(0)
    edit(repo, "helper.py")
    repo.gate("run", "--shard", "2/2", "--out", "b.jsonl").expect(0)
    repo.check(outputs=("--outputs", "b.jsonl", "a.jsonl")).expect(2, "helper.py")


def test_files_declares_what_is_not_seen(repo):
    ran(repo, {"command": ECHO, "files": ["**", "!unused.py", "!r.*"]})
    edit(repo, "unused.py")
    repo.baseline().expect(0)
    repo.check().expect(0)
    repo.write("prompts/new.txt", "")
    edit(repo, "helper.py")
    repo.check().expect(2, "a change to helper.py, prompts/new.txt,")


@pytest.mark.parametrize(
    ("pattern", "said"), [("scr/**", "matches no file"), ("/src", "folder of")]
)
def test_a_pattern_that_guards_nothing_is_an_error(repo, pattern, said):
    repo.simple(1, top={"system": {"command": ECHO, "files": pattern}})
    repo.gate(*RUN).expect(2, said)


@pytest.mark.parametrize("size", [5, 2**20 - 2, 2**20 - 1, 2**20])
def test_line_ends_count_only_in_binary_files(tmp_path, size):
    def hashed(data):
        (tmp_path / "f").write_bytes(data)
        return file_hash(tmp_path / "f")

    text = b"x" * size + b"\n"
    assert hashed(text) == hashed(text.replace(b"\n", b"\r\n")) != hashed(text + b"y")
    assert hashed(b"\0" + text) != hashed(b"\0" + text.replace(b"\n", b"\r\n"))


def test_a_check_refuses_a_new_import_that_files_does_not_match(repo):
    repo.simple(2, top={"system": {"python": "app:extract", "files": ["app.py"]}}, baseline=1)
    repo.write("app.py", "from helper import extract")
    repo.write("helper.py", "def extract(text): return {'label': 'yes'}")
    repo.gate("check").expect(2, "reads helper.py, which `files` does not match")
