openapi: 3.0.3
info: {title: Sample, version: "1"}
paths:
  /users:
    trace: {}
    post:
      operationId: createUser
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/User"}}
          application/xml: {schema: {$ref: "#/components/schemas/User"}}
  /users/me:
    get: {operationId: whoAmI}
  /users/{id}:export:
    get: {operationId: exportUser}
  /users/{id}/keys:
    get: {operationId: listKeys}
  /users/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getUser
      parameters:
        - {name: id, in: query, schema: {type: integer}}
        - {name: body, in: query, schema: {type: string}}
        - {name: X-Tenant, in: header, required: true}
        - {name: X-Api-Key, in: header}
        - {name: Authorization, in: header}
        - {name: X-HTTP-Method-Override, in: header}
        - {name: session, in: cookie}
    patch:
      operationId: patchUser
      parameters:
        - {name: X-Trace, in: header, schema: {type: array, items: {type: string}}}
      requestBody:
        content:
          application/json-patch+json: {schema: {type: object}}
          application/merge-patch+json: {schema: {type: object}}
  /files/{path}:
    parameters: [$ref: "#/components/parameters/path"]
    get: {operationId: getFile}
    put:
      operationId: putFile
      requestBody: {content: {application/octet-stream: {}}}
  /files/{path}/meta:
    get: {operationId: getFileMeta, parameters: [$ref: "#/components/parameters/path"]}
  /compare/{base}...{head}:
    get: {operationId: compare}
  /styles/{simple}/{label}/{matrix}:
    get:
      operationId: styles
      parameters:
        - {name: simple, in: path, schema: {type: array, items: {type: integer}}}
        - {name: label, in: path, style: label, explode: true, schema: {type: array}}
        - {name: matrix, in: path, style: matrix, explode: true, schema: {type: object, additionalProperties: {type: integer}}}
  /search:
    get:
      operationId: search
      parameters:
        - {name: tags, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: pipes, in: query, style: pipeDelimited, schema: {type: array}}
        - {name: min, in: query, schema: {type: number}}
        - {name: open, in: query, schema: {type: boolean}}
        - {name: page, in: query, schema: {properties: {size: {type: integer}}}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - name: filter
          in: query
          style: deepObject
          schema:
            properties:
              age: {anyOf: [{properties: {gt: {type: integer}}}, {type: integer}]}
              names: {type: array}
  /charges:
    post:
      operationId: charge
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding: {metadata: {style: deepObject, explode: true}}
            schema:
              properties:
                amount: {type: integer}
                tags: {type: array, items: {type: string}}
                metadata: {type: object, additionalProperties: {type: string}}
                items: {type: array, items: {properties: {n: {type: integer}}}}
  /notes:
    post:
      operationId: note
      requestBody: {content: {text/plain: {}}}
  /uploads:
    post:
      operationId: upload
      requestBody:
        content:
          multipart/form-data:
            schema:
              properties:
                title: {type: string}
                count: {type: integer}
                meta: {type: object}
                file: {type: string, format: binary}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
  parameters:
    path: {name: path, in: path, x-multi-segment: true, schema: {type: string}}
  schemas:
    Named:
      required: [id, name]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, required: true, pattern: "(?<=x)"}
    User:
      allOf:
        - $ref: "#/components/schemas/Named"
        - type: object
          properties:
            role: {type: string, enum: [admin, guest], nullable: true}
            age: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 9007199254740993}
            boss: {$ref: "#/components/schemas/User"}
            address: {$ref: "parts/address.json#/Address"}
