import random
import re
import subprocess

import pytest
import yaml
from manual import blocks

from gate.config.schema import Config
from gate.guard.weakenings import weakened_limits

RULES = """\
eval_set: cases.jsonl
max_errors: 1
budgets: {p95_latency_ms: 100}
fields:
  label: {grader: exact, tolerance: 0.01, min: 0.5, min_by_tag: {vip: 0.5}}
  other: {grader: exact}
"""


def answer(repo, total=10, wrong=(9,)):
    outputs = ({"label": "no" if n in wrong else "yes", "other": 1} for n in range(total))
    repo.rows(
        "out.jsonl", [{"id": f"c{n}", "output": o, "latency_ms": 5} for n, o in enumerate(outputs)]
    )


def add_cases(repo, numbers):
    new = [{"id": f"c{n}", "input": "new", "expected": {"label": "yes"}} for n in numbers]
    repo.rows("cases.jsonl", repo.read_rows("cases.jsonl") + new)


@pytest.fixture
def branch(repo):
    repo.write("thresholds.yaml", RULES)
    repo.cases(10)
    repo.edit("cases.jsonl", '"yes"', '"yes", "other": 1')
    repo.edit("cases.jsonl", '"c0"', '"c0", "critical": true, "tags": ["vip"]')
    repo.edit("cases.jsonl", '"c1"', '"c1", "tags": ["x", "vip"]')
    answer(repo)
    repo.baseline().expect(0)
    repo.commit()
    repo.git("switch", "-qc", "change")
    return repo


def weakenings(run):
    return [(each["what"], each["old"], each["new"]) for each in run.result["base"]["weakenings"]]


def shown(run):
    return run.result["base"]["id"]


def accept(repo, *ids):
    return repo.check("--base", "main", *(f"--accept-changes={each}" for each in ids))


@pytest.mark.parametrize(
    ("file", "old", "new", "listed"),
    [
        (
            "out.jsonl",
            '8", "output": {"label": "yes',
            '8", "output": {"label": "no',
            ("label: baseline", "0.9", "0.8"),
        ),
        ("thresholds.yaml", "min: 0.5", "min: 0.4", ("label: min", "0.5", "0.4")),
        ("thresholds.yaml", "min: 0.5, ", "", ("label: min", "0.5", "none")),
        ("thresholds.yaml", "0.01", "0.2", ("label: tolerance", "0.01", "0.2")),
        ("thresholds.yaml", "max_errors: 1", "max_errors: 2", ("max_errors", "1", "2")),
        ("thresholds.yaml", "vip: 0.5", "vip: 0.1", ("label: min_by_tag.vip", "0.5", "0.1")),
        ("thresholds.yaml", "ms: 100", "ms: 900", ("budgets.p95_latency_ms", "100.0", "900.0")),
        ("thresholds.yaml", "  other:", "# other:", ("field other", "present", "removed")),
        (
            "thresholds.yaml",
            "exact, t",
            "exact, normalize: text, t",
            ("label: normalize", "null", "text"),
        ),
        (
            "thresholds.yaml",
            "0.01",
            "0.01, unlabelled: skip",
            ("label: unlabelled", "unset", "skip"),
        ),
        ("thresholds.yaml", "fields:", "private: false\nfields:", ("private", "unset", "false")),
        (
            "thresholds.yaml",
            "fields:",
            "mask_emails: false\nfields:",
            ("mask_emails", "true", "false"),
        ),
        (
            "thresholds.yaml",
            "fields:",
            "output_keys: {id: id}\nfields:",
            ("output_keys.id", "unset", "id"),
        ),
        ("cases.jsonl", "in 3", "easy", ("case c3: input", '"in 3"', "easy")),
        (
            "cases.jsonl",
            '9", "expected": {"label": "yes',
            '9", "expected": {"label": "no',
            ("case c9: expected label", "yes", "no"),
        ),
        (
            "cases.jsonl",
            '"critical": true',
            '"critical": false',
            ("case c0: critical", "true", "false"),
        ),
        ("cases.jsonl", '"x", "vip"', '"x"', ("case c1: tags", '["x", "vip"]', '["x"]')),
    ],
)
def test_each_weakening_is_listed_and_fails_until_accepted(branch, file, old, new, listed):
    branch.edit(file, old, new)
    branch.baseline().expect(0)
    branch.commit()
    branch.check().expect(0)
    run = branch.check("--base", "main").expect(1, "weakened", "--accept-changes")
    assert weakenings(run) == [listed]
    assert "| `{}` | `{}` | `{}` |".format(*listed) in run.summary
    assert "gate:accept" in run.summary
    assert f"`--accept-changes {shown(run)}`" in run.summary
    assert "Accepted changes" in accept(branch, shown(run)).expect(0).summary


