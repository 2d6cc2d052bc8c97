import itertools
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import change

from gate.verdict import statistics as noise
from gate.verdict.decide import decide, reruns_to_settle
from gate.verdict.statistics import p_value, significant

# Five runs in which cases 0 to 9 each fail twice.
FLAKY = [[n for n in range(10) if (n + run) % 5 < 2] for run in range(5)]


def enumerated(cases):
    """The share of all ways to pick each case's new runs that do as badly as the real ones."""
    ways = [[sum(pick) for pick in itertools.combinations(b + n, len(n))] for b, n in cases]
    totals = [sum(choice) for choice in itertools.product(*ways)]
    return sum(total <= sum(sum(now) for _, now in cases) for total in totals) / len(totals)


def cases_of(credits):
    before, now = (st.lists(st.sampled_from(credits), min_size=n, max_size=n + 1) for n in (2, 1))
    return st.lists(st.tuples(before.map(tuple), now.map(tuple)), min_size=1, max_size=4)


@given(cases_of([0, 1]))
def test_the_exact_test_equals_enumeration(cases):
    assert p_value(Counter(cases)) == pytest.approx(enumerated(cases))


@settings(max_examples=30)
@given(cases_of([0, Fraction(1, 3), Fraction(5, 6), Fraction(1, 2), 1]))
def test_the_test_of_partial_credit_equals_enumeration(cases):
    assert p_value(Counter(cases)) == pytest.approx(enumerated(cases))


def test_a_lock_is_flakier_only_if_more_cases_became_flaky_than_steady():
    flaky, steady = (1, 1, 0, 1, 1), (1,) * 5
    assert noise.p_value_of_flakiness({(flaky, flaky): 100}) == 1
    assert noise.p_value_of_flakiness({(steady, flaky): 7}) == pytest.approx(1 / 2**7)
    assert noise.p_value_of_flakiness({(steady, flaky): 7, (flaky, steady): 7}) > 0.5
    # Of seven runs with one failure, five hold it in 5 of 7 ways.
    assert noise.p_value_of_flakiness({((1, 1), flaky): 2}) == pytest.approx((5 / 7) ** 2)


def test_an_unchanged_lock_with_many_flaky_cases_is_no_weakening(repo):
    repo.simple(50)
    repo.answers(50, *(range(run, 50, 5) for run in range(5)))
    repo.baseline().expect(0)
    repo.commit()
    repo.check("--base", "main").expect(0)


def test_holm_steps_down():
    assert significant({"a": 0.01, "b": 0.025, "c": 0.06}) == {"a", "b"}
    assert significant({"a": 0.02, "b": 0.02, "c": 0.02}) == set()


@pytest.fixture
def flaky(repo):
    repo.simple(100)
    repo.answers(100, *FLAKY)
    repo.baseline().expect(0, "96.0%")
    repo.answers(100, [0, 1, 2, 3, 4, 50])
    return repo


def test_a_drop_within_noise_is_excused_and_shown(flaky):
    run = flaky.check().expect(0, "within noise", "10 flaky cases")
    field = run.result["fields"]["label"]
    assert (field["status"], field["newly_failing"]) == ("noise", ["c50"])
    assert field["interval"][0] < field["change"] < 0 < field["interval"][1]
    for phrase in ("within noise", "1 newly failing case"):
        assert phrase in run.summary


def test_a_drop_beyond_noise_is_a_regression(flaky):
    flaky.answers(100, [0, 1, 2, 3, *range(50, 58)])
    assert len(flaky.check().expect(1).result["fields"]["label"]["newly_failing"]) == 8


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("baseline: 0.96", "baseline: 0.95", "not the lock's figure"),
        ("baseline: 0.96", "baseline: 0.96\n    min: 0.95", "below the minimum"),
    ],
)
def test_an_edited_baseline_or_a_floor_is_never_excused(flaky, old, new, said):
    flaky.edit("thresholds.yaml", old, new)
    flaky.check().expect(1, said)


def test_a_critical_case_is_never_excused(flaky):
    flaky.edit("cases.jsonl", '"c50"', '"c50", "critical": true')
    flaky.gate("baseline", "--from-lock").expect(0)
    flaky.check().expect(1, "critical")


@pytest.mark.parametrize(("runs", "said"), [(1, "--repeats 5"), (5, "below the baseline")])
def test_without_known_noise_one_case_is_a_regression(repo, runs, said):
    repo.simple()
    repo.answers(10, *[[]] * runs)
    repo.baseline()
    repo.answers(10, [3])
    assert said in repo.check().expect(1, said).summary


def test_every_case_needs_every_repeat(flaky):
    flaky.answers(100, [], [])
    flaky.rows("out.jsonl", flaky.read_rows("out.jsonl")[:-1])
    flaky.check().expect(2, "c99: the outputs have no row for repeat 1")


def test_an_error_is_no_evidence_of_noise(repo):
    repo.simple(20, top={"max_errors": 1})
    repo.answers(20, [], [])
    repo.baseline()
    repo.answers(20, [0], [0])
    repo.rows("out.jsonl", repo.read_rows("out.jsonl")[:-1])
    repo.check().expect(1)


