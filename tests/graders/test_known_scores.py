"""The scores that each model grader gives with its default models.

Users' baselines rest on them. Record them again only when you raise the grader's `version`.
"""

import pytest

TOLERANCE = 0.001  # machines and engines differ by far less

TICKET = (
    "Hi, I ordered a blue armchair on 4 March (order 77310) and paid €290. It came on Tuesday with "
    "a torn cushion. The driver was friendly. Please send a new cushion, I want to keep the chair."
)
TORN = [
    "The armchair arrived with a torn cushion and the customer wants a new cushion.",
    "Customer asks for a replacement for the damaged cushion of order 77310.",
]
MINUTES = " ".join(f"Item {n} on the agenda was approved without debate." for n in range(1, 23))
OUTAGE = "The payroll export has timed out since the upgrade, so staff may be paid late."
PAYROLL = ["Payroll exports fail after the upgrade, which puts salaries at risk."]

# The input, the references and the answer.
TEXTS = {
    "short": ("My card was charged twice, help.", ["Double charge on card"], "Billing problem"),
    "reworded": (TICKET, TORN, "The buyer is unhappy with a ripped seat pad and wants another."),
    "several sentences": (
        TICKET,
        TORN,
        "A chair was delivered damaged. The customer will keep it. They expect a spare part.",
    ),
    "near copy": (
        TICKET,
        TORN,
        "The armchair arrived with a worn cushion and the customer wants a new cushion.",
    ),
    "side remark": (TICKET, TORN, "The armchair was brought by a helpful driver."),
    "new name": (TICKET, TORN, "The customer wants Ikea to replace a torn cushion."),
    "contradiction": (TICKET, TORN, "The customer would rather return the torn armchair."),
    "long input": (
        f"{MINUTES} {OUTAGE} The meeting closed early.",
        PAYROLL,
        "A slow payroll export will probably delay wages.",
    ),
    "long answer": (
        f"{OUTAGE} Nobody has found the cause.",
        PAYROLL,
        "The payroll export has been timing out ever since the upgrade, "
        + "and the staff who are waiting for it to finish may not be paid on time, " * 15
        + "which worries them.",
    ),
    "JSON input": (
        {"subject": "Locked out", "body": "The reset link you sent has expired.", "plan": "Pro"},
        ["The customer cannot log in because the password reset link expired."],
        "A paying user is locked out and needs a fresh link.",
    ),
    "no input": (None, TORN, "The chair's cushion is damaged and should be swapped soon."),
    "not ASCII": (
        "Zoë’s café in Malmö got the crème brûlée torches, but two won’t light. Très déçue… 😞",
        ["Two of the torches sent to Zoë’s café do not light."],
        "Zoë is upset that the café’s crème brûlée torches are faulty.",
    ),
}
# What is read clause by clause: values, guesses, history, dialogues and the answer's shape.
BILL = (
    "I was billed $14.50 on Monday and $20.25 on Friday for a plan that I cancelled. Refund both."
)
REFUND = ["The customer was billed after cancelling and wants a refund."]
TEXTS |= {
    "lead-in": (BILL, REFUND, "Here is a summary: a cancelled plan was still charged for."),
    "derived sum": (BILL, REFUND, "The customer wants $34.75 back for a cancelled plan."),
    "wrong unit": (BILL, REFUND, "The customer wants €14.50 back for a cancelled plan."),
    "single words": (BILL, REFUND, "billed, cancelled, plan, refund"),
    "aside": (TICKET, TORN, "The armchair came with a torn cushion, which spoiled a party."),
    "guess as fact": (
        "Video calls drop every few minutes. Maybe it is the router, I am not sure.",
        ["The customer's video calls keep dropping."],
        "A faulty router makes the customer's video calls drop.",
    ),
    "solved problem": (
        "Login works again, thanks. Now my invoices will not download.\n\n> I cannot log in.",
        ["The customer cannot download invoices."],
        "The customer cannot log in or download invoices.",
    ),
    "dialogue": (
        "Customer: My parcel is late.\nAgent: Sorry about that. I will send another one today.",
        ["The parcel is late and the agent will send another."],
        "The agent promises to resend a delayed parcel.",
    ),
}
FLAT = {
    "street": "Elm Row", "rooms": 3, "floor": 2, "rent": 900, "pets_allowed": True,
    "features": {"balcony": False, "lift": True, "wifi": None},
}  # fmt: skip
TO_LET = ["A flat with three rooms and a lift is to let in Elm Row."]
TEXTS |= {
    "two steps": (
        "You billed eight seats at $12 and a $5 fee after I cancelled. Refund it all.",
        REFUND,
        "The customer wants $101 back for a cancelled plan.",
    ),
    "terse": (TICKET, TORN, "Armchair 77310: cushion torn, resend; chair kept"),
    "record": (
        FLAT,
        TO_LET,
        "The flat is in Elm Row. It has three rooms. It has a lift. It suits a family with a dog.",
    ),
    "misstated field": (FLAT, TO_LET, "The flat in Elm Row has three rooms, a lift and wifi."),
}

