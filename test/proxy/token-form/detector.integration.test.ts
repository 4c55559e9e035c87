import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import {
  buildTokenApiSpec,
  createTokenApiHandler,
  PRIVATE_ROW_COUNT,
  type TokenApiOptions,
  VALID_TOKEN,
} from "../../support/token-api.ts";
import { startProxy } from "../../support/vitrine.ts";

async function startTokenProxy(options: TokenApiOptions, description?: string, settings = {}) {
  const vitrine = await startProxy(buildTokenApiSpec(description), createTokenApiHandler(options), settings);
  const listEntries = (token = VALID_TOKEN, rowCount = 2000) =>
    vitrine.call("entries.list", { _rows: rowCount }, { token });
  const countEntries = async (token = VALID_TOKEN): Promise<number> => (await listEntries(token)).data.items.length;
  /** Returns the `Authorization` header of each request since the last call, with `T` for `VALID_TOKEN`. */
  const takeHeaders = (): (string | undefined)[] =>
    vitrine.api.requests.splice(0).map(({ headers }) => headers.authorization?.replace(VALID_TOKEN, "T"));
  return { ...vitrine, listEntries, countEntries, takeHeaders };
}

const PAGE_COUNT = 6;

test.each<[TokenApiOptions, number]>([
  [{ prefix: "Bearer" }, 2],
  [{ prefix: "Token" }, 6],
  [{ prefix: "" }, 4],
  [{ prefix: "", anonymous: "unauthorized" }, 3],
  [{ prefix: "", anonymous: "loginRedirect" }, 3],
  [{ prefix: "Api-Key", anonymous: "unauthorized" }, 5],
  [{ prefix: "Token", ignoresInvalidToken: true }, 6],
  [{ prefix: "Token", omitsTotal: true }, 7],
  [{ prefix: "Token", requiresHeader: true }, 7],
  [{ prefix: "", requiresHeader: true, ignoresInvalidToken: true }, 5],
])("a bearer caller gets all rows of the API %j, with at most %i probes", async (options, maxProbeCount) => {
  const { countEntries, takeHeaders } = await startTokenProxy(options);
  expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
  expect(takeHeaders().length).toBeLessThanOrEqual(PAGE_COUNT + maxProbeCount);
  expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
  expect(takeHeaders()).toEqual(Array(PAGE_COUNT).fill(`${options.prefix} T`.trim()));
});

test.each([
  ["the description", 'Token-based authentication with required prefix "Token"', {}, VALID_TOKEN],
  ["upstream.tokenPrefix", undefined, { upstream: { tokenPrefix: "Token" } }, VALID_TOKEN],
  ["the bearer token", undefined, {}, `Token ${VALID_TOKEN}`],
])("sends no probe if %s states the prefix", async (_, description, settings, token) => {
  const { countEntries, takeHeaders } = await startTokenProxy({ prefix: "Token" }, description, settings);
  expect(await countEntries(token)).toBe(PRIVATE_ROW_COUNT);
  expect(takeHeaders()).toEqual(Array(PAGE_COUNT).fill("Token T"));
});

test("concurrent first calls share one detection, whose probes are in the audit log", async () => {
  const { listEntries, takeHeaders, service, settings } = await startTokenProxy({ prefix: "Bearer" });
  const results = await Promise.all(Array.from({ length: 8 }, () => listEntries(VALID_TOKEN, 1)));
  expect(results.map(({ data }) => data.total)).toEqual(Array(8).fill(PRIVATE_ROW_COUNT));
  expect(takeHeaders()).toHaveLength(10);
  const auditLines = readFileSync(`${settings.stateDir}/audit.jsonl`, "utf8").trim().split("\n");
  const records = auditLines.flatMap((line) => JSON.parse(line).requests);
  expect([records.length, records.filter(({ probe }) => probe).length]).toEqual([10, 2]);
  expect(service.memoryPool.reservedBytes).toBe(0);
});

