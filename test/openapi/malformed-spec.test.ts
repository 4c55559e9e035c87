import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { ArgumentParser } from "../../src/namespaces/arguments/argument-parser.ts";
import { buildSubsetSpec } from "../../src/openapi/subset-spec.ts";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { loadTestCatalog } from "../support/catalog.ts";

const FILTER_SCHEMA = {
  type: "object",
  properties: { a: { enum: ["x"], default: "x" } },
  required: ["a"],
  additionalProperties: {},
};
const VALID_SPEC = buildSpec({
  "/invoices/{id}/lines": {
    summary: "List lines",
    operationId: "lines",
    tags: ["Invoices"],
    servers: [{ url: "/" }],
    security: [{ key: [] }],
    parameters: [
      buildQueryParameter(
        "filter",
        { allOf: [FILTER_SCHEMA] },
        { style: "deepObject", explode: true, description: "A filter" },
      ),
      buildQueryParameter("limit", {
        anyOf: [
          { type: "integer", maximum: 5 },
          { type: "array", items: { pattern: "a" } },
        ],
      }),
    ],
    schema: {
      properties: { data: { type: "array", items: { required: ["id"], properties: { id: { format: "uuid" } } } } },
    },
  },
  "/other": {},
});
const INVALID_VALUES = [null, -1.5, "text", [[]], { $ref: "#/nowhere" }, { toString: 1 }];

/** Yields every copy of `node` in which one value, at any depth, is replaced by one of `INVALID_VALUES`. */
function* generateMutations(node) {
  yield* INVALID_VALUES;
  if (typeof node !== "object") return;
  for (const key of Object.keys(node)) {
    for (const mutation of generateMutations(node[key]))
      yield Object.assign(structuredClone(node), { [key]: mutation });
  }
}

test("an invalid value in an operation affects no other operation, and every generated schema stays valid", async () => {
  const ajv = new Ajv2020({ strict: false });
  const path = "/invoices/{id}/lines";
  for (const pathItem of generateMutations(VALID_SPEC.paths[path])) {
    const { endpoints, spec } = await loadTestCatalog({
      ...VALID_SPEC,
      paths: { ...VALID_SPEC.paths, [path]: pathItem },
    });
    const failureLabel = JSON.stringify(pathItem);
    expect(endpoints.at(-1).name, failureLabel).toBe("other.list");
    for (const { inputSchema, inputs, pagination, operation } of endpoints) {
      expect(ajv.validateSchema(inputSchema), failureLabel).toBe(true);
      expect(pagination.pathNouns, failureLabel).not.toEqual([]);
      new ArgumentParser(inputs.map((input) => ({ ...input, required: false }))).validateArguments({});
      const response = buildSubsetSpec(spec, [operation]).paths[operation.path].get.responses[200];
      expect(ajv.validateSchema(response.content["application/json"]?.schema ?? {}), failureLabel).toBe(true);
    }
  }
});
