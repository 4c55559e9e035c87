import { expect, test } from "vitest";
import { hasSkippedRow } from "../../../src/proxy/pagination/cursor-page-sampler.ts";
import { isCoveredByProbe } from "../../../src/proxy/pagination/pagination-probe.ts";
import { hasPageChanged } from "../../../src/proxy/pagination/shift-detector.ts";
import { createPaginationState } from "../../../src/proxy/pagination/state.ts";
import { getTotalCountUpdate } from "../../../src/proxy/pagination/total-count.ts";
import { buildIdRows, buildPageContext } from "../../support/pagination/page-context.ts";

test.each([
  [{ rowCount: 15, isPaginated: true }, 14, true],
  [{ rowCount: 15, isPaginated: true }, 15, false],
  [{ rowCount: 15, isPaginated: false }, 15, true],
  [{ rowCount: 15, isPaginated: false }, 16, false],
  [{ rowCount: 15, isPaginated: false, ageMs: 61_000 }, 15, false],
  [{ rowCount: 17, isPaginated: false, ageMs: 61_000 }, 17, true],
])("isCoveredByProbe(%j, %i) is %s", (result, rowCount, expected) => {
  expect(isCoveredByProbe({ ageMs: 0, ...result }, rowCount)).toBe(expected);
});

test.each([
  ["abc", true, false],
  ["abcd", true, false],
  ["bcd", true, true],
  ["ab", true, true],
  ["xyz", true, true],
  ["abd", false, true],
  ["xyz", false, false],
])("hasPageChanged from abc to %s, with hasKeyFields %s, is %s", (currentKeys, hasKeyFields, expected) => {
  expect(hasPageChanged([..."abc"], [...currentKeys], hasKeyFields)).toBe(expected);
});

test.each([
  ["bcd", true],
  ["bce", false],
  ["xab", false],
  ["xyz", false],
])("hasSkippedRow for the page %s, after abce was read, is %s", (currentKeys, expected) => {
  expect(hasSkippedRow([...currentKeys], (key) => "abce".includes(key))).toBe(expected);
});

test.each([
  [{ total: { value: 90, relation: "eq" } }, { totalCount: 90, totalFieldPath: "total.value" }],
  [{ total: { value: 90, relation: "gte" } }, { totalLowerBound: 90 }],
  [{ "@odata.count": 90, "@Vendor.totalrecordcountlimitexceeded": true }, { totalLowerBound: 90 }],
  [{ totalCount: ">90" }, { totalLowerBound: 90 }],
  [{ nbHits: 90, exhaustiveNbHits: false }, { candidateTotal: 90 }],
  [{ total: 90, total_is_estimate: true }, { candidateTotal: 90 }],
])("a first page with %j yields %j", (fields, expectedUpdate) => {
  const context = buildPageContext({ body: { data: buildIdRows(3), ...fields } });
  expect(getTotalCountUpdate(createPaginationState(undefined), context)).toEqual(expectedUpdate);
});