SIMILARITY_GRADERS = ("paraphrase", "embedding")
SIMILARITY_SCORES = {
    "short": (0.6872, 0.3980),
    "reworded": (0.7573, 0.6282),
    "several sentences": (0.6346, 0.6542),
    "near copy": (0.5290, 0.9162),
    "side remark": (0.4998, 0.5571),
    "new name": (0.5017, 0.8111),
    "contradiction": (0.0738, 0.7233),
    "long input": (0.7327, 0.5421),
    "long answer": (0.5153, 0.4467),
    "JSON input": (0.7375, 0.5707),
    "no input": (0.7373, 0.6801),
    "not ASCII": (0.4999, 0.6401),
}
CLAUSE_GRADERS = ("semantic", "faithfulness")
# `faithfulness` cannot grade a case that has no input.
CLAUSE_SCORES = {
    "short": (0.3287, 0.4031),
    "reworded": (0.9474, 0.8438),
    "several sentences": (0.1509, 0.1505),
    "near copy": (0.8266, 0.7765),
    "side remark": (0.6633, 0.8054),
    "new name": (0.0456, 0.0836),
    "contradiction": (0.0934, 0.1131),
    "long input": (0.5026, 0.2750),
    "long answer": (0.1949, 0.1694),
    "JSON input": (0.7663, 0.5543),
    "no input": (0.9019, None),
    "not ASCII": (0.8201, 0.3973),
    "lead-in": (0.9498, 0.8367),
    "derived sum": (0.9011, 0.8393),
    "wrong unit": (0.0000, 0.0000),
    "single words": (0.0000, 0.6515),
    "aside": (0.0826, 0.1016),
    "guess as fact": (0.1209, 0.0971),
    "solved problem": (0.2206, 0.1483),
    "dialogue": (0.9588, 0.7987),
    "two steps": (0.9432, 0.6895),
    "terse": (0.9052, 0.7578),
    "record": (0.2441, 0.2241),
    "misstated field": (0.8542, 0.0140),
}


@pytest.mark.models
@pytest.mark.parametrize(
    ("graders", "table"), [(SIMILARITY_GRADERS, SIMILARITY_SCORES), (CLAUSE_GRADERS, CLAUSE_SCORES)]
)
def test_graders_give_their_known_scores(repo, graders, table):
    # In one test, so that the second grader finds most of its scores in the cache.
    for column, grader in enumerate(graders):
        known = {name: row[column] for name, row in table.items() if row[column] is not None}
        texts = [TEXTS[name] for name in known]
        grades = repo.grade(
            {"grader": grader},
            *((references, answer) for _, references, answer in texts),
            inputs=[source for source, _, _ in texts],
        )
        scores = {name: grade["score"] for name, grade in zip(known, grades, strict=True)}
        assert scores == pytest.approx(known, abs=TOLERANCE), grader
