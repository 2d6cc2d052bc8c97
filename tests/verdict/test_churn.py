import pytest


def traded(repo, broke, fixed, **rule):
    repo.simple(200, wrong=range(80), **rule)
    repo.baseline().expect(0)
    repo.answers(200, [*range(fixed, 80), *range(100, 100 + broke)])
    return repo.check()


def test_heavy_churn_is_mentioned_and_can_be_limited(repo):
    traded(repo, 60, 60).expect(0, "60 cases broke while 60 were fixed")
    assert "broke while" not in traded(repo, 2, 2, max_broken=2).expect(0).text
    traded(repo, 3, 60, max_broken=2).expect(1, "3 cases broke, and `max_broken` allows 2")


def test_max_broken_needs_a_lock(repo):
    repo.simple(baseline=1, max_broken=0)
    repo.check().expect(2, "no lock says which cases passed")


@pytest.mark.parametrize(("broke", "fixed", "code"), [(9, 8, 0), (4, 0, 0), (5, 0, 1), (20, 8, 1)])
def test_the_paired_test_excuses_what_chance_explains(repo, broke, fixed, code):
    traded(repo, broke, fixed).expect(1)
    traded(repo, broke, fixed, test="paired").expect(code)


def test_the_paired_test_excuses_no_floor_and_no_baseline_above_the_lock(repo):
    traded(repo, 9, 8, test="paired", min=0.6).expect(1, "minimum")
    traded(repo, 9, 8, test="paired").expect(0, "p = 0.5")
    repo.edit("thresholds.yaml", "baseline: 0.6", "baseline: 0.9")
    repo.check().expect(1)


@pytest.mark.parametrize(
    ("old", "new", "listed"),
    [
        ("confirm: true", "confirm: false", "confirm: true -> false"),
        ("confirm: true", "confirm: true\ncontrol: true", "control: unset -> true"),
        ("max_broken: 1", "max_broken: 2", "max_broken: 1 -> 2"),
        ("max_broken: 1", "min: 0", "max_broken: 1 -> none"),
        ("max_broken: 1", "max_broken: 1\n    test: paired", "test: none -> paired"),
    ],
)
def test_a_laxer_setting_is_a_weakening_and_a_stricter_one_is_not(repo, old, new, listed):
    repo.simple(max_broken=1, top={"confirm": True})
    repo.baseline().expect(0)
    strict = repo.commit()
    repo.edit("thresholds.yaml", old, new)
    repo.check("--base", strict).expect(1, listed)
    lax = repo.commit()
    repo.edit("thresholds.yaml", new, old)
    repo.check("--base", lax).expect(0)
