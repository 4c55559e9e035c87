import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { buildQueryParameter, buildSpec, startApi } from "../../support/api.ts";
import {
  COMPANY_API_SPEC,
  createCompanyApiHandler,
  INVOICE_LIST_OPERATION,
  startCompanyApi,
} from "../../support/company-api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { startVitrine } from "../../support/vitrine.ts";

const LOCAL_CALLER = { token: null };
const writeSpecFile = (spec) => join(createTempDirectory({ "api.json": spec }), "api.json");

/** Starts a server with one profile for each of `names`. They share a URL, and differ in their bearer tokens. */
async function startWithCompanies(names, settings = {}) {
  const api = await startApi(createCompanyApiHandler(({ headers }) => headers.authorization?.slice(7)));
  const profiles = Object.fromEntries(names.map((name) => [name, { upstream: { auth: { bearer: `k-${name}` } } }]));
  const vitrine = await startVitrine(
    {
      spec: COMPANY_API_SPEC,
      upstream: { url: `${api.url}/?sig=query-secret` },
      ...settings,
      profiles: { ...profiles, ...settings.profiles },
    },
    { trustLocal: true },
  );
  return { ...vitrine, api, call: (name, args) => vitrine.call(name, args, LOCAL_CALLER) };
}

describe("_profile", () => {
  test("matches an exact name or a unique substring, and is required on every call", async () => {
    const { call, api } = await startWithCompanies(["acme", "acme-uk", "Müller Söhne"]);
    const getSelectedProfile = async (_profile) => (await call("invoices.list", { _profile })).data.profile;
    expect([
      await getSelectedProfile("acme"),
      await getSelectedProfile("UK"),
      await getSelectedProfile("MÜLL"),
    ]).toEqual(["acme", "acme-uk", "Müller Söhne"]);
    const requestCount = api.requests.length;
    const invalidCases = [
      [undefined, "profileRequired"],
      [null, "profileRequired"],
      ["", "profileRequired"],
      ["globex", "unknownProfile"],
      [["acme"], "unknownProfile"],
    ];
    for (const [_profile, errorCode] of invalidCases) {
      expect(await call("invoices.list", { _profile })).toMatchObject({
        errorCode,
        error: { message: expect.stringMatching(/: acme, acme-uk, Müller Söhne\.$/) },
      });
    }
    expect(await call("invoices.list", { _profile: "acm" })).toMatchObject({
      errorCode: "unknownProfile",
      text: expect.stringMatching(/"acm".*: acme, acme-uk\.$/),
    });
    expect(api.requests).toHaveLength(requestCount);
  });

  test("is omitted from schemas if there is only one profile", async () => {
    const { call, listTools } = await startWithCompanies(["acme"]);
    expect(
      (await listTools(LOCAL_CALLER)).find(({ name }) => name === "invoices.list").inputSchema.properties,
    ).not.toHaveProperty("_profile");
    expect((await call("invoices.list")).data.profile).toBe("acme");
  });

  test("applies to vitrine.call, vitrine.search and resources, and is not added to a record", async () => {
    const { call, rpc } = await startWithCompanies(["a", "b"], { allowPrefixes: ["/invoices"] });
    const record = { id: 7, company: "k-b", amount: 1 };
    expect((await call("vitrine.call", { _profile: "b", name: "invoices.get", arguments: { id: 7 } })).data).toEqual(
      record,
    );
    expect((await call("vitrine_call", { name: "invoices.get", arguments: { id: 7, _profile: "b" } })).data).toEqual(
      record,
    );
    expect(
      await call("vitrine.call", { _profile: "a", name: "invoices.list", arguments: { _profile: "b" } }),
    ).toMatchObject({ errorCode: "conflictingArguments", text: expect.stringContaining("_profile") });
    expect((await call("vitrine.search", { _profile: "a", query: "invoices" })).data.matches).toBe(2);
    const readResource = (uri) => rpc("resources/read", { uri }, LOCAL_CALLER);
    expect(JSON.parse((await readResource("/invoices/7?_profile=b")).result.contents[0].text)).toEqual(record);
    expect(JSON.parse((await readResource("/invoices?_profile=b&page=2")).result.contents[0].text).items[0].id).toBe(3);
    expect((await readResource("/invoices/7")).error.message).toContain("?_profile=NAME");
  });

  test("adds a profile field to a result, which counts against resultChars", async () => {
    const { url } = await startCompanyApi("c".repeat(500));
    async function listWithResultChars(resultChars) {
      const settings = { spec: COMPANY_API_SPEC, limits: { resultChars }, profiles: { acme: { upstream: { url } } } };
      return (await startVitrine(settings, { trustLocal: true })).call("invoices.list", { _rows: 4 }, LOCAL_CALLER);
    }
    const { length } = (await listWithResultChars(48_000)).text;
    expect((await listWithResultChars(length)).data.complete).toBe(true);
    expect((await listWithResultChars(length - 1)).data).toMatchObject({ profile: "acme", complete: false });
  });
});