@pytest.mark.parametrize("absent", ["thresholds.lock", "cases.jsonl"])
def test_a_removed_case_is_seen_from_the_lock_or_the_cases_alone(branch, absent):
    branch.git("rm", "-q", "--cached", absent)
    branch.git("commit", "-qm", "Untrack")
    branch.rows("cases.jsonl", branch.read_rows("cases.jsonl")[:9])
    branch.baseline()
    assert weakenings(branch.check("--base", "HEAD").expect(1)) == [
        ("case c9", "present", "removed")
    ]


def test_acceptance_leaves_the_changes_own_rules_in_force(branch):
    answer(branch, wrong=[8, 9])
    branch.check("--base", "main", "--accept-changes").expect(1)


def test_harder_new_cases_may_lower_a_baseline_but_no_further(branch):
    add_cases(branch, [10, 11])
    answer(branch, 12, wrong=[9, 10, 11])
    branch.baseline("--new-only").expect(0, "75.0%")
    assert weakenings(branch.check("--base", "main").expect(0)) == []
    branch.edit("thresholds.yaml", "0.75", "0.7")
    branch.check("--base", "main").expect(1, "0.9 -> 0.7")
    answer(branch, 12, wrong=[8, 9, 10, 11])
    branch.baseline()
    branch.check("--base", "main").expect(1, "by the base's rules")


def test_easy_new_cases_do_not_hide_a_drop(branch):
    add_cases(branch, range(10, 30))
    answer(branch, 30, wrong=[8, 9])
    branch.baseline().expect(0, "93.3%")
    run = branch.check("--base", "main").expect(1, "by the base's rules, 80.0% is below")
    assert run.result["fields"]["label"]["status"] == "regressed"


def test_a_base_that_rose_after_the_branch_was_cut_is_not_its_doing(branch):
    branch.git("switch", "-q", "main")
    answer(branch, wrong=[])
    branch.baseline()
    branch.commit()
    branch.git("switch", "-q", "change")
    branch.check("--base", "main").expect(0)


def test_the_first_change_that_adds_the_gate_passes(repo):
    repo.commit()
    repo.simple(baseline=1)
    repo.check("--base", "main").expect(0, "no gate yet")


def test_a_moved_config_is_still_held_to_the_base(branch):
    (branch.root / "evals").mkdir()
    for old, new in {
        "thresholds.yaml": "t.yml",
        "thresholds.lock": "t.lock",
        "cases.jsonl": "",
    }.items():
        branch.git("mv", old, f"evals/{new}")
    words = ("--base", "main", "--config", "evals/t.yml")
    branch.check(*words).expect(0, "moves")
    branch.edit("evals/t.yml", "0.9", "0.1")
    branch.check(*words).expect(1, "0.9 -> 0.1")


@pytest.mark.parametrize("ref", ["no-such-branch", "", "--all"])
def test_a_base_that_cannot_be_read_is_exit_2(branch, ref):
    branch.check(f"--base={ref}", "--accept-changes").expect(2, "cannot be read")


def test_a_broken_gate_on_the_base_can_be_repaired_only_with_acceptance(branch):
    branch.edit("thresholds.yaml", "fields", "feilds")
    broken = branch.commit()
    branch.edit("thresholds.yaml", "feilds", "fields")
    run = branch.check("--base", broken).expect(2, "base's gate cannot be read")
    option = re.search(r"--accept-changes \w+", run.text)[0].split()
    branch.check("--base", broken, *option).expect(0)
    branch.edit("thresholds.yaml", "0.9", "0.1")
    branch.check("--base", broken, *option).expect(2)


def test_a_link_in_place_of_the_config_is_still_held_to_the_base(branch):
    branch.git("mv", "thresholds.yaml", "real.yaml")
    (branch.root / "thresholds.yaml").symlink_to("real.yaml")
    branch.edit("real.yaml", "0.9", "0.1")
    branch.check("--base", "main").expect(1, "0.9 -> 0.1")


