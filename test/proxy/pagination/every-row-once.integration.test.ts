import fc from "fast-check";
import { expect, test } from "vitest";
import { COMMON_CONVENTIONS } from "../../support/pagination/conventions.ts";
import { buildRows, fetchAllPages, startPaginatedProxy } from "../../support/pagination/list-client.ts";

const scenarioArbitrary = fc.record({
  maxPageSize: fc.constantFrom(1, 2, 7, 10, 30),
  pageCount: fc.double({ min: 1.1, max: 5, noNaN: true }),
  rowLimits: fc.array(fc.option(fc.integer({ min: 1, max: 200 }), { nil: undefined, freq: 3 }), {
    minLength: 1,
    maxLength: 4,
  }),
  resultChars: fc.oneof(fc.integer({ min: 900, max: 3000 }), fc.constant(48_000)),
});

test.each(Object.entries(COMMON_CONVENTIONS))("%s: returns each row once, in order", async (_, convention) => {
  const dataset = { rows: [], maxPageSize: 1 };
  const { call, service } = await startPaginatedProxy(convention, dataset);

  await fc.assert(
    fc.asyncProperty(scenarioArbitrary, async ({ maxPageSize, pageCount, rowLimits, resultChars }) => {
      for (const rowCount of [0, 1, maxPageSize, maxPageSize * 3, Math.ceil(maxPageSize * pageCount)]) {
        // Avoids common page sizes, which are reported as incomplete if nothing marks the last page.
        const rows = buildRows(
          convention.hasNoEndSignal && rowCount % 5 === 0 && rowCount > 0 ? rowCount + 1 : rowCount,
        );
        Object.assign(dataset, { rows, maxPageSize });
        service.profiles.all[0].api.settings.limits.resultChars = resultChars;
        const getRowLimit = (callIndex) => rowLimits[callIndex % rowLimits.length];

        const { results, items } = await fetchAllPages(call, {}, getRowLimit);

        expect(items).toEqual(rows);
        for (const [callIndex, result] of results.entries()) {
          expect(result.note).toBeUndefined();
          expect(result.complete).toBe(results.length === 1);
          expect(result.textLength).toBeLessThanOrEqual(resultChars);
          expect(result.items.length).toBeLessThanOrEqual(getRowLimit(callIndex) ?? rows.length);
          expect([null, rows.length]).toContain(result.total);
        }
        if (resultChars === 48_000)
          expect(results[0].items.length).toBe(
            Math.min(rows.length, rowLimits[0] ?? (convention.isUnpaginated ? rows.length : maxPageSize)),
          );
      }
    }),
    { seed: 2027, numRuns: 8, endOnFailure: true },
  );
});
