"""Reworded summaries: the status `unsure`, and a judge's second opinion."""

import json
from xml.etree import ElementTree

import pytest
from chat_server import FAIL, PASS, api_error, completion
from server import Server

import gate
from gate.core.grades import Fault, Grade
from gate.graders.faithfulness import Faithfulness
from gate.graders.semantic import Semantic
from gate.verdict.rewording import allowed_failures

TOTAL = 12
# The stand-in grader goes by an answer's first word, and so does the sound judge.
STYLES = {
    "plain": "Parcel {} is late.",
    "kept": "Delay: parcel {}.",
    "odd": "Alas, parcel {} is overdue" + ", and still not there" * 12 + ".",
    "odder": "Alack, parcel {} is overdue.",
    "false": "Wrongly, parcel {} came early.",
    "literal": "Surely parcel {} is 99 days late.",
}
SCORES = {"Alas,": 0.2, "Alack,": 0.01, "Wrongly,": 0.2, "Surely": 0.0}
USAGE = {"prompt_tokens": 1, "completion_tokens": 0}


def text(style, n):
    return STYLES[style].format(100 * (n + 1))


def sound(asked):
    n = int(asked["input"].split()[1]) // 100 - 1
    is_true = asked["answer"] in [text(style, n) for style in STYLES if style != "false"]
    return completion(PASS if is_true else FAIL, usage=USAGE)


def judging(rule):
    return lambda request: rule(json.loads(request.json["messages"][-1]["content"]))


@pytest.fixture
def stand_in(monkeypatch):
    def grade_texts(self, answers, context):
        scores = [(SCORES.get(each.text.split()[0], 1.0), each.text) for each in answers]
        return [
            Grade(True, 1.0) if x == 1 else Grade(False, x, "no", fault=Fault("invention", t, ""))
            for x, t in scores
        ]

    for grader in (Semantic, Faithfulness):
        monkeypatch.setattr(grader, "grade_texts", grade_texts)
        monkeypatch.setattr(grader, "pinned", lambda self, context: self)


def write_cases(repo, critical=()):
    rows = [
        {
            "id": f"c{n}",
            "input": f"Parcel {100 * (n + 1)} has not come, and I have waited for a week.",
            "expected": {"summary": text("plain", n)},
            "critical": n in critical,
        }
        for n in range(TOTAL)
    ]
    repo.rows("cases.jsonl", rows)


def answer(repo, usual, *first):
    styles = [*first, *[usual] * TOTAL]
    rows = [{"id": f"c{n}", "output": {"summary": text(styles[n], n)}} for n in range(TOTAL)]
    repo.rows("out.jsonl", rows)


def record(repo, server=None, first=(), critical=(), top=None, **rule):
    if server:
        rule["judge"] = {"base_url": server.url, "model": "m", "retries": 0} | rule.get("judge", {})
    repo.config({"summary": {"grader": "semantic", **rule}}, **(top or {}))
    write_cases(repo, critical)
    answer(repo, "plain", *first)
    repo.baseline().expect(0)


def status(run):
    return run.result["fields"]["summary"]["status"]


def test_the_allowance_for_grader_errors_grows_with_the_reworded_cases():
    assert list(map(allowed_failures, (0, 1, 10, 30, 60, 100, 1000))) == [0, 0, 2, 5, 8, 13, 117]


def test_a_few_doubtful_failures_need_a_look_in_every_report(repo, stand_in):
    record(repo, unsure=0.3)
    answer(repo, "kept", "odd", "false")
    run = repo.check("--junit", "r.xml", "--html", "r.html").expect(
        1, "UNSURE: summary needs a look"
    )
    assert (run.result["verdict"], status(run)) == ("regression", "unsure")
    assert run.summary.startswith("### 👀 `summary` needs a look")
    assert text("odd", 0) in run.summary
    assert "gate accept" in run.summary
    failure = ElementTree.fromstring(repo.read("r.xml")).find(".//failure")
    assert failure.get("message").startswith("needs a look")
    report = gate.check(outputs="out.jsonl")
    assert (bool(report), report.unsure_fields) == (False, ["summary"])


@pytest.mark.parametrize(
    ("styles", "settings"),
    [
        (["kept", "odd", "odd", "odd"], {}),
        (["kept", "odd", "literal"], {}),
        (["plain", "odd"], {}),
        (["kept", "odd"], {"critical": [0]}),
        (["kept", "odd"], {"min": 1}),
    ],
)
def test_more_than_a_few_doubtful_failures_is_a_regression(repo, stand_in, styles, settings):
    record(repo, **settings)
    answer(repo, *styles)
    assert status(repo.check().expect(1)) == "regressed"


def test_private_summaries_are_not_shown(repo, stand_in):
    record(repo, top={"private": True})
    answer(repo, "kept", "odd")
    run = repo.check().expect(1)
    assert status(run) == "unsure"
    assert "`c0`" in run.summary
    assert "parcel" not in run.summary.lower()


@pytest.mark.parametrize("grader", ["semantic", "faithfulness"])
def test_a_sound_judge_makes_a_restyle_green_with_a_base_too(repo, stand_in, grader):
    with Server(judging(sound)) as server:
        record(repo, server, grader=grader)
        repo.commit()
        answer(repo, "kept", "odd", "odder", "odd")
        run = repo.check("--base", "main").expect(0, "the judge cleared 3 cases")
    assert run.result["fields"]["summary"]["cleared"] == ["c0", "c1", "c2"]
    assert run.result["calls"] == len(server.requests) == 3 + 12


