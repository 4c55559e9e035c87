import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { sendJson } from "../../support/api.ts";
import { buildInvoiceSpec, HOUR_MS, startChangingApi } from "../../support/changing-api.ts";
import { openTableLoader } from "../../support/table-loader.ts";

const PAGE_COUNT = 30;
const MINUTE_MS = 60_000;
const REFRESHABLE_SPEC = buildInvoiceSpec();
const PLAIN_SPEC = buildInvoiceSpec([]);
/** The row is on a saved page that is not among the samples. */
const EDITED_ID = 45;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2027, 0, 1) });
  onTestFinished(() => void vi.useRealTimers());
});

async function startLoader(spec, { maxAgeSeconds, hasTotal = true } = {}) {
  const api = await startChangingApi(PAGE_COUNT * 10, { hasTotal });
  for (const row of api.rows) row.changedAt -= api.rows.length * HOUR_MS;
  const loader = await openTableLoader(api, spec, { sql: { maxAgeSeconds } });
  /** Runs a load that lasts `durationMs`, and fails at the first request that `isFailing` accepts. */
  async function failLoad(isFailing, durationMs = 0) {
    let remainingMs = durationMs;
    api.intercept = ({ query }, response) => {
      if (!isFailing(query)) return;
      vi.advanceTimersByTime(remainingMs);
      remainingMs = 0;
      sendJson(response, {}, 500);
    };
    await expect(loader.load()).rejects.toMatchObject({ code: "tableFetchFailed" });
    api.intercept = () => undefined;
  }
  return { api, load: loader.load, failLoad };
}

const isPage = (page) => (query) => query.get("page") === String(page);

test.for([
  ["resumes a recent checkpoint", PLAIN_SPEC, {}, 0, MINUTE_MS / 2, "resumed"],
  ["discards a checkpoint that is older than a stored table may be", PLAIN_SPEC, {}, 0, 2 * MINUTE_MS, "reloaded"],
  ["resumes a slow load for ten times its duration", PLAIN_SPEC, {}, MINUTE_MS, 9 * MINUTE_MS, "resumed"],
  ["discards that if sql.maxAgeSeconds is set", PLAIN_SPEC, { maxAgeSeconds: 5 }, MINUTE_MS, 6000, "reloaded"],
  ["refreshes a recent checkpoint, to find an edit that no sample shows", REFRESHABLE_SPEC, {}, 0, 1000, "refreshed"],
  ["refreshes an outdated checkpoint", REFRESHABLE_SPEC, {}, 0, 20 * HOUR_MS, "refreshed"],
  ["reloads if that refresh is impossible", REFRESHABLE_SPEC, { hasTotal: false }, 0, 2 * MINUTE_MS, "reloaded"],
  ["discards any checkpoint after a day", REFRESHABLE_SPEC, {}, 0, 25 * HOUR_MS, "reloaded"],
])("%s", async ([, spec, options, durationMs, idleMs, expectedOutcome]) => {
  const { api, load, failLoad } = await startLoader(spec, options);
  const startedAt = Date.now();
  await failLoad(isPage(20), durationMs);
  vi.advanceTimersByTime(idleMs);
  api.edit(EDITED_ID, { cents: 1 });
  const { rows, fetchedAt, requestCount } = await load();
  expect([rows[EDITED_ID - 1].cents, fetchedAt.getTime()]).toEqual(
    expectedOutcome === "resumed" ? [100, startedAt] : [1, Date.now()],
  );
  expect(requestCount < PAGE_COUNT).toBe(expectedOutcome !== "reloaded");
});

test("the pauses of a load add up", async () => {
  const { api, load, failLoad } = await startLoader(PLAIN_SPEC);
  for (const page of [10, 20]) {
    await failLoad(isPage(page));
    vi.advanceTimersByTime(40_000);
  }
  api.edit(25, { cents: 1 });
  expect((await load()).rows[24].cents).toBe(1);
});

test("a resumed load is not current if its refresh fails", async () => {
  const { api, load, failLoad } = await startLoader(REFRESHABLE_SPEC);
  await failLoad(isPage(20));
  vi.advanceTimersByTime(HOUR_MS / 2);
  api.edit(EDITED_ID, { cents: 1 });
  await failLoad((query) => query.has("updated_since"));
  const { rows, requestCount } = await load();
  expect([rows[EDITED_ID - 1].cents, requestCount]).toEqual([1, 3]);
});