test("merges the tools of different APIs, and validates arguments against the selected profile", async () => {
  const bankSpec = buildSpec({
    "/invoices": {
      ...INVOICE_LIST_OPERATION,
      parameters: [buildQueryParameter("page"), buildQueryParameter("year", "integer", { required: true })],
    },
    "/loans": INVOICE_LIST_OPERATION,
  });
  const { call, listTools } = await startWithCompanies(["books"], {
    profiles: { bank: { spec: writeSpecFile(bankSpec), upstream: { auth: { bearer: "k" } } } },
  });
  const schemaByTool = Object.fromEntries(
    (await listTools(LOCAL_CALLER)).map(({ name, inputSchema }) => [name, inputSchema]),
  );
  expect(Object.keys(schemaByTool)).toEqual(
    expect.arrayContaining(["invoices.get", "loans.list", "vitrine.profiles", "vitrine.check"]),
  );
  expect(schemaByTool["invoices.list"]).toMatchObject({
    required: ["_profile"],
    properties: { year: { type: "integer" }, page: { anyOf: [{ type: "integer" }, { type: "string" }] } },
  });
  expect(schemaByTool["loans.list"].properties._profile.description).toMatch(/: bank\.$/);
  for (const [name, args, errorCode, expectedText] of [
    ["invoices.list", { _profile: "books", year: 2026 }, "unknownArgument", '"year"'],
    ["invoices.list", { _profile: "bank" }, "invalidArgument", '"year"'],
    ["loans.list", { _profile: "books" }, "unknownTool", ": bank."],
    ["loan.list", {}, "unknownTool", '"loans.list"'],
  ])
    expect(await call(name, args)).toMatchObject({ errorCode, text: expect.stringContaining(expectedText) });
});

test("vitrine.profiles returns no secret, and vitrine.check returns no API data", async () => {
  const { call, api } = await startWithCompanies(["a", "b"]);
  const listResult = await call("vitrine.profiles");
  expect(listResult.data.profiles[0]).toEqual({ name: "a", api: "Ledger", url: `${api.url}/`, ready: true, tools: 2 });
  expect(listResult.text).not.toMatch(/k-a|query-secret/);
  const checkResult = await call("vitrine.check", { _profile: "b" });
  expect(checkResult.data).toEqual({
    profile: "b",
    ok: true,
    tools: 2,
    tried: "invoices.list",
    ms: expect.any(Number),
  });
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer k-b", undefined, "Bearer k-b"]);
  expect((await call("vitrine.check")).text).toContain("a, b");
});

test("serves other profiles while one fails to open, and retries the failed one", async () => {
  const spec = join(createTempDirectory(), "late.json");
  const { call } = await startWithCompanies(["acme-uk"], {
    profiles: { acme: { spec, upstream: { auth: { bearer: "k" } } } },
  });
  expect((await call("invoices.list", { _profile: "uk" })).failed).toBe(false);
  expect(await call("invoices.list", { _profile: "acme" })).toMatchObject({
    errorCode: "profileUnavailable",
    text: expect.stringMatching(/"acme".*late\.json/),
  });
  expect((await call("invoices.list")).text).toContain("acme-uk, acme");
  writeFileSync(spec, JSON.stringify(COMPANY_API_SPEC));
  await vi.waitFor(async () => expect((await call("invoices.list", { _profile: "acme" })).data.profile).toBe("acme"), {
    timeout: 10_000,
    interval: 100,
  });
});

