"""Reruns, retries and recording, with a loopback system whose answers follow a script."""

from collections import Counter

import pytest
from server import Server

CASES = 60
FLAKY = {n: [(n + run) % 5 < 3 for run in range(5)] for n in range(10)}


class Model(Server):
    """`script` gives a case's runs in order: right, wrong, an answer, or None for an outage."""

    cost = 0.01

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
        return 200, {"label": {True: "yes", False: "no"}.get(outcome, outcome), "usd": self.cost}


def broken(*cases, runs=(False,)):
    return {f"c{n}": list(runs) for n in cases}


@pytest.fixture
def model(repo):
    with Model() as server:
        repo.simple(
            CASES, top={"system": {"http": server.url, "concurrency": 1, "cost_path": "usd"}}
        )
        repo.answers(CASES, *([n for n in FLAKY if not FLAKY[n][run]] for run in range(5)))
        usage = {"cost": server.cost, "latency_ms": 1}
        rows = repo.read_rows("out.jsonl")
        repo.rows(
            "out.jsonl", [row | usage | {"output": row["output"] | {"usd": 0}} for row in rows]
        )
        repo.baseline().expect(0)
        server.play()
        yield server


def live(repo):
    return repo.check(outputs=())


def test_an_unchanged_run_costs_one_call_a_case(repo, model):
    live(repo).expect(0, "60 calls")
    assert model.calls.total() == CASES


def test_one_broken_case_is_caught_among_flaky_ones(repo, model):
    model.play(**broken(20))
    run = live(repo).expect(1, "c20 failed", "and passed 5 of 5 before")
    assert f"made {model.calls.total()} calls, which cost {model.calls.total() / 100}" in run.text
    field = run.result["fields"]["label"]
    assert (field["correct"], field["newly_failing"]) == (CASES - 5, ["c20"])
    assert field["interval"] is None and len(run.result["cases"]) == CASES
    repo.edit("thresholds.yaml", "fields:", "confirm: false\nfields:")
    model.play(**broken(20))
    live(repo).expect(0)


def test_a_case_that_was_really_fixed_makes_up_for_one_that_broke(repo, model):
    model.play(**broken(30))
    repo.gate("baseline").expect(0)
    model.play(**broken(20))
    live(repo).expect(0)
    model.play(c20=[False], c30=[True, False])
    live(repo).expect(1, "c20")


def test_flukes_pass_and_do_not_move_the_figures(repo, model):
    model.play(**broken(*range(20, 28), runs=[False, True, True, True, True]))
    field = live(repo).expect(0).result["fields"]["label"]
    assert (field["status"], field["correct"], field["newly_failing"]) == ("noise", CASES - 12, [])


@pytest.mark.parametrize("recorded", [[], ["--repeats", 1]])
@pytest.mark.parametrize(("runs", "code"), [([False], 1), ([False, True, True, True, True], 0)])
def test_one_case_of_a_steady_system_with_any_lock(repo, model, recorded, runs, code):
    steady = broken(*FLAKY, runs=[True])
    model.play(**steady)
    (repo.root / "thresholds.lock").unlink()
    repo.gate("baseline", *recorded).expect(0)
    assert model.calls.total() == CASES * (1 if recorded else 2)
    model.play(**steady, c30=runs)
    live(repo).expect(code)
    assert model.calls.total() == CASES + model.calls[30] - 1


@pytest.mark.parametrize("answer", [False, ""])
def test_a_wholly_broken_system_is_red_after_a_few_reruns(repo, model, answer):
    model.play(**broken(*range(CASES), runs=[answer]))
    live(repo).expect(1)
    assert model.calls.total() <= CASES + 33


def test_a_thin_drop_is_found_on_fresh_runs(repo, model):
    model.play(**broken(*range(10), runs=[False] * 5 + [True]))
    live(repo).expect(1, "more runs of the cases")
    assert min(model.calls.values()) >= 3


def test_a_spell_of_fallback_answers_is_no_regression(repo, model):
    model.play(**broken(*range(20, 32), runs=[""] + [True] * 20))
    live(repo).expect(0, "did not hold")


def test_always_null_does_not_pass_for_a_flaky_system_that_found_values(repo, model):
    rows = repo.read_rows("cases.jsonl")
    repo.rows("cases.jsonl", rows[:10] + [row | {"expected": {"label": None}} for row in rows[10:]])
    finds = {n: [True if ok else "" for ok in FLAKY[n % 10]] for n in range(20)}
    model.script = dict.fromkeys(range(CASES), ("",)) | finds
    respond = model.respond
    model.respond = lambda request: (200, {"label": respond(request)[1]["label"] or None})
    repo.gate("baseline").expect(0)
    model.script = dict.fromkeys(range(CASES), ("",))
    live(repo).expect(1, "missed values rose from 4 to 10", "10 missed (was 4)")


