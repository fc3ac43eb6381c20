# yaml-language-server: $schema=../contract.schema.json
# A table's change feed, in Debezium's envelope without its schema. The view `latest` is the table as it is now.
# Try it: eventgate contract test templates/contracts/customer-changes.yaml
name: customer_changes
version: 1
owner: crm
identity: [id, lsn]        # each change is an event
unknown_fields: keep       # a new column of the table is stored in _extra
entity:
  key: [id]                # which customer it is about
  order_by: [lsn]          # the source's own order; never the time of arrival
  deleted_if: "op = 'd'"

fields:
  id:      {type: integer, path: [after.id, before.id]}   # a delete has its key in `before`
  lsn:     {type: integer, path: source.lsn}
  op:      {type: string, one_of: [r, c, u, d]}           # snapshot, create, update, delete
  name:    {type: string, path: after.name, required: false, sensitive: true}
  credit:  {type: decimal, scale: 2, path: after.credit, required: false}
  before:  {type: json, required: false, sensitive: true} # kept whole, though `id` reads into it
  source:  {type: json, compare: false}                   # a restarted connector resends with other metadata
  ts_ms:   {type: timestamp, format: epoch_ms, compare: false}

rules:
  - {name: no-name, reject_if: "op <> 'd' AND name IS NULL", message: Only a delete has no name}

examples:
  - name: an update
    record: &update
      op: u
      before: {id: 7, name: Ada, credit: '5.00'}
      after: {id: 7, name: Ada, credit: '9.00'}
      source: {lsn: 120, table: customers}
      ts_ms: 1769853600000
    expect: accepted
  - name: the same change after a restart
    alongside: [*update]
    record: {<<: *update, ts_ms: 1769857200000}
    expect: duplicate
  - name: a delete
    record: {<<: *update, op: d, after: null}
    expect: accepted
  - name: a change without a key
    record: {<<: *update, op: d, before: null, after: null}
    expect: rejected
    reasons: [id-missing, payload-fields]
