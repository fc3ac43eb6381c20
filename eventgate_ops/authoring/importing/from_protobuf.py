"""Fields from a Protobuf message. Decoding holds a message to the schema, so only what a column cannot say is lost."""

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from eventgate.formats.payloads.binary.protobuf_schema import message_type
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.importing.imported import Fields, Imported, has_room, inside, nested, optional

_BY_CPP_TYPE: dict[int, Keys] = {
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer"},
    FieldDescriptor.CPPTYPE_INT64: {"type": "integer"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "decimal", "scale": 0, "digits": 20, "numbers": True},  # past an INT64
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "float"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "float"},
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
}
_WELL_KNOWN: dict[str, tuple[Keys, str | None]] = {
    "google.protobuf.Timestamp": ({"type": "timestamp"}, None),
    "google.protobuf.Duration": ({"type": "string"}, "a Duration is taken as a string, such as 1.500s"),
    "google.protobuf.FieldMask": ({"type": "string"}, None),
    "google.protobuf.Struct": ({"type": "json"}, None),
    "google.protobuf.Value": ({"type": "json"}, None),
    "google.protobuf.ListValue": ({"type": "json"}, None),
    "google.protobuf.Any": ({"type": "json"}, "an Any is taken as json, and what it holds is not decoded"),
    "google.type.Date": ({"type": "date"}, None),
    "google.type.Decimal": ({"type": "decimal", "scale": 9}, "a Decimal states no scale; replace 9 with its own"),
}
"""Each with what is lost."""


def from_protobuf(descriptors: bytes, message: str | None) -> Imported:
    """Without `message`, the one of the file's messages that no other holds."""
    root = message_type(descriptors, message or _outermost(descriptors))
    imported = Imported(root.name, other_keys={"payload": {"format": "protobuf", "message": root.full_name}})
    imported.fields = _Reader(imported).members(root, "", ())
    return imported


def _outermost(descriptors: bytes) -> str | None:
    """None for a damaged descriptor set, which is refused when its message is looked for."""
    try:
        file = FileDescriptorSet.FromString(descriptors).file[-1]
    except (DecodeError, IndexError):
        return None
    own = {f"{file.package}.{one.name}".lstrip("."): one for one in file.message_type}
    held: set[str] = set()
    for name, message in own.items():
        parts = [message]
        for part in parts:
            parts += part.nested_type
            held |= {field.type_name.lstrip(".") for field in part.field} - {name}
    outermost = [name for name in own if name not in held]
    if not own:
        raise InvalidInput("it defines no message; give the file that defines the event")
    if len(outermost) != 1:
        raise InvalidInput(f"it has {len(own)} messages; give --message, one of {', '.join(own)}")
    return outermost[0]


class _Reader:
    def __init__(self, imported: Imported) -> None:
        self.imported = imported

    def members(self, message: Descriptor, where: str, above: tuple[Descriptor, ...]) -> Fields:
        """`above` are the messages that hold this one."""
        self._note_options(message.GetOptions(), where)
        if message.extension_ranges:
            self.imported.note(where, "extensions; they are kept in _extra")
        fields: Fields = {}
        for field in message.fields:
            place = inside(where, field.name)
            self._note_options(field.GetOptions(), place)
            found = self._member(field, place, (*above, message))
            if not (field.has_presence or field.is_repeated):
                self.imported.differs(
                    "a scalar that is not `optional` reads as its zero if unset, and is never missing"
                )
            masked = {"sensitive": True} if field.GetOptions().debug_redact else {}
            may_be_unset = field.has_presence and not field.is_required
            fields |= {name: (optional(keys) if may_be_unset else keys) | masked for name, keys in found.items()}
        return fields

    def _member(self, field: FieldDescriptor, where: str, above: tuple[Descriptor, ...]) -> Fields:
        inner = field.message_type
        is_structure = bool(inner and inner.fields and not _is_value(inner) and inner not in above and has_room(where))
        if inner and inner.GetOptions().map_entry:
            self.imported.note(where, "a map is taken as json")
            return {field.name: {"type": "json"}}
        if is_structure and not field.is_repeated:
            return nested(field.name, self.members(inner, where, above))
        self.imported.count_field()
        if is_structure:
            return {field.name: {"type": "array", "fields": self.members(inner, where + "[]", above)}}
        keys = self._value(field, where)
        # A Value may be null, which no element of an array can.
        is_array = field.is_repeated and keys["type"] != "json"
        return {field.name: {"type": "array", "items": keys} if is_array else keys}

    def _value(self, field: FieldDescriptor, where: str) -> Keys:
        if inner := field.message_type:
            if _is_wrapper(inner):
                return self._value(inner.fields[0], where)
            otherwise = {"type": "json"}, "a message that is empty, too deep or inside itself is taken as json"
            keys, lost = _WELL_KNOWN.get(inner.full_name, otherwise)
            if lost:
                self.imported.note(where, lost)
            if keys["type"] == "timestamp":
                self.imported.differs("a timestamp that is finer than a microsecond is rejected")
            return dict(keys)
        if field.enum_type:
            self.imported.differs("a number that its enum does not list is rejected")
            return {"type": "string", "one_of": list(field.enum_type.values_by_name)}
        if field.type == FieldDescriptor.TYPE_BYTES:
            self.imported.note(where, "bytes are taken as a string, in Base64")
        if _BY_CPP_TYPE[field.cpp_type]["type"] == "float":
            self.imported.differs("NaN and the infinities are rejected")
        return dict(_BY_CPP_TYPE[field.cpp_type])

    def _note_options(self, options: Message, where: str) -> None:
        """Rules such as protovalidate's are options that the schema itself defines."""
        if len(UnknownFieldSet(options)) or any(field.is_extension for field, _ in options.ListFields()):
            self.imported.note(where, "its custom options; write any rule among them as a limit or a rule")


def _is_value(message: Descriptor) -> bool:
    return message.full_name in _WELL_KNOWN or _is_wrapper(message)


def _is_wrapper(message: Descriptor) -> bool:
    return bool(message.file.name == "google/protobuf/wrappers.proto")
