# yaml-language-server: $schema=../contract.schema.json
# One topic with several types of event. Each type has its own fields, rules, owner and view.
# Try it: eventgate contract test templates/contracts/shop-events.yaml
name: shop_events
version: 1
owner: platform
identity: [id]             # shared by all types, so one id with two types is a conflict
event_time: created
unknown_fields: keep       # a key that neither the common fields nor its case names is stored in _extra

fields:                    # what every type has
  id:      {type: string}
  type:    {type: string}  # or `attribute: type`, if the topic's messages say it there
  created: {type: timestamp, format: epoch_s}

variants:
  by: type
  other: reject            # a type that is not listed waits as `unknown-variant`; `keep` would accept it
  cases:
    order.paid:            # its view is events_order_paid, and its reasons begin with order_paid.
      owner: billing
      fields:
        amount:   {type: decimal, scale: 2, path: data.amount}
        currency: {type: string, path: data.currency, one_of: [EUR, GBP]}
        email:    {type: string, path: data.email, required: false, sensitive: true}
      rules:
        - {name: negative, reject_if: amount < 0, message: A payment cannot be negative}
    user.created:
      owner: accounts
      view: signups        # in place of events_user_created
      fields:
        email: {type: string, path: data.email, pattern: '[^ @]+@[^ @]+', sensitive: true}
        plan:  {type: string, path: data.plan, one_of: [free, pro]}
    voucher.issued:
      fields:
        amount: {type: string, path: data.amount}   # the same name may have another type here

examples:
  - name: a payment
    record: &paid {id: e1, type: order.paid, created: 1769853600, data: {amount: '12.50', currency: EUR}}
    expect: accepted
  - name: a case's rule
    record: {<<: *paid, data: {amount: '-1.00', currency: EUR}}
    expect: rejected
    reasons: [order_paid.negative]
  - name: a voucher's amount is any text
    record: &voucher {id: e2, type: voucher.issued, created: 1769853600, data: {amount: 10%}}
    expect: accepted
  - name: a payment's amount is not
    record: {<<: *paid, data: {amount: 10%, currency: EUR}}
    expect: rejected
    reasons: [order_paid.amount-format]
  - name: a type that has no case yet
    record: {<<: *paid, type: order.refunded}
    expect: rejected
    reasons: [unknown-variant]
  - name: one id with two types
    alongside: [*paid]
    record: {<<: *voucher, id: e1}
    expect: rejected
    reasons: [event-conflict]
