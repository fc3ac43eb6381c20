# yaml-language-server: $schema=../contract.schema.json
# A topic with an Avro schema. For the same events in Protobuf, only `payload` changes:
#   {format: protobuf, schema: shipments.proto, message: depot.Shipment}
# Try it: eventgate contract test templates/contracts/shipments.yaml
name: shipments
version: 1
owner: depot
payload: {format: avro, schema: shipments.avsc}
unknown_fields: keep
identity: shipment_id
event_time: shipped_at
totals: {sum: postage, by: service}

fields:
  shipment_id: {type: string, pattern: "S-[0-9]{1,12}"}
  shipped_at: {type: timestamp}
  service: {type: string, one_of: [STANDARD, EXPRESS]} # not UNSET, which Protobuf reads if none was sent
  postage: {type: decimal, scale: 2, min: 0}
  due_on: {type: date, required: false}
  email: {type: string, path: recipient.email, sensitive: true}
  country: {type: string, path: recipient.country, pattern: "[A-Z]{2}"}
  parcels:
    type: array
    fields:
      barcode: {type: string}
      grams: {type: integer, min: 1}

examples:
  - name: a record is written as it decodes
    record:
      shipment_id: S-1
      shipped_at: "2026-03-02T08:30:00Z"
      service: EXPRESS
      postage: "7.90"
      recipient: {email: ada@example.com, country: NL}
      parcels: [{barcode: P1, grams: 1200}]
    expect: accepted
  - name: a weight that was never set
    record:
      shipment_id: S-2
      shipped_at: "2026-03-02T08:31:00Z"
      service: STANDARD
      postage: "4.10"
      recipient: {email: bo@example.com, country: SE}
      parcels: [{barcode: P2, grams: 0}]
    expect: rejected
    reasons: [parcels.grams-value]
  - name: with an encoding, it is the message itself, here in Base64 and cut short
    attributes: {googclient_schemaencoding: BINARY}
    record: BlMt
    expect: rejected
    reasons: [payload-syntax]
