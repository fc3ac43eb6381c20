"""Drafts the fields of sampled objects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from eventgate_ops.authoring.contract_yaml import Keys
from eventgate_ops.authoring.infer.personal import mark_if_personal
from eventgate_ops.authoring.infer.types import Column, propose
from eventgate_ops.authoring.naming import are_steps, unlike

Path = tuple[str, ...]

_MAX_MEMBERS = 100
"""An object with more keys than this is a map, not a structure."""
_ABSENT = object()


@dataclass(eq=False)
class Drafted:
    name: str
    path: Path
    keys: Keys
    values: list[Any]
    """One for each sampled object; None where it has none."""
    doubts: list[str] = field(default_factory=list)
    members: "list[Drafted]" = field(default_factory=list)

    @property
    def can_be_key(self) -> bool:
        """A field under the empty key cannot be referred to."""
        is_exact = self.keys["type"] in ("string", "integer", "date", "timestamp") or self.keys.get("scale") == 0
        return is_exact and "precision" not in self.keys and bool(self.name)

    def require(self) -> None:
        self.keys = {key: value for key, value in self.keys.items() if key not in ("required", "nullable")}


@dataclass(frozen=True)
class Drafter:
    untyped: bool
    timezone: str | None
    depth: int
    """How many keys may lead to a field. An object that lies there is `json`."""
    shape: Any = None
    """The declared types, if the file has them."""
    skipped: frozenset[Path] = frozenset()
    """Places that the caller drafts itself."""

    def fields(self, objects: list[Any]) -> list[Drafted]:
        leaves = self._leaves(objects, ())
        return [self.field(".".join(path), objects, path) for path in leaves if path not in self.skipped]

    def field(self, name: str, objects: list[Any], *paths: Path) -> Drafted:
        """It reads the first of the paths that has a value."""
        found, *others = ([_at(one, path) for one in objects] for path in paths)
        found = list(map(_first_given, zip(found, *others, strict=True))) if others else found
        values = [None if value is _ABSENT else value for value in found]
        given, declared = [value for value in values if value is not None], value_at(self.shape, paths[0])
        proposal = propose(Column(name, self.untyped, self.timezone, len(given) < len(values)), given, declared)
        one = Drafted(name, paths[0], proposal.keys, values, proposal.doubts)
        if given and all(isinstance(value, list) for value in given):
            self._as_array(one, [element for value in given for element in value], declared and declared[0])
        mark_if_personal(name, one.keys, given, one.doubts)
        if len(given) < len(values):
            one.keys |= {"required": False} if _ABSENT in found else {"nullable": True}
        if paths != ((name,),):
            one.keys["path"] = [".".join(path) for path in paths] if len(paths) > 1 else ".".join(paths[0])
        return one

    def _leaves(self, objects: list[Any], path: Path) -> Iterator[Path]:
        for key in keys_of(objects):
            given = [one[key] for one in objects if isinstance(one, dict) and one.get(key) is not None]
            if len(path) + 1 < self.depth and _are_structures(given) and are_steps(key, *keys_of(given)):
                yield from self._leaves(given, (*path, key))
            else:
                yield (*path, key)

    def _as_array(self, one: Drafted, elements: list[Any], declared: Any) -> None:
        """Lists that hold nulls or lists stay `json`, since a stored array can hold neither."""
        if _are_structures(elements):
            if len(one.path) < self.depth:
                inner = Drafter(False, self.timezone, self.depth - len(one.path), declared)
                one.keys, one.members = {"type": "array"}, inner.fields(elements)
                separate_names(one.members)
        elif elements and not any(element is None or isinstance(element, list | dict) for element in elements):
            item = propose(Column(one.name, False, self.timezone), elements, declared)
            one.keys = {"type": "array", "items": item.keys if len(item.keys) > 1 else item.keys["type"]}
            one.doubts = item.doubts


def separate_names(common: list[Drafted], cases: Iterable[list[Drafted]] = ()) -> None:
    """A field without a `path` is found by its name, so it is the others that yield."""
    cases = list(cases)
    taken = {one.name for fields in (common, *cases) for one in fields if "path" not in one.keys}
    for fields in (common, *cases):
        names = taken if fields is common else set(taken)
        for one in fields:
            if "path" in one.keys:
                one.name = unlike(one.name, names)
                names.add(one.name)


def value_at(value: Any, path: Path) -> Any:
    found = _at(value, path)
    return None if found is _ABSENT else found


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _first_given(values: Sequence[Any]) -> Any:
    return next((value for value in values if value is not None and value is not _ABSENT), values[0])


def keys_of(objects: list[Any]) -> list[str]:
    return list(dict.fromkeys(key for one in objects if isinstance(one, dict) for key in one))


def _are_structures(values: list[Any]) -> bool:
    return all(isinstance(value, dict) for value in values) and 0 < len(keys_of(values)) <= _MAX_MEMBERS
