"""`confirm`, with a loopback system whose answers follow a script."""

from collections import Counter

import pytest
from server import Server

CASES = 60
FLAKY = {n: [(n + run) % 5 < 3 for run in range(5)] for n in range(10)}


class Model(Server):
    """`script` gives a case's runs in order: right, wrong, an answer, or None for an outage."""

    def play(self, **script):
        self.script = FLAKY | {int(case[1:]): runs for case, runs in script.items()}
        self.calls = Counter()

    def respond(self, request):
        case = int(request.json["input"].removeprefix("in "))
        runs = self.script.get(case, [True])
        outcome = runs[self.calls[case] % len(runs)]
        self.calls[case] += 1
        if outcome is None:
            return 400, b"down"
        return 200, {"label": {True: "yes", False: "no"}.get(outcome, outcome)}


def broken(*cases, runs=(False,)):
    return {f"c{n}": list(runs) for n in cases}


@pytest.fixture
def model(repo):
    with Model() as server:
        repo.simple(CASES, top={"system": {"http": server.url, "concurrency": 1}, "confirm": True})
        server.play()
        repo.gate("baseline", "--repeats", 5).expect(0)
        server.play()
        yield server


def live(repo):
    return repo.check(outputs=())


def test_an_unchanged_run_costs_one_call_a_case(repo, model):
    live(repo).expect(0, "60 calls")
    assert model.calls.total() == CASES


def test_two_broken_cases_are_caught_where_one_run_alone_would_pass(repo, model):
    model.play(**broken(20, 21))
    run = live(repo).expect(1, "c20 failed 5 of 5 now, and passed 5 of 5 before")
    assert f"{model.calls.total()} calls" in run.text
    assert model.calls.total() < 1.5 * CASES
    assert "failed 5 of 5 now" in run.summary
    field = run.result["fields"]["label"]
    assert (field["correct"], field["newly_failing"]) == (CASES - 6, ["c20", "c21"])
    assert len(run.result["cases"]) == CASES
    repo.edit("thresholds.yaml", "confirm: true", "confirm: false")
    model.play(**broken(20, 21))
    live(repo).expect(0)


def test_flukes_pass_and_do_not_move_the_figures(repo, model):
    model.play(**broken(*range(20, 28), runs=[False, True, True, True, True]))
    field = live(repo).expect(0).result["fields"]["label"]
    assert (field["status"], field["correct"], field["newly_failing"]) == ("noise", CASES - 12, [])


@pytest.mark.parametrize(("runs", "code"), [([False], 1), ([False, True, True, True, True], 0)])
def test_one_case_of_a_steady_system(repo, model, runs, code):
    steady = broken(*FLAKY, runs=[True])
    model.play(**steady)
    repo.gate("baseline", "--repeats", 5).expect(0)
    model.play(**steady, c30=runs)
    live(repo).expect(code)
    assert model.calls.total() == CASES + 4


def test_a_wholly_broken_system_is_red_at_once(repo, model):
    model.play(**broken(*range(CASES)))
    live(repo).expect(1)
    assert model.calls.total() == CASES


def test_a_thin_drop_is_found_by_running_everything_again(repo, model):
    model.play(**broken(*range(10), runs=[False, False, False, True, True]))
    live(repo).expect(1)
    assert min(model.calls.values()) == 3


def test_a_drop_within_the_tolerance_passes(repo, model):
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    tolerance: 0.05")
    for number, code in ((3, 0), (4, 1)):
        model.play(**broken(*range(20, 20 + number)))
        live(repo).expect(code)


def test_partial_credit(repo, model):
    repo.edit("thresholds.yaml", "grader: exact", "grader: set")
    repo.write("cases.jsonl", repo.read("cases.jsonl").replace('"yes"', '["a", "b"]'))

    def play(*halved):
        runs = {n: [True] for n in range(CASES)} | FLAKY | dict.fromkeys(halved, (False,))
        model.script = {n: ["a,b" if ok else "a" for ok in own] for n, own in runs.items()}
        model.calls.clear()

    respond = model.respond
    model.respond = lambda request: (200, {"label": respond(request)[1]["label"].split(",")})
    play()
    repo.gate("baseline", "--repeats", 5).expect(0)
    play(20, 21)
    live(repo).expect(1, "c20 failed 5 of 5 now")


@pytest.mark.parametrize("how", ["whole", "shards", "grades"])
@pytest.mark.parametrize(("runs", "code"), [([False], 1), ([False, True, True, True, True], 0)])
def test_a_later_step_reaches_the_same_verdict(repo, model, how, runs, code):
    model.play(**broken(20, 21, runs=runs))
    shards = ["1/1"] if how == "whole" else ["1/2", "2/2"]
    files = [f"{n}.jsonl" for n in range(len(shards))]
    for shard, file in zip(shards, files, strict=True):
        repo.gate("grade" if how == "grades" else "run", "--shard", shard, "--out", file).expect(0)
    model.play()
    run = repo.check(outputs=("--grades" if how == "grades" else "--outputs", *files)).expect(code)
    assert run.result["confirmed"]
    assert not model.calls


def test_resuming_asks_only_for_what_is_missing(repo, model):
    model.play(c20=[False], c21=[False, False, None, False, False])
    repo.gate("run", "--out", "out.jsonl").expect(2)
    repo.check().expect(2, "c21")
    made = model.calls.copy()
    repo.gate("run", "--out", "out.jsonl", "--resume").expect(0)
    assert (model.calls - made)[21] == 1
    assert (model.calls - made)[20] == (model.calls - made)[30] == 0
    repo.check().expect(1)


def test_rows_chosen_by_hand_buy_no_pass(repo, model):
    model.play(**broken(20, 21))
    repo.gate("run", "--out", "out.jsonl").expect(0)
    rows = repo.read_rows("out.jsonl")
    right = {"output": {"label": "yes"}}
    for edited in (
        [row for row in rows if not row["repeat"]],
        [row for row in rows if (row["id"], row["repeat"]) != ("c20", 4)],
        [row | right if row["repeat"] else row for row in rows],
        [*rows, rows[0] | right | {"id": "c20", "repeat": 5}],
        [*rows, right | {"id": "c20", "repeat": 5}],
        [row | {"rerun_seal": "pending"} for row in rows],
        [{k: v for k, v in row.items() if k != "rerun_seal"} for row in rows],
    ):
        repo.rows("out.jsonl", edited)
        repo.check().expect(2)
    repo.rows("out.jsonl", rows[::-1])
    repo.check().expect(1)


def test_other_outputs_get_the_plain_test_and_a_note(repo, model):
    repo.answers(CASES, range(20))
    repo.check().expect(1, "not made by `gate run`")
    repo.baseline().expect(0)
    repo.check().expect(0, "needs repeated runs on record")


def test_a_baseline_takes_no_reruns_and_an_outdated_lock_stops_no_run(repo, model):
    model.play(**broken(20, 21))
    repo.gate("run", "--out", "out.jsonl").expect(0)
    repo.baseline().expect(0)
    assert {
        len(row["fields"]["label"]["passes"]) for row in repo.read_rows("thresholds.lock")[4:]
    } == {1}
    repo.cases(CASES + 1)
    repo.gate("run", "--out", "out.jsonl").expect(0, "61 outputs")
