"""Which cases to run again under `confirm`. Asked again after each round, until it names none."""

from collections.abc import Iterable, Sequence

from gate.config.schema import Config
from gate.core.grades import GradedCase
from gate.core.lock import Lock
from gate.verdict.baselines import with_merged_baselines
from gate.verdict.column import Column
from gate.verdict.confirm import BROAD_RUNS, SUSPECT_RUNS, Suspects
from gate.verdict.evidence import weigh_changes, why_untested
from gate.verdict.unanswered import errors_by_case

# Shares of the cases. With more leads than this, the first run says enough.
_MOST_LEADS = 1 / 4
_MOST_SUSPECTS = 1 / 2
_ALWAYS_AFFORDABLE = 3
# The first run's p-value, shared between the fields. One fluke against five runs gives 1/6.
_WORTH_A_LOOK = 0.16


def wanted_runs(
    config: Config, cases: Sequence[GradedCase], lock: Lock | None, is_shard: bool = False
) -> dict[str, int]:
    """How many runs in all each case should have, for those that have fewer."""
    if lock is None or len(errors_by_case(cases)) > config.max_errors:
        return {}
    rules = with_merged_baselines(config, lock)[0].fields
    columns = [Column.of(name, rule, cases, lock) for name, rule in rules.items()]
    columns = [c for c in columns if c.cases and not why_untested(c.rule.baseline, c.recorded)]
    fields = list(map(Suspects, columns))
    made = {case.id: 1 + len(case.reruns) for case in cases}

    def lacking(ids: Iterable[str], runs: int) -> dict[str, int]:
        return {case_id: runs for case_id in ids if made[case_id] < runs}

    def fits(ids: Iterable[str], share: float) -> bool:
        return len(set(ids)) <= max(_ALWAYS_AFFORDABLE, share * len(cases))

    leads = [case_id for each in fields for case_id in each.leads]
    if is_shard:  # it cannot know whether another shard has a lead that keeps failing
        everyone = [case_id for each in fields for case_id in each.before]
        return lacking(everyone, SUSPECT_RUNS) if fits(leads, _MOST_SUSPECTS) else {}
    is_affordable = fits(leads, _MOST_LEADS)
    if is_affordable:
        if wanted := lacking(leads, SUSPECT_RUNS):
            return wanted
        others = [i for each in fields if each.shortfall(each.leads) for i in each.before]
        if fits(others, _MOST_SUSPECTS) and (wanted := lacking(others, SUSPECT_RUNS)):
            return wanted
    return lacking(made, BROAD_RUNS) if _needs_broad_look(columns, is_affordable) else {}


def _needs_broad_look(columns: Sequence[Column], is_affordable: bool) -> bool:
    """A drop spread thinly over flaky cases leaves no lead, but shows in the first run's total."""
    doubtful = False
    tests = weigh_changes(columns)
    for column in columns:
        test = tests[column.name]
        if test.confirmed:
            return False
        if not column.shortfall(column.accuracy):
            continue
        if not test.excuses and not (test.noise and is_affordable):
            return False  # the run is red, and more calls would not change that
        if test.noise and (not test.excuses or test.noise.p_value <= _WORTH_A_LOOK / len(columns)):
            doubtful = True
    return doubtful
