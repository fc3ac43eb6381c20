"""Drafts the fields that a file has only in the `name=value` folders of its path."""

import json
from collections.abc import Sequence
from dataclasses import replace

from eventgate.formats.files import Sample
from eventgate.formats.files.held_names import held_names
from eventgate.formats.files.partitions import folder_values
from eventgate_ops.authoring.infer.fields import Drafted, Drafter


def partition_fields(sample: Sample, locations: Sequence[str], timezone: str | None) -> tuple[list[Drafted], Sample]:
    """From the paths of all files, the sampled one first. Also the sample, as a run would read it."""
    folders = [{name: value or None for name, value in folder_values(location)} for location in locations]
    held = {name.strip().casefold() for name in held_names(sample.file)} if folders[0] else set()
    values = {name: value for name, value in folders[0].items() if name.casefold() not in held}
    fields = [Drafter(True, timezone, depth=1).field(name, folders, (name,)) for name in values]
    settings = json.loads(sample.read_as or "{}") | {"partitions": values}
    return fields, replace(sample, read_as=json.dumps(settings)) if values else sample
