import fc from "fast-check";
import { expect, test } from "vitest";
import { composeConvention } from "../../support/pagination/composed-convention.ts";
import { buildRows, fetchAllPages, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { PLATFORM_CONVENTIONS } from "../../support/pagination/platform-conventions.ts";
import { VENDOR_CONVENTIONS } from "../../support/pagination/vendor-conventions.ts";

const SCENARIOS = [
  { maxPageSize: 5, rowCount: 0 },
  { maxPageSize: 5, rowCount: 1 },
  { maxPageSize: 10, rowCount: 10, rowLimit: 99 },
  { maxPageSize: 1, rowCount: 3, rowLimit: 99 },
  { maxPageSize: 3, rowCount: 7 },
  { maxPageSize: 7, rowCount: 21, rowLimit: 99, omitsIds: true },
  { maxPageSize: 100, rowCount: 130, rowLimit: 60 },
];

async function expectEachRowOnce(convention) {
  const dataset = {};
  const { call, api } = await startPaginatedProxy(convention, dataset);
  for (const { maxPageSize, rowCount, rowLimit, omitsIds } of SCENARIOS) {
    const hasIds = !omitsIds || convention.requiresIds;
    const rows = buildRows(rowCount).map((row) => (hasIds ? row : { memo: row.id }));
    Object.assign(dataset, { rows, maxPageSize });
    api.requests.length = 0;

    const { results, items, lastResult } = await fetchAllPages(call, {}, () => rowLimit);

    const failureContext = `${rowCount} rows, ${maxPageSize} per page: ${api.requests.map(({ url }) => url).join(" ")}`;
    expect(items, failureContext).toEqual(rows);
    // Without ids or a total, a one-based offset cannot be distinguished from equal rows on adjacent pages.
    if (hasIds || !convention.isOneBased) expect(lastResult.note, failureContext).toBeUndefined();
    for (const { total, next } of results) {
      expect([null, rowCount], failureContext).toContain(total);
      expect(next?.length ?? 0).toBeLessThan(260);
    }
    if (rowLimit > rowCount)
      expect(api.requests.length, failureContext).toBeLessThanOrEqual(Math.ceil(rowCount / maxPageSize) + 2);
  }
}

test.each(Object.entries({ ...VENDOR_CONVENTIONS, ...PLATFORM_CONVENTIONS }))(
  "%s: returns each row once",
  (_, convention) => expectEachRowOnce(convention),
);

const composedConventions = fc
  .sample(fc.infiniteStream(fc.noBias(fc.nat())), { seed: 2027, numRuns: 40 })
  .map((numbers) => {
    const convention = composeConvention((choices) => choices[numbers.next().value % choices.length]);
    const { body } = convention.buildResponse({ rows: [1, 2], maxPageSize: 1, query: new URLSearchParams() });
    return [`${convention.parameters.map(({ name }) => name)} ${JSON.stringify(body)}`, convention];
  });

test.each(composedConventions)("returns each row once with composed names: %s", (_, convention) =>
  expectEachRowOnce(convention),
);
