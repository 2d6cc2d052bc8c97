"""Clauses, the values in them, and their evidence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.graders.summary.clauses import asides, clauses, is_keywords
from gate.graders.summary.evidence import Evidence, as_prose, usable_statements
from gate.graders.summary.literals import Literals, ValueCheck
from gate.normalize.words import plainly_not_english


@pytest.mark.parametrize(
    ("source", "clause"),
    [
        ("Paid £40 on 3 May", "Paid 40 pounds on May 3rd"),
        ("worth $4.6 million", "a $4.6M contract"),
        ("at 14:30", "at 2:30 pm"),
        ("open 9-11am", "opens at 9 am"),
        ("it is minus 18 degrees", "at -18°C"),
        ("Freezer - 18 degrees", "Freezer at 18 degrees"),
        ("v2.10.3 broke", "version 2.10.3 broke"),
        ("two hundred dollars", "$200"),
        ("I tried another charger", "2nd charger tried"),
        ("Mi pedido debía llegar el lunes 8 de enero", "due on Monday, January 8"),
    ],
)
def test_another_spelling_is_no_finding(source, clause):
    assert Literals(source).check(clause) == ValueCheck()


@pytest.mark.parametrize(
    ("source", "clause", "note"),
    [
        ("$14.50 and later $20.25", "charged $34.75", "$14.50 and $20.25 make $34.75 in total."),
        ("quoted £219, paid £289", "£70 over", "The difference between £219 and £289 is £70."),
        ("a bill of $1,987.40", "nearly $2,000", "$1,987.40 is nearly $2,000."),
        ("10% off the $250 fee", "$25 off", "10% of $250 is $25."),
        ("4 nights at €55", "€220 in all", "4 times €55 is €220 in total."),
        ("a 500 g bag", "a 0.5 kg bag", "500 g is 0.5 kg."),
    ],
)
def test_a_value_that_follows_is_spelled_out(source, clause, note):
    assert Literals(source).check(clause) == ValueCheck(notes=[note])


@pytest.mark.parametrize(
    ("source", "clause", "clash"),
    [
        ("50 mcg tablets", "50 mg tablets", ("50 mg", "50 mcg")),
        ("90 euros, then 40 dollars", "the $90 fee", ("$90", "90 euros")),
        ("stuck at -40 degrees", "at 40 degrees", ("40 degrees", "-40 degrees")),
        ("due at 9 am", "the 9 pm slot", ("9 pm", "9 am")),
    ],
)
def test_a_wrong_unit_sign_or_half_of_the_day_clashes(source, clause, clash):
    assert Literals(source).check(clause).clash == clash


@pytest.mark.parametrize(
    ("source", "clause", "value"),
    [
        ("$14.50 and $20.25", "charged $43.75", "$43.75"),
        ("a bill of $1,987.40", "over $2,000", "$2,000"),
        ("a bill of $1,987.40", "a bill of $2,000", "$2,000"),
        ("worth $4.6 million", "a $4.6B contract", "$4.6B"),
        ("order 77310", "order 77130", "77130"),
        ("12 items", "12 items for $0", "$0"),
    ],
)
def test_a_value_from_nowhere_is_new(source, clause, value):
    assert Literals(source).check(clause).new == value


@pytest.mark.parametrize(
    ("source", "clause", "value"),
    [
        ("6 chairs and 2 tables", "2 chairs are missing", "2"),
        ("since 28 May, and it is 6 June", "for 9 days", "9"),
        ("a balance of -£40", "overdrawn by £40", "£40"),
        ("This is Marlow Dental.", "Barlow Dental called.", "Barlow"),
    ],
)
def test_what_may_be_honest_is_only_doubted(source, clause, value):
    assert Literals(source).check(clause) == ValueCheck(doubtful=[value])


@pytest.mark.parametrize(
    ("source", "clause", "found"),
    [
        ("1,2 Millionen Euro", "€1.2 million", ValueCheck()),
        ("5万円の請求です", "charged 50,000 yen", ValueCheck()),
        ("am 8. März", "on 8 March", ValueCheck()),
        ("am 8. März", "on 8 April", ValueCheck(new="April", doubtful=["April"])),
        ("le 8 janvier", "le 8 février", ValueCheck(doubtful=["février"])),
        ("sieben Paletten", "7 pallets", ValueCheck(doubtful=["7"])),
    ],
)
def test_values_in_other_languages(source, clause, found):
    assert Literals(source, multilingual=True).check(clause) == found


def test_a_name_must_be_a_whole_word():
    literals = Literals("I cannot log in to Quill Board.")
    assert literals.new_name("Customer Ann cannot log in.") == "Ann"
    assert literals.new_name("The customer cannot use Quillboard.") is None


def test_only_a_long_sentence_is_cut():
    first = "The parcel that the customer ordered for a birthday last month came three days late"
    second = "wants the delivery charge to be paid back to the same card"
    assert clauses(f"{first} and {second}") == [first, second]
    assert clauses("It came late and is broken.") == ["It came late and is broken."]


def test_framing_is_no_claim_but_what_follows_it_is():
    assert clauses("Sure! Here is a summary of the ticket:\n- **Lid** cracked") == ["Lid cracked"]
    assert clauses("Here is the summary: lid cracked.") == ["lid cracked."]
    claim = "Based on the description the customer wants a refund."
    assert clauses(claim) == [claim]


def test_a_full_stop_after_a_day_or_an_abbreviation_ends_nothing():
    assert clauses("Acct. 4412 is locked.") == ["Acct. 4412 is locked."]
    assert clauses("Bis 30. Juni bitte.", multilingual=True) == ["Bis 30. Juni bitte."]


def test_a_list_of_problems_is_not_a_list_of_words():
    assert not is_keywords("Late parcel, crushed box, missing charger, cracked screen.")
    assert is_keywords("parcel, box, charger, screen, refund")


def test_json_becomes_statements():
    record = {"hasWifi": None, "parking": {"garage": False, "street_side": True}, "stars": 4}
    assert as_prose(record).splitlines() == [
        "Has wifi: not stated", "There is no parking garage.", "There is parking street side.",
        "Stars: 4",
    ]  # fmt: skip


def shown(source, clause, room=1000):
    evidence = Evidence(source)
    ranked = evidence.ranked(clause, [0] * len(evidence.statements))
    return evidence.passage(usable_statements(clause, ranked, []), room)


def test_a_sentence_keeps_its_speaker():
    chat = "Ann: Hello there.\nBo: Hello. I lost the key.\nAnn: Oh dear.\nBo: Yes indeed."
    assert shown(chat, "Someone lost a key.", room=16) == "Bo: I lost the key."


def test_a_guess_is_evidence_only_for_a_guess():
    source = "The till freezes. Maybe it is the card reader."
    assert "reader" not in shown(source, "The card reader freezes the till.")
    assert "reader" in shown(source, "The customer suspects the card reader.")


def test_history_is_withheld_only_once_the_problem_is_solved():
    history, clause = "\n> My room key does not open the door.", "The room key does not open it."
    assert "room" not in shown(f"That is fixed, but the gym is shut.{history}", clause)
    assert "An earlier message said: My room" in shown(f"Any news on this?{history}", clause)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Die Waschmaschine pumpt seit gestern nicht mehr ab.", "It is broken."], True),
        (["昨日から洗濯機が動きません。"], True),
        (["José Müller says the café in São Paulo is shut.", "Rx 339 short 30 tabs", ""], False),
        (["Mi pedido no llega y la tienda no responde."] + ["It is broken."] * 20, False),
        (["Zoë\u2019s café got four crème brûlée dishes, all chipped."], False),
        (["Zoë Müller and José Núñez complained."], False),
        (["Объявление for sale не работает совсем."], True),
        (["Zamówienie przyszło uszkodzone, proszę o zwrot pieniędzy."], True),
        ([], False),
    ],
)
def test_plainly_not_english(texts, expected):
    assert plainly_not_english(texts) is expected


PIECES = [
    "0",
    "1",
    "12",
    "1,250",
    ".",
    ",",
    ":",
    "-",
    " ",
    "\n",
    ">",
    "$",
    "€",
    "%",
    "°",
    "am",
    "mg",
    "万",
    "h",
    "nearly ",
    "May",
    "٤",
    "²",
    "Ann: ",
    "maybe ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS, st.booleans())
def test_no_text_is_at_fault_against_itself(text, multilingual):
    for line in text.splitlines():
        found = Literals(text, multilingual=multilingual).check(line)
        assert not found.clash and not found.new


@given(TEXTS, TEXTS, st.booleans())
def test_any_text_can_be_read(source, answer, multilingual):
    for clause in clauses(answer, multilingual=multilingual):
        assert isinstance(Literals(source, multilingual=multilingual).check(clause), ValueCheck)
        assert not Evidence(source).statements or shown(source, clause)


def test_a_problem_that_the_message_calls_solved_is_no_evidence():
    source = "The echo on calls was resolved in May. Today the phones never ring."
    assert "echo" not in shown(source, "There is an echo on calls, and they want it fixed.")
    assert "echo" in shown(source, "The earlier echo on calls is gone.")
    assert "echo" in shown("The echo on calls is not resolved. Help.", "There is an echo on calls.")


def test_someone_elses_guess_is_a_guess_too():
    source = "The bus is late. A neighbour thinks there is a new driver."
    assert "driver" not in shown(source, "A new driver makes the bus late.")


def test_facts_beside_a_guess_stay_evidence():
    assert "paid" in shown("paid at the shop. think the till was offline.", "The till was offline.")
    assert "wrong" in shown("Hello. The weight is wrong, perhaps a typo.", "The weight is wrong.")


def test_causes_and_relative_clauses_are_asides():
    clause = "The lift, which is new, stopped after a storm, trapping two people, and needs repair."
    assert asides(clause) == ["which is new", "after a storm", "trapping two people"]
