"""Currency signs, months, weekdays and scale words from Unicode's CLDR, which Babel carries."""

import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from gate.normalize.text import plain

_USED_ENTRIES = (
    "currency_symbols",
    "currency_names_plural",
    "months",
    "days",
    "compact_decimal_formats",
)
# In daily use, but not what CLDR writes.
_CUSTOMARY = {
    "RMB": "CNY", "元": "CNY", "円": "JPY", "원": "KRW", "NTD": "TWD", "NIS": "ILS", "STG": "GBP",
    "TL": "TRY", "Fr.": "CHF", "CFA": "XOF XAF", "\u0440\u0443\u0431.": "RUB", "грн": "UAH",
    "BTC": "BTC", "₿": "BTC", "ETH": "ETH",
}  # fmt: skip


class Calendar(NamedTuple):
    """One language's names, each spelled as by `bare`."""

    months: Mapping[str, int]
    weekdays: Mapping[str, int]


def bare(word: str) -> str:
    """The word without case, accents or dots, as a till may print it."""
    return re.sub("[\u0300-\u036f.]", "", unicodedata.normalize("NFKD", word.casefold()))


@cache
def codes() -> frozenset[str]:
    """The three-letter currency codes, past and present."""
    return frozenset(_table("all_currencies")) | {"CNH"}


def english_sign(code: str) -> str:
    """The sign that English writes for a currency, or else its code."""
    return str(_locale("en")["currency_symbols"].get(code, code))


@cache
def signs() -> Mapping[str, set[str]]:
    """The currencies that a sign stands for in English, or in the countries that use them."""
    by_sign = defaultdict(set, {sign: set(listed.split()) for sign, listed in _CUSTOMARY.items()})
    for code, territories in _currencies().items():
        at_home = {name for territory in territories for name in _locales_of(territory)}
        for name in ("root", "en", *at_home):
            sign = plain(_locale(name)["currency_symbols"].get(code, ""))
            if sign not in ("", code):
                by_sign[sign].add(code)
    for sign, name in (("$", "dollar"), ("£", "pound"), ("Rs", "rupee")):
        by_sign[sign] |= names()[name]
    return dict(by_sign)


@cache
def names() -> Mapping[str, set[str]]:
    """The currencies in use that an English word such as `euros` stands for."""
    by_name = defaultdict(set)
    for code, in_use in _currencies().items():
        if any(in_use.values()):
            for name in _locale("en")["currency_names_plural"].get(code, {}).values():
                by_name[name.split()[-1].lower()].add(code)
    return dict(by_name)


@cache
def calendars() -> list[Calendar]:
    """The names of months and weekdays in every country's official languages."""
    return [
        Calendar(dict(_numbered_names(data["months"])), dict(_numbered_names(data["days"])))
        for data in _official_locales()
        if data["months"]
    ]


@cache
def scales() -> Mapping[str, set[int]]:
    """What words such as `Millionen` and `万` multiply a number by, each spelled as by `bare`."""
    by_word = defaultdict(set)
    for data in _official_locales():
        formats = data["compact_decimal_formats"].values()
        widths = [width for width in formats if type(width) is dict]
        for patterns in (patterns for width in widths for patterns in width.values()):
            for size, form in patterns.items():
                if word := re.fullmatch(r"0\s?([^\s0]+)", bare(form.pattern).replace("'", "")):
                    by_word[word[1]].add(int(size))
    return dict(by_word)


def _official_locales() -> Iterator[dict[str, Any]]:
    spoken = {name for land in _table("territory_languages") for name in _locales_of(land)}
    return map(_locale, sorted(spoken))


def _numbered_names(contexts: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """Each name of a month or a weekday, with its number."""
    for widths in contexts.values():
        for width in ("wide", "abbreviated"):
            if isinstance(
                by_number := widths.get(width), dict
            ):  # or else it points at another width
                for number, name in by_number.items():
                    yield bare(name).removeprefix("de ").removesuffix("-feira"), number


@cache
def _currencies() -> dict[str, dict[str, bool]]:
    """Each currency's territories, and whether it is still in use there."""
    by_code: dict[str, dict[str, bool]] = defaultdict(dict)
    for territory, history in _table("territory_currencies").items():
        for code, _, end, is_tender in history:
            if is_tender:
                by_code[code][territory] = end is None
    return by_code


def _locales_of(territory: str) -> Iterator[str]:
    """The locales that a territory may write in. Not all of them exist."""
    yield f"en_{territory}"
    for language, facts in _table("territory_languages").get(territory, {}).items():
        if facts["official_status"] in ("official", "de_facto_official"):
            parent = _table("parent_exceptions").get(language, language)
            yield from (f"{language}_{territory}", language, language.partition("_")[0], parent)


def _table(name: Any) -> Mapping[str, Any]:
    from babel.core import get_global

    return get_global(name)


@cache
def _locale(name: str) -> dict[str, Any]:
    """A locale's own entries. `babel.Locale` merges and keeps all it inherits, which is slow."""
    from babel.localedata import resolve_locale_filename

    try:
        with open(resolve_locale_filename(name), "rb") as file:
            data = pickle.load(file)
    except FileNotFoundError:
        data = {}
    return {key: data.get(key, {}) for key in _USED_ENTRIES}