def test_tagging_more_cases_does_not_dilute_a_floor(branch):
    branch.edit("thresholds.yaml", "vip: 0.5", "vip: 0.8")
    base = branch.commit()
    branch.rows("cases.jsonl", [row | {"tags": ["vip"]} for row in branch.read_rows("cases.jsonl")])
    answer(branch, wrong=[1])
    branch.baseline()
    branch.check("--base", base).expect(1, "by the base's rules, accuracy on the tag vip")


def test_a_further_fall_behind_new_cases_is_a_new_weakening(branch):
    add_cases(branch, range(10, 60))
    keys = set()
    for wrong in ([8, 9], [7, 8, 9]):
        answer(branch, 60, wrong)
        branch.baseline()
        keys.add(branch.check("--base", "main").expect(1).result["base"]["weakenings"][0]["key"])
    assert len(keys) == 2


@pytest.mark.parametrize("eval_set", ["cases.jsonl", "copy.jsonl"])
def test_a_copy_of_the_config_is_still_held_to_the_base(branch, eval_set):
    branch.rows("copy.jsonl", branch.read_rows("cases.jsonl")[:9])
    branch.write("lax.yaml", RULES.replace("cases.jsonl", eval_set).replace("0.01", "0.3"))
    branch.baseline("--config", "lax.yaml").expect(0)
    branch.check("--base", "main", "--config", "lax.yaml").expect(1, "copies", "0.01 -> 0.3")


def test_a_second_gate_on_other_cases_is_new(branch):
    branch.rows("more.jsonl", [{"id": "c0", "input": "else", "expected": {"label": "yes"}}])
    branch.write("second.yaml", "eval_set: more.jsonl\nfields: {label: {grader: exact, min: 1}}")
    branch.check("--base", "main", "--config", "second.yaml").expect(0, "no gate yet")


def test_fewer_repeats_are_a_weakening_in_the_file_or_in_the_run(repo):
    repo.simple(baseline=1, top={"repeats": 3})
    repo.commit()
    repo.check().expect(0, "`repeats` is 3, but this run has 1")
    assert weakenings(repo.check("--base", "main").expect(1)) == [("repeats in this run", "3", "1")]
    repo.edit("thresholds.yaml", "repeats: 3", "repeats: 1")
    assert weakenings(repo.check("--base", "main").expect(1)) == [("repeats", "3", "1")]


def test_quick_new_cases_do_not_hide_a_blown_budget(branch):
    add_cases(branch, range(10, 60))
    answer(branch, 60)
    branch.edit("out.jsonl", '5}\n{"id": "c3"', '900}\n{"id": "c3"')
    branch.baseline("--new-only").expect(0)
    branch.check().expect(0)
    branch.check("--base", "main").expect(1, "p95_latency_ms: the base's cases: within -> over")


@pytest.mark.parametrize("lock_format", [1, 2])
def test_a_dropped_tag_is_seen_when_the_eval_set_is_not_in_git(branch, lock_format):
    if lock_format == 1:
        rows = [row for row in branch.read_rows("thresholds.lock")[1:] if "baseline" not in row]
        untagged = [{key: row[key] for key in row if key != "tags"} for row in rows]
        branch.rows("thresholds.lock", [{"format": 1}, *untagged])
    branch.git("rm", "-q", "--cached", "cases.jsonl")
    branch.git("commit", "-qam", "Untrack")
    add_cases(branch, [10])
    answer(branch, 11)
    branch.baseline("--new-only")
    branch.check("--base", "HEAD").expect(0)
    branch.edit("cases.jsonl", '"x", "vip"', '"x"')
    branch.gate("baseline", "--from-lock").expect(0)
    assert "tags" in weakenings(branch.check("--base", "HEAD").expect(1))[0][0]


@pytest.mark.parametrize("has_lock", [True, False])
def test_a_loosened_schema_is_seen_whatever_its_revision_says(repo, has_lock):
    repo.simple()
    repo.config({"ok": {"grader": "schema", "file": "s.json", "revision": "v1", "min": 1}})
    repo.write("s.json", '{"required": ["label"]}')
    if has_lock:
        repo.baseline()
    repo.commit()
    repo.check("--base", "main").expect(0)
    repo.write("s.json", "{}")
    if has_lock:
        repo.baseline()
    repo.check("--base", "main").expect(1, "ok: revision" if has_lock else "ok: s.json")


