"""The keys of one field in a contract file, as written."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]
Code = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$(?!\n)")]


class Keys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults are left out of the contract's hash, so that a key added in a later release does not change it."""


class FieldSpec(Keys, frozen=True, kw_only=True):
    """One value of a record."""

    type: str
    required: bool = True
    nullable: bool = False
    pattern: Text | None = None
    one_of: Annotated[list[Any], Meta(min_length=1)] | None = None
    min: Any = None
    max: Any = None
    max_length: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None
    column: Text | None = None
    path: Text | Annotated[list[Text], Meta(min_length=1, max_length=8)] | None = None
    attribute: Text | None = None
    compare: bool = True
    sensitive: bool = False
    protect: Literal["hash", "drop"] | None = None
    reason: Code | None = None
    owner: Text | None = None
    scale: Annotated[int, Meta(ge=0, le=38)] | None = None
    digits: Annotated[int, Meta(ge=1, le=38)] | None = None
    numbers: bool = False
    loose: bool = False
    precision: Literal["truncate"] | None = None
    format: Text | Annotated[list[Text], Meta(min_length=1)] | None = None
    timezone: Text | None = None
    decimal_separator: Literal[".", ","] = "."
    thousands_separator: Literal[".", ",", " ", "'", "_", "\u00a0", "\u202f"] | None = None
    trim: bool = False
    case: Literal["upper", "lower"] | None = None
    items: "str | FieldSpec | None" = None
    fields: "dict[str, FieldSpec] | None" = None


def as_list(value: str | list[str] | None) -> list[str]:
    """Several keys take one name or a list of them."""
    return [value] if isinstance(value, str) else value or []
