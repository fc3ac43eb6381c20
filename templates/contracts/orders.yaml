# yaml-language-server: $schema=../contract.schema.json
# Orders as JSON messages, with nested values, an array, rules, a shared macro and a lookup.
# Try it: eventgate contract test templates/contracts/orders.yaml
name: orders
version: 1                 # raise it whenever a verdict or a stored value could change
owner: shop-team           # acts on a rejection, unless its field or rule names another owner
identity: [order_id]       # records with the same identity are one event
unknown_fields: keep       # a new key is stored in _extra; `reject` would hold the record

fields:
  order_id:  {type: string, pattern: 'O-[0-9]+'}
  placed_at: {type: timestamp}                                 # ISO 8601, with an offset
  sent_at:   {type: timestamp, required: false, compare: false}  # may differ in a resend
  currency:  {type: string, one_of: [EUR, GBP, USD]}
  amount:    {type: decimal, scale: 2}                         # text such as "12.50", never rounded
  discount:  {type: decimal, scale: 2, min: 0, required: false}
  paid:      {type: boolean}
  country:   {type: string, path: customer.country, required: false}
  email:     {type: string, path: customer.email, required: false, sensitive: true}
  items:
    type: array
    required: false
    fields:
      sku:      {type: string}
      quantity: {type: integer, min: 1}

event_time: placed_at
totals: {sum: amount, by: [currency], timezone: Europe/London}
resolve_within: 2d

lookups:
  countries: {file: countries.csv}    # or {table: project.dataset.table}
macros:
  include: [common-macros.yaml]
rules:
  - {name: paid-negative, reject_if: paid AND amount < 0, message: A paid order cannot be negative}
  - {name: discount, reject_if: 'too_generous(discount, amount)', owner: pricing, message: The discount is over 10%}
  - {name: unknown-country, field: country, must_exist_in: countries.code}
  - {name: no-items, reject_if: ARRAY_LENGTH(items) = 0, severity: warn, message: The order lists no items}

consumers:                 # who breaks if a column goes or changes
  revenue-report: [placed_at, currency, amount]

examples:
  - name: an ordinary order
    record: &order
      order_id: O-1
      placed_at: '2026-01-31T10:00:00Z'
      currency: EUR
      amount: '40.00'
      paid: true
      customer: {country: PT}
      items: [{sku: A1, quantity: 2}]
    expect: accepted
    warnings: []
  - name: a resend, with the same instant in another zone
    alongside: [*order]
    record: {<<: *order, placed_at: '2026-01-31T11:00:00+01:00', sent_at: '2026-02-01T08:00:00Z'}
    expect: duplicate
  - name: the same order with another amount
    alongside: [*order]
    record: {<<: *order, amount: '41.00'}
    expect: rejected
    reasons: [event-conflict]
  - name: every reason is given
    record: {<<: *order, discount: '4.01', currency: eur, customer: {country: XX}}
    expect: rejected
    reasons: [currency-value, discount, unknown-country]
  - name: a warning accepts the record
    record: {<<: *order, items: []}
    expect: accepted
    warnings: [no-items]
