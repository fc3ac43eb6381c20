name: trades
version: 1
owner: reporting
identity: [id]
fields:
  id:          {type: string, pattern: '(?s).+'}
  currency:    {type: string, pattern: '[A-Z]{3}'}
  amount:      {type: minor_units, scale: 2, column: cents, pattern: '[+-]?[0-9]{1,12}(\.[0-9]{1,2})?'}
  occurred_at: {type: timestamp, column: instant}
  reference:   {type: string, nullable: true}
event_time: occurred_at
totals: {sum: amount, by: [currency]}