@pytest.mark.parametrize(("later", "code"), [(3, 1), (CASES, 0)])
def test_a_thin_rise_in_unlabelled_answers_counts_if_reruns_show_it_too(repo, model, later, code):
    rows = repo.read_rows("cases.jsonl")
    repo.rows("cases.jsonl", rows[:1] + [row | {"expected": {}} for row in rows[1:]])

    def play(is_answered):
        runs = {n: ["x" if is_answered(n, run) else "" for run in range(9)] for n in range(CASES)}
        model.script, model.calls = runs | {0: [True]}, Counter()

    play(lambda n, run: (n + run) % 30 == 0)
    (repo.root / "thresholds.lock").unlink()
    repo.gate("baseline").expect(0)
    assert model.calls.total() == 5 * CASES
    play(lambda n, run: (n + run) % (later if run else 3) == 0)
    assert ("have no label rose" in live(repo).expect(code).text) == code


def test_recording_runs_in_passes_and_says_what_it_will_spend(repo, model):
    model.requests.clear()
    repo.gate("baseline").expect(0, "5 runs (300 calls, for about 3)")
    assert [each.json["input"] for each in model.requests[:CASES]] == [
        f"in {n}" for n in range(CASES)
    ]
    (repo.root / "thresholds.lock").unlink()
    repo.gate("baseline").expect(0, "2 runs (120 calls), or 5 runs (300 calls) if answers vary")


def test_a_lock_never_loses_runs_and_its_cost_does_not_churn(repo, model):
    before = repo.read("thresholds.lock")
    model.cost = 0.012
    repo.gate("baseline").expect(0)
    assert repo.read("thresholds.lock") == before
    model.play(**broken(*FLAKY, runs=[True]))
    repo.gate("baseline").expect(0)
    assert model.calls.total() == 5 * CASES


def test_a_large_rise_in_cost_is_in_the_comment_even_if_it_was_recorded(repo, model):
    repo.commit()
    model.cost = 0.1
    assert "rose from 0.01 to 0.1, 10 times as much" in live(repo).expect(0).summary
    repo.gate("baseline").expect(0)
    assert "10 times as much" in repo.check("--base", "main", outputs=()).expect(0).summary


def test_max_cost_stops_a_run_and_the_next_one_continues(repo, model):
    repo.edit("thresholds.yaml", "fields:", "budgets: {max_cost: 2}\nfields:")
    repo.gate("baseline").expect(2, "stopped after 200 calls", "max_cost")
    assert model.calls.total() == 200
    repo.gate("baseline").expect(0, "Continuing with 200 answers")
    assert model.calls.total() == 300
    repo.edit("thresholds.yaml", "max_cost: 2", "max_cost: 0.1")
    repo.gate("run", "--out", "out.jsonl").expect(2, "stopped after 10 calls", "add --resume")
    model.cost = None
    live(repo).expect(2, "`max_cost` needs the cost of every answer")


def test_max_cost_holds_if_the_first_call_is_cheap(repo, model):
    repo.edit("thresholds.yaml", "fields:", "budgets: {max_cost: 5}\nfields:")
    model.respond = lambda request: (
        200,
        {"label": "yes", "usd": min(1, len(model.requests) - 0.99)},
    )
    assert live(repo).expect(2, "stopped after 5 calls").result["cost"] == 4.01


def test_an_error_is_called_again_after_the_others(repo, model):
    model.play(c20=[None, True])
    live(repo).expect(0)
    assert model.requests[-1].json["input"] == "in 20" and model.calls.total() == CASES + 1


def test_a_run_that_reached_a_verdict_keeps_no_answers(repo):
    repo.write(
        "app.py", "def extract(text):\n    assert text != 'in 0'\n    return {'label': 'yes'}"
    )
    system = {"python": "app:extract", "retries": 0, "concurrency": 1}
    repo.simple(top={"system": system, "max_errors": 1}, min=0.9)
    for _ in range(2):
        assert live(repo).expect(0).result["calls"] == 10


def test_a_failed_recording_keeps_its_answers_and_a_refused_one_does_not(repo, model):
    model.play(c20=[True, True, None, None, True, True, True])
    repo.gate("baseline").expect(2, "c20")
    repo.gate("baseline").expect(0, "Continuing with 179 answers")
    assert model.calls.total() == 5 * CASES + 2
    model.play(**broken(*range(CASES)))
    repo.gate("baseline").expect(2, "no answer for label is right")
    model.play()
    assert "Continuing" not in repo.gate("baseline").expect(0).text


