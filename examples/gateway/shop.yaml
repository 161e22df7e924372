openapi: 3.1.0
info: { title: Shop, version: 1.0.0 }
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      parameters:
        - { name: status, in: query, schema: { type: string, enum: [paid, refunded] } }
      responses:
        '200': { description: The orders }
  /orders/{id}/refund:
    post:
      operationId: refundOrder
      summary: Refund an order
      description: Gives the customer their money back.
      parameters:
        - { name: id, in: path, required: true, schema: { type: integer } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: { type: string }
              required: [reason]
      responses:
        '200': { description: The refunded order }
        '404': { description: There is no such order }
