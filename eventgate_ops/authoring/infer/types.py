"""Proposes the type that nearly all of a field's sampled values have. A value that has two readings is left as text."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow.compute as pc

from eventgate.formats.files.cell_forms import NULL_MARKERS
from eventgate.support.strict_json import Number, number_text
from eventgate_ops.authoring.contract_yaml import Keys, flow
from eventgate_ops.authoring.infer.epochs import are_serial_days, epoch_format, states_its_unit
from eventgate_ops.authoring.infer.spellings import (
    MAX_SCALE,
    WHOLE,
    Texts,
    finer_times,
    long_number,
    meaning,
    scale_of,
    share_of_codes,
    spellings,
)
from eventgate_ops.authoring.infer.versions import may_be_versions
from eventgate_ops.authoring.infer.words import is_code, is_label, is_version

NEARLY_ALL = 0.9
_RARE = 0.02
_NUMBERS = ("integer", "decimal", "float")
_WITH_A_SIGN = r"\(?-?[A-Z]{0,2}\p{Sc} ?-?[0-9][0-9., ]*\)?|-?[0-9][0-9., ]*\x{a0}?[%\p{Sc}]"
_OWN_MINUS = r"[0-9][0-9., ]*-|\([0-9][0-9., ]*\)"
_CUT = "its times are finer than the microsecond that a store holds, and are cut; without `precision` they are rejected"
_CENTS = "numbers come with and without quotes, and both are read as whole units; make sure that none is in cents"
_NO_ZONE = "cannot tell the time zone: the times have no offset; replace UTC with the producer's, such as Europe/London"
_ODD_CODES = (
    "a few values have a leading zero or over 15 digits, as codes do, so all are text; if all are numbers, use integer"
)
_ODD_FLOATS = (
    "a few values have an exponent or many decimals, so all are floats; for exact totals, "
    "use {type: decimal, scale: 2}, which rejects those"
)
_SERIAL = (
    "these may be a spreadsheet's serial dates, which count days from 1899-12-30; if so, "
    "format the column as dates and export it again"
)


@dataclass
class Proposal:
    keys: Keys
    doubts: list[str] = field(default_factory=list)
    """What the values cannot settle, each with what to write. None of them quotes a value."""


@dataclass(frozen=True)
class Column:
    name: str
    untyped: bool
    """Its values are all text, as in CSV."""
    timezone: str | None
    has_nulls: bool = False


def propose(column: Column, values: list[Any], declared: Any) -> Proposal:
    """`values` has no nulls. `declared` is the kind of a Parquet or Avro column."""
    kinds = set(map(type, values))
    if epoch := _of_epochs(column, values, kinds):
        return epoch
    if declared in ("integer", "float", "boolean", "date"):
        return Proposal({"type": declared})
    if declared == "decimal":
        return Proposal({"type": "decimal", "scale": scale_of(values, ".")})
    if declared == "timestamp":
        zone = {} if all(value.endswith("Z") for value in values) else {"timezone": "UTC"}
        finest = finer_times(Texts(values))[-1] if values else {}
        return _with_doubts(column, {"type": "timestamp"} | zone | finest)
    if declared == "bytes":
        return Proposal({"type": "json"})
    if not values:
        return Proposal({"type": "string"}, ["cannot tell the type: no sampled record has a value"])
    if kinds == {bool}:
        return Proposal({"type": "boolean"})
    if kinds <= {int, Number}:
        return _of_numbers(column, values, kinds)
    if kinds == {str}:
        return _of_texts(column, values)
    return _of_several_kinds(column, values, kinds) if len(kinds) > 1 else Proposal({"type": "json"})


def _of_epochs(column: Column, values: list[Any], kinds: set[type]) -> Proposal | None:
    if not (values and kinds <= ({str} if column.untyped else {int, Number})):
        return None
    texts = values if column.untyped else list(map(number_text, values))
    if not (unit := epoch_format(column.name, texts)):
        return None
    doubt = "taken for a time since 1970, by its name and the size of its values; if it is none, use a number's type"
    for extra in ({}, {"loose": True}, {"precision": "truncate"}):
        if Texts(texts).share_read(keys := {"type": "timestamp", "format": unit} | extra) == 1:
            found = _with_doubts(column, keys)
            return found if states_its_unit(column.name, unit) else Proposal(keys, [doubt, *found.doubts])
    return None


def _of_numbers(column: Column, values: list[Any], kinds: set[type]) -> Proposal:
    written = list(map(number_text, values))
    texts, scale = Texts(written), scale_of(written, ".")
    exact: list[Keys]
    if kinds == {int}:
        exact = [{"type": "integer"}, {"type": "decimal", "scale": 0, "numbers": True, "digits": 38}]
    else:
        exact = [{"type": "decimal", "scale": max(2, scale), "numbers": True}] if scale <= MAX_SCALE else []
        longer = long_number(written, as_float=True)
        exact += [longer | ({"numbers": True} if "scale" in longer else {})]
    keys = next((keys for keys in exact if texts.share_read(keys) == 1), {"type": "json"})
    return _with_doubts(column, keys, texts)


def _of_several_kinds(column: Column, values: list[Any], kinds: set[type]) -> Proposal:
    if kinds == {str, int} and (is_code(column.name) or is_label(column.name)):
        return Proposal({"type": "string", "loose": True})
    if kinds <= {str, int, Number}:
        written = [value if isinstance(value, str) else number_text(value) for value in values]
        found = _of_texts(Column(column.name, True, None), written)
        is_plain = found.keys["type"] in _NUMBERS and not any("separator" in key for key in found.keys)
        if is_plain and not found.doubts and not Texts(written).share(r"\s*(\+|-?0[0-9]).*"):
            return Proposal(found.keys | {"loose": True}, [_CENTS])

    def kind_of(value: Any) -> type:
        return int if isinstance(value, Number) else type(value)

    ((usual, count),) = Counter(map(kind_of, values)).most_common(1)
    if usual in (str, int, bool) and count >= NEARLY_ALL * len(values):
        found = propose(column, [value for value in values if kind_of(value) is usual], None)
        return Proposal(
            found.keys, [*found.doubts, "a few values are of another JSON type; if they are valid, use json"]
        )
    return Proposal({"type": "json"}, ["cannot tell the type: the values are of several JSON types"])


def _of_texts(column: Column, values: list[str]) -> Proposal:
    bare = [value.strip() for value in values]
    proper = [text for text in bare if text and text not in NULL_MARKERS]
    if is_code(column.name) or is_label(column.name) or not proper:
        return _as_text(column, values)
    if (texts := Texts(proper)).share(_WITH_A_SIGN) > 0.5:
        return _as_text(column, values, "these look like amounts with a sign such as $ or %; export plain numbers")
    if (negative := texts.share(_OWN_MINUS)) > 1 - NEARLY_ALL and negative + texts.share("[0-9][0-9., ]*") > NEARLY_ALL:
        return _as_text(column, values, "some look like negative amounts, as 5- or (5); export them as -5")
    readings = _readings(column, texts)
    best = max((share for _, share in readings), default=0)
    if best <= 0.5:
        has_odd_codes = column.untyped and texts.share(WHOLE) > NEARLY_ALL and 0 < share_of_codes(texts) <= _RARE
        return _as_text(column, values, _ODD_CODES) if has_odd_codes else _as_text(column, values)
    if bare != values:
        readings = [(keys | {"trim": True}, share) for keys, share in readings]
    keys, *others = (keys for keys, share in readings if share == best)
    if others and keys["type"] != "integer":
        return _as_text(column, values, _which_of([keys, *others]))
    if may_be_versions(column.name, texts, keys):
        return _as_text(column, values, f"these may be versions, and so are text; if they are not, use {flow(keys)}")
    markers, read = len(bare) - len(proper), best * len(proper) / len(bare)
    as_null = "list the marker in files.null_values" if column.untyped else "have the producer send null"
    if best < NEARLY_ALL:
        return _as_text(column, values, f"{read:.0%} of the values fit {flow(keys)}; use that if the others are wrong")
    if read < NEARLY_ALL:
        doubt = f"some values look like a marker for null; {as_null}, and use {flow(keys | {'nullable': True})}"
        return _as_text(column, values, doubt)
    found = _with_doubts(column, keys, texts)
    if markers:
        found.doubts.append(f"a few values look like a marker for null; if so, {as_null}, and add `nullable: true`")
    if best < 1:
        found.doubts.append("a few values are not of this type, and are rejected; if they are valid, use string")
    for rival in (rival for rival, share in readings if 1 - _RARE <= share < best):
        if keys["type"] != "integer" and texts.share_read_differently(keys, rival) > 0.5:
            found.doubts.append(f"only a few values rule out {flow(rival)}; use that if those few are wrong")
    return found


def _readings(column: Column, texts: Texts) -> list[tuple[Keys, float]]:
    """For each meaning, the plainest of the forms that read the most, with the share that it reads."""
    forms = spellings(texts, untyped=column.untyped)
    if is_version(column.name):  # 1.10 is not 1.1, and 2026-01-31 may become 2026-01-31.beta
        forms = (keys for keys in forms if keys["type"] == "integer")
    by_meaning: dict[tuple[str, str], tuple[Keys, float]] = {}
    for keys, share in sorted(((keys, texts.share_read(keys)) for keys in forms), key=lambda form: -form[1]):
        by_meaning.setdefault(meaning(keys), (keys, share))
    return list(by_meaning.values())


def _which_of(options: list[Keys]) -> str:
    if "format" not in options[0]:
        what = "which is the decimal separator"
    elif any(keys.get("format", "").startswith("%y") for keys in options):
        what = "whether the year, the day or the month comes first"
    else:
        what = "whether the day or the month comes first"
    return f"cannot tell {what}; use {' or '.join(map(flow, options))}"


def _as_text(column: Column, values: list[str], *doubts: str) -> Proposal:
    found, texts = Proposal({"type": "string"}, list(doubts)), Texts(values)
    if column.untyped and texts.share("(?s) .*") > 0.5:
        found.keys["trim"] = True
        found.doubts.append("its values begin with a space, which `trim` removes; leave that out if it belongs to them")
        if texts.share('(?s) +".*"'):
            found.doubts.append("a quote after a space is text, and stays; export the file without those spaces")
    elif is_code(column.name) and texts.share(r"(?s)\s.*|.*\s"):
        found.doubts.append("some values have spaces around them, which count; add `trim: true` if they should not")
    return found


def _with_doubts(column: Column, keys: Keys, texts: Texts | None = None) -> Proposal:
    found = Proposal(keys, [_CUT] if "precision" in keys else [])
    if "timezone" in keys:
        keys["timezone"] = column.timezone or "UTC"
        if not column.timezone:
            found.doubts.append(_NO_ZONE)
    if not texts:
        return found
    if "%y" in keys.get("format", "") and pc.max(pc.year(texts.read(keys))).as_py() > datetime.now(UTC).year + 10:
        found.doubts.append("a year of two digits is read as 1969 to 2068, so some of these lie far ahead; use string")
    if keys["type"] in _NUMBERS and are_serial_days(column.name, texts.read(keys).drop_null().to_pylist()):
        found.doubts.append(_SERIAL)
    if keys["type"] == "float" and 1 - _RARE <= texts.share(r"-?[0-9]+(\.[0-9]{1,2})?") < 1:
        found.doubts.append(_ODD_FLOATS)
    # pandas turns a column of integers into floats once it has a gap.
    if keys["type"] == "decimal" and column.has_nulls and texts.share(r"-?[0-9]{1,15}\.0") == 1:
        found.keys = {"type": "integer", "loose": True} | ({"trim": True} if "trim" in keys else {})
    return found
