"""Private cases: their text reaches neither git nor anything that CI publishes."""

import json
import shutil

import pytest
from chat_server import completion
from server import Server

from gate.core.values import digest
from gate.reports.private import class_names

PEOPLE = [f"Zelda Quux{letter}" for letter in "abcdefghijkl"]
CARDS = [f"4111 1111 1111 11{n:02}" for n in range(12)]
TEXT = ("Quux", "4111 ", "41111111", "vip-list", "complains")  # a commit's hash may hold "4111"
FIELDS = {name: {"grader": "exact"} for name in ("category", "name", "card")}


def label(n):
    return {"category": ("billing", "outage")[n % 2], "name": PEOPLE[n], "card": CARDS[n]}


def answers(repo, broken=()):
    wrong = {"category": "outage", "name": "Yuri Quuxov", "card": "4111 0000"}
    rows = [{"id": f"c{n}", "output": wrong if n in broken else label(n)} for n in range(12)]
    repo.rows("out.jsonl", rows)


@pytest.fixture
def gate(repo):
    repo.commit()
    repo.write(".gitignore", "r.*\nfieldgate-report\ncases.jsonl\nout.jsonl\n")
    repo.config(FIELDS)
    rows = [
        {"id": f"c{n}", "input": f"{PEOPLE[n]} complains: {CARDS[n]}", "expected": label(n)}
        for n in range(12)
    ]
    repo.rows("cases.jsonl", [row | {"tags": ["vip-list"]} for row in rows])
    answers(repo)
    repo.baseline().expect(0)
    return repo


def leaks(*texts):
    return [word for word in TEXT for text in texts if word.lower() in text.lower()]


def test_the_lock_of_an_ignored_eval_set_has_no_text_and_no_hash_to_guess_from(gate):
    lock = gate.read("thresholds.lock")
    assert not leaks(lock) and "billing" not in lock and digest("billing") not in lock
    hashes = [
        row["fields"]["category"]["expected"]
        for row in gate.read_rows("thresholds.lock")
        if "id" in row
    ]
    assert len(set(hashes)) == 12
    gate.check().expect(0)


def test_a_private_lock_still_names_an_edited_label(gate):
    gate.edit("cases.jsonl", f'"name": "{PEOPLE[3]}"', '"name": "Other"')
    gate.check().expect(2, "expected edited: c3 (name)")


def test_the_terminal_shows_everything_and_what_is_posted_only_ids_counts_and_classes(gate):
    answers(gate, broken=(0, 2, 4))
    run = gate.check("--junit", "r.xml", "--html", "r.html").expect(1, "Yuri Quuxov")
    assert leaks(gate.read("r.html")) and leaks(gate.read("r.json"))
    assert not leaks(run.summary, gate.read("r.xml"))
    assert "`c2`" in run.summary and "`billing` is answered as `outage`" in run.summary


def test_in_ci_no_report_and_no_log_has_text(gate, monkeypatch):
    monkeypatch.setenv("CI", "true")
    answers(gate, broken=(0, 2, 4))
    run = gate.check("--html", "r.html").expect(1, "c2: got outage, wanted billing")
    assert not leaks(run.text, gate.read("r.html"), gate.read("r.json"))


def test_the_action_publishes_no_text(gate, github):
    answers(gate, broken=(0, 2, 4))
    run = gate.action(github).expect(1)
    files = [path.read_text() for path in (gate.root / "fieldgate-report").iterdir()]
    assert len(files) == 4 and not leaks(run.text, run.summary, json.dumps(github.comments), *files)


@pytest.mark.parametrize("command", [["check"], ["baseline"], ["run", "--out", "o.jsonl"]])
def test_what_the_system_prints_or_raises_stays_out_of_the_log(gate, monkeypatch, command):
    monkeypatch.setenv("CI", "true")
    gate.write("app.py", "def extract(text):\n    print(text)\n    raise ValueError(text)\n")
    gate.edit("thresholds.yaml", "fields:", "system: {python: 'app:extract'}\nfields:")
    assert not leaks(gate.gate(*command).expect(2, "ValueError").text)


