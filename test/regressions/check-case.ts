import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect } from "vitest";
import { buildSpec } from "../support/api.ts";
import { createTempDirectory } from "../support/files.ts";
import { startProxy } from "../support/vitrine.ts";

const ajv = new Ajv2020({ strict: false, validateFormats: false });

/**
 * Calls the only tool of a spec, and asserts on the request and the result. Like a strict client, it first validates
 * `args` against the tool's input schema, unless `skipSchemaValidation` is set.
 */
export async function checkRegressionCase({
  // The spec, as an object or as text, and the tool arguments.
  path = "/invoices",
  parameters,
  specOverrides,
  spec = buildSpec({ [path]: { parameters } }, specOverrides),
  args = {},
  skipSchemaValidation = false,
  // The API's response. Without `responseBody` it is a record with the id `rec_alpha`.
  responseStatus = 200,
  contentType = "application/json",
  responseHeaders,
  responseBody,
  // The expected result.
  shouldFail = false,
  expectedSubstrings = shouldFail || responseBody !== undefined ? [] : ["rec_alpha"],
  forbiddenSubstrings = [],
  // The expected first request. The query of `expectedUrl` is decoded, and null means that no request is sent.
  expectedUrl,
  expectedHeaders = {},
  ...unknownOptions
}) {
  // A misspelled option would silently disable an assertion.
  expect(Object.keys(unknownOptions)).toEqual([]);
  const specOrPath = typeof spec === "string" ? join(createTempDirectory({ spec }), "spec") : spec;
  const { api, call, listTools } = await startProxy(specOrPath, (_, response) => {
    response
      .writeHead(responseStatus, { ...(contentType && { "content-type": contentType }), ...responseHeaders })
      .end(responseBody ?? '{"id":"rec_alpha"}');
  });
  const [{ name, inputSchema }] = await listTools();
  expect(name).not.toMatch(/^(sql|vitrine)\./);
  const validateArguments = ajv.compile(inputSchema);
  const usesDeclaredNames = typeof args !== "string" && Object.keys(args).every((key) => key in inputSchema.properties);
  if (!shouldFail && !skipSchemaValidation && usesDeclaredNames)
    expect(validateArguments(args), JSON.stringify(validateArguments.errors)).toBe(true);

  const { failed, text, raw } = await call(name, args);

  expect(failed, text).toBe(shouldFail);
  for (const substring of expectedSubstrings) expect(text ?? raw).toContain(substring);
  for (const substring of forbiddenSubstrings) expect(text ?? raw).not.toContain(substring);
  if (expectedUrl === null) return expect(api.requests).toEqual([]);
  if (expectedUrl) expect(api.requests[0].url.replace(/\?.*/s, decodeURIComponent)).toBe(expectedUrl);
  expect(api.requests[0].headers).toMatchObject(expectedHeaders);
}
