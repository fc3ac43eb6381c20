"""What a field's name says about its values."""

import re

_CODE_WORDS = {"id", "uuid", "guid", "key", "code", "codigo", "cod", "no", "nr", "number", "ref", "reference", "sku"}
_LABEL_WORDS = {"zip", "postcode", "cep", "phone", "telefone", "cpf", "cnpj", "ean", "iban"}
_VERSION_WORDS = {"version", "versao", "ver", "revision", "rev"}
TIME_WORDS = {
    *("at", "on", "time", "timestamp", "datetime", "ts", "date", "epoch", "unix", "utc", "when", "since", "until"),
    *("created", "updated", "modified", "occurred", "sent", "received", "published", "expires", "start", "end"),
}
_DAY_WORDS = {"day", "data", "dia", "datum", "fecha", "due", "born", "dob", "birthday", "placed", "shipped"}


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def own_words(name: str) -> list[str]:
    """Those of a nested field's last key."""
    return words(name.rpartition(".")[2])


def is_code(name: str) -> bool:
    """Whether the name is that of an identifier: `order_id`, `InvoiceNo`, `id_pedido`."""
    found = words(name)
    return bool(found) and (found[-1] in _CODE_WORDS or found[0] in ("id", "cod", "codigo"))


def is_label(name: str) -> bool:
    return bool(_LABEL_WORDS.intersection(words(name)))


def is_version(name: str) -> bool:
    return bool(_VERSION_WORDS.intersection(words(name)[-1:]))


def is_day(name: str) -> bool:
    return bool((TIME_WORDS | _DAY_WORDS).intersection(own_words(name)))