@pytest.mark.parametrize("command", [["check"], ["baseline"], ["grade", "--out", "r.grades"]])
def test_the_errors_in_recorded_outputs_stay_out_of_the_log(gate, monkeypatch, command):
    monkeypatch.setenv("CI", "true")
    gate.rows("out.jsonl", [{"id": f"c{n}", "error": f"KeyError: {PEOPLE[n]}"} for n in range(12)])
    assert not leaks(gate.gate(*command, "--outputs", "out.jsonl").expect(2, "KeyError").text)


def test_a_label_that_cannot_be_read_is_not_quoted(gate, monkeypatch):
    gate.config({"name": {"grader": "exact", "normalize": "number", "min": 0}})
    assert not leaks(gate.check().expect(2, "Quux").summary)
    monkeypatch.setenv("CI", "true")
    assert not leaks(gate.baseline().expect(2, "cases.jsonl:1").text)


def test_shards_carry_no_text_and_give_the_same_verdict(gate):
    gate.edit("thresholds.yaml", "  name:\n", "  name:\n    min_recall: {'*': 0.5}\n")
    answers(gate, broken=(0, 2, 4))
    for n in (1, 2):
        gate.gate("grade", "--outputs", "out.jsonl", "--shard", f"{n}/2", "--out", f"g{n}").expect(
            0
        )
    assert not leaks(gate.read("g1"), gate.read("g2"))
    joined = gate.check(outputs=("--grades", "g1", "g2")).expect(1).result["fields"]
    whole = gate.check().result["fields"]
    for key in ("accuracy", "newly_failing", "classes", "tags", "reasons"):
        assert [f[key] for f in joined.values()] == [f[key] for f in whole.values()]


@pytest.mark.parametrize(
    ("labelled", "is_class"),
    [
        ([("billing", "a billing matter")] * 3, True),
        ([("Very Urgent", "help")] * 3 + [(None, "hello")] * 9, True),
        ([("billing", "help")] * 2, False),
        ([("Zelda Quux", "from Zelda Quux")] * 3, False),
        ([("Zelda Quux", "QUUX, Z.")] * 3, False),
        ([("Zelda Quux", {"scan": "scans/1.png"})] * 3, False),
        ([("zquux", "help")] * 3 + [(name, "help") for name in PEOPLE], False),
    ],
)
def test_a_name_that_cases_share_is_no_class(labelled, is_class):
    name = labelled[0][0]
    assert class_names([name], labelled) == ({name} if is_class else set())


def test_the_setting_overrules_git(gate):
    gate.edit("thresholds.yaml", "fields:", "private: false\nfields:")
    gate.baseline().expect(0)
    assert leaks(gate.read("thresholds.lock"))
    gate.edit("thresholds.yaml", "private: false", "private: true")
    gate.check().expect(0, "the lock holds their answers")
    gate.gate("baseline", "--from-lock").expect(0)
    assert not leaks(gate.read("thresholds.lock"))


def test_an_eval_set_outside_the_checkout_is_private(gate):
    (gate.root / "cases.jsonl").rename(gate.root.parent / "cases.jsonl")
    gate.config(FIELDS, eval_set="../cases.jsonl")
    gate.baseline().expect(0)
    assert not leaks(gate.read("thresholds.lock"))


def test_the_guard_sees_a_dropped_tag_and_an_edited_label_without_showing_them(gate):
    gate.edit("thresholds.yaml", "  name:\n", "  name:\n    min_by_tag: {'*': 0.1}\n")
    gate.commit()
    gate.check("--base", "main").expect(0)
    rows = gate.read_rows("cases.jsonl")
    rows[0]["tags"], rows[1]["expected"]["name"] = [], "Xena Quux"
    gate.rows("cases.jsonl", rows)
    gate.baseline().expect(0)
    run = gate.check("--base", "main").expect(1, "case c0: tags", "case c1: expected name")
    assert not leaks(run.summary)


def user(n):
    return f"quux{'abcdefghijklm'[n]}"


