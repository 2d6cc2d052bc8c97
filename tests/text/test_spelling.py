"""What `text` and `alnum` forgive, and what they must not."""

from pathlib import Path

import pytest

from gate.core.cases import Case
from gate.graders.base import Context, Item
from gate.graders.registry import parse_grader
from gate.normalize.highlight import differing_words

# A label, the answers that are right, and those that are wrong, under both normalisers.
BOTH = [
    ("AYDIN", ["Aydın", "aydin"], ["Aydan"]),
    ("Diyarbakır", ["DİYARBAKIR", "DIYARBAKIR"], ["Diyarbakir"]),
    ("İSTANBUL", ["istanbul", "Istanbul", "i\u0307stanbul", "I\u0307stanbul"], ["ıstanbul"]),
    ("Işık", ["IŞIK", "ışık"], ["ISIK", "İŞİK"]),
    ("kır", ["KIR"], ["kir", "KİR"]),
    ("ΟΔΟΣ ΑΘΗΝΑΣ", ["Οδός Αθηνάς"], ["Οδός Αθηνών"]),
    ("πότε", ["ΠΟΤΕ", "Πότε"], ["ποτέ"]),
    ("Ταΰγετος", ["ΤΑΫΓΕΤΟΣ"], []),
    ("O'Dell Tools", [f"O{mark}Dell Tools" for mark in "ʼ’‘`´′ʻʹ‛＇ꞌ"], ["O'Bell Tools"]),
    ('"Ost" 12"', ["„Ost“ 12″", "«Ost» 12”"], []),
    ("5'10", ["5′10"], ["5″10", "510"]),
    ("Tel Aviv", ["\u202bTel Aviv\u202c"], []),
    (
        "10⁵ CFU/mL",
        ["10^5 cfu/ml", "10⁵ cfu/ml"],
        ["105 CFU/mL", "10⁶ CFU/mL", "10₅ CFU/mL", "10 5 CFU/mL"],
    ),
    ("2×10⁻³", ["2×10^-3"], ["2×10-3", "2×10³"]),
    ("2¹⁰", ["2^10"], ["210", "2¹0", "21⁰"]),
    ("2ⁿ", ["2^n"], ["2n"]),
    ("101₂", [], ["1012"]),
    ("1½ cups", ["1 1/2 cups", "1 ½ cups"], ["11/2 cups", "11⁄2 cups", "112 cups"]),
    ("40 m²", ["40 m2", "40 m^2"], ["40 m³"]),
    ("H₂O on the 2ⁿᵈ", ["h2o on the 2nd"], []),
]
ALNUM = [
    (
        "Flat 1-23",
        ["flat 1 - 23", "FLAT 1–23."],
        ["Flat 12/3", "Flat 123", "Flat 1/23", "Flat 12-3"],
    ),
    (
        "No. 5, 12 Mill Lane",
        ["no 5 12 mill lane", "No.5,12 Mill Lane"],
        ["No 512 Mill Lane", "No 51 2 Mill Lane"],
    ),
    ("v1.2.10", ["V 1.2.10"], ["v1.21.0", "v12.10"]),
    ("1:30", [], ["130", "13:0"]),
    ("2.5 mg", ["2.5mg", "2.5 MG."], ["25mg", "2-5 mg", "2/5 mg", "2 5 mg", "0.25 mg"]),
    ("2,5 mg", ["2,5mg"], ["25 mg"]),
    (".5 mg", ["0.5mg"], ["5 mg", "05 mg"]),
    ("٢٫٥", [], ["٢٥"]),
    ("1,000", [], ["1.000", "10,00"]),
    (
        "-15.00 net",
        ["−15.00 NET", "-15.00net", "- 15.00 net", "(15.00) net"],
        ["15.00 net", "+15.00 net"],
    ),
    ("net -15", ["Net: -15"], ["net 15"]),
    ("-$15", ["$-15"], ["$15"]),
    ("-RM 5.00", [], ["RM 5.00"]),
    ("USD-5.00", ["USD -5.00"], ["USD 5.00"]),
    ("15.00- net", ["15.00- NET."], ["15.00 net"]),
    ("5 to -3 °C", ["5 to -3C"], ["5 to 3 °C"]),
    ("1e-5", [], ["1e5"]),
    ("<5 mg", ["< 5mg"], ["5 mg", ">5 mg", "≤5 mg", "<=5 mg"]),
    ("5% off", ["5 % off"], ["5 off"]),
    ("$5 off", ["5 off"], ["€5 off"]),
    ("AB-", ["ab−"], ["AB+", "AB"]),
    ("O+ donor", ["o+, donor"], ["O- donor", "O donor"]),
    ("C++", ["c++."], ["C", "C#", "C+"]),
    ("INV-204", ["INV 204", "inv204", "INV - 204", "INV#204"], ["INV-20-4"]),
    ("Smith-Jones & Co.", ["smith jones co", "Smith - Jones, Co"], []),
]


def passes(normalize, label, answer):
    """The grade alone, in a set, and among records, which must agree."""
    exact = {"grader": "exact", "normalize": normalize}
    found = set()
    for rule, shaped in (
        (exact, lambda value: value),
        (exact | {"grader": "set"}, lambda value: [value, "other"]),
        ({"grader": "records", "fields": {"v": exact}}, lambda value: [{"v": value}, {"v": "o"}]),
    ):
        item = Item(shaped(label), shaped(answer), Case("1", "", {}))
        found.add(parse_grader(rule).grade([item], Context(Path(), None))[0].passed)
    (passed,) = found
    return passed


@pytest.mark.parametrize(
    ("normalize", "label", "same", "different"),
    [*(("text", *row) for row in BOTH), *(("alnum", *row) for row in BOTH + ALNUM)],
)
def test_spellings(normalize, label, same, different):
    assert [each for each in same + different if passes(normalize, label, each)] == same
    assert [each for each in same + different if passes(normalize, each, label)] == same


def test_a_lost_sign_is_marked():
    assert differing_words("-15 net", "15 NET", "alnum").wanted == ["", "-", "15 net"]
