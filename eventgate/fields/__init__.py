"""The types of a contract's fields. All that a type is lies in its class; the rest of the code asks the field.

Commands such as `status` need a type's facts but not Arrow, which is slow to import. So the methods that work on
columns import it themselves.
"""

from eventgate.fields.base import Field, places_of
from eventgate.fields.nested import ArrayField, JsonField
from eventgate.fields.numbers import DecimalField, FloatField, IntegerField, MinorUnitsField
from eventgate.fields.plain import BooleanField, StringField
from eventgate.fields.times import DateField, TimestampField

__all__ = ["FIELD_TYPES", "Field", "places_of"]

FIELD_TYPES: dict[str, type[Field]] = {
    kind.type: kind
    for kind in (
        ArrayField,
        BooleanField,
        DateField,
        DecimalField,
        FloatField,
        IntegerField,
        JsonField,
        MinorUnitsField,
        StringField,
        TimestampField,
    )
}