# By the place of the private text: the field's rule, a case's labels, and a wrong output.
SHAPES = {
    "a tag": (
        {"grader": "exact", "min_by_tag": {"*": 1}},
        lambda n: {"f": user(n)},
        lambda n: {"f": user(n + 1)},
    ),
    "a document's keys": (
        {"grader": "document"},
        lambda n: {"f": {user(n): 1, "Quux Ltd": 1}},
        lambda n: {"f": {user(n + 1): 1, "Quux Ltd": 2}},
    ),
    "a record's keys": (
        {"grader": "records"},
        lambda n: {"f": [{user(n): 1, "item": 1}]},
        lambda n: {"f": [{user(n): 2, "item": 1}]},
    ),
    "keys that no field reads": (
        {"grader": "exact"},
        lambda n: {"f": n, user(n): 1},
        lambda n: {"f": -n, user(n + 1): 1},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_of_answer_is_published_before_or_after_recording(gate, monkeypatch, shape):
    rule, right, wrong = SHAPES[shape]
    gate.config({"f": rule})
    gate.rows("cases.jsonl", [c | {"expected": right(n)} for n, c in enumerate(cases(gate))])
    gate.rows("out.jsonl", [{"id": f"c{n}", "output": right(n)} for n in range(12)])
    gate.baseline().expect(0)
    gate.commit()
    monkeypatch.setenv("CI", "true")
    gate.rows(
        "out.jsonl", [{"id": f"c{n}", "output": (wrong if n else right)(n)} for n in range(12)]
    )
    texts = [gate.read("thresholds.lock")]
    for command in (["baseline"], ["grade", "--out", "r.grades"]):
        run = gate.check("--base", "main", "--html", "r.html", "--junit", "r.xml").expect(1)
        texts += [run.text, gate.gate(*command, "--outputs", "out.jsonl").expect(0).text]
        texts += [path.read_text() for path in gate.root.glob("r.*")]
    assert not leaks(*texts, gate.read("thresholds.lock"))


def cases(repo):
    return repo.read_rows("cases.jsonl")


def test_names_from_the_thresholds_file_and_shared_keys_are_shown(gate):
    gate.edit("thresholds.yaml", "  name:\n", "  name:\n    min_by_tag: {vip-list: 1}\n")
    answers(gate, broken=(0, 2, 4))
    gate.edit("out.jsonl", '"card"', '"mood": 1, "card"')
    summary = gate.check().expect(1).summary
    assert "on the tag vip-list" in summary and '"mood"' in summary


def test_a_critical_cases_answer_stays_out_of_the_log(gate, monkeypatch):
    monkeypatch.setenv("CI", "true")
    gate.edit("cases.jsonl", '"id": "c1",', '"id": "c1", "critical": true,')
    gate.edit("out.jsonl", PEOPLE[1], "Quux")
    assert not leaks(gate.baseline().expect(2, "the critical case c1 fails name").text)


def test_a_change_that_turns_private_off_posts_no_text_until_that_is_accepted(gate):
    gate.commit()
    gate.edit("thresholds.yaml", "fields:", "private: false\nfields:")
    answers(gate, broken=(0, 2, 4))
    assert not leaks(gate.check("--base", "main").expect(1).summary)
    assert leaks(gate.check("--base", "main", "--accept-changes").expect(1).summary)


def test_cases_that_were_recorded_as_private_stay_so_until_git_tracks_them(gate):
    gate.write(".gitignore", "r.*\n")  # as if the rule had been in one developer's own settings
    answers(gate, broken=(0, 2, 4))
    assert not leaks(gate.check().expect(1).summary)
    gate.commit()
    assert leaks(gate.check().expect(1).summary)


def test_an_ignore_file_counts_without_a_repository(gate):
    shutil.rmtree(gate.root / ".git")
    (gate.root / "thresholds.lock").unlink()
    gate.baseline().expect(0)
    assert not leaks(gate.read("thresholds.lock"))


def test_a_judges_reasons_stay_out_of_the_cache_that_ci_uploads(gate, monkeypatch, tmp_path):
    monkeypatch.setenv("CI", "true")
    with Server(lambda request: completion({"reason": "Not Quux.", "verdict": "fail"})) as judge:
        gate.config({"name": {"grader": "judge", "base_url": judge.url, "model": "m", "min": 1}})
        (gate.root / "thresholds.lock").unlink()
        gate.check().expect(1)
    assert b"Quux" not in (tmp_path / "cache" / "scores-1.sqlite").read_bytes()
