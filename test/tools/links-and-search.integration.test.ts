import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../support/api.ts";
import { startProxy } from "../support/vitrine.ts";

const spec = buildSpec(
  {
    "/invoices": { parameters: [buildQueryParameter("state")] },
    "/invoices/{id}": {},
    "/invoices/{id}/delete": {},
    "/invoices-archive/{id}": {},
    "/salaries/{id}": {},
  },
  { servers: [{ url: "/api" }] },
);
const echoRequestUrl = ({ url }) => ({ url });

test("offers resources only if allowPrefixes is set", async () => {
  const [defaultProxy, resourceProxy] = [
    await startProxy(spec, echoRequestUrl),
    await startProxy(spec, echoRequestUrl, { allowPrefixes: ["/api/invoices"] }),
  ];
  expect((await defaultProxy.rpc("initialize", {})).result.capabilities).toEqual({ tools: {} });
  expect((await defaultProxy.rpc("resources/read", { uri: "/api/invoices/7" })).error.code).toBe(-32601);
  expect((await resourceProxy.rpc("initialize", {})).result.capabilities).toEqual({ tools: {}, resources: {} });
});

test.each([
  ["/api/invoices/7", "/api/invoices/7"],
  ["/api/invoices?state=open", "/api/invoices?state=open"],
  ["https://books.example/api/invoices/A%2F7", "/api/invoices/A%2F7"],
  ["books://invoices/7", "/api/invoices/7"],
])("resources/read resolves %s", async (uri, url) => {
  const { rpc } = await startProxy(spec, echoRequestUrl, {
    allowPrefixes: ["/api/invoices", "https://books.example", "books://"],
  });
  expect((await rpc("resources/read", { uri })).result.contents).toEqual([
    { uri, mimeType: "application/json", text: JSON.stringify({ url }) },
  ]);
});

test.each([
  "/api/salaries/1",
  "/api/invoices-archive/1",
  "/api/invoices/../salaries/1",
  "/api/invoices/%2e%2e/salaries/1",
  "/api/invoices/7/delete",
  "/api/invoices/7%2Fdelete",
  "/api/invoices/7/unknown",
  "/api/invoices?colour=red",
  "https://books.example.evil.invalid/api/invoices/7",
  "https://books.example@evil.invalid/api/invoices/7",
  "file:///etc/passwd",
])("resources/read rejects %s", async (uri) => {
  const { rpc, api } = await startProxy(spec, echoRequestUrl, {
    allowPrefixes: ["/api/invoices", "https://books.example"],
  });
  expect((await rpc("resources/read", { uri })).error.code).toBe(-32602);
  expect(api.requests).toEqual([]);
});

test("accepts an IRI as an id only if it is of the same resource", async () => {
  const { call } = await startProxy(spec, echoRequestUrl);
  expect((await call("invoices.get", { id: "/api/invoices/7" })).data).toEqual({ url: "/api/invoices/7" });
  const { failed, text } = await call("invoices.get", { id: "/api/salaries/7" });
  expect(failed).toBe(true);
  expect(text).toContain("salaries.get");
});

test("search discovery exposes hundreds of operations through a small tool list", async () => {
  const githubSpecPath = createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json");
  const { call, listTools, rpc, service } = await startProxy(githubSpecPath, echoRequestUrl, {
    tools: { discovery: "search" },
  });
  const { endpoints } = service.profiles.all[0].api.catalog;
  expect(endpoints.length).toBeGreaterThan(500);
  // The budget is 1,500 tokens. This kind of JSON averages over 3 characters per token.
  expect(JSON.stringify(await listTools()).length).toBeLessThan(1500 * 3);
  expect((await rpc("initialize", {})).result.instructions).toContain("vitrine.search");

  const searchPaths = async (query) =>
    (await call("vitrine.search", { query })).data.tools.map(
      ({ name }) => endpoints.find((endpoint) => endpoint.name === name).operation.path,
    );
  expect(await searchPaths("list pull requests")).toContain("/repos/{owner}/{repo}/pulls");
  expect(await searchPaths("repository branches")).toContain("/repos/{owner}/{repo}/branches");
  expect(await searchPaths("organisation members")).toContain("/orgs/{org}/members");

  const { name } = endpoints.find(({ operation }) => operation.path === "/repos/{owner}/{repo}");
  const [bestMatch] = (await call("vitrine.search", { query: name })).data.tools;
  expect(bestMatch).toMatchObject({ name, inputSchema: { required: ["owner", "repo"] } });
  expect((await call("vitrine.call", { name, arguments: { owner: "a", repo: "b" } })).data).toEqual({
    url: "/repos/a/b",
  });
  expect(await call("vitrine.call", { name, arguments: { owner: "a", rpo: "b" } })).toMatchObject({
    errorCode: "unknownArgument",
    text: expect.stringMatching(/"rpo".*"repo"/),
  });
});

test("?discovery=search and ?names=underscore apply only to the request that has them", async () => {
  const { listTools } = await startProxy(spec, echoRequestUrl, { tools: { exclude: ["sql.*"] } });
  expect((await listTools({ queryString: "?discovery=search&names=underscore" })).map(({ name }) => name)).toEqual([
    "vitrine_search",
    "vitrine_call",
  ]);
  expect((await listTools()).map(({ name }) => name)).toContain("invoices.list");
});
