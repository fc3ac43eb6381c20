"""Fields from a JSON Schema. Alternatives that a constant tells apart become variants."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eventgate_ops.authoring.importing.imported import Imported, has_room, inside
from eventgate_ops.authoring.importing.json_fields import read_record
from eventgate_ops.authoring.importing.json_merging import Choice, Merged, Merger
from eventgate_ops.authoring.importing.json_references import Node, root_node
from eventgate_ops.authoring.naming import are_steps


class _Variants(NamedTuple):
    by: str
    choices: dict[str, Choice]
    where: str


def from_json_schema(written: Any, location: str) -> Imported:
    root = root_node(written, location)
    variants = next(_variants([root], ""), None)
    if not variants:
        return read_record(root)
    # Reading the whole record once for each case lets an alternative refine a property that all of them share.
    cases = {value: read_record(root, choice) for value, choice in variants.choices.items()}
    if not all(variants.by in case.fields for case in cases.values()):
        return read_record(root)
    return _together(variants, cases, written.get("title"))


def _merged(nodes: list[Node], where: str) -> Merged:
    """Only a look: what is lost is noted when the fields are read."""
    return Merger(Imported()).merged(nodes, where)


def _variants(nodes: list[Node], where: str) -> Iterator[_Variants]:
    """Those of the record itself, and then of each object that every record has."""
    schema = _merged(nodes, where)
    for _, alternatives in schema.alternatives:
        constants = [dict(_constants([node], where, levels=3)) for node in alternatives]
        declared = schema.keywords.get("discriminator")
        named = inside(where, declared.get("propertyName", "")) if isinstance(declared, dict) else None
        for by in sorted(constants[0] if constants else (), key=lambda path: (path != named, path.count("."))):
            listed = [one.get(by, []) for one in constants]
            choices = {
                value: Choice(where, node) for node, own in zip(alternatives, listed, strict=True) for value in own
            }
            if all(listed) and len(choices) == sum(map(len, listed)):
                yield _Variants(by, choices, where)
    for name, inner in schema.properties.items():
        if name in schema.required and are_steps(name) and where.count(".") < 2:
            yield from _variants(inner, inside(where, name))


def _constants(nodes: list[Node], where: str, *, levels: int) -> Iterator[tuple[str, list[str]]]:
    """The places that hold one of a few texts, with those texts."""
    schema = _merged(nodes, where)
    if schema.values and all(isinstance(value, str) for value in schema.values):
        yield where, schema.values
    for name, inner in schema.properties.items() if levels and has_room(where) else ():
        if are_steps(name):
            yield from _constants(inner, inside(where, name), levels=levels - 1)


def _together(variants: _Variants, cases: dict[str, Imported], title: str | None) -> Imported:
    """A field that is the same in every case is common."""
    readings = list(cases.values())
    is_closed = [case.unknown_fields == "reject" for case in readings]
    imported = Imported(title, unknown_fields="reject" if all(is_closed) else "keep", variants_by=variants.by)
    if any(is_closed) and not all(is_closed):
        imported.note("", "the additionalProperties of some cases; unknown_fields applies to all of them")
    if not all(case.fields[variants.by].get("required", True) for case in readings):
        imported.note(variants.by, "may be absent in the schema, but it is required here, since it chooses the case")
    for name, keys in readings[0].fields.items():
        if name == variants.by:
            imported.fields[name] = {"type": "string"} | ({"path": name} if "path" in keys else {})
        elif all(case.fields.get(name) == keys for case in readings):
            imported.fields[name] = keys
    for value, case in cases.items():
        own = {name: keys for name, keys in case.fields.items() if name not in imported.fields}
        imported.cases[value] = Imported(fields=own, descriptions=case.descriptions)
        imported.descriptions = case.descriptions | imported.descriptions
        for how in case.differences:
            imported.differs(how)
        for where, lost in case.not_carried:
            in_all = all((where, lost) in other.not_carried for other in readings)
            if (where, lost) != (variants.where or "(root)", "discriminator"):
                imported.note(where, lost if in_all else f"{lost} (in the case {value})")
    return imported
