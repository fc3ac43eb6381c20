"""Follows a JSON Schema's `$ref`: inside its file, and to files beside it. Nothing is fetched."""

import os
import posixpath
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from eventgate.support import locations
from eventgate.support.errors import InvalidInput
from eventgate_ops.authoring.importing.documents import read_document

if TYPE_CHECKING:
    from referencing._core import Resolver


class NotFollowed(Exception):
    """Says why a reference leads nowhere."""


@dataclass(frozen=True)
class Node:
    """A schema as it is written, with what its references are relative to."""

    written: Any
    location: str
    dialect: Specification[Any]
    resolver: "Resolver[Any]"
    address: str
    """The `$id` of its file."""
    files: dict[str, Any]
    """Each file is read once, so that a schema which is met again is the same object."""
    ancestors: frozenset[int] = frozenset()

    def child(self, written: Any) -> "Node":
        resolver = self.resolver.in_subresource(self.dialect.create_resource(written))
        return replace(self, written=written, resolver=resolver, ancestors=self.ancestors | {id(self.written)})

    def follow(self, reference: str) -> "Node":
        target = self._within(reference) or self._beside(reference)
        ancestors = self.ancestors | {id(self.written)}
        if isinstance(target.written, dict) and id(target.written) in ancestors:
            raise NotFollowed("it leads back to a schema that holds it")
        return replace(target, ancestors=ancestors)

    def _within(self, reference: str) -> "Node | None":
        try:
            found = self.resolver.lookup(reference)
        except Unresolvable:
            return None
        return replace(self, written=found.contents, resolver=found.resolver)

    def _beside(self, reference: str) -> "Node":
        wanted, own = urlsplit(reference), urlsplit(self.address)
        name = unquote(wanted.path)
        if wanted.scheme or wanted.netloc or name.startswith("/"):
            # Schemas that are published together lie on disk as they do on their site.
            if not own.netloc or wanted.netloc not in ("", own.netloc) or not name.startswith("/"):
                raise NotFollowed("only files beside the schema are read; save it there, and give its name")
            name = posixpath.relpath(name, posixpath.dirname(unquote(own.path)) or "/")
        root = self._file(name) if name else None
        if target := root and root._within(f"#{wanted.fragment}"):
            return target
        raise NotFollowed("there is no such part")

    def _file(self, name: str) -> "Node":
        scheme, mark, path = (
            self.location.partition("://") if locations.is_remote(self.location) else ("", "", self.location)
        )
        location = scheme + mark + posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        if not locations.is_remote(location) and not os.path.isfile(location):
            raise NotFollowed(f"there is no file {location}")
        try:
            if (key := locations.resolved(location)) not in self.files:
                self.files[key] = read_document(location)
        except InvalidInput as error:
            raise NotFollowed(str(error)) from error
        return _root(self.files[key], location, self.dialect, self.files)


def root_node(written: Any, location: str) -> Node:
    return _root(written, location, DRAFT202012, {locations.resolved(location): written})


def _root(written: Any, location: str, default: Specification[Any], files: dict[str, Any]) -> Node:
    if not isinstance(written, dict | bool):
        raise NotFollowed(f"{location} is not a JSON Schema")
    dialect = specification_with(written.get("$schema", ""), default) if isinstance(written, dict) else default
    resource = dialect.create_resource(written)
    return Node(written, location, dialect, Registry().resolver_with_root(resource), resource.id() or "", files)
