import { expect, test } from "vitest";
import { readMissingPointerSignals, readPageSignals } from "../../../src/proxy/pagination/page-signals.ts";
import { createPaginationState } from "../../../src/proxy/pagination/state.ts";
import { buildIdRows, buildPageContext } from "../../support/pagination/page-context.ts";

const data = buildIdRows(7);

/** Returns the context of a first page, and a frozen state that counts that page, with `page.state` applied. */
function buildSignalInputs(page) {
  const context = buildPageContext(page);
  const counters = { readPageCount: 1, emittedRowCount: context.envelope.rows.length };
  return [context, Object.freeze({ ...createPaginationState(undefined), ...counters, ...page.state })];
}

test.each([
  ["no metadata", { body: data }, { rowCount: 7, isFullPage: false, hasMoreByResponse: undefined }],
  ["a common page size", { body: buildIdRows(10) }, { isFullPage: true }],
  ["the reported page size", { body: { data, limit: 7 } }, { isFullPage: true }],
  ["has_more", { body: { data, has_more: true } }, { hasMoreByResponse: true, hasMoreReported: true }],
  ["a null next link", { body: { data, next: null } }, { hasMoreByResponse: false, isEndFlagAmbiguous: false }],
  ["isFinal", { body: { data, isFinal: true } }, { hasMoreByResponse: false, isEndFlagAmbiguous: true }],
  [
    "as many rows as $top and no next link",
    { body: { data, next: null }, plan: { sizeParameter: { name: "$top" } }, query: "$top=7" },
    { isFullPage: true, hasMoreByResponse: undefined },
  ],
  ["no rows and a cursor", { body: { data: [], next: "c2" } }, { hasMoreAfterEmptyPage: true }],
  ["no rows and a numbered link", { body: { data: [], next: "?page=2" } }, { hasMoreAfterEmptyPage: false }],
  ["a greater total", { body: data, state: { totalCount: 9 } }, { isBelowTotal: true, hasMoreReported: true }],
  [
    "a full page and an equal ambiguous total",
    { body: { data: buildIdRows(10), total: 10 }, state: { totalCount: 10 } },
    { isTotalReached: true, isTotalPossiblyPerPage: true },
  ],
  [
    "a full page and an equal totalItems outside JSON-LD",
    { body: { data: buildIdRows(10), totalItems: 10 }, state: { totalCount: 10 } },
    { isTotalReached: true, isTotalPossiblyPerPage: true },
  ],
  [
    "a full page and an equal totalItems",
    { body: { "@context": "/contexts/Thing", data: buildIdRows(10), totalItems: 10 }, state: { totalCount: 10 } },
    { isTotalReached: true, isTotalPossiblyPerPage: false },
  ],
  [
    "keyless duplicates",
    { body: data, state: { hasDuplicates: true, keySelector: "none" } },
    { mayCountDuplicates: true },
  ],
])("readPageSignals reads a response with %s", (_, page, expectedSignals) => {
  expect(readPageSignals(...buildSignalInputs(page), 0)).toMatchObject(expectedSignals);
});

test.each([
  ["isPaginationDisabled", true, { body: data, plan: { style: "none" } }],
  ["hasPointerField", true, { body: { data, next: "/salaries?o=7" } }],
  ["isPointerFieldExpected", true, { body: { data, cursor: null } }],
  ["hasPagePositionField", true, { body: { data, offset: 0 } }],
  ["isPartialPage", true, { body: data, plan: { sizeParameter: { name: "limit", declaredDefault: 20 } } }],
  [
    "isPartialPage",
    false,
    { body: { data, limit: 20 }, plan: { sizeParameter: { name: "limit" } }, query: "limit=20" },
  ],
  ["isBelowCandidateTotal", true, { body: data, state: { candidateTotal: 25 } }],
  ["hasMoreByUnclassifiedField", true, { body: { data, finished: false } }],
  ["hasMoreByUnclassifiedField", false, { body: { data, nextSyncToken: "s1" } }],
  ["hasUnclassifiedText", true, { body: { data, weiter: "c2" } }],
  ["hasUnclassifiedText", false, { body: { data, status: "ok" } }],
  ["hasUnclassifiedLink", true, { body: { data, suivant: "/things?o=7" } }],
  ["hasUnclassifiedLink", false, { body: { data, help: "/docs?topic=lists" } }],
])("readMissingPointerSignals sets %s to %s (case %#)", (signalName, expectedValue, page) => {
  expect(readMissingPointerSignals(...buildSignalInputs(page))[signalName]).toBe(expectedValue);
});
