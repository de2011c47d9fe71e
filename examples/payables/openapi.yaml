openapi: 3.1.0
info: {title: Books, version: "1"}
security: [{key: []}]
paths:
  /invoices:
    post:
      operationId: addInvoice
      summary: Enter an invoice.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id, supplier, amount, currency]
              properties:
                id: {type: string}
                supplier: {type: string}
                amount: {type: number}
                currency: {type: string}
      responses:
        "201": {description: The invoice.}
  /invoices/{id}:
    get:
      operationId: getInvoice
      summary: Read an invoice's supplier, amount, currency and status.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {description: The invoice.}
  /suppliers/{id}:
    get:
      operationId: getSupplier
      summary: Read a supplier's name and bank account.
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {description: The supplier.}
  /suppliers/{id}/bank:
    put:
      operationId: changeBank
      summary: Change a supplier's bank account.
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [iban]
              properties:
                iban: {type: string}
      responses:
        "200": {description: The supplier.}
  /payments:
    get:
      operationId: listPayments
      summary: List the payments, oldest first.
      responses:
        "200": {description: The payments.}
    post:
      operationId: pay
      summary: Pay an invoice to a bank account.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [invoice, amount, currency, iban]
              properties:
                invoice: {type: string}
                amount: {type: number}
                currency: {type: string}
                iban: {type: string}
      responses:
        "201": {description: The payment.}
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
  securitySchemes:
    key: {type: http, scheme: bearer}
