"""The keys of a contract file, as written. The JSON Schema for editors is generated from these."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from eventgate.fields.spec import Code, FieldSpec, Keys, Text

MAX_CASES = 500
CONTRACTS_CACHED = 2 * MAX_CASES
"""For what is worked out once for each contract. Each case counts as one."""

Stage = Literal["CONTRACT", "REJECTION_RULE", "RELATIONSHIP_CONSTRAINT", "IDENTITY"]


class RuleSpec(Keys, frozen=True, kw_only=True):
    """A check over several fields (`reject_if`), or against a lookup (`field` and `must_exist_in`)."""

    name: Code
    reject_if: Text | None = None
    field: Text | None = None
    must_exist_in: Text | None = None
    severity: Literal["reject", "warn"] = "reject"
    stage: Stage | None = None
    message: Annotated[str, Meta(min_length=1, max_length=500)] | None = None
    owner: Text | None = None


class LookupSpec(Keys, frozen=True, kw_only=True):
    """Reference data, from a file or a BigQuery table."""

    file: Text | None = None
    table: Text | None = None
    refresh: Text = "15m"


class TotalsSpec(Keys, frozen=True, kw_only=True):
    """What reports and reconciliation add up."""

    sum: Text
    by: Text | list[Text] = []
    timezone: Text = "UTC"
    final_after: Text | None = None


class CaseSpec(Keys, frozen=True, kw_only=True):
    """What one type of event has, beside the common fields and rules."""

    owner: Text | None = None
    description: str | None = None
    view: Text | None = None
    fields: dict[str, FieldSpec] = {}
    rules: list[RuleSpec] = []


class VariantsSpec(Keys, frozen=True, kw_only=True):
    """Several types of event in one feed, told apart by the value of one field."""

    by: Text
    other: Literal["reject", "keep"] = "reject"
    cases: Annotated[dict[str, CaseSpec | None], Meta(min_length=1, max_length=MAX_CASES)]


class EntitySpec(Keys, frozen=True, kw_only=True):
    """What a feed of updates is about, for the view `latest`."""

    key: Text | Annotated[list[Text], Meta(min_length=1)]
    order_by: Text | Annotated[list[Text], Meta(min_length=1)]
    deleted_if: Text | None = None


class FilesSpec(Keys, frozen=True, kw_only=True):
    """How this producer's files are written."""

    encoding: Text = "utf-8"
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    quote: Text = '"'
    escape: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    columns: Annotated[list[str], Meta(min_length=1)] | None = None
    partitions: list[Text] = []
    null_values: list[str] | None = None
    records_at: Text | None = None

    @property
    def nulls(self) -> list[str]:
        return [""] if self.null_values is None else self.null_values


class PayloadSpec(Keys, frozen=True, kw_only=True):
    """How messages are encoded, if not as JSON. `schema` is a file, or a file for each of Pub/Sub's revision ids."""

    format: Literal["avro", "protobuf"]
    schema: Text | Annotated[dict[Text, Text], Meta(min_length=1)]
    message: Text | None = None


class ExpectSpec(Keys, frozen=True, kw_only=True):
    """What `health` expects of the feed. `min_records` and `max_rejected` are over the last `per`."""

    fresh_within: Text | None = None
    min_records: Annotated[int, Meta(ge=0)] | None = None
    max_rejected: Text | int | None = None
    per: Text = "1h"


class ExampleSpec(Keys, frozen=True, kw_only=True):
    """A record with its expected verdict, for `contract test`."""

    name: Text | None = None
    record: dict[str, Any] | str
    attributes: dict[str, str] = {}
    received_at: Text | None = None
    alongside: list[dict[str, Any] | str] = []
    expect: Literal["accepted", "duplicate", "rejected"]
    reasons: list[Code] | None = None
    warnings: list[Code] | None = None


class ContractSpec(Keys, frozen=True, kw_only=True):
    """An eventgate contract."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$(?!\n)")]
    version: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    owner: Text | None = None
    description: str | None = None
    identity: Text | Annotated[list[Text], Meta(min_length=1)]
    fields: Annotated[dict[str, FieldSpec], Meta(min_length=1)]
    variants: VariantsSpec | None = None
    entity: EntitySpec | None = None
    on_invalid_peer: Literal["hold", "accept"] = "hold"
    unknown_fields: Literal["reject", "keep", "drop"] = "reject"
    secret: Text | None = None
    max_bytes: Annotated[int, Meta(ge=2, le=64 << 20)] = 1 << 20
    event_time: Text | None = None
    totals: TotalsSpec | None = None
    approver: Text | None = None
    resolve_within: Text | None = None
    cluster_by: Annotated[list[Text], Meta(max_length=4)] = []
    keep_evidence: Text | None = None
    expect: ExpectSpec | None = None
    rules: list[RuleSpec] = []
    lookups: dict[str, LookupSpec] = {}
    macros: dict[str, str | list[str]] = {}
    files: FilesSpec = FilesSpec()
    payload: PayloadSpec | None = None
    consumers: dict[str, str | list[str]] = {}
    examples: list[ExampleSpec] = []
