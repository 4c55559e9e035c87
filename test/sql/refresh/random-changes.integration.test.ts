import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Cancellation } from "../../../src/core/cancellation.ts";
import { CallError } from "../../../src/core/errors.ts";
import { buildQueryParameter, sendJson } from "../../support/api.ts";
import { buildInvoiceSpec, HOUR_MS, startChangingApi } from "../../support/changing-api.ts";
import { DATE_TIME_SCHEMA } from "../../support/sql.ts";
import { openTableLoader } from "../../support/table-loader.ts";

const SPEC = buildInvoiceSpec([buildQueryParameter("updated_since", DATE_TIME_SCHEMA), buildQueryParameter("status")]);
const QUERY_COUNT = Number(process.env.RANDOM_QUERY_COUNT ?? 40);

test.for([1, 2])("each answer equals a full read at its fetchedAt, or is rejected (seed %i)", async (seed) => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2027, 0, 1) });
  onTestFinished(() => void vi.useRealTimers());
  const randomValues = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: QUERY_COUNT * 30 });
  const pickIndex = (count) => randomValues.pop() % count;
  const pick = (values) => values[pickIndex(values.length)];
  const api = await startChangingApi(90);
  const loader = await openTableLoader(api, SPEC, { sql: { store: "disk", maxAgeSeconds: 5 } });
  const pickId = () => pick(api.rows).id;
  const edit = (fields) => api.edit(pickId(), { cents: pickIndex(10_000), ...fields });
  const actions = [
    edit,
    edit,
    () => api.insert(),
    () => edit({ status: pick(["open", "paid"]) }),
    () => api.remove(pickId()),
    () => [api.remove(pickId()), api.insert()],
    // The same time as the newest row, a late commit, and a time in the future.
    () => [edit(), edit(), edit()],
    () => edit({ changedAt: api.getTime() - pickIndex(50_000) }),
    () => edit({ changedAt: api.getTime() + HOUR_MS }),
    () => Object.assign(api, { clockOffsetMs: pick([-HOUR_MS, -20_000, 0, 20_000, HOUR_MS]) }),
    () => loader.restart(),
    () => {
      // A kill during a write.
      const directory = join(loader.settings.store, "tables");
      truncateSync(join(directory, pick(readdirSync(directory))), 20);
      loader.restart();
    },
  ];

  const history = [];
  const recordRows = () => history.push({ time: Date.now(), rows: api.rows.map(api.formatRow) });
  const outcomeCounts = { refresh: 0, load: 0, reuse: 0, rejection: 0 };
  recordRows();
  await loader.load({ args: { status: "open" } });
  for (let queryIndex = 0; queryIndex < QUERY_COUNT; queryIndex++) {
    vi.advanceTimersByTime(pick([1, 6000, 6000, 600_000]));
    for (let actionCount = pickIndex(3); actionCount > 0; actionCount--) pick(actions)();
    recordRows();
    const cancellation = new Cancellation();
    const fault = pick(["none", "none", "none", "none", "none", "throttle", "kill"]);
    const faultIndex = api.requests.length + 1 + pickIndex(3);
    api.intercept = (_, response) => {
      if (api.requests.length !== faultIndex) return;
      if (fault === "throttle") sendJson(response, {}, 429, { "retry-after": pick(["0", "90000"]) });
      if (fault === "kill") cancellation.cancel();
    };
    const args = pick([undefined, { status: "open" }]);
    const result = await loader.load({ args, cancellation }).catch((error) => error);
    if (result instanceof Error) {
      expect(result).toBeInstanceOf(CallError);
      expect(fault).not.toBe("none");
      outcomeCounts.rejection++;
      loader.restart();
      continue;
    }
    const { rows } = history.findLast(({ time }) => time <= result.fetchedAt.getTime());
    expect(result.rows.toSorted((left, right) => left.id - right.id)).toEqual(
      rows.filter(({ status }) => !args || status === args.status),
    );
    expect(Date.now() - result.fetchedAt.getTime()).toBeLessThan(5000);
    outcomeCounts[result.requestCount === 0 ? "reuse" : result.requestCount === 3 ? "refresh" : "load"]++;
  }
  expect(Math.min(...Object.values(outcomeCounts)), JSON.stringify(outcomeCounts)).toBeGreaterThan(0);
});
