"""Amounts, dates and phone numbers as documents write them."""

import subprocess
import sys

import pytest

NUMBER, DATE = {"normalize": "number"}, {"normalize": "date"}
COMMA, DMY = NUMBER | {"decimal": ","}, DATE | {"date_order": "dmy"}
TIMESTAMP, BOOLEAN, URL = ({"normalize": name} for name in ("timestamp", "boolean", "url"))
FAULTS = [
    ({"normalize": "alnum"}, "5' pipe", '5" pipe', False),
    ({"normalize": "alnum"}, '"Route 66"', "'Route 66'", True),
    ({"normalize": "alnum"}, "✓ signed", "✗ signed", False),
    ({"normalize": "alnum"}, "✓ signed", "signed", True),
    ({"normalize": "alnum"}, "a < b", "a > b", False),
    ({"normalize": "alnum"}, "Balance: - 20.00", "Balance: 20.00", False),
    ({"normalize": "number"}, "5.", 5, True),
    ({"normalize": "date"}, "2026-03-04", "this 4th day of March, 2026", True),
    ({"normalize": "timestamp"}, "2026-03-04T12:00", "March 4, 2026 at noon", True),
    ({"normalize": "timestamp"}, "14:00", "2 pm", True),
    ({"normalize": "timestamp"}, "2026-03-04T14:00", "14:00", False),
    ({"normalize": "number"}, "RM7.42", 7.42, True),
    ({"normalize": "number", "decimal": ","}, 1250.5, "R$ 1.250,50", True),
    ({"normalize": "number", "decimal": ","}, 349, "349,00 kr", True),
    ({"normalize": "number"}, -85.2, "85.20-", True),
    ({"normalize": "number"}, "12.5%", "12.50 %", True),
    ({"normalize": "number"}, -204, "INV-204", False),
    ({"normalize": "number"}, 102, "10²", False),
    ({"normalize": "number"}, 5, "NOT 5", False),
    ({"normalize": "number"}, 5, "5 MLN", False),
    ({"normalize": "number"}, "$40.00", "€40.00", False),
    ({"normalize": "date", "date_order": "mdy"}, "2025-03-14", "Fri 3/14/25", True),
    ({"normalize": "date"}, "2025-03-14", "14-Mar-25", True),
    ({"normalize": "date", "date_order": "dmy"}, "22 MAR 18", "2018-03-22", True),
    ({"normalize": "date"}, "2025-03-14", "2025-03-14 09:00 - 2025-03-16 17:00", False),
    ({"normalize": "text"}, "Saint-Malo", "Saint‑Malo", True),
]
DAY = "2025-03-14"
SIBLINGS = [
    (
        NUMBER,
        7.42,
        ["RM 7.42", "rm7.42", "7.42 MYR", "R7.42", "S/ 7.42", "Rs.7.42", "٧٫٤٢"],
        ["7.42 ft", "7.42 M", "7.42%"],
    ),
    (
        NUMBER,
        150000,
        [
            "Rs. 1,50,000/-",
            "₹1,50,000",
            "₨ 150000",
            "RMB 150,000",
            "150,000円",
            "KSH 150000",
            "CHF 150'000.–",
        ],
        ["Rs. 1,50,000-"],
    ),
    (NUMBER, 0.5, ["$.50", "RM.50", "USD.5"], ["Rs.50", "½"]),
    (
        NUMBER,
        5,
        ["US$5", "5 usd", "5 euros", "5 PCS", "５", "\u200e5\u202f€"],
        ["5K", "5 M", "5 BN", "5 MIO", "Q5", "top 5", "<5", "~5", "#5", "5-6", "⑤", "5%"],
    ),
    (NUMBER, 550, [], ["5$50"]),
    (
        NUMBER,
        -5,
        ["(5)", "($5.00)", "$(5)", "(USD 5)", "–5", "5.00-", "RM-5.00", "-RM 5", "USD -5"],
        ["RM-5", "PO-5", "(-5)", "-5-", "(5", "5.-", "5.00 CR"],
    ),
    (
        NUMBER,
        "$5",
        ["5 USD", "US$5", "CAD 5", "HK$5", "$5 USD", "USD$5", "5 dollars", 5],
        ["€5", "5 EUR", "RM5", "R$5", "5¢", "5%"],
    ),
    (NUMBER, "USD 5", ["$5", "US$ 5"], ["CAD 5", "CA$5", "$5 CAD", "£5"]),
    (NUMBER, "CNY 5", ["¥5", "RMB 5", "5元"], ["5円"]),
    (NUMBER, "RM5", ["MYR 5", "rm 5"], ["SGD 5"]),
    (NUMBER, "12.00 CR", ["12 Cr", "$12.00CR"], [12, -12, "12.00 DR"]),
    (NUMBER, "12.5%", ["%12.5", 12.5], ["12.5", 0.125, "12.5‰"]),
    (NUMBER | {"abs_tolerance": 0.1}, "$5", ["5.05 USD"], ["€5.05"]),
    (COMMA, "SEK 1349", ["1 349,00 kr", "kr 1.349,-", "1349,00 KR"], ["1 349 zł", "1349 Kč"]),
    (
        COMMA,
        50000,
        ["Rp50.000", "Rp. 50.000,-", "Rp.50.000", "50.000 ₫", "50 000 Ft", "50 000 руб."],
        [],
    ),
    (
        DATE,
        DAY,
        [
            "14MAR25",
            "14 Mar '25",
            "Mar 14, 25",
            "Mar-14-25",
            "2025-Mar-14",
            "Friday the 14th of March, 2025",
            "14‑Mar‑2025",
            "2025–03–14",
            "14\u00a0March\u20092025",
        ],
        ["Mon 14 March 2025", "Thu 2025-03-14", "March 2025", "14 March", "before 14 March 2025"],
    ),
    (
        DATE,
        DAY,
        [
            "2025-03-14T23:30:00.5-08:00",
            "2025-03-14 9:00 PM EST",
            "March 14, 2025 at 5pm",
            "Fri Mar 14 10:00:00 CET 2025",
            "Fri, 14 Mar 2025 10:00:00 +0000",
            "10:30 14/03/2025",
            "20250314T101500Z",
            "2025-03-14 10:00 -0500 EST",
            "14 Mar 2025 10:00 (UTC-5)",
            "2025-03-14T10:00+01:00[Europe/Paris]",
            "2025-03-14 09:00-17:00",
            "2025-03-14 09:00 - 2025-03-14 17:00",
            "14/03/2025 10:00 Fri",
        ],
        ["14/03/2025 10:00 Sat"],
    ),
    (
        DATE,
        DAY,
        [],
        [
            "March 14-16, 2025",
            "14 to 16 March 2025",
            "March 14-25",
            "14-25 March",
            "14 March 2025 or 15 March 2025",
            "2025-03-14/2025-03-16",
            "2025-03-14T09:00/2025-03-16T17:00",
            "2025-03-14 09:00 until March 16",
            "2025-03-14 09:00 - 16 mars",
            "2025-03-14 09:00 to Sunday",
            "14 Mar - Apr 2025",
        ],
    ),
    (
        DATE,
        DAY,
        [
            "14. März 2025",
            "vendredi 14 mars 2025 à 10h30",
            "14 de marzo de 2025",
            "sexta-feira, 14 de março de 2025",
            "14 MARCO 2025",
            "14 maart 2025",
            "14 марта 2025 г.",
            "14 Mac 2025",
            "14 Mart 2025",
            "2025年3月14日(金)",
            "2025년 3월 14일",
            "2025. március 14.",
        ],
        ["lundi 14 mars 2025", "14 mai 2025"],
    ),
    (
        DMY,
        "2018-12-01",
        ["1er décembre 2018", "01 DEZ 18", "1 dic 2018", "01 Des 2018", "Sat 01/12/18"],
        ["18 DEC 01"],
    ),
    (DATE, "2025-11-14", ["14 november 2025"], ["14 listopada 2025"]),
    (DATE | {"date_order": "ymd"}, DAY, ["25-Mar-14", "14 Mar 2025"], ["14-Mar-25"]),
    ({"normalize": "text"}, "9-5 Mon", ["9–5\u2009mon", "9‐5 Mon\u200f"], ["95 Mon"]),
    (
        {"normalize": "phone"},
        "(415) 555-0132 x12",
        ["415.555.0132 ext. 12", "4155550132 (Ext 12)"],
        ["415 555 0132", "415 555 0132 x13", "415555013212"],
    ),
    (
        TIMESTAMP,
        "2026-05-04T10:00:00+05:30",
        [
            "2026-05-04T04:30:00Z",
            "2026-05-04 04:30:00.000+00:00",
            "2026-05-03T23:30-05",
            "20260504T043000Z",
            "Mon, 04 May 2026 04:30:00 GMT",
            "May 4, 2026 at 12:30 AM EDT",
            "4 May 2026 10:00 (UTC+5:30)",
            "2026-05-04T10:00+05:30[Asia/Kolkata]",
            "Mon May 4 04:30:00 UTC 2026",
            "2026-05-04 10:00:00 +0530 IST",
            "2026-05-04t04:30:00z",
        ],
        [
            "2026-05-04T10:00:00Z",
            "2026-05-04T10:00:00-05:30",
            "2026-05-04T10:00:00",
            "2026-05-04T04:30:00",
            "2026-05-04",
            "2026-05-04T04:30:01Z",
            "2026-05-04T04:30:00.000000001Z",
            "2026-05-04 10:00 IST",
            "2026-05-04T04:30Z/2026-05-04T05:30Z",
            "before 2026-05-04T04:30Z",
            "04:30Z",
            1777869000,
        ],
    ),
    (
        TIMESTAMP | {"date_order": "dmy"},
        "04/05/2026 15:00",
        [
            "2026-05-04T15:00:00",
            "4 May 2026, 3pm",
            "3:00 P.M. on 4 May 2026",
            "4 mai 2026 à 15h00",
            "4.5.2026 15.00 Uhr",
        ],
        [
            "2026-04-05T15:00:00",
            "4 May 2026, 3am",
            "2026-05-04T15:00Z",
            "2026-05-04 15:00-17:00",
            "2026-05-04 14:60",
            "2026-05-03 39:00",
            "4 May 2026 15:00 am",
        ],
    ),
    (TIMESTAMP, "2026-05-04", ["2026-05-04T00:00", "4 May 2026 12 am"], ["4 May 2026 12 pm"]),
    (TIMESTAMP, "2026-05-04 10:00 CST", ["4 May 2026 10am CST"], ["2026-05-04 10:00 IST"]),
    (
        BOOLEAN,
        "Yes",
        [True, "TRUE", "y", " yes. ", 1, "1", 1.0, "✓", "Oui"],
        [False, "No", 2, "yes and no", "maybe", [True]],
    ),
    (
        BOOLEAN,
        False,
        ["No", "false", "N", 0, "0"],
        [True, "yes", None, "", "n/a", "none", "unknown", "-"],
    ),
    (
        URL,
        "https://my-shop.example.net",
        [
            "https://my-shop.example.net/",
            "HTTPS://My-Shop.Example.NET:443",
            " my-shop.example.net ",
            "https://my-shop.example.net./?",
        ],
        [
            "https://myshop.example.net/",
            "http://my-shop.example.net",
            "https://www.my-shop.example.net",
            "https://my-shop.example.net:8443",
            "https://my-shop.example.net/a",
            "a@my-shop.example.net",
            "https://a@my-shop.example.net",
            "see my-shop.example.net",
            "https://[",
            5,
        ],
    ),
    (
        URL,
        "https://bücher.example/café/a~b?q=1#top",
        ["https://xn--bcher-kva.example/caf%c3%a9/a%7Eb/?q=1#top"],
        [
            "https://bucher.example/café/a~b?q=1#top",
            "https://bücher.example/Café/a~b?q=1#top",
            "https://bücher.example/café%2Fa~b?q=1#top",
            "https://bücher.example/café/a~b?q=2#top",
            "https://bücher.example/café/a~b?q=1",
        ],
    ),
]


