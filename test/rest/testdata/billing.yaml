openapi: 3.1.0
info: {title: Billing, version: "2"}
paths:
  /orders:
    get:
      operationId: listOrders
      parameters: [{name: page, in: query, schema: {type: integer}}]
  /orders/export:
    get: {operationId: exportOrders}
  /orders/{id}:
    get: {operationId: getOrder, summary: Read one order}
  /orders/{id}/receipt:
    put:
      operationId: putReceipt
      requestBody: {content: {image/*: {}}}
  /orders/{id}/refunds:
    post:
      operationId: refund
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [amount], properties: {amount: {type: number}}}
