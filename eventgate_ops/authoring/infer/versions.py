"""Recognises versions that could also be read as numbers or as dates."""

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.infer.spellings import Texts
from eventgate_ops.authoring.infer.words import is_day


def may_be_versions(name: str, texts: Texts, keys: Keys) -> bool:
    """`keys` is the declaration that reads the texts best."""
    if keys["type"] == "decimal":  # whoever writes an amount as 3.10 writes 3.90, and not 3.9
        are_counted = texts.share(r"[0-9]{1,4}\.[1-3]?[0-9]") == 1
        return are_counted and bool(texts.share(r".*\.[1-3]0") and texts.share(r".*\.[0-9]"))
    return keys.get("format") == "%Y.%m.%d" and texts.share(r"[0-9]{4}\.[0-9]{2}\.[0-9]{2}") < 1 and not is_day(name)