@pytest.mark.parametrize(
    ("reply", "judge", "said"),
    [
        (completion(PASS), {}, "passed a planted fault"),
        (completion(FAIL), {}, "failed a sound answer"),
        (completion("Fine by me."), {}, "gave no verdict"),
        (api_error(500, "down"), {}, "gave no verdict"),
        (api_error(401, "who?"), {}, "cannot be used"),
        (completion(PASS), {"api_key_env": "ABSENT_KEY"}, "ABSENT_KEY is not set"),
    ],
)
def test_an_unsound_judge_changes_no_verdict(repo, stand_in, reply, judge, said):
    with Server(lambda request: reply) as server:
        record(repo, server, judge=judge)
        answer(repo, "kept", "odd")
        assert status(repo.check().expect(1, "There is no second opinion", said)) == "unsure"


@pytest.mark.parametrize(("style", "critical"), [("false", []), ("literal", []), ("odd", [0])])
def test_some_failures_stay_red_even_with_a_sound_judge(repo, stand_in, style, critical):
    with Server(judging(sound)) as server:
        record(repo, server, critical=critical)
        answer(repo, "kept", style, "odd")
        field = repo.check().expect(1).result["fields"]["summary"]
    assert (field["status"], field["newly_failing"]) == ("regressed", ["c0"])


@pytest.mark.parametrize("top", [{}, {"keep_answers": False}])
def test_a_grader_error_on_record_pays_for_no_false_summary(repo, stand_in, top):
    with Server(judging(sound)) as server:
        record(repo, server, first=["odd"], top=top)
        answer(repo, "kept", "kept", "false", "odd")
        assert status(repo.check().expect(1)) == "regressed"
        answer(repo, "kept", "odder", "odd")
        repo.check().expect(0)


def test_a_case_that_the_change_makes_critical_is_not_cleared(repo, stand_in):
    with Server(judging(sound)) as server:
        record(repo, server)
        repo.commit()
        write_cases(repo, critical=[0])
        repo.gate("baseline", "--from-lock").expect(0)
        answer(repo, "kept", "odd", "odd")
        repo.check("--base", "main").expect(1, "critical cases fail: c0", "cleared 1 case")


def test_nobody_is_asked_while_the_field_is_green(repo, stand_in):
    with Server(judging(sound)) as server:
        record(repo, server, first=["odd"])
        answer(repo, "kept", "odder")
        repo.check().expect(0)
    assert not server.requests


def test_a_chat_system_is_judged_by_its_model_without_its_prompt(repo, stand_in):
    def respond(request):
        messages = request.json["messages"]
        if "You grade one answer" in messages[0]["content"]:
            asked.append(request.json)
            return judging(sound)(request)
        said = json.dumps(messages)
        n = int(said.split("Parcel ")[1].split()[0]) // 100 - 1
        style = "plain" if "STYLE-A" in said else "odd" if n < 2 else "kept"
        return completion({"summary": text(style, n)}, usage=USAGE)

    asked = []
    with Server(respond) as server:
        chat = {"base_url": server.url, "model": "m", "prompt": "prompt.txt"}
        chat |= {"price": {"input": 1e6, "output": 0}, "params": {"seed": 7}}
        repo.config({"summary": {"grader": "semantic"}}, system={"chat": chat})
        write_cases(repo)
        repo.write("prompt.txt", "STYLE-A {{input}}")
        repo.gate("baseline").expect(0)
        repo.write("prompt.txt", "STYLE-B {{input}}")
        server.requests.clear()
        result = repo.check(outputs=()).expect(0, "the judge cleared 2 cases").result
        assert result["calls"] == result["cost"] == len(server.requests)
        assert len(asked) == 2 + 12
        assert not any("STYLE" in json.dumps(each) or "seed" in each for each in asked)

        repo.gate("run", "--out", "live.jsonl").expect(0)
        repo.check(outputs=("--outputs", "live.jsonl")).expect(0, "the judge cleared 2 cases")

        repo.write("thresholds.yaml", repo.read("thresholds.yaml") + "budgets: {max_cost: 5}\n")
        run = repo.check(outputs=("--outputs", "live.jsonl")).expect(1, "no second opinion")
        assert (status(run), run.result["cost"]) == ("unsure", 5)


def test_shards_get_one_second_opinion_when_they_are_joined(repo, stand_in):
    with Server(judging(sound)) as server:
        record(repo, server)
        answer(repo, "kept", "odd", "odd")
        for n in "12":
            repo.gate("grade", "--outputs", "out.jsonl", "--shard", f"{n}/2", "--out", n).expect(0)
        assert not server.requests
        repo.check(outputs=("--grades", "1", "2")).expect(0, "the judge cleared 2 cases")


@pytest.mark.models
def test_the_real_grader_is_sure_only_of_a_literal_fault(repo):
    ticket = "The courier was due at 9 am and nobody came."
    reference = "The courier missed the 9 am slot."
    answers = ["The courier missed the 9 pm slot.", "The customer would like a new password."]
    pairs = [(reference, each) for each in answers]
    literal, doubtful = repo.grade({"grader": "semantic"}, *pairs, inputs=[ticket] * 2)
    assert (literal["score"], doubtful["passed"]) == (0, False)
    assert doubtful["score"] > 0
    assert doubtful["fault"]


def test_the_action_tells_an_unsure_field_from_a_regressed_one(repo, stand_in, github):
    record(repo)
    answer(repo, "kept", "odd")
    run = repo.action(github).expect(1, "title=summary needs a look::")
    outputs = [run.outputs[key] for key in ("verdict", "regressed-fields", "unsure-fields")]
    assert outputs == ["regression", "", "summary"]
    assert "needs a look" in github.comments[0]["body"]
