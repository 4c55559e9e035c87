import { expect, test } from "vitest";
import { DUPLICATE_PAGE_RULES, findDuplicatePageRule } from "../../../src/proxy/pagination/duplicate-page.ts";

const OTHER_POINTER = { style: "page", query: [["page", "3"]] };

// Each case lists only what differs from a first page of 10 rows that `page=2` repeats.
const CASES = [
  ["moreRowsReported", "tryNextPointer", { hasMoreReported: true, lastPageRowCount: 5 }],
  ["earlierRowsMayExist", "tryNextPointer", { style: "timeBound", isLowerTimeBound: true, rowCount: 3 }],
  ["timeBoundExhausted", "endList", { style: "timeBound", isSpeculative: true, rowCount: 3 }],
  ["speculativePointer", "tryNextPointer", { isSpeculative: true, lastPageRowCount: 5 }],
  ["previousPageWasPartial", "endList", { readPageCount: 3, lastPageRowCount: 5 }],
  ["firstResponseWasUnpaginated", "endList", { rowCount: 4 }],
  [
    "lastIdFiltersPartialPage",
    "endList",
    { style: "lastId", rowCount: 6, lastPageRowCount: 7, maxPageRowCount: 7, pageSize: 50 },
  ],
  ["onlyPageRepeated", "probePageNumber", {}],
  ["inconclusive", "tryNextPointer", { readPageCount: 2 }],
  ["inconclusive", "tryNextPointer", { style: "offset" }],
  ["inconclusive", "tryNextPointer", { style: "timeBound" }],
  ["inconclusive", "tryNextPointer", { style: "lastId", rowCount: 9, pageSize: 50 }],
  ["inconclusive", "tryNextPointer", { laterPointers: [OTHER_POINTER] }],
];

test.each(CASES)("%s selects %s for %j", (name, action, overrides) => {
  const {
    style = "page",
    isSpeculative,
    isLowerTimeBound,
    rowCount = 10,
    laterPointers = [],
    ...stateOverrides
  } = overrides;
  const pointer = { style, query: [["page", "2"]], isSpeculative };
  const state = {
    nextPointers: [pointer, ...laterPointers],
    hasMoreReported: false,
    readPageCount: 1,
    lastPageRowCount: 10,
    maxPageRowCount: 10,
    ...stateOverrides,
  };
  expect(findDuplicatePageRule({ pointer, rowCount, isLowerTimeBound, state })).toMatchObject({ name, action });
});

test("has a case for every rule", () => {
  expect([...new Set(CASES.map(([name]) => name))]).toEqual(DUPLICATE_PAGE_RULES.map(({ name }) => name));
});
