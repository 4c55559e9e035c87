import { describe, expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { ID_PARAMETER, startInvoiceProxy } from "../../support/invoice-api.ts";
import { startProxy } from "../../support/vitrine.ts";

const SCHEMAS_AND_VALUES = [
  [{ type: "string" }, "blue"],
  [{ type: "array", items: { type: "string" } }, ["blue", "black", "brown"]],
  [
    { type: "object", additionalProperties: { type: "integer" } },
    { R: 100, G: 200, B: 150 },
  ],
];

/** Calls a tool with `color` for `parameter`, and returns the path segment, query or header that the API receives. */
async function getSentValue(parameter, color) {
  const path = parameter.in === "path" ? "/paints/{color}" : "/paints";
  const spec = buildSpec({ [path]: { parameters: [{ name: "color", required: true, ...parameter }] } });
  const { api, call, listTools } = await startProxy(spec, () => []);
  const { failed, text, errorCode } = await call((await listTools())[0].name, { color });
  if (failed) throw Object.assign(new Error(text), { code: errorCode });
  const [{ url, headers }] = api.requests;
  return { header: headers.color, cookie: headers.cookie }[parameter.in] ?? url.slice("/paints/".length);
}

// From the "Style Examples" table of OpenAPI 3.1.1. The last three columns are for a string, an array and an object.
test.each([
  ["path", "matrix", false, ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"],
  ["path", "matrix", true, ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
  ["path", "label", false, ".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
  ["path", "label", true, ".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
  ["path", "simple", false, "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["path", "simple", true, "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["header", "simple", false, "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["header", "simple", true, "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["query", "form", false, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
  ["query", "form", true, "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"],
  ["query", "spaceDelimited", false, null, "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
  ["query", "pipeDelimited", false, null, "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
  ["query", "deepObject", true, null, null, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"],
  ["cookie", "form", false, "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
])("serializes a %s parameter with style %s and explode %s", async (location, style, explode, ...expected) => {
  for (const [index, [schema, value]] of SCHEMAS_AND_VALUES.entries()) {
    if (expected[index])
      expect(await getSentValue({ in: location, style, explode, schema }, value)).toBe(expected[index]);
  }
});

const ARRAY_SCHEMA = { type: "array", items: {} };
const DEEP_OBJECT_PARAMETER = { style: "deepObject", explode: true, schema: { type: "object" } };

test.each([
  [{ content: { "application/json": { schema: { type: "object" } } } }, { a: [1] }, "color=%7B%22a%22%3A%5B1%5D%7D"],
  [{ schema: { type: "string" }, allowReserved: true }, "a/b:c,d&e=f+g#h", "color=a/b:c,d%26e%3Df%2Bg%23h"],
  [{ schema: ARRAY_SCHEMA, allowReserved: true, explode: false }, ["a,b", "c/d"], "color=a%2Cb,c/d"],
  [{ schema: { type: "string" }, style: "spaceDelimited" }, "a b", "color=a%20b"],
  [{ schema: { type: "boolean" } }, false, "color=false"],
  [{ schema: { type: "integer" } }, 0, "color=0"],
  [
    DEEP_OBJECT_PARAMETER,
    { a: { b: 1 }, c: [2], d: [{ e: 3 }] },
    "color[a][b]=1&color[c][]=2&color[d][0][e]=3".replace(/[[\]]/g, escape),
  ],
])("parameter %j serializes %j", async (parameter, value, expected) => {
  expect(await getSentValue({ in: "query", ...parameter }, value)).toBe(expected);
});

test.each([
  [{ schema: ARRAY_SCHEMA, style: "pipeDelimited" }, ["a|b"], '"|"'],
  [{ schema: ARRAY_SCHEMA, style: "spaceDelimited" }, ["New York"], '" "'],
  [{ schema: ARRAY_SCHEMA, in: "header" }, ["a,b"], '","'],
  [{ schema: ARRAY_SCHEMA }, [null], "null"],
  [{ schema: ARRAY_SCHEMA, required: true }, [], "empty list"],
  [DEEP_OBJECT_PARAMETER, { status: [] }, "empty list"],
  [{ schema: { type: "string" }, in: "header" }, "a\r\nx-other: 1", "header"],
  [{ schema: { type: "string" } }, "\ud800", "surrogate"],
])("parameter %j rejects %j, which the API would misinterpret", async (parameter, value, expectedText) => {
  await expect(getSentValue({ in: "query", ...parameter }, value)).rejects.toMatchObject({
    code: "invalidArgument",
    message: expect.stringContaining(expectedText),
  });
});

describe("a path argument", () => {
  test("CVE-2026-32871: cannot traverse the path with ../", async () => {
    const { call, api } = await startInvoiceProxy();
    for (const id of [
      "..",
      ".",
      "../tokens",
      "7/../../tokens",
      "..\\tokens",
      "%2e%2e/tokens",
      "%252e%252e%252ftokens",
      "..;/tokens",
      "",
    ])
      expect((await call("invoices.get", { id })).error?.code, id).toBe(-32602);
    expect(api.requests).toEqual([]);
  });

  test("cannot reach a withheld operation under any path normalization", async () => {
    const spec = buildSpec({
      "/invoices/{id}": { parameters: [ID_PARAMETER] },
      "/invoices/{id}/delete": { parameters: [ID_PARAMETER] },
      "/invoices/purge": { summary: "Delete all invoices" },
    });
    const { call, api } = await startProxy(spec, () => ({}));
    for (const id of [
      "purge",
      "PURGE",
      "purge.json",
      "purge;x",
      "purge/",
      "7/delete",
      "7\\delete",
      "7%2Fdelete",
      "purg%65",
    ])
      expect((await call("invoices.get", { id })).errorCode, id).toBe("operationNotExposed");
    expect(api.requests).toEqual([]);
  });

  test("stays one segment, and cannot start a query", async () => {
    const { call, api } = await startInvoiceProxy();
    await call("invoices.get", { id: "FV/1..2?x=$&#ż" });
    expect(api.requests[0].url).toBe("/invoices/FV%2F1..2%3Fx%3D%24%26%23%C5%BC");
  });
});
