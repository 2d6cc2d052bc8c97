import subprocess

import pytest
from node import install_tsx

WORDS = "nobody knows this"
DRIFTING = """
const BROKEN = [];
exports.extract = (text) => {
  const wrong = [...process.env.DRIFT.split(","), ...BROKEN];
  return { label: wrong.includes(text.slice(3)) ? "no" : require("installed") };
};
"""


@pytest.fixture(autouse=True)
def node(program):
    return program("node")


def use(repo, file, source, total=3, **options):
    repo.write(file, source)
    system = {"node": f"{file}:extract", "concurrency": 1, "retries": 0, **options}
    repo.simple(total, baseline=1, top={"system": system})


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("a.mjs", "export async function extract() { console.log('{}'); return {label: 'yes'} }"),
        ("a.cjs", "module.exports = {word: 'yes', extract() { return {label: this.word} }}"),
        (
            "a b.js",
            """exports.extract = () => {
              require("fs").writeSync(1, '{"output": {"label": "no"}}\\nand half a line');
              return new Map([["label", "yes"], ["long", "é".repeat(300000)]]);
            }""",
        ),
    ],
)
def test_a_function_may_print_and_be_async_in_either_kind_of_module(repo, file, source):
    use(repo, file, source)
    repo.check(outputs=()).expect(0)


def test_a_fault_costs_only_its_own_case_and_its_text_is_only_logged(repo):
    source = f"""exports.extract = async (text) => {{
      if (text === "in 0") throw new RangeError("{WORDS}");
      if (text === "in 1") process.exit(3);
      if (text === "in 2") return {{label: NaN}};
      if (text === "in 3") throw "{WORDS}";
      return {{label: "yes"}};
    }}"""
    use(repo, "a.js", source, total=5)
    run = repo.check(outputs=()).expect(2, "4 cases could not", WORDS)
    kept = run.summary + repo.read("r.json")
    assert WORDS not in kept
    for said in ("RangeError at a.js:2", "ended with status 3", "returned NaN"):
        assert said in kept


def test_what_cannot_be_loaded_is_named(repo, node):
    use(repo, "a.js", "exports.other = () => 1")
    repo.gate("check").expect(2, "a.js exports no function named extract")
    use(repo, "a.mjs", "import 'not-installed'")
    repo.gate("check").expect(2, "a.mjs:extract", "not-installed")
    use(repo, "a.ts", "export const extract = (_: string) => ({label: 'yes'})")
    if subprocess.run([node, "-e", "process.exit(+!process.features.typescript)"]).returncode:
        repo.gate("check").expect(2, "npm install --save-dev tsx")
    else:
        repo.gate("check").expect(0)


@pytest.mark.parametrize("kind", ["module", "commonjs"])
def test_answers_are_stamped_with_what_typescript_imports_and_reads(repo, kind):
    install_tsx(repo)
    repo.write("package.json", f'{{"type": "{kind}"}}')
    repo.write("lib/word.ts", "export enum Word { Yes = 'yes' }")
    repo.write("prompt.md", "old")
    source = """\
    import { readFile, writeFile } from "node:fs/promises";
    import { Word } from "./lib/word";
    interface Answer { label: Word }
    export async function extract(text: string): Promise<Answer> {
      await writeFile("cache.txt", text + (await readFile("prompt.md")));
      await readFile("cache.txt");
      if (text === "in 2") throw new TypeError("no");
      return { label: Word.Yes };
    }"""
    use(repo, "a.ts", source)
    repo.gate("run", "--out", "out.jsonl").expect(2, "TypeError at a.ts:7")
    hashes = {
        k: v for r in repo.read_rows("out.jsonl") for k, v in r.get("file_hashes", {}).items()
    }
    used = {name for name, hashed in hashes.items() if hashed} - {"package.json"}
    assert used == {"a.ts", "lib/word.ts", "prompt.md"}


def start(repo, monkeypatch, entry):
    monkeypatch.setenv("DRIFT", "")
    repo.commit()
    repo.write(".gitignore", "r.*\nfieldgate-report\nnode_modules\n")
    repo.write("node_modules/installed/index.js", "module.exports = 'yes'")
    repo.write("lib/package.json", '{"name": "@own/lib"}')
    repo.write("lib/index.js", DRIFTING)
    (repo.root / "node_modules/@own").mkdir()
    (repo.root / "node_modules/@own/lib").symlink_to("../../lib")
    use(repo, "a.mjs", f"export {{ extract }} from '{entry}'", total=20)
    repo.gate("baseline", "--repeats", 1).expect(0)
    repo.commit()
    repo.git("switch", "-qc", "patch")


def test_a_control_run_has_the_installed_packages_and_the_bases_workspace(repo, monkeypatch):
    start(repo, monkeypatch, "@own/lib")
    monkeypatch.setenv("DRIFT", "1")
    repo.edit("lib/index.js", "BROKEN = []", "BROKEN = ['11']")
    run = repo.check("--base", "main", outputs=()).expect(1, "Drift in")
    assert run.result["fields"]["label"]["newly_failing"] == ["c11"]


def test_code_that_comes_from_the_change_proves_nothing(repo, monkeypatch):
    start(repo, monkeypatch, (repo.root / "lib/index.js").as_uri())
    repo.edit("lib/index.js", "BROKEN = []", "BROKEN = ['11']")
    repo.check("--base", "main", outputs=()).expect(1, "it loads index.js from this change")