describe("over HTTP", () => {
  /** Starts a server whose callers authenticate against `primaryApi`. A caller's token is also their role. */
  async function startWithRoles(settings = {}) {
    const primaryApi = await startApi((request) => {
      const token = request.headers.authorization?.slice(7);
      return request.path === "/me" ? { id: token, roles: [token] } : createCompanyApiHandler(() => token)(request);
    });
    const otherApi = await startCompanyApi("other");
    const profiles = {
      own: { roles: ["clerk", "controller"] },
      stored: { roles: ["controller"], upstream: { url: otherApi.url, auth: { bearer: "stored-key" } } },
      keyless: { roles: ["controller"], upstream: { url: otherApi.url } },
      private: {
        spec: writeSpecFile(buildSpec({ "/salaries": INVOICE_LIST_OPERATION })),
        upstream: { auth: { bearer: "private-key" } },
      },
    };
    const vitrine = await startVitrine(
      { spec: COMPANY_API_SPEC, upstream: { url: primaryApi.url }, identity: { path: "/me" }, profiles, ...settings },
      { trustLocal: true },
    );
    return { ...vitrine, primaryApi, otherApi };
  }

  test("uses a profile's stored credential only for its roles and for local callers", async () => {
    const { call, otherApi } = await startWithRoles();
    const listStoredProfile = (token) =>
      call("invoices.list", { _profile: "stored" }, { token, headers: { instance: "another-company" } });
    expect((await listStoredProfile("clerk")).errorCode).toBe("unknownProfile");
    expect(await listStoredProfile("guest")).toMatchObject({ errorCode: "profileNotAllowed", error: { code: -32003 } });
    expect(otherApi.requests).toEqual([]);
    expect([
      (await listStoredProfile("controller")).data.profile,
      (await listStoredProfile(null)).data.profile,
    ]).toEqual(["stored", "stored"]);
    for (const { headers } of otherApi.requests)
      expect([headers.authorization, headers.instance]).toEqual(["Bearer stored-key", undefined]);
  });

  test("sends a caller's token only to the primary origin", async () => {
    const { call, otherApi } = await startWithRoles();
    expect((await call("invoices.get", { id: 1, _profile: "own" }, { token: "controller" })).data.company).toBe(
      "controller",
    );
    expect((await call("invoices.get", { id: 1, _profile: "keyless" }, { token: "controller" })).failed).toBe(true);
    expect(otherApi.requests).toEqual([]);
  });

  test("does not disclose profiles that the caller cannot access", async () => {
    const { call, rpc, url } = await startWithRoles();
    const controller = { token: "controller" };
    const fetchSpec = (queryString) =>
      fetch(`${url}/mcp/openapi.json${queryString}`, { headers: { authorization: "Bearer controller" } });
    const responses = [
      await rpc("tools/list", {}, controller),
      await call("vitrine.profiles", {}, controller),
      await call("invoices.list", {}, controller),
      await call("salary.list", {}, controller),
      await call("invoices.list", { _profile: "pri" }, controller),
      await call("vitrine.check", { profile: "pri" }, controller),
      { raw: await (await fetchSpec("?profile=pri")).text() },
    ];
    for (const { raw } of responses) expect(raw).not.toMatch(/private|salaries|keyless/);
    expect(responses[2].text).toContain("own, stored");
    expect([(await fetchSpec("")).status, (await fetchSpec("?profile=own")).status]).toEqual([400, 200]);
  });

  test("denies every profile to a caller without verified roles", async () => {
    const { call, listTools, primaryApi } = await startWithRoles({ identity: undefined });
    expect(await listTools({ token: "controller" })).toEqual([]);
    expect((await call("invoices.list", { _profile: "own" }, { token: "controller" })).error.code).toBe(-32003);
    expect(primaryApi.requests).toEqual([]);
  });

  test("enforces a role's tool allowlist in every profile", async () => {
    const { call, otherApi } = await startWithRoles({ roles: { controller: ["invoices.get"] } });
    expect((await call("invoices.list", { _profile: "stored" }, { token: "controller" })).error.code).toBe(-32003);
    expect((await call("vitrine.check", { _profile: "stored" }, { token: "controller" })).data.ok).toBe(false);
    expect(otherApi.requests).toEqual([]);
  });
});
