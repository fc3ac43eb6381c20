name: payments
version: 1
owner: payments-producers
identity: [eventId]
fields:
  eventId:  {type: string, pattern: '[A-Za-z0-9_-]{1,64}', reason: event-id}
  amount:   {type: minor_units, scale: 2, column: cents, reason: amount-format,
             pattern: '-?(0|[1-9][0-9]{0,8})\.[0-9]{2}'}
  currency: {type: string, one_of: [EUR, USD], reason: currency}
totals: {sum: amount, by: [currency]}