def test_without_a_system_fewer_runs_keep_the_noise_test_or_get_a_warning(flaky):
    flaky.cases(101)
    flaky.answers(101, [0, 1, 2, 3, 4, 5])
    flaky.baseline("--new-only").expect(0)
    flaky.check().expect(0, "within noise")
    flaky.baseline().expect(0, "now holds 1", "Record 5 to keep that")


def test_a_large_set_with_partial_credit_is_close_to_its_convolution(monkeypatch):
    chance = random.Random(0)
    credits = ([chance.randrange(9) / 8 for _ in range(5)] for _ in range(1500))
    cases = Counter((tuple(each[:3]), tuple(each[3:])) for each in credits)
    exact = p_value(cases)
    monkeypatch.setattr(noise, "_MOST_KINDS", 10)
    assert p_value(cases) == pytest.approx(exact, abs=0.005)


def test_a_flaky_failure_does_not_excuse_a_broken_case(repo):
    repo.simple(20)
    repo.answers(20, [], [])
    repo.baseline()
    repo.answers(20, [0], [0, 1])
    repo.check().expect(1)
    repo.answers(20, [], [1])
    repo.check().expect(0, "within noise")


def is_red(recorded, now):
    decisions = decide([change(recorded[name], now[name], name) for name in now])
    return any(each.reasons for each in decisions.values())


@pytest.mark.parametrize("seed", range(20))
def test_more_failures_never_help(seed):
    chance = random.Random(seed)
    before, after = chance.randint(1, 5), chance.randint(1, 3)

    def recorded_field():
        odds = chance.choices([1, 0, 0.6], [8, 2, chance.choice([0, 3])], k=10)
        return [[int(chance.random() < p) for _ in range(before)] for p in odds]

    recorded = {name: recorded_field() for name in "ab"}
    now = {name: [[1] * after for _ in range(10)] for name in "ab"}
    verdicts = []
    for _ in range(50):
        runs = now[chance.choice("ab")][chance.randrange(10)]
        repeat = chance.randrange(after)
        runs[repeat] = min(runs[repeat], chance.choice([0, 0, Fraction(1, 2)]))
        verdicts.append(is_red(recorded, now))
    assert verdicts == sorted(verdicts)


def is_red_after_reruns(recorded, draws, gap=None):
    """`draws` has what each run of each case would give, if it were made. Failures are `gap`s."""

    def with_gaps(table):
        return replace(
            table, gaps=[tuple(None if x else gap for x in own) for own in table.credits]
        )

    def field(name, runs):
        reruns = {n: runs[n][1 : 1 + k] for n, k in sorted(made.items())}
        found = change(recorded[name], [own[:1] for own in runs], name, reruns)
        tables = {key: with_gaps(getattr(found, key)) for key in ("now", "before", "reruns")}
        return replace(found, can_rerun=True, **tables)

    made = Counter()
    while True:
        changes = [field(name, runs) for name, runs in draws.items()]
        if not (ids := reruns_to_settle(changes)):
            return any(each.reasons for each in decide(changes).values())
        made.update(map(int, ids))


@pytest.mark.parametrize(("credit", "is_broken"), [(0, True), (Fraction(3, 5), False)])
def test_a_case_whose_partial_credit_varies_can_break_outright(credit, is_broken):
    varying = [1, Fraction(4, 5), 1, Fraction(3, 5), 1]
    recorded = [varying] * 30
    draws = [[credit] * 25, *((varying * 6)[n % 5 :] for n in range(29))]
    assert is_red_after_reruns({"f": recorded}, {"f": draws}) == is_broken


@pytest.mark.parametrize("seed", range(8))
def test_more_failures_never_help_with_reruns_either(seed):
    chance, verdicts = random.Random(seed), []
    odds = {name: chance.choices([1, 0, 0.6], [8, 2, 4], k=12) for name in "ab"}
    runs = chance.choice([1, 2, 5])
    recorded, draws = (
        {name: [[int(chance.random() < p) for _ in range(n)] for p in odds[name]] for name in odds}
        for n in (runs, 25)
    )
    for _ in range(12):
        verdicts.append(is_red_after_reruns(recorded, draws, [None, "missed"][seed % 2]))
        for _ in range(6):
            own = draws[chance.choice("ab")][chance.randrange(12)]
            start = chance.choice([0, 0, 1, 2, 3])
            own[start : start + 3] = [0] * 3
    assert verdicts == sorted(verdicts)


def test_cases_that_fail_rarely_are_not_taken_for_broken_after_one_run():
    before = [[1, 1, 0, 1, 1]] * 30 + [[1] * 5] * 70
    assert not is_red({"f": before}, {"f": [[1]] * 92 + [[0]] * 8})
    assert is_red({"f": before}, {"f": [[1]] * 80 + [[0]] * 20})


def test_a_gain_that_chance_explains_is_no_improvement():
    before = [[1, 1, 0, 1, 0]] * 10
    assert decide([change(before, [[1]] * 7 + [[0]] * 3)])["f"].status == "ok"
    assert decide([change(before, [[1]] * 10)])["f"].status == "improved"