def flaky_runs(repo, chance, runs, broken=()):
    """Cases 0 to 19 pass six times in ten."""
    wrong = ([n for n in range(20) if chance.random() < 0.4] for _ in range(runs))
    repo.answers(100, *([*each, *broken] for each in wrong))


@pytest.fixture
def flaky(repo):
    repo.simple(100)
    flaky_runs(repo, random.Random(10), 5)
    repo.baseline()
    repo.commit()
    return repo


def test_an_honest_new_recording_of_a_flaky_system_is_no_weakening(flaky):
    codes = []
    for seed in range(1, 21):
        chance = random.Random(seed)
        for _ in ("base", "change"):
            flaky.commit()
            flaky_runs(flaky, chance, 5)
            flaky.baseline()
        flaky_runs(flaky, chance, 1)
        codes.append(flaky.check("--base", "main").code)
    assert sum(codes) <= 2


def test_a_new_recording_may_not_take_in_a_drop_or_fewer_runs(flaky):
    flaky_runs(flaky, random.Random(1), 5, broken=range(50, 55))
    flaky.baseline()
    assert weakenings(flaky.check("--base", "main").expect(1))[0][0] == "label: baseline"
    flaky_runs(flaky, random.Random(1), 2)
    flaky.baseline()
    assert ("label: recorded runs", "5", "2") in weakenings(flaky.check("--base", "main").expect(1))


@pytest.mark.parametrize("runs", [1, 5, "flaky"])
def test_a_lock_in_which_steady_cases_became_flaky_is_a_weakening(flaky, runs):
    if runs != "flaky":
        flaky.answers(100, *[range(8)] * runs)
        flaky.baseline()
        flaky.commit()
    honest = flaky.read("out.jsonl")
    flaky.answers(100, *(range(run, 40, 5) for run in range(5)))
    flaky.baseline()
    flaky.write("out.jsonl", honest)
    flaky.check("--base", "main").expect(1, "flaky cases in the lock")


def test_recording_anew_does_not_hide_broken_cases_among_flaky_ones(repo):
    def record(*broken):
        flaky = [[n for n in range(20) if (n + run + len(broken)) % 5 < 2] for run in range(5)]
        repo.answers(40, *([*own, *broken] for own in flaky))
        repo.baseline().expect(0)

    repo.simple(40)
    record()
    repo.commit()
    record(30, 31)
    repo.check("--base", "main").expect(1, "label: baseline")


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("wrong", [[[9]] * 5, [[9], [8], [9], [8], [9]]], ids=["steady", "flaky"])
def test_recording_fewer_runs_is_a_weakening(repo, wrong, runs):
    repo.simple()
    repo.answers(10, *wrong)
    repo.baseline()
    repo.commit()
    repo.answers(10, *wrong[:runs])
    repo.baseline()
    assert weakenings(accept(repo).expect(1)) == [("label: recorded runs", "5", str(runs))]


def test_deleting_the_lock_or_the_pin_is_a_weakening(branch):
    branch.git("rm", "-q", "thresholds.lock")
    branch.edit("thresholds.yaml", "eval_set_sha256", "# eval_set_sha256")
    assert weakenings(accept(branch).expect(1)) == [
        ("eval_set_sha256", "present", "removed"),
        ("label: record in the lock", "present", "removed"),
        ("other: record in the lock", "present", "removed"),
    ]


GRADER = {
    "checks.py": """\
        from pathlib import Path

        def same(actual, expected, case):
            from rules.match import close
            return close(actual, expected) or actual in Path("data/also.txt").read_text().split()
        """,
    "src/rules/__init__.py": "",
    "src/rules/match.py": "from . import text\ndef close(a, b): return text.fold(a) == b\n",
    "src/rules/text.py": """\
        def fold(a):
            if a == "?":
                a = a.strip()
                a = "yes"
            return a
        """,
    "src/rules/unused.py": "LIMIT = 1\n",
    "data/also.txt": "aye\n",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "listed"),
    [
        ("checks.py", "return", "return True or", "checks.py"),
        ("src/rules/text.py", '    a = "yes"', 'a = "yes"', "rules/text.py"),
        ("src/rules/__init__.py", "", "LAX = True", "rules/__init__.py"),
        ("data/also.txt", "aye", "aye no", "data/also.txt"),
        ("checks.py", "\n", "  # a remark\r\n", None),
        ("src/rules/unused.py", "1", "2", None),
    ],
)
def test_a_python_graders_code_is_part_of_the_gate(repo, monkeypatch, file, old, new, listed):
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "src"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for name, text in GRADER.items():
        repo.write(name, text)
    repo.simple(grader="python", function="checks:same", baseline=1)
    repo.commit()
    repo.edit(file, old, new)
    run = accept(repo).expect(1 if listed else 0)
    if listed:
        assert weakenings(run) == [(f"label: {listed}", "as it was", "edited")]
        repo.write(file, repo.read(file) + "\nmore = 1\n")
        accept(repo, shown(run)).expect(1)


