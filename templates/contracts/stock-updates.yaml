# yaml-language-server: $schema=../contract.schema.json
# A feed of updates from Pub/Sub. An event never changes, so the sequence number is part of the identity.
name: stock_updates
version: 1
owner: warehouse-team
identity: [sku, sequence]
unknown_fields: keep
on_invalid_peer: accept    # a broken copy of an update does not hold back a good one

fields:
  # Read from message attributes, so the event is known even if its payload cannot be parsed.
  sku:        {type: string, attribute: sku}
  sequence:   {type: integer, attribute: sequence, min: 1}
  on_hand:    {type: integer, min: 0}
  reserved:   {type: integer, min: 0}
  counted_at: {type: timestamp, format: epoch_ms}

event_time: counted_at
cluster_by: [sku]
keep_evidence: 90d

rules:
  - {name: overbooked, reject_if: reserved > on_hand, message: More is reserved than is on hand}

examples:
  - name: an update
    attributes: {sku: A1, sequence: '12'}
    record: {on_hand: 5, reserved: 2, counted_at: 1769853600000}
    expect: accepted
  - name: a payload that was cut off
    attributes: {sku: A1, sequence: '13'}
    record: '{"on_hand": 5, "res'
    expect: rejected
    reasons: [payload-syntax]