@pytest.mark.parametrize(("options", "expected", "actual", "passes"), FAULTS)
def test_answers_that_are_easy_to_grade_wrongly(repo, options, expected, actual, passes):
    assert repo.passes({"grader": "exact", **options}, (expected, actual)) == [passes]


@pytest.mark.parametrize(("options", "expected", "same", "different"), SIBLINGS)
def test_spellings(repo, options, expected, same, different):
    answers = same + different
    passes = repo.passes({"grader": "exact", **options}, *((expected, a) for a in answers))
    assert [answer for answer, passed in zip(answers, passes, strict=True) if passed] == same


def test_the_reason_names_what_differs(repo):
    grades = repo.grade({"grader": "exact", **NUMBER}, ("$4", "€4"), ("4%", "4"), (4, "NOT 4"))
    for grade, said in zip(grades, ["€ is not $", "only one has %", '"NOT" is not'], strict=True):
        assert said in grade["reason"]


def test_currencies_count_in_sets_and_records(repo):
    pairs = [(["$5", 6], ["USD 5", "€6"]), (["$5"], ["€5"]), (["$5", "€5"], ["€5"])]
    assert [g["score"] for g in repo.grade({"grader": "set", **NUMBER}, *pairs)] == [1, 0, 0.5]
    rule = {"grader": "records", "fields": {"p": {"grader": "exact", **NUMBER}}}
    wanted, got = ([{"p": p} for p in own] for own in (["$5", "€5", "£6"], ["5 EUR", 5, "$6"]))
    assert repo.grade(rule, (wanted, got))[0]["score"] == pytest.approx(2 / 3)


def test_common_values_do_not_load_babel():
    script = (
        "import sys; from gate.normalize.normalizers import day, number\n"
        "number('1,234.50', '.'), number('($5)', '.'), number('5%', '.')\n"
        "day('2025-03-14T10:00:00Z', None), day('Fri 14-Mar-25', None)\n"
        "assert 'babel' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