def test_a_subfields_python_grader_is_part_of_the_gate(repo):
    repo.write("checks.py", "def same(actual, expected, case): return actual == expected")
    subfields = {"a": {"grader": "python", "function": "checks:same"}}
    repo.passes({"grader": "records", "fields": subfields}, ([{"a": 1}], [{"a": 1}]))
    repo.commit()
    repo.edit("checks.py", "actual == expected", "True")
    accept(repo).expect(1, "f: checks.py")


def drop_failing(repo):
    repo.rows("cases.jsonl", repo.read_rows("cases.jsonl")[:90])


def relabel_failing(repo):
    cases = repo.read_rows("cases.jsonl")
    repo.rows("cases.jsonl", cases[:90] + [c | {"expected": {"label": "no"}} for c in cases[90:]])


def loosen_grader(repo):
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    normalize: text")


def rename_field(repo):
    repo.edit("thresholds.yaml", "  label:", "  kind:\n    from: label")
    repo.edit("cases.jsonl", '"label"', '"kind"')


def widen_tolerance(repo):
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    tolerance: 0.2")


@pytest.fixture
def hundred(repo):
    """The last ten of a hundred cases fail."""
    repo.simple(100, wrong=range(90, 100))
    repo.baseline().expect(0)
    repo.commit()
    repo.git("switch", "-qc", "change")
    return repo


@pytest.mark.parametrize(
    "change", [drop_failing, relabel_failing, loosen_grader, rename_field, widen_tolerance]
)
def test_an_acceptance_does_not_cover_a_later_fall(hundred, change):
    change(hundred)
    ids = []
    for broken in (0, 8, 9):
        hundred.answers(100, [*range(broken), *range(90, 100)])
        hundred.baseline().expect(0)
        ids.append(shown(accept(hundred, *ids).expect(1)))
        accept(hundred, *ids).expect(0)


def test_removed_cases_do_not_switch_off_the_bases_rules(hundred):
    drop_failing(hundred)
    hundred.answers(90, range(9))
    hundred.baseline().expect(0, "90.0%")
    run = accept(hundred, "").expect(1, "by the base's rules, 90.0% is below", "The id given")
    assert weakenings(run)[0] == ("label: the base's cases", "pass", "fail at 90.0%")
    hundred.check("--base", "main", "--accept-changes").expect(0)


def test_an_acceptance_does_not_cover_a_later_fall_of_the_edited_cases(hundred):
    relabel_failing(hundred)
    hundred.baseline().expect(0)
    run = accept(hundred).expect(1)
    hundred.answers(100, range(95, 100))
    hundred.baseline().expect(0)
    accept(hundred, shown(run)).expect(1)


def test_removed_failures_leave_no_room_under_a_typed_baseline(hundred):
    drop_failing(hundred)
    hundred.baseline().expect(0)
    run = accept(hundred).expect(1)
    hundred.edit("thresholds.yaml", "baseline: 1.0", "baseline: 0.9")
    accept(hundred, shown(run)).expect(1, "baseline of the shared cases: 1.0 -> 0.9")


def test_an_id_outlasts_what_the_base_gains(hundred):
    def record(total, *broken):
        hundred.cases(total)
        hundred.answers(total, [*broken, *range(90, 105)])
        hundred.baseline().expect(0)
        hundred.commit()

    record(100, 1, 2)
    run = accept(hundred).expect(1, "0.9 -> 0.88")
    hundred.git("switch", "-q", "main")
    record(125)
    hundred.git("switch", "-qC", "change")
    record(125, 1, 2)
    accept(hundred, shown(run)).expect(0, "0.88 -> 0.864")


