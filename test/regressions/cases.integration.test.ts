import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createTempDirectory } from "../support/files.ts";
import { startProxy } from "../support/vitrine.ts";

// Each file reproduces a bug reported against a similar tool: a spec, arguments, an API response and the expected
// outcome.
const casesDirectory = join(import.meta.dirname, "cases");

test.each(readdirSync(casesDirectory))("%s", async (fileName) => {
  const {
    spec,
    specText,
    arguments: args,
    upstream,
    expect: expected,
  } = JSON.parse(readFileSync(join(casesDirectory, fileName), "utf8"));
  const { api, call, listTools } = await startProxy(
    spec ?? join(createTempDirectory({ spec: specText }), "spec"),
    (_, response) => {
      response.writeHead(upstream.status, {
        ...upstream.headers,
        ...(upstream.gzip && { "content-encoding": "gzip" }),
      });
      response.end(upstream.gzip ? gzipSync(upstream.body) : upstream.body);
    },
  );

  const { failed, text } = await call((await listTools())[0].name, args);

  expect(failed ? "error" : "ok", text).toBe(expected.outcome);
  for (const substring of expected.textIncludes ?? []) expect(text).toContain(substring);
  for (const substring of expected.textExcludes ?? []) expect(text).not.toContain(substring);
  if (expected.noRequest) return expect(api.requests).toEqual([]);

  const [request] = api.requests;
  const queryPairs = (request.url.split("?")[1] ?? "")
    .split("&")
    .map((pair) => pair.split("=").map(decodeURIComponent));
  const expectedNames = new Set(expected.query?.map(([name]) => name));
  expect(request.path).toBe(expected.path);
  expect(queryPairs.filter(([name]) => expectedNames.has(name))).toEqual(expected.query ?? []);
  for (const name of expected.queryAbsent ?? []) expect(queryPairs.map(([sentName]) => sentName)).not.toContain(name);
  expect(request.headers).toMatchObject(expected.headers ?? {});
});
