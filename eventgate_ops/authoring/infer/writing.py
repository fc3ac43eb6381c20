"""A draft's text, with a CHECK comment for each doubt."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from eventgate_ops.authoring.contract_yaml import Keys, Place, contract_yaml
from eventgate_ops.authoring.infer.fields import Drafted
from eventgate_ops.authoring.infer.outline import Outline
from eventgate_ops.authoring.infer.variants import likely_types
from eventgate_ops.authoring.naming import name_columns_and_views

_WIDE = 100
"""More fields than a person will read."""
_FEW_RECORDS = 5


@dataclass
class Written:
    contract: Keys
    comments: dict[Place, list[str]] = field(default_factory=lambda: defaultdict(list))
    doubts: list[tuple[str, str]] = field(default_factory=list)

    def doubt(self, place: Place, message: str) -> None:
        """The empty place stands for the sample as a whole."""
        self.comments[place].append(f"CHECK: {message}")
        self.doubts.append((".".join(place) or "sample", message))

    @property
    def text(self) -> str:
        return contract_yaml(self.contract, self.comments)


def write_outline(outline: Outline, name: str, files: Keys) -> Written:
    contract = {"name": name, "version": 1, "identity": [one.name for one in outline.identity.fields]}
    written = Written(contract | ({"entity": outline.entity} if outline.entity else {}))
    contract, comments = written.contract, written.comments
    comments["identity",].append("owner: the-producing-team  # who is asked to fix a rejected record")
    if outline.identity.is_sure:
        comments["identity",].append(outline.identity.comment)
    else:
        written.doubt(("identity",), outline.identity.comment)
    comments["unknown_fields",].append("New keys are stored in _extra; `reject` holds such records instead.")
    contract |= {"unknown_fields": "keep"} | ({"files": files} if files else {})
    if advice := _advice_on_width(outline):
        written.doubt(("fields",), advice)
    contract["fields"] = _fields(outline.fields, ("fields",), written)
    if outline.event_time:
        contract["event_time"] = outline.event_time.field.name
        if outline.event_time.doubt:
            written.doubt(("event_time",), outline.event_time.doubt)
    if outline.by:
        contract["variants"] = {"by": outline.by.name, "other": "reject", "cases": _cases(outline, written)}
        comments["variants", "other"].append("Another type is held until it has a case; `keep` accepts it instead.")
    name_columns_and_views(contract, reserved_prefix="source")
    return written


def _fields(fields: list[Drafted], parent: Place, written: Written) -> Keys:
    keys = {}
    for one in fields:
        for doubt in one.doubts:
            written.doubt((*parent, one.name), doubt)
        members = _fields(one.members, (*parent, one.name, "fields"), written)
        keys[one.name] = one.keys | ({"fields": members} if members else {})
    return keys


def _cases(outline: Outline, written: Written) -> Keys:
    cases = {}
    for value, case in outline.cases.items():
        place = ("variants", "cases", value)
        if case.fields and case.records < _FEW_RECORDS:
            count = f"{case.records} record{'s' * (case.records > 1)}"
            written.doubt(place, f"drafted from only {count}; others may lack a field that is required here")
        cases[value] = {"fields": _fields(case.fields, (*place, "fields"), written)} if case.fields else {}
    return cases


def _advice_on_width(outline: Outline) -> str | None:
    fields = [*outline.fields, *(one for case in outline.cases.values() for one in case.fields)]
    depths = list(_depths(fields, 0))
    if len(depths) <= _WIDE or max(depths) == 1:
        return None
    depth = max((n for n in range(1, max(depths)) if _width(fields, n) <= _WIDE), default=1)
    advice = f"{len(depths):,} fields are many to keep up; --depth {depth} keeps deeper objects as json"
    by = next(iter(likely_types(outline.fields)), "FIELD")
    return advice if outline.by else f"{advice}, and --by {by} gives each type of event its own fields"


def _depths(fields: list[Drafted], above: int) -> Iterator[int]:
    for one in fields:
        yield above + len(one.path)
        yield from _depths(one.members, above + len(one.path))


def _width(fields: list[Drafted], depth: int) -> int:
    """About how many fields a draft of this depth has."""
    members = sum(_width(one.members, depth - len(one.path)) for one in fields if len(one.path) < depth)
    return len({one.path[:depth] for one in fields}) + members
