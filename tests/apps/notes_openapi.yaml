openapi: 3.0.3
servers: [{url: "https://api.example.com/v1/"}]
paths:
  /notes:
    post:
      summary: Add a note
      parameters: [{$ref: "#/components/parameters/Draft"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
      responses: {201: {description: Made}}
  /notes/{id}:
    get:
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
  /notes/count:
    get:
      responses:
        2XX: {content: {application/json: {schema: {type: integer, minimum: 0, exclusiveMinimum: true}}}}
components:
  parameters:
    Draft: {name: draft, in: query}
  schemas:
    Note:
      type: object
      required: [title]
      properties:
        title: {type: string, example: 2024-01-01}
        due: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Note"}
