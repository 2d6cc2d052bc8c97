"""Short texts without what does not change them: case, look-alike characters, punctuation.

Turkish and Greek capitals may drop a dot or an accent, so `AYDIN` matches `Aydın`, but `Aydin` does
not. `10⁵` is `10^5` and not `105`. Where punctuation is ignored, signs still count (`-15`, `<5%`,
`AB+`), and so does what parts two digits; a comma there counts as a space.
"""

# ruff: noqa: RUF001, RUF002
import re
import unicodedata
from collections import Counter
from typing import Any

_PLAIN = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00ad\u061c\u200b\u200e\u200f\u2060\ufeff", "")
)
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("`\u00b4\u02b9\u02bb\u02bc\u02bd\u02be\u02bf\u02c8\u02ca\u02cb", "'")
    | dict.fromkeys("\u055a\u05f3\u1fbd\u1fbf\u201a\u201b\u2032\u2035\ua78b\ua78c\uff40", "'")
    | dict.fromkeys("\u00ab\u00bb\u02ba\u02ee\u05f4\u201e\u201f\u2033\u2036", '"')
    | dict.fromkeys("\u02d7\u05be\u2043", "-")
    | dict.fromkeys("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufe0e\ufe0f", "")
)
_SLASHES = str.maketrans("\u2044\u2215", "//")
# Unicode's plain form of `10⁵` is `105`, and that of `1½` starts with `11`.
_EXPONENT = re.compile(r"(?<=[\d)])(?=[⁺⁻]?(?:[⁰¹²³⁴-⁹]|[ⁿˣ](?!ᵈ)))")
_SUBSCRIPT = re.compile(r"(?<=\d)(?=[₀-₉])")
_JOINED_FIGURES = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞①-⑳])|(?<=[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞①-⑳])(?=\d)")
_POWER_OF_UNIT = re.compile(r"(?<=[^\W\d])\^(?=-?\d)")  # `m^2`, `m²` and `m2` are one
# Capitals drop the difference between Turkish's two letters i, and Greek's accents.
_AS_CAPITALS = str.maketrans("ıάέήίόύώΐΰ", "iαεηιουωϊϋ")
_VOWELS = re.compile("[iIıİαεηιουωάέήίόύώΑΕΗΙΟΥΩΆΈΉΊΌΎΏ]")
_BARE_CAPITALS = "IΑΕΗΙΟΥΩ"

_BRACKETED_AMOUNT = re.compile(r"\(([^\w\s]?\d[\d,.]*[.,]\d\d)\)")  # a minus, in accounts
_BARE_DECIMAL = re.compile(r"(?<![\w.)])(?=\.\d)")
_SIGN = re.compile(
    r"""
    (?:^[+-]\ ?|(?<![\w)+-])[+-])(?=(?:[^\w\s]\ ?)?\d|[a-z]{2,3}\ ?\d+[.,]\d\d\b)  # -$5, -rm5.00
    | (?<=[:=]\ )-(?=\ \d)  # balance: - 20
    | (?<=[a-z]{2})-(?=\d[\d,]*\.\d\d(?![\w.]))  # rm-5.00, unlike inv-5
    | (?<=\de)-(?=\d{1,3}(?![\w-]))  # 1e-5
    | (?<=[^\W_])(?:\++(?!\w)|-(?=[).]*$))  # c++, 18+, 5.00-
    | (?:(?<=\.\d\d)|(?<=\b[a-z])|(?<=\bab))-(?=[ ,;)])  # 5.00- net, o- blood
    | (?<=\b[a-z])\#(?!\ ?\d)  # c#
    | [<>≤≥≠±~≈]=?(?=\ ?[^\w\s]?\d)
    | (?:(?<=\d)|(?<=\d\ ))[%‰]
    | (?<=\d)\^
    """,
    re.VERBOSE,
)
_PAUSE = re.compile(r"[.:]\s|\s[.:]|[\s,;#()\[\]]")  # parts two numbers as a space does
_FEET_OR_INCHES = re.compile(r"(?<=\d)['\"](?![^\W\d])")
_OPENING_QUOTE = re.compile(r"(?<!\w)['\"]")


def is_symbol(char: str) -> bool:
    """Whether it is a currency symbol."""
    return len(char) == 1 and unicodedata.category(char) == "Sc"


def plain(value: Any) -> str:
    """The text with plain quotes, dashes and spaces, and without invisible characters."""
    if not isinstance(value, str):
        raise ValueError("is not text")
    return " ".join(unicodedata.normalize("NFKC", value).translate(_PLAIN).split())


def text(value: Any) -> str:
    """The text without differences of case, spacing and look-alike characters."""
    if not isinstance(value, str):
        raise ValueError("is not text")
    if value.isascii():
        spelled = " ".join(value.lower().replace("`", "'").split())
    else:
        apart = _JOINED_FIGURES.sub(" ", _SUBSCRIPT.sub("_", _EXPONENT.sub("^", value)))
        # Twice, since the plain form of a character may itself be a look-alike.
        folded = plain(apart.translate(_LOOK_ALIKES)).translate(_LOOK_ALIKES).casefold()
        composed = unicodedata.normalize("NFKC", folded.replace("i\u0307", "i"))
        spelled = composed.translate(_AS_CAPITALS | _SLASHES)
    return _POWER_OF_UNIT.sub("", spelled)


def alnum(value: Any) -> str:
    """The text's letters with their accents, its digits, what separates two digits, and signs."""
    spelled = _BARE_DECIMAL.sub("0", _BRACKETED_AMOUNT.sub(r" -\1 ", text(value)))
    signs = {n for sign in _SIGN.finditer(spelled) for n in range(*sign.span())}
    kept, start = [], 0  # `start`: where the punctuation since the last letter or digit begins
    for place, char in enumerate(spelled):
        is_mark = 0 < start == place and unicodedata.category(char)[0] == "M"  # often a vowel
        if not (char.isalnum() or is_mark):
            continue
        if 0 < start < place and char.isdecimal() and spelled[start - 1].isdecimal():
            kept.append(_PAUSE.sub("", spelled[start:place]) or " ")
        else:
            kept += [spelled[n].strip() for n in range(start, place) if n in signs]
        kept.append(char)
        start = place + 1
    if not kept:
        return spelled  # or else "-" would equal "?"
    return "".join(kept + [spelled[n] for n in range(start, len(spelled)) if n in signs])


def spellings_conflict(first: str, second: str) -> bool:
    """Whether two texts with one spelling differ in something that both of them state.

    `KIR` may be `kir` or `kır`, which are not each other. `5` may be `$5`, `€5`, `5'` or `5"`.
    """
    if first == second:
        return False
    in_first, in_second = _symbols(first), _symbols(second)
    if in_first - in_second and in_second - in_first:
        return True
    if first.isascii() and second.isascii():
        return False
    first, second = plain(first), plain(second)
    vowels = zip(_VOWELS.findall(first), _VOWELS.findall(second), strict=False)
    return any(
        vowel.lower()[0] != other.lower()[0]
        for vowel, other in vowels
        if vowel not in _BARE_CAPITALS and other not in _BARE_CAPITALS
    )


def _symbols(value: str) -> Counter[str]:
    """The text's currency signs, operators and pictures, and its marks for feet and inches."""
    spelled = text(value).replace("''", '"')
    symbols = Counter(char for char in spelled if unicodedata.category(char) in ("Sc", "Sm", "So"))
    if not _OPENING_QUOTE.search(spelled):
        symbols.update(_FEET_OR_INCHES.findall(spelled))
    return symbols
