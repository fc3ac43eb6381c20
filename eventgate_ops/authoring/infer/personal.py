"""Recognises emails, phone numbers and card numbers among sampled values."""

import re
from collections.abc import Iterator
from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.infer.words import is_code, own_words, words

_EMAIL = re.compile(r"[\w.%+'-]+@(?:[\w-]+\.)+[^\W\d_]{2,}")
_PHONE = re.compile(
    r"\+[1-9](?:[ ().-]{0,2}[0-9]){7,14}|(?:\([0-9]{2,3}\) ?[0-9]{3,5}|[2-9][0-9]{2}-[0-9]{3})-[0-9]{4}"
)
_SIGNED_AMOUNT = re.compile(r"\+[0-9]{1,9}|\+[0-9 .]+\.[0-9]{1,2}|\+[0-9]+\.[0-9]+|\+[0-9]{1,3}(?:\.[0-9]{3})+")
_DIGITS_OF_A_PHONE = re.compile(r"[+(]{0,2}[0-9](?:[ ()./-]{0,3}[0-9]){6,14}")
_DATE = re.compile(r"[0-9]{4}([./-])[0-9]{2}\1[0-9]{2}|[0-9]{2}([./-])[0-9]{2}\2[0-9]{4}")
_PHONE_WORDS = {"phone", "telephone", "tel", "mobile", "cell", "msisdn", "fax", "telefone", "celular", "whatsapp"}
_CARD_WORDS = {"card", "pan", "cc", "cartao"}
# By the networks' prefixes and lengths, which leave out times since 1970 and thirteen-digit bar codes.
_CARD = re.compile(r"(?:4[0-9]|5[1-5]|2[2-7]|35|6[0245])[0-9]{14}|3[47][0-9]{13}|3[068][0-9]{12}")
_LONGEST = 254
_MOST_TRIED = 1000
_SURE_WITHOUT_A_NAME = 3
"""One id in ten has a card's check digit by chance."""


def mark_if_personal(name: str, keys: Keys, values: list[Any], doubts: list[str]) -> None:
    """Adds `sensitive` and a doubt, which quotes no value. An array of objects is marked by its members."""
    if keys["type"] == "array" and "items" not in keys:
        return
    by_key: dict[str, dict[str, None]] = {}
    for key, text in _texts(name, values[:_MOST_TRIED] + values[_MOST_TRIED :: len(values) // _MOST_TRIED + 1]):
        by_key.setdefault(key, {})[text] = None
    is_time = keys["type"] in ("date", "timestamp")
    if not is_time and (kind := next(filter(None, (_kind(key, list(texts)) for key, texts in by_key.items())), None)):
        keys["sensitive"] = True
        doubts.append(
            f"seems to hold {kind}. `sensitive` masks it in reports; to keep it out of the store, "
            "give the contract a `secret` and use `protect: hash` or `protect: drop`"
        )


def _texts(name: str, values: list[Any]) -> Iterator[tuple[str, str]]:
    """Each text or whole number, however deep, with the key that it is under. A key can be a value too."""
    pending = [(name, value) for value in values]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += [*value.items(), ("", list(value))]
        elif isinstance(value, list):
            pending += [(key, item) for item in value]
        elif type(value) in (str, int) and 0 < len(text := str(value).strip()) <= _LONGEST:
            yield key, text


def _kind(name: str, texts: list[str]) -> str | None:
    """`texts` all differ. A few emails are enough, as in a login that can be either; digits need a majority."""

    def share(found: list[Any]) -> float:
        return sum(map(bool, found)) / len(found)

    is_id = is_code(name) and own_words(name)[-1:] not in (["number"], ["no"], ["nr"])
    if share([_EMAIL.fullmatch(text) for text in texts]) >= 0.05 and "message" not in (words(name) if is_id else ()):
        return "email addresses"
    named_card = not is_id and _CARD_WORDS.intersection(words(name))
    cards = share([_is_card(text) for text in texts])
    if cards >= 0.5 if named_card else cards >= 0.9 and len(texts) >= _SURE_WITHOUT_A_NAME:
        return "card numbers"
    named_phone = not is_id and _PHONE_WORDS.intersection(own_words(name.removesuffix(".number"))[-2:])
    if share([_is_phone(text, bool(named_phone)) for text in texts]) >= (0.5 if named_phone else 0.9):
        return "phone numbers" if named_phone or not is_code(name) or texts[0].startswith("+") else None
    return None


def _is_phone(text: str, named_so: bool) -> bool:
    """Bare digits could be anything, so they count only under a telling name."""
    if named_so:
        return bool(_DIGITS_OF_A_PHONE.fullmatch(text) and not _DATE.fullmatch(text))
    return bool(_PHONE.fullmatch(text) and not _SIGNED_AMOUNT.fullmatch(text))


def _is_card(text: str) -> bool:
    """With Luhn's check digit."""
    if not _CARD.fullmatch(digits := re.sub("[ -]", "", text)):
        return False
    return sum(sum(divmod(int(digit) << at % 2, 10)) for at, digit in enumerate(reversed(digits))) % 10 == 0
