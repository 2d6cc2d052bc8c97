"""Currency signs, months, weekdays and scale words from Unicode's CLDR, which Babel carries."""

import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from gate.normalize.text import plain

_KEPT = ("currency_symbols", "currency_names_plural", "months", "days", "compact_decimal_formats")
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
    """Tills print in capitals, and often without accents."""
    return re.sub("[\u0300-\u036f.]", "", unicodedata.normalize("NFKD", word.casefold()))


@cache
def codes() -> frozenset[str]:
    return frozenset(_table("all_currencies")) | {"CNH"}


def english_sign(code: str) -> str:
    return str(_locale("en")["currency_symbols"].get(code, code))


@cache
def signs() -> Mapping[str, set[str]]:
    """The currencies that a sign stands for in English, or in the countries that use them."""
    found = defaultdict(set, {sign: set(own.split()) for sign, own in _CUSTOMARY.items()})
    for code, spans in _currencies().items():
        at_home = {name for territory in spans for name in _locales_of(territory)}
        for name in ("root", "en", *at_home):
            if (sign := plain(_locale(name)["currency_symbols"].get(code, ""))) not in ("", code):
                found[sign].add(code)
    for sign, name in (("$", "dollar"), ("£", "pound"), ("Rs", "rupee")):
        found[sign] |= names()[name]
    return dict(found)


@cache
def names() -> Mapping[str, set[str]]:
    """The currencies in use that an English word such as `euros` stands for."""
    found = defaultdict(set)
    for code, spans in _currencies().items():
        if any(spans.values()):
            for name in _locale("en")["currency_names_plural"].get(code, {}).values():
                found[name.split()[-1].lower()].add(code)
    return dict(found)


@cache
def calendars() -> list[Calendar]:
    """Those of every country's official languages."""
    return [
        Calendar(dict(_named(data["months"])), dict(_named(data["days"])))
        for data in _official_locales()
        if data["months"]
    ]


@cache
def scales() -> Mapping[str, set[int]]:
    """What words such as `Millionen` and `万` multiply a number by, each spelled as by `bare`."""
    found = defaultdict(set)
    for data in _official_locales():
        widths = [each for each in data["compact_decimal_formats"].values() if type(each) is dict]
        for patterns in (patterns for width in widths for patterns in width.values()):
            for size, form in patterns.items():
                if word := re.fullmatch(r"0\s?([^\s0]+)", bare(form.pattern).replace("'", "")):
                    found[word[1]].add(int(size))
    return dict(found)


def _official_locales() -> Iterator[dict[str, Any]]:
    spoken = {name for land in _table("territory_languages") for name in _locales_of(land)}
    return map(_locale, sorted(spoken))


def _named(contexts: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for widths in contexts.values():
        for width in ("wide", "abbreviated"):
            if isinstance(own := widths.get(width), dict):  # or else it points at another width
                for number, name in own.items():
                    yield bare(name).removeprefix("de ").removesuffix("-feira"), number


@cache
def _currencies() -> dict[str, dict[str, bool]]:
    """Each currency's territories, and whether it is still in use there."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for territory, history in _table("territory_currencies").items():
        for code, _, end, is_tender in history:
            if is_tender:
                found[code][territory] = end is None
    return found


def _locales_of(territory: str) -> Iterator[str]:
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
    return {key: data.get(key, {}) for key in _KEPT}
