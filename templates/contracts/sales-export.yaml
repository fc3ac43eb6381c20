# yaml-language-server: $schema=../contract.schema.json
# A spreadsheet export from Brazil: Windows-1252, semicolons, 1.234,56 and the day before the month.
# Nothing is guessed, so each of those habits is declared.
name: sales_export
version: 1
owner: sales-backoffice
identity: [pedido, linha]  # a line of an order is the event
unknown_fields: keep

files: {encoding: windows-1252, delimiter: ';', null_values: ['', '-']}

fields:
  pedido:          {type: string}            # text, so that 007 keeps its zeros
  linha:           {type: integer, min: 1}
  data_pedido:     {type: date, format: '%d/%m/%Y'}
  preço:           {type: decimal, scale: 2, decimal_separator: ',', thousands_separator: '.'}  # column: preco
  uf:              {type: string, trim: true, case: upper, pattern: '[A-Z]{2}'}
  nome do cliente: {type: string, nullable: true, sensitive: true}                   # column: nome_do_cliente

event_time: data_pedido
totals: {sum: preço, by: [uf]}

rules:
  - {name: before-opening, reject_if: "data_pedido < '2020-01-01'", message: The shop opened in 2020}

examples:                  # written as JSON, and read by the same fields as the cells of a file
  - name: local forms
    record: &line {pedido: '007', linha: 1, data_pedido: 03/01/2026, preço: '1.234,56', uf: ' sp', nome do cliente: null}
    expect: accepted
  - name: month first, and a decimal point
    record: {<<: *line, data_pedido: 01/31/2026, preço: '1234.56'}
    expect: rejected
    reasons: [data_pedido-format, preco-format]
