"""Clauses, the values in them, and their evidence."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.graders.summary.clauses import asides, clauses, is_keywords, is_terse
from gate.graders.summary.evidence import Evidence, as_prose, usable_statements
from gate.graders.summary.literals import Literals, ValueCheck
from gate.graders.summary.record import EmptyFields, is_record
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
    ("source", "true", "false"),
    [
        ("charged $12.40, $7.15 and $30.05", "$49.60", "$46.90"),
        ("charged $15, $15 and $22.50", "$52.50", "$55.20"),
        ("a $90 order, then fees of $1.10, $2.20, $4.40 and $8.80", "$16.50", "$15.60"),
        ("eight seats at $12 each", "$96", "$69"),
        ("two charges of forty dollars, and a $7 fee", "$87", "$78"),
        ("8 seats at $12 and a $5 fee", "$101", "$110"),
        ("3 desks at £110 and 4 chairs at £45", "£510", "£501"),
        ("8 seats at $12 for 6 months", "$576", "$567"),
        ("billed for 25 seats at €9, but we have eighteen users", "€63", "€36"),
        ("7 nights at €95, though the offer was €80", "€105", "€150"),
        ("a $250 fee with 10% off", "$225", "$215"),
        ("paid $41 and $62, and got $17 back", "$86", "$68"),
        ("$96 for 8 seats", "$12 each", "$14 each"),
        ("six sacks of 25 kg", "150 kg", "160 kg"),
        ("4 boxes of 120 screws", "480 screws", "840 screws"),
    ],
)
def test_an_amount_may_take_two_steps(source, true, false):
    literals = Literals(source)
    found = literals.check(f"It came to {true}.")
    assert found == ValueCheck(notes=found.notes)
    assert true.split()[0] in found.notes[0]
    assert literals.check(f"It came to {false}.").new


def test_among_many_amounts_an_unexplained_one_is_only_doubted():
    source = " and ".join(f"${n}.{n}" for n in range(11, 21))
    assert Literals(source).check("It came to $999.") == ValueCheck(doubtful=["$999"])


def test_small_numbers_are_not_combined_into_a_date():
    found = Literals("Train 56 leaves on June 26 with 55 seats").check("It leaves on June 25.")
    assert found == ValueCheck(doubtful=["25"])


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


def test_a_note_is_terse_and_a_short_sentence_is_not():
    assert is_terse("Rm 412: refund minibar, check for scarf")
    assert not is_terse("The lid is cracked.")
    assert not is_terse("")


FLAT = {
    "street": "Elm Row", "rooms": 3, "floor": 2, "rent": 900, "depositPaid": False,
    "features": {"has_balcony": False, "has_lift": True, "has_wifi": None, "has_garden": None},
    "notes": ["The shared garden is lovely."],
}  # fmt: skip


@pytest.mark.parametrize(
    ("clause", "key"),
    [
        ("The flat has three rooms, a lift and a balcony.", "has_balcony"),
        ("It has no lift, but it has a balcony.", "has_balcony"),
        ("It has a lift, but doesn't have a balcony.", None),
        ("Wi-Fi is included.", "has_wifi"),
        ("There is no WiFi.", "has_wifi"),
        ("There is no information on Wi-Fi.", None),
        ("It has a garden.", None),
        ("The deposit has been paid.", "depositPaid"),
        ("The deposit is yet to be paid.", None),
    ],
)
def test_a_clause_may_misstate_a_false_or_empty_field(clause, key):
    assert EmptyFields(FLAT).misstated_in(clause) == key


def test_a_message_with_a_few_fields_is_no_record():
    assert is_record(FLAT)
    assert not is_record({"subject": "Locked out", "body": "The link has expired.", "plan": "Pro"})
    assert not is_record("A flat with three rooms.")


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
