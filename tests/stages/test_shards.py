import json

import pytest

PARTS = (1, 2, 3)


@pytest.fixture
def sharded(repo):
    command = """if grep -q 4; then echo '{"label": ["yes", "x"]}'; """
    command += """else echo '{"label": ["yes"]}'; fi"""
    repo.simple(
        11,
        grader="set",
        baseline=1,
        top={"system": {"command": command}, "repeats": 2, "max_errors": 9},
    )
    for n in PARTS:
        repo.gate("run", "--shard", f"{n}/3", "--out", f"o{n}.jsonl").expect(0)
        repo.gate(
            "grade", "--shard", f"{n}/3", "--outputs", f"o{n}.jsonl", "--out", f"g{n}.jsonl"
        ).expect(0)
    return repo


def joined(repo, flag, *parts):
    return repo.check(outputs=(flag, *(f"{flag[2]}{n}.jsonl" for n in parts)))


def comparable(result):
    cases = [case | {"latency_ms": None} for case in result["cases"]]
    return result | {"command": None, "commit": None, "cases": cases, "calls": None, "notes": None}


def test_joined_shards_equal_the_unsharded_result(sharded):
    whole = comparable(sharded.check(outputs=()).expect(1).result)
    for flag in ("--outputs", "--grades"):
        assert comparable(joined(sharded, flag, 3, 1, 2).expect(1).result) == whole


@pytest.mark.parametrize("flag", ["--outputs", "--grades"])
def test_a_missing_doubled_or_foreign_shard_is_exit_2_whatever_max_errors_is(sharded, flag):
    joined(sharded, flag, 1, 3).expect(2, "shard 2/3 is missing")
    joined(sharded, flag, 1, 2, 2, 3).expect(2)
    sharded.cases(12)
    joined(sharded, flag, *PARTS).expect(2, "another eval set")


def test_grades_from_another_grader_or_cut_short_are_refused(sharded):
    sharded.rows("g4.jsonl", sharded.read_rows("g3.jsonl")[:-1])
    joined(sharded, "--grades", 1, 2, 4).expect(2, "g4.jsonl: lacks")
    sharded.edit("thresholds.yaml", "grader: set", "grader: set\n    metric: recall")
    joined(sharded, "--grades", *PARTS).expect(2, "another grader for label")


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1/99", "two"])
def test_a_shard_that_cannot_exist_is_refused(repo, shard):
    repo.simple()
    repo.gate("grade", "--shard", shard, "--outputs", "out.jsonl", "--out", "g").expect(2, "shard")


def test_the_action_grades_shards_and_joins_them(sharded, github):
    for n in PARTS:
        run = sharded.action(github, shard=f"{n}/3", outputs=f"o{n}.jsonl").expect(0)
        assert run.outputs == {"grades-path": f"fieldgate-report/grades-{n}-of-3.jsonl"}
    assert not github.comments
    run = sharded.action(github, outputs="", grades="fieldgate-report/grades-*.jsonl").expect(1)
    fields = json.loads(sharded.read(run.outputs["result-path"]))["fields"]
    assert fields == joined(sharded, "--outputs", *PARTS).result["fields"]
    sharded.action(github, outputs="o?.jsonl").expect(1)
