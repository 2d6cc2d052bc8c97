"""Answers are refused after a file is added that the function would now read, and only then."""

import pytest

from gate.systems.absent_files import file_pattern, listing_pattern, matching_paths

RUN = ("run", "--out", "out.jsonl")
PYTHON = """
import contextlib, glob, importlib.metadata, os, pathlib, sqlite3
def extract(text):
    %s
    return {"label": "yes"}
"""
NODE = """
const fs = require("node:fs");
exports.extract = async (text) => {
  %s
  return { label: "yes" };
};
"""
LOOKS = {
    "python": """with contextlib.suppress(OSError): open("rules/local.txt")
    with contextlib.suppress(ImportError): import overrides
    os.path.exists("tested.txt"), pathlib.Path("also[1].txt").is_file()
    glob.glob("examples/*.txt"), list(os.walk("tree")), list(pathlib.Path("later").glob("*"))
    importlib.metadata.entry_points()""",
    "node": """await fs.promises.readFile("rules/local.txt").catch(() => {});
  try { require("./overrides"); } catch {}
  await import("./plugin.mjs").catch(() => {});
  fs.existsSync("tested.txt"); fs.statSync("also[1].txt", { throwIfNoEntry: false });
  fs.readdirSync("examples"); fs.readdirSync("tree", { recursive: true });
  await fs.promises.readdir("later").catch(() => {});""",
}
MODULES = {"python": ["overrides.py"], "node": ["overrides.js", "plugin.mjs"]}


@pytest.fixture(params=["python", "node"])
def language(request, program):
    if request.param == "node":
        program("node")
    return request.param


def run_function(repo, language, **bodies):
    if language == "python":
        repo.write("app.py", PYTHON % bodies["python"])
    else:
        repo.write("app.cjs", NODE % bodies["node"])
    system = {language: "app:extract" if language == "python" else "app.cjs:extract"}
    repo.simple(2, baseline=1, top={"system": system | {"concurrency": 1, "retries": 0}})
    repo.gate(*RUN).expect(0)


def test_a_file_that_was_looked_for_or_is_new_in_a_listed_folder(repo, language):
    repo.commit()
    repo.write(".gitignore", "*.log\n")
    repo.write("examples/old.txt", "")
    repo.write("tree/inner/old.txt", "")
    run_function(repo, language, **LOOKS)
    for name in ("unrelated.py", "notes.txt", "rules/other.txt", "examples/ignored.log"):
        repo.write(name, "")
    repo.gate("grade", "--outputs", "out.jsonl", "--out", "grades").expect(0)
    repo.check().expect(0)

    added = ["rules/local.txt", "tested.txt", "also[1].txt", "examples/new.txt", "later/a.txt"]
    for name in [*added, "tree/inner/new.txt", "tree/new/a.txt", *MODULES[language]]:
        path = repo.write(name, "")
        repo.check().expect(2, f"a change to {name},")
        path.unlink()
    repo.check().expect(0)

    repo.write("examples/new.txt", "")
    repo.check(outputs=("--grades", "grades")).expect(2, "examples/new.txt")
    repo.gate(*RUN, "--resume").expect(2, "examples/new.txt")
    repo.gate(*RUN).expect(0)
    repo.check().expect(0)


def test_nothing_that_the_gate_writes_counts_as_added(repo, language):
    run_function(repo, language, python="os.listdir()", node="fs.readdirSync('.');")
    repo.rows("inputs.jsonl", [{"input": "new"}])
    repo.gate(*RUN).expect(0)
    reports = ("--json", "a", "--markdown", "b", "--html", "reports/c")
    repo.baseline().expect(0)
    repo.gate("run", "--out", "other.jsonl").expect(0)
    repo.gate("grade", "--outputs", "out.jsonl", "--out", "grades").expect(0)
    repo.gate("label", "inputs.jsonl", "--out", "sheet.csv").expect(0)
    repo.gate("review", "label", "--outputs", "out.jsonl").expect(0)
    repo.gate("compare", "out.jsonl", "other.jsonl", *reports).expect(0)
    repo.check("--html", "d", "--junit", "e").expect(0)
    repo.write("venv/pyvenv.cfg", "")
    repo.check().expect(0)
    repo.write("example.txt", "")
    repo.check().expect(2, "a change to example.txt,")


def test_nothing_that_the_function_makes_counts_as_added(repo, language):
    run_function(
        repo,
        language,
        python="""os.listdir(), os.path.isdir("cache"), os.path.exists("unseen.db")
    os.makedirs("cache", exist_ok=True), open(f"cache/{text}", "w")
    sqlite3.connect("unseen.db").execute("create table if not exists t (a)")""",
        node="""fs.readdirSync("."); fs.existsSync("cache"); fs.existsSync("unseen");
  fs.mkdirSync("cache", { recursive: true }); fs.writeFileSync(`cache/${text}`, "");
  fs.copyFileSync("app.cjs", "unseen");""",
    )
    repo.write("cache/of a later run", "")
    repo.check().expect(0)


def test_a_text_that_is_tried_as_a_path_is_harmless_and_is_not_stamped(repo, language):
    run_function(
        repo,
        language,
        python=r"os.path.exists('Ada Lovelace'), os.path.exists('/\0'), os.path.exists('a' * 9999)",
        node=r"for (const t of ['Ada Lovelace', '/\0', 'file://a b']) fs.existsSync(t);",
    )
    assert "Lovelace" not in repo.read("out.jsonl")
    repo.check().expect(0)


def test_patterns_reach_above_the_folder_of_the_thresholds_file(tmp_path):
    root = tmp_path / "gate"
    root.mkdir()
    patterns = [file_pattern("../a.txt"), listing_pattern("..", root), listing_pattern(".", root)]
    assert not list(matching_paths(patterns, root))
    (tmp_path / "a.txt").touch()
    assert list(matching_paths(patterns, root)) == [tmp_path / "a.txt"] * 2
