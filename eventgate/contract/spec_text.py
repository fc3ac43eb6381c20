"""From a contract's text to its keys. A key that is unknown, missing or of the wrong type is named with a fix."""

import difflib
import re
from typing import Any, TypeVar

import msgspec

from eventgate.contract import spec
from eventgate.contract.yaml_text import read_yaml
from eventgate.fields import FIELD_TYPES
from eventgate.fields.spec import FieldSpec, Keys
from eventgate.support.errors import InvalidInput

_KEYS: dict[str, type[Keys]] = {
    "": spec.ContractSpec,
    "fields": FieldSpec,
    "rules": spec.RuleSpec,
    "lookups": spec.LookupSpec,
    "totals": spec.TotalsSpec,
    "files": spec.FilesSpec,
    "payload": spec.PayloadSpec,
    "examples": spec.ExampleSpec,
    "variants": spec.VariantsSpec,
    "entity": spec.EntitySpec,
    "expect": spec.ExpectSpec,
}
K = TypeVar("K", bound=Keys)


def read_spec(text: str, origin: str) -> spec.ContractSpec:
    written = read_yaml(text, origin)
    if not isinstance(written, dict):
        raise InvalidInput(f"{origin}: a contract is a YAML mapping with name, version, identity and fields")
    # msgspec leaves a mapping's keys out of its error paths, so the entries are converted one by one first.
    _convert_fields(written.get("fields"), origin, "fields")
    for name, lookup in written["lookups"].items() if isinstance(written.get("lookups"), dict) else ():
        _convert(lookup, spec.LookupSpec, origin, f"lookups.{name}")
    cases = written["variants"].get("cases") if isinstance(written.get("variants"), dict) else None
    for value, case in cases.items() if isinstance(cases, dict) else ():
        if isinstance(case, dict):
            _convert_fields(case.get("fields"), origin, f"variants.cases.{value}.fields")
        _convert({} if case is None else case, spec.CaseSpec, origin, f"variants.cases.{value}")
    return _convert(written, spec.ContractSpec, origin, "")


def _convert_fields(fields: Any, origin: str, key: str) -> None:
    if key.count(".fields") > 6:
        raise InvalidInput(f"{origin}: {key}: arrays nest at most 7 deep; use a json field")
    for name, field in fields.items() if isinstance(fields, dict) else ():
        if not isinstance(field, dict):
            raise InvalidInput(f"{origin}: {key}.{name}: write a field as a mapping, such as {{type: string}}")
        _convert_fields(field.get("fields"), origin, f"{key}.{name}.fields")
        _refuse_unknown_types(_convert(field, FieldSpec, origin, f"{key}.{name}"), origin, f"{key}.{name}")


def _refuse_unknown_types(field: FieldSpec | str, origin: str, key: str) -> None:
    if isinstance(field, FieldSpec):
        members = {f"fields.{name}": member for name, member in (field.fields or {}).items()}
        for name, part in ({"type": field.type, "items": field.items} | members).items():
            if part is not None:
                _refuse_unknown_types(part, origin, f"{key}.{name}")
    elif field not in FIELD_TYPES:
        raise InvalidInput(f"{origin}: {key}: {field!r} is not known; use one of {', '.join(FIELD_TYPES)}")


def _convert(written: Any, keys: type[K], origin: str, key: str) -> K:
    try:
        return msgspec.convert(written, keys)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).replace(" - at `key` in `$", " as a key - at `$").partition(" - at `$")
        owner = keys if keys is FieldSpec else _KEYS.get(re.split(r"[.\[]", inner.strip(".`"))[0], keys)
        key = (key + inner.rstrip("`")).lstrip(".")
        raise InvalidInput(f"{origin}: {_explain(problem, key, owner)}") from error


def _explain(problem: str, key: str, owner: type[Keys]) -> str:
    prefix = f"{key}." if key else ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        close = difflib.get_close_matches(unknown[1], owner.__struct_fields__, 1)
        fix = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(owner.__struct_fields__)}"
        return f"{prefix}{unknown[1]}: unknown key; {fix}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{prefix}{missing[1]}: is missing; add it"
    if problem.startswith("Invalid enum value"):
        name = key.rpartition(".")[2]
        (info,) = (field.type for field in msgspec.inspect.type_info(owner).fields if field.name == name)  # type: ignore[attr-defined]
        choices = [value for option in getattr(info, "types", [info]) for value in getattr(option, "values", [])]
        return f"{key}: {problem.removeprefix('Invalid enum value ')} is not known; use one of {', '.join(choices)}"
    if "matching regex" in problem:
        return f"{key}: is not a usable name; start with a letter and use at most 64 letters, digits, - and _"
    return f"{key}: {problem[0].lower()}{problem[1:]}; correct the value"
