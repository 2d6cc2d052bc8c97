import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.graders.summary.clauses import is_word_list
from gate.graders.summary.facts import Facts
from gate.normalize.words import has_prose, sentences


@pytest.mark.parametrize(
    ("source", "respelled", "altered", "named"),
    [
        ("twelve seats", "12 seats", "20 seats", "20"),
        ("250 seats", "two hundred and fifty seats", "two hundred seats", "two hundred"),
        ("billed twice", "billed 2 times", "billed 3 times", "3"),
        ("$49.99 last month", "$49.99", "$99", "99"),
        ("$500", "USD500", "$500k", "500"),
        ("99 cents", "$0.99", "$9.90", "9.90"),
        ("Rs 1,50,000", "Rs 150000", "$150,000", "$"),
        ("paid $9.99", "paid", "paid in September", "September"),
        ("on 05/03/24", "on 5 March 2024", "the June invoice", "June"),
        ("call 4155550134", "415-555-0134", "415-0134-555", "415-0134-555"),
        ("INV-2041", "invoice 2041", "PO-2041", "PO-2041"),
        ("AB12CD", "1) ab12cd", "B12CD", "B12CD"),
        ("€29", "29 euros", "$29", "$"),
        ("$1,200.00", "1200 dollars", "$1,020", "1,020"),
        ("a 5k budget", "5,000", "50,000", "50,000"),
        ("due 2026-03-09", "due March 9th", "due in April", "April"),
        ("on 3 Oct", "on October third", "in October and November", "November"),
        ("it may break in June", "It may break", "on Friday", "Friday"),
        ("at 14:30", "at 2:30 pm", "at 3:30 pm", "3:30 pm"),
        ("for two weeks", "for 14 days", "for 15 days", "15"),
        ("invoice inv 2041", "INV-2041", "INV-2014", "INV-2014"),
        ("code A7K92", "code a7k92", "code A7K29", "A7K29"),
        ("version 4.2.1", "v4.2.1", "version 4.3.1", "4.3.1"),
        ("from A.B@x.com", "a.b@x.com", "ab@x.com", "ab@x.com"),
    ],
)
def test_a_value_may_be_respelled_but_not_altered(source, respelled, altered, named):
    assert list(Facts(source).invented(respelled)) == []
    assert list(Facts(source).invented(altered)) == [named]


@given(
    st.lists(st.sampled_from([*"0129.,:-/ $@aZ²٣", "five ", "hundred ", " May", "pm"])).map("".join)
)
def test_no_text_invents_anything_beside_itself(text):
    assert list(Facts(text).invented(text)) == []


def test_sentences_survive_titles_and_decimals():
    text = "Dr. Roe paid $3.50, e.g. by card. It failed!\n客户很生气。要退款"
    assert sentences(text) == [text[:33], "It failed!", "客户很生气。", "要退款"]


def test_prose_is_found_inside_structured_inputs():
    chat = {"id": 4, "messages": [{"role": "user", "content": "It broke again"}]}
    assert has_prose(chat)
    assert not has_prose({"scan": "scans/0042.pdf", "page": 2})


@pytest.mark.parametrize(
    ("text", "is_list"),
    [
        ("It is about parcel, late, courier, refund, March", True),
        ("parcel late courier refund March address", True),
        ("Charged twice on 03/05/2024 and 04/05/2024.", False),
        ("App crashes, freezes and logs out; wants refund.", False),
        ("Fails in Chrome, Firefox, Safari, Edge, Vivaldi and Opera.", False),
        ("parcel late courier refund €20 address", True),
        ("Parcel late; refund requested.", False),
        (
            "The courier lost a parcel with socks, hats, gloves and boots on its way to the shop.",
            False,
        ),
    ],
)
def test_word_lists(text, is_list):
    assert is_word_list(text, "I tried Opera, Edge, Safari, Firefox, Vivaldi and Chrome") == is_list
