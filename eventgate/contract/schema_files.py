"""The Avro or Protobuf schemas that a contract's `payload` names, as they are kept among its `includes`."""

import base64
from collections.abc import Mapping
from typing import NamedTuple

from eventgate.contract.spec import PayloadSpec

ANY_REVISION = ""
"""Stands for the revision id where a contract names one file for all of them."""
_IMPORT, _COMPILED = "#import:", "#descriptors"


class SchemaFile(NamedTuple):
    text: str
    """As written, or a descriptor set in Base64."""
    imports: tuple[tuple[str, str], ...] = ()
    """The name and text of each file that a .proto imports from beside it."""
    descriptors: bytes = b""
    """For Protobuf, a FileDescriptorSet with all imports, so that whoever decodes needs no compiler."""

    def as_includes(self, name: str) -> dict[str, str]:
        compiled = {name + _COMPILED: base64.b64encode(self.descriptors).decode()} if self.descriptors else {}
        return {name: self.text} | {name + _IMPORT + other: text for other, text in self.imports} | compiled

    @classmethod
    def from_includes(cls, name: str, includes: Mapping[str, str]) -> "SchemaFile":
        prefix = name + _IMPORT
        imports = sorted((key.removeprefix(prefix), text) for key, text in includes.items() if key.startswith(prefix))
        return cls(includes[name], tuple(imports), base64.b64decode(includes.get(name + _COMPILED, "")))


def file_names(payload: PayloadSpec) -> dict[str, str]:
    """By revision id."""
    return {ANY_REVISION: payload.schema} if isinstance(payload.schema, str) else payload.schema


def payload_meaning(payload: PayloadSpec, schemas: Mapping[str, SchemaFile]) -> dict[str, object]:
    """What enters the hash: the texts, and neither the files' names nor what some compiler made of them."""
    texts = {revision: [file.text, dict(file.imports)] for revision, file in schemas.items()}
    return {"format": payload.format, "message": payload.message, "schema": texts}
