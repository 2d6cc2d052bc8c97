"""Finding the answer among reasoning, examples and prose."""

# ruff: noqa: E501
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.normalize.replies import structured

RIGHT, DRAFT = '{"category": "billing"}', '{"category": "general"}'
ANSWER = json.loads(RIGHT)
FAULTS = [
    (
        'The format is:\n```json\n{"category": "general"}\n```\nFor this ticket:\n```json\n{"category": "billing"}\n```',
        None,
    ),
    (
        '<think>Maybe {"category": "general"}? No, a refund.</think>\n{"category": "billing"}',
        {"category": "billing"},
    ),
    ('It is about a refund.\n</think>\n\n{"category": "billing"}', {"category": "billing"}),
    (
        '<think>\n```json\n{"category": "general"}\n```\n</think>\n```json\n{"category": "billing"}\n```',
        {"category": "billing"},
    ),
]


def fenced(text):
    return f"```json\n{text}\n```"


def channel(name, text, end="<|end|>"):
    return f"<|start|>assistant<|channel|>{name}<|message|>{text}{end}"


CALL = "commentary to=functions.classify <|constrain|>json"
ANSWERED = [
    f"<|channel|>analysis<|message|>Could be {DRAFT}. No, money is involved.<|end|>"
    + channel("final", RIGHT, "<|return|>"),
    channel("final", RIGHT),
    channel("analysis", fenced(DRAFT)) + channel("final", fenced(RIGHT), ""),
    channel("analysis", DRAFT) * 2 + channel("final <|constrain|>json", RIGHT),
    channel("analysis", '{"category": "gen') + channel("final", RIGHT),
    channel("analysis", f"<think>{DRAFT}") + channel("final", RIGHT),
    channel("analysis", DRAFT) + channel(CALL, RIGHT, "<|call|>"),
    channel("analysis", DRAFT)
    + f"<|start|>assistant to=functions.f<|channel|>commentary json<|message|>{RIGHT}",
    channel("commentary", f"Checking {DRAFT}") + channel("final", RIGHT),
    channel(CALL, '{"order": 7}', "<|call|>") + channel("final", RIGHT),
    channel("final", RIGHT) + channel("analysis", DRAFT, ""),
    f"Maybe {DRAFT}<|end|>" + channel("final", RIGHT),
    f"analysisCould be {DRAFT}.assistantfinal{RIGHT}",
    f"Analysis: a refund. {RIGHT}",
    f"<|channel>thought\n{DRAFT}<channel|>{RIGHT}",
    f"<seed:think>{DRAFT}</seed:think>{RIGHT}",
    f"◁think▷{DRAFT}◁/think▷{RIGHT}",
    f"<|begin_of_thought|>{DRAFT}<|end_of_thought|><|begin_of_solution|>{RIGHT}<|end_of_solution|>",
    f"<|START_THINKING|>{DRAFT}<|END_THINKING|><|START_RESPONSE|>{RIGHT}<|END_RESPONSE|>",
    f"Sure! {RIGHT} Hope that helps [1].",
    f"{RIGHT}\n\nI left {{name}} and {{}} out.",
    f'{fenced(RIGHT)} Again: {{"category":"billing"}}',
    f'{fenced(RIGHT)} The input had {{"id": 7}}.',
    fenced('{"category": ...}') + fenced(RIGHT),
    f"<thinking>{DRAFT}</thinking><answer>{RIGHT}</answer>",
    f"[THINK]{DRAFT}[/THINK]{RIGHT}",
    f"{DRAFT}?\n</think>{RIGHT}",
    f'<think>{{"categ</think>{RIGHT}',
    f"<think>a</think>{RIGHT}<think>{DRAFT}</think>",
    f"{RIGHT}\n<think>or {DRAFT}",
    f"No <think> needed. {fenced(RIGHT)}",
    f"```json\r\n{RIGHT}",
]
UNANSWERED = [
    f"<|channel|>analysis<|message|>First guess {DRAFT} but the text also",
    channel("analysis", RIGHT),
    channel("analysis", fenced(RIGHT), ""),
    channel("analysis", f"</think>{RIGHT}", ""),
    channel("analysis", RIGHT) + "<|start|>assistant<|channel|>fin",
    channel("analysis", RIGHT) + channel("final", "", ""),
    channel("analysis", RIGHT) + channel("final", "I cannot say."),
    channel("analysis", RIGHT) + channel("final", '{"category": "bil', ""),
    channel("analysis", "Hm.") + channel("commentary", f"I will try {RIGHT}"),
    channel("final", RIGHT) + channel("final", DRAFT),
    channel("final", f"{RIGHT} or {DRAFT}"),
    f"analysisFirst guess {DRAFT} but",
    f"<|channel>thought\n{DRAFT} but",
    f"Hm. <|begin_of_thought|>{DRAFT} but",
    f"<seed:think>{DRAFT} but",
    f"<think>It may be {fenced(RIGHT)}",
    f"<think>{RIGHT}</think>",
    f"{RIGHT}\n{DRAFT}",
    f"Like {fenced(DRAFT)}, so: {RIGHT}",
    f'Like {fenced(RIGHT)}, so: {{"category": "gen',
    fenced(RIGHT) + fenced('{"category": "general",}'),
    f'{{"example": {RIGHT}, "category": "gen',
    f"Both: [{RIGHT}, {RIGHT}]",
    '{"a": 1} or {"a": true}',
]


@pytest.mark.parametrize(
    ("output", "answer"),
    [*FAULTS, *((each, ANSWER) for each in ANSWERED), *((each, None) for each in UNANSWERED)],
)
def test_the_answer_in_a_reply(output, answer):
    assert structured(output) == (answer or output)


@given(
    st.lists(
        st.sampled_from(
            [
                channel("final", ""),
                channel("analysis", ""),
                "</think>",
                "<think>",
                "```",
                "{",
                "]",
                '"',
                "\\",
                "\n",
                RIGHT,
            ]
        )
    )
)
def test_a_string_in_the_answer_is_only_text(parts):
    answer = {"note": "".join(parts)}
    for shape in ("%s", "So: %s.", fenced("%s"), f"<think>{DRAFT}</think>%s"):
        assert structured(shape % json.dumps(answer)) == answer


@pytest.mark.parametrize("inside", [{}, {"output_path": "data"}])
def test_two_answers_are_wrong_live_and_recorded(repo, inside):
    reply = fenced('{"label": "yes"}') + fenced('{"label": "no"}')
    repo.simple(1, baseline=1, top={"system": {"python": "own:reply", **inside}})
    repo.write("own.py", f"def reply(text): return {reply!r}")
    repo.check(outputs=()).expect(1, "two different answers")
    repo.gate("run", "--out", "out.jsonl").expect(0)
    repo.check().expect(1, "two different answers")
