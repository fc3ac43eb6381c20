"""The decoder of one Protobuf message type.

Keys are the names in the .proto file. A field that can be unset and is unset is left out; any other reads as its zero.
A field that the schema does not have is kept as the key `#NUMBER`, so that `unknown_fields` decides on it.
"""

import functools
from collections.abc import Callable
from typing import Any

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from eventgate.formats.payloads.binary.allowance import Allowance
from eventgate.formats.payloads.binary.layout import BASE64, Layout
from eventgate.formats.payloads.binary.protobuf_schema import message_type
from eventgate.formats.payloads.binary.protobuf_values import KINDS, WELL_KNOWN
from eventgate.formats.payloads.binary.values import Convert, double_value, float_value


class ProtobufDecoder:
    def __init__(self, descriptors: bytes, name: str | None) -> None:
        self.type = message_type(descriptors, name)
        self._class, self._allowance = message_factory.GetMessageClass(self.type), Allowance()
        self._readers: dict[Descriptor, Callable[[Message], Any]] = {}
        self._members: dict[Descriptor, dict[str, Layout]] = {}
        self._read = self._reader(self.type)
        self.layout = Layout(members=self._members_of(self.type))

    def from_binary(self, payload: bytes) -> Any:
        try:
            return self._value(self._class.FromString(payload), len(payload))
        except DecodeError as error:
            raise ValueError("not a message of this type") from error

    def from_json(self, payload: bytes, parsed: Any) -> Any:
        if type(parsed) is not dict:
            raise ValueError("a message is an object")
        try:
            message = json_format.Parse(payload, self._class(), descriptor_pool=self.type.file.pool)
        except json_format.Error as error:
            raise ValueError("not a message of this type") from error
        return self._value(message, len(payload))

    def _value(self, message: Message, size: int) -> Any:
        if not message.IsInitialized():
            raise ValueError("a required field is missing")
        self._allowance.renew(size)
        return self._read(message)

    def _reader(self, type_: Descriptor) -> Callable[[Message], Any]:
        if type_ in self._readers:
            return self._readers[type_]
        zeros: dict[str, Any] = {}
        fields: dict[FieldDescriptor, tuple[str, Convert | None]] = {}
        spend, well_known = self._allowance.spend, WELL_KNOWN.get(type_.full_name)

        def read(message: Message) -> Any:
            spend(len(zeros))
            value = zeros.copy()
            for field, item in message.ListFields():
                name, convert = fields[field]
                value[name] = convert(item) if convert else item
            if len(unknown := UnknownFieldSet(message)):
                # One that the type has is here only if it was sent as another type, and would read as its zero.
                if well_known or any(one.field_number in type_.fields_by_number for one in unknown):
                    raise ValueError("a field does not fit its type")
                value |= _unknown(unknown)
            return well_known(value) if well_known else value

        self._readers[type_] = read  # before its fields, which may lead back to it
        fields.update({field: (field.name, self._converter(field)) for field in type_.fields})
        for extension in type_.file.pool.FindAllExtensions(type_):
            fields[extension] = (f"[{extension.full_name}]", self._converter(extension))
        zeros.update({field.name: _zero(field) for field in type_.fields if not field.has_presence})
        return read

    def _converter(self, field: FieldDescriptor) -> Convert | None:
        if is_map(field):
            convert = self._of_one(field.message_type.fields_by_name["value"])
            # The runtime's order differs from process to process.
            return lambda items: {_key(key): convert(items[key]) if convert else items[key] for key in sorted(items)}
        one = self._of_one(field)
        if field.is_repeated:
            return (lambda items: list(map(one, items))) if one else list
        return one

    def _of_one(self, field: FieldDescriptor) -> Convert | None:
        if field.message_type:
            return self._reader(field.message_type)
        if field.enum_type:
            names = _names(field)
            return lambda number: names.get(number, number)
        if field.type == FieldDescriptor.TYPE_STRING:
            return None if _is_proto3(field.file) else _text
        return _SCALARS.get(field.type)

    def _members_of(self, type_: Descriptor) -> dict[str, Layout]:
        if type_ not in self._members:
            members = self._members[type_] = {}
            members.update({field.name: self._layout(field) for field in type_.fields})
        return self._members[type_]

    def _layout(self, field: FieldDescriptor) -> Layout:
        inner = None if is_map(field) else field.message_type
        return Layout(
            kind=KINDS.get(inner.full_name) if inner else None,
            members=self._members_of(inner) if inner and inner.full_name not in WELL_KNOWN else {},
            optional=field.has_presence,
            zero=None if field.has_presence else _zero(field),
            limits=_limits(field),
        )


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _zero(field: FieldDescriptor) -> Any:
    if field.is_repeated:
        return {} if is_map(field) else []
    if field.enum_type:
        return _names(field)[field.default_value]
    return "" if field.type == FieldDescriptor.TYPE_BYTES else field.default_value


def _limits(field: FieldDescriptor) -> dict[str, Any]:
    if field.enum_type:
        return {"one_of": list(field.enum_type.values_by_name)}
    if field.cpp_type in (FieldDescriptor.CPPTYPE_INT32, FieldDescriptor.CPPTYPE_UINT32):
        return {"max": 2**31 - 1}
    return {"pattern": BASE64} if field.type == FieldDescriptor.TYPE_BYTES else {}


def _names(field: FieldDescriptor) -> dict[int, str | None]:
    """Of two names for a number, the first."""
    if field.enum_type.full_name == "google.protobuf.NullValue":
        return {0: None}
    return {value.number: value.name for value in reversed(list(field.enum_type.values))}


def _key(key: Any) -> str:
    return str(key).lower() if type(key) in (bool, int) else _text(key)


@functools.lru_cache(maxsize=64)
def _is_proto3(file: FileDescriptor) -> bool:
    return FileDescriptorProto.FromString(file.serialized_pb).syntax == "proto3"


def _text(value: str | bytes) -> str:
    """In proto2, the runtime hands over text that is not UTF-8 as bytes."""
    return value if isinstance(value, str) else value.decode()


def _unknown(fields: UnknownFieldSet) -> dict[str, list[Any]]:
    """Each as the wire has it: a number, bytes, or a group's fields."""
    found: dict[str, list[Any]] = {}
    for field in fields:
        data = field.data if isinstance(field.data, int | bytes) else _unknown(field.data)
        found.setdefault(f"#{field.field_number}", []).append(data)
    return found


_SCALARS: dict[int, Convert] = {
    FieldDescriptor.TYPE_DOUBLE: double_value,
    FieldDescriptor.TYPE_FLOAT: float_value,
}
