import { describe, expect, test } from "vitest";
import {
  END_OF_LIST_RULES,
  findEndOfListRule,
  findMissingPointerRule,
  MISSING_POINTER_RULES,
} from "../../../src/proxy/pagination/next-page-rules.ts";

// Each case lists only the signals that differ from a first page of 7 rows in which nothing is detected.
const buildSignals = (overrides) => ({ rowCount: 7, pointerStyle: "first", ...overrides });
const getRuleNames = (rules) => rules.map(({ name }) => name);
const getTestedRuleNames = (cases) => [...new Set(cases.map(([ruleName]) => ruleName))];

describe("END_OF_LIST_RULES", () => {
  const CASES = [
    ["responseReportsEnd", { hasMoreByResponse: false }],
    ["responseReportsEnd", { hasMoreByResponse: false, rowCount: 0, isTotalReached: true }],
    ["emptyPage", { rowCount: 0 }],
    ["emptyPage", { rowCount: 0, hasMoreByResponse: true, isBelowTotal: true }],
    ["reliableTotalReached", { isTotalReached: true }],
    ["partialTimeBoundPage", { isPartialTimeBoundPage: true }],
  ];

  test.each(CASES)("%s matches %j", (ruleName, signals) => {
    expect(findEndOfListRule(buildSignals(signals))?.name).toBe(ruleName);
  });

  test("has a case for every rule", () => {
    expect(getTestedRuleNames(CASES)).toEqual(getRuleNames(END_OF_LIST_RULES));
  });

  test.each([
    {},
    { hasMoreByResponse: false, isBelowTotal: true },
    { hasMoreByResponse: false, isEndFlagAmbiguous: true },
    { rowCount: 0, hasMoreAfterEmptyPage: true },
    { isTotalReached: true, hasMoreByResponse: true },
    { isTotalReached: true, isTotalPossiblyPerPage: true },
    { isTotalReached: true, isTotalPossiblyCapped: true },
    { isPartialTimeBoundPage: true, hasMoreReported: true },
    { isTotalReached: true, mayCountDuplicates: true },
  ])("no rule matches %j", (signals) => {
    expect(findEndOfListRule(buildSignals(signals))).toBeUndefined();
  });
});

describe("MISSING_POINTER_RULES", () => {
  const PER_PAGE_TOTAL = { isTotalReached: true, isTotalPossiblyPerPage: true };
  // Most cases also have a signal of a later rule, so that they test the order.
  const CASES = [
    ["unconfirmedEndReported", "endList", { hasMoreByResponse: false, hasMoreReported: true }],
    ["totalMayCountOnePage", "verifyTotal", { ...PER_PAGE_TOTAL, isCommonPageSize: true, hasPagePositionField: true }],
    ["totalEqualsFullPage", "probeForPagination", { ...PER_PAGE_TOTAL, isCommonPageSize: true }],
    ["unconfirmedTotalReached", "endList", { ...PER_PAGE_TOTAL, hasCursorParameter: true }],
    ["unconfirmedTotalReached", "endList", { ...PER_PAGE_TOTAL, isPaginationDisabled: true }],
    ["unconfirmedTotalReached", "endList", { isTotalReached: true, hasPointerField: true }],
    ["moreRowsWithPaginationDisabled", "reportIncomplete", { isPaginationDisabled: true, hasMoreByResponse: true }],
    ["paginationDisabled", "endList", { isPaginationDisabled: true, hasMoreReported: true }],
    ["moreRowsReported", "trySpeculativePointers", { hasMoreReported: true, pointerStyle: "link" }],
    ["unusablePointerField", "trySpeculativePointers", { hasPointerField: true, pointerStyle: "cursor" }],
    ["pointerChainEnded", "endList", { pointerStyle: "link", hasMoreByUnclassifiedField: true }],
    ["pointerChainEnded", "endList", { pointerStyle: "cursor", isFullPage: true }],
    [
      "rowsMayExceedLowerBoundOrQueryLimit",
      "trySpeculativePointers",
      { hasTotalLowerBound: true, isPointerFieldExpected: true },
    ],
    ["rowsMayExceedLowerBoundOrQueryLimit", "trySpeculativePointers", { pointerStyle: "timeBound" }],
    [
      "rowsMayExceedLowerBoundOrQueryLimit",
      "trySpeculativePointers",
      { isODataTopReached: true, isPointerFieldExpected: true },
    ],
    [
      "unclassifiedFieldSuggestsMore",
      "trySpeculativePointers",
      { hasMoreByUnclassifiedField: true, isPointerFieldExpected: true },
    ],
    ["expectedPointerOmitted", "endList", { isPointerFieldExpected: true, hasCursorParameter: true, isFullPage: true }],
    [
      "cursorMayBeUnclassified",
      "trySpeculativePointers",
      { hasCursorParameter: true, hasUnclassifiedText: true, isFullPage: true },
    ],
    ["cursorMayBeUnclassified", "trySpeculativePointers", { hasCursorParameter: true, isBelowCandidateTotal: true }],
    ["cursorMayTakeLastId", "probeWithLastId", { hasCursorParameter: true, isFullPage: true }],
    ["cursorMayTakeLastId", "probeWithLastId", { hasCursorParameter: true, mayRequireOpaqueCursor: true }],
    ["cursorOmitted", "endList", { hasCursorParameter: true, isPaginated: true }],
    ["onlyRowCountSuggestsMore", "compareWithLongestResponse", { isFullPage: true, isCommonPageSize: true }],
    ["listAppearsTruncated", "trySpeculativePointers", { isFullPage: true, isPartialPage: true }],
    ["listAppearsTruncated", "trySpeculativePointers", { isPaginated: true }],
    ["listAppearsTruncated", "trySpeculativePointers", { isBelowCandidateTotal: true }],
    ["listAppearsTruncated", "trySpeculativePointers", { hasUnclassifiedLink: true }],
    ["partialPage", "endList", { isPartialPage: true, hasPaginationHints: true }],
    ["noSignOfPagination", "probeForPagination", { hasUnclassifiedText: true }],
    ["inconclusive", "trySpeculativePointers", { hasPaginationHints: true }],
    ["inconclusive", "trySpeculativePointers", { hasPagePositionField: true }],
  ];

  test.each(CASES)("%s selects %s for %j", (name, action, overrides) => {
    const signals = buildSignals(overrides);
    expect(findMissingPointerRule(signals, signals)).toMatchObject({ name, action });
  });

  test("has a case for every rule", () => {
    expect(getTestedRuleNames(CASES)).toEqual(getRuleNames(MISSING_POINTER_RULES));
  });
});