test("a token that expires after its prefix has worked gets 401, and no other prefix is sent", async () => {
  const validTokens = new Set([VALID_TOKEN]);
  const { listEntries, takeHeaders } = await startTokenProxy({ prefix: "Token", validTokens });
  await listEntries();
  takeHeaders();
  validTokens.clear();
  expect(await listEntries()).toMatchObject({ status: 401, errorCode: "upstreamRejectedCaller" });
  expect(takeHeaders()).toEqual(["Token T"]);
});

test.each([
  ["Bearer", false],
  ["Token", false],
  ["Token", true],
  ["", true],
])(
  "an invalid token never gets the anonymous view (prefix %j, known from another caller: %s)",
  async (prefix, isKnown) => {
    const { listEntries, takeHeaders, service } = await startTokenProxy({ prefix });
    if (isKnown) await listEntries();
    const expected = { status: 401, errorCode: "upstreamRejectedCaller" };
    expect(await listEntries("invalid-token")).toMatchObject(expected);
    expect(service.access.isKnownCaller({ authorization: "Bearer invalid-token" })).toBe(false);
    takeHeaders();
    expect(await listEntries("invalid-token")).toMatchObject(expected);
    expect(takeHeaders()).toHaveLength(1);
  },
);

test("an invalid token never gets the anonymous view through a gateway that accepts any header", async () => {
  const { listEntries } = await startTokenProxy({ prefix: "Bearer", requiresHeader: true });
  expect(await listEntries("invalid-token")).toMatchObject({ status: 401, errorCode: "upstreamRejectedCaller" });
});

test("detects the prefix for a Django REST framework spec that has no security scheme", async () => {
  const description = "A page number within the paginated result set.";
  const spec = buildSpec({ "/entries": { parameters: [buildQueryParameter("page", "integer", { description })] } });
  const { call } = await startProxy(spec, createTokenApiHandler({ prefix: "Token" }));
  expect((await call("entries.list", { _rows: 1 }, { token: VALID_TOKEN })).data.total).toBe(PRIVATE_ROW_COUNT);
});

test("a second caller of a protected operation needs no probe", async () => {
  const validTokens = new Set([VALID_TOKEN, "second"]);
  const { listEntries, takeHeaders } = await startTokenProxy({ prefix: "", anonymous: "unauthorized", validTokens });
  await listEntries();
  takeHeaders();
  expect((await listEntries("second", 1)).data.total).toBe(PRIVATE_ROW_COUNT);
  expect(takeHeaders()).toEqual(["second"]);
});

test.each([false, true])(
  "a public operation does not select a wrong prefix (ignoresInvalidToken: %s)",
  async (ignoresInvalidToken) => {
    const { call, countEntries } = await startTokenProxy({ prefix: "", ignoresInvalidToken });
    expect((await call("currencies.list", {}, { token: VALID_TOKEN })).failed).toBe(false);
    expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
  },
);

test("a public API is read with the caller's own form, and is not probed again", async () => {
  const { countEntries, takeHeaders } = await startTokenProxy({
    prefix: "Token",
    anonymous: "allRows",
    ignoresInvalidToken: true,
  });
  expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
  takeHeaders();
  expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
  expect(takeHeaders()).toEqual(Array(PAGE_COUNT).fill("Bearer T"));
});

test("rejects a list whose last page shows that earlier pages had the wrong prefix, and then reads it in full", async () => {
  const { listEntries, countEntries } = await startTokenProxy({
    prefix: "",
    ignoresInvalidToken: true,
    omitsTotal: true,
  });
  expect((await listEntries()).errorCode).toBe("tokenFormUnverified");
  expect(await countEntries()).toBe(PRIVATE_ROW_COUNT);
});

test("detects the prefix for an API key in oauth mode", async () => {
  const auth = { mode: "oauth", secret: "0123456789abcdef0123456789abcdef" };
  const { call } = await startTokenProxy({ prefix: "Token" }, undefined, { auth });
  const { data } = await call("entries.list", { _rows: 1 }, { token: null, headers: { "x-api-key": VALID_TOKEN } });
  expect(data.total).toBe(PRIVATE_ROW_COUNT);
});