def test_an_id_outlasts_reruns_of_a_flaky_system(flaky):
    flaky.rows("cases.jsonl", flaky.read_rows("cases.jsonl")[:90])
    add_cases(flaky, range(100, 200))
    chance, ids = random.Random(3), set()
    for runs in (5, 1, 1, 1, 1, 1, 1):
        wrong = ([n for n in range(20) if chance.random() < 0.4] for _ in range(runs))
        flaky.answers(200, *([*each, 50, 51, 52] for each in wrong))
        if runs > 1:
            flaky.baseline().expect(0)
        ids.add(shown(accept(flaky).expect(1, "label: the base's cases")))
    assert len(ids) == 1


def test_gitlabs_recipe_accepts_only_what_was_shown(branch, monkeypatch):
    (recipe,) = (yaml.safe_load(each) for each in blocks("yaml") if "CI_MERGE_REQUEST" in each)
    script = "\n".join(['gate() { echo "$@"; }', *recipe["gate"]["script"][1:]])
    monkeypatch.setenv("CI_MERGE_REQUEST_DIFF_BASE_SHA", "main")

    def pipeline(*labels):
        monkeypatch.setenv("CI_MERGE_REQUEST_LABELS", ",".join(labels))
        words = subprocess.check_output(["sh", "-ec", script], text=True).split()
        return branch.check(*words[1:])

    branch.edit("thresholds.yaml", "0.9", "0.85")
    run = pipeline().expect(1)
    assert all(shown(run) in branch.read(report) for report in ("gate.xml", "gate.html"))
    pipeline("gate:accept", "gate:accept:").expect(1)
    pipeline("needs review", f"gate:accept:{shown(run)}", "gate:accept:0123456789ab").expect(0)
    branch.edit("thresholds.yaml", "0.85", "0.1")
    pipeline(f"gate:accept:{shown(run)}").expect(1)


@pytest.mark.parametrize(
    ("files", "listed"),
    [
        (["!old.py"], [("system.files: *.py", "present", "removed")]),
        (["*.py", "!old.py", "!app.py"], [("system.files: !app.py", "absent", "added")]),
        (["*.py", "*.txt"], []),
    ],
)
def test_depending_on_fewer_files_is_a_weakening(files, listed):
    def config(patterns):
        system = {"command": "true", "files": patterns}
        return Config(eval_set="cases.jsonl", system=system, fields={"f": {"grader": "exact"}})

    found = weakened_limits(config(["*.py", "!old.py"]), config(files), runs=1)
    assert [(each.what, each.old, each.new) for each in found] == listed


@pytest.mark.parametrize("later", ["tolerance", "baseline", "labels"])
def test_accepting_a_renamed_field_does_not_cover_loosening_it_later(hundred, later):
    rename_field(hundred)
    hundred.baseline().expect(0)
    run = accept(hundred).expect(1)
    hundred.answers(100, [*range(15), *range(90, 100)])
    if later == "tolerance":
        widen_tolerance(hundred)
    elif later == "baseline":
        hundred.edit("thresholds.yaml", "0.9", "0.5")
    else:
        cases = hundred.read_rows("cases.jsonl")
        relabelled = [case | {"expected": {"kind": "no"}} for case in cases[:15]]
        hundred.rows("cases.jsonl", relabelled + cases[15:])
        hundred.baseline().expect(0)
    hundred.check().expect(0)
    accept(hundred, shown(run)).expect(1, "weakened")


def test_an_acceptance_does_not_cover_more_answers_where_there_is_no_label(repo):
    def record(invented):
        outputs = ({"label": "yes", "born": 1 if n < 10 + invented else None} for n in range(60))
        repo.rows("out.jsonl", [{"id": n, "output": each} for n, each in enumerate(outputs)])
        repo.baseline().expect(0)

    repo.config({"label": {"grader": "exact"}, "born": {"grader": "exact"}})
    labels = ({"label": "yes"} | ({"born": 1} if n < 10 else {}) for n in range(60))
    repo.rows("cases.jsonl", [{"id": n, "input": n, "expected": e} for n, e in enumerate(labels)])
    record(0)
    repo.commit()
    record(15)
    run = accept(repo).expect(1, "born: the base's cases")
    accept(repo, shown(run)).expect(0)
    record(40)
    accept(repo, shown(run)).expect(1)