def test_the_ratchet_records_no_luck_and_names_what_broke(repo, model):
    model.play(**broken(*range(30, 45)))
    repo.gate("baseline", "--repeats", 1).expect(0)
    before = repo.read("thresholds.lock")
    model.play(**broken(*range(30, 45)), c0=[True] * 4 + [False])
    repo.gate("baseline", "--ratchet").expect(0, "nothing was changed")
    assert repo.read("thresholds.lock") == before
    model.play(**broken(50))
    repo.gate("baseline", "--ratchet").expect(0, "recorded as broken: c50")
    assert model.calls.total() == 10 * CASES


def test_adding_many_cases_from_one_run_keeps_the_noise_test(repo, model):
    repo.cases(3 * CASES)
    repo.answers(3 * CASES, range(5))
    repo.baseline("--new-only").expect(0)
    repo.check().expect(0, "within noise")


def test_a_drop_within_the_tolerance_passes(repo, model):
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    tolerance: 0.05")
    for number, code in ((3, 0), (4, 1)):
        model.play(**broken(*range(20, 20 + number)))
        live(repo).expect(code)


def test_cases_that_lose_partial_credit_are_caught_among_flaky_ones(repo, model):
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
    live(repo).expect(1, "c20 failed")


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


def test_a_shard_reruns_a_case_as_often_as_the_whole_check_would(repo, model):
    model.play(**broken(20))
    live(repo).expect(1)
    needed = model.calls[20]
    model.play(**broken(20))
    for shard in "1234":
        repo.gate("run", "--shard", f"{shard}/4", "--out", f"{shard}.jsonl").expect(0)
    assert model.calls[20] == needed


def test_resuming_asks_only_for_what_is_missing(repo, model):
    model.play(c20=[False], c21=[False, False, None, None, *[False] * 20])
    repo.gate("run", "--out", "out.jsonl").expect(2)
    repo.check().expect(2, "c21")
    made = model.calls.copy()
    repo.gate("run", "--out", "out.jsonl", "--resume").expect(0)
    assert (model.calls - made).keys() == {20, 21}
    repo.check().expect(1)


def test_rows_chosen_by_hand_buy_no_pass(repo, model):
    model.play(**broken(20, 21))
    repo.gate("run", "--out", "out.jsonl").expect(0)
    rows = repo.read_rows("out.jsonl")
    right = {"output": {"label": "yes"}}
    for edited in (
        [row for row in rows if not row["repeat"]],
        [row for row in rows if (row["id"], row["repeat"]) != ("c20", 3)],
        [row | right if row["repeat"] else row for row in rows],
        [*rows, rows[0] | right | {"id": "c20", "repeat": 25}],
        [*rows, right | {"id": "c20", "repeat": 25}],
        [row | {"rerun_checksum": "pending"} for row in rows],
        [{k: v for k, v in row.items() if k != "rerun_checksum"} for row in rows],
    ):
        repo.rows("out.jsonl", edited)
        repo.check().expect(2)
    repo.rows("out.jsonl", rows[::-1])
    repo.check().expect(1)


def test_one_recorded_run_cannot_show_noise_and_the_report_says_what_can(repo, model):
    repo.answers(CASES, range(4))
    repo.baseline("--repeats", 1).expect(0)
    repo.answers(CASES, range(5))
    repo.check().expect(1, "gate run --repeats 5")


def test_several_first_runs_and_their_reruns_are_told_apart(repo, model):
    model.play(**broken(20))
    repo.gate("run", "--out", "out.jsonl", "--repeats", 3).expect(0)
    assert repo.check().expect(1, "c20 failed").result["repeats"] == 3


def test_a_baseline_takes_no_reruns_and_an_outdated_lock_stops_no_run(repo, model):
    model.play(**broken(20, 21))
    repo.gate("run", "--out", "out.jsonl").expect(0)
    repo.baseline("--repeats", 1).expect(0)
    assert {
        len(row["fields"]["label"]["passes"])
        for row in repo.read_rows("thresholds.lock")
        if "id" in row
    } == {1}
    repo.cases(CASES + 1)
    repo.gate("run", "--out", "out.jsonl").expect(0, "61 outputs")


def test_a_file_of_fewer_runs_replaces_the_locks_only_if_repeats_says_so(repo, model):
    recorded = repo.read("thresholds.yaml"), repo.read("thresholds.lock")
    repo.gate("run", "--out", "out.jsonl").expect(0)
    repo.baseline().expect(2, "holds 5 runs", "`gate baseline` without --outputs", "`--repeats 1`")
    repo.baseline("--repeats", 5).expect(2, "the outputs hold 1 run of each case")
    assert (repo.read("thresholds.yaml"), repo.read("thresholds.lock")) == recorded
    repo.baseline("--repeats", 1).expect(0, "now holds 1")
    repo.baseline().expect(0)
