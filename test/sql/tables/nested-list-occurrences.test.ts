import { expect, test } from "vitest";
import { ListSignalSearch } from "../../../src/sql/load/nested-list-signal-search.ts";
import { findNestedListOccurrences } from "../../../src/sql/tables/nested-list-occurrences.ts";

const lines = [{ amount: 10 }, { amount: 20 }];
const notes = [{ text: "a" }, { text: "b" }];

test.each([
  ["notes", { id: 1, total: 30, maxResults: 2, notes }],
  ["lines", { id: 1, total: 30, limit: 2, offset: 0, lines }],
  ["lines", { id: 1, lines_count: 3, lines }],
  ["lines", { id: 1, lineCount: "3", lines }],
  ["lines", { id: 1, numberOfLines: 3, lines }],
  ["lines", { id: 1, lines_count: 3 }],
  ["lines", { id: 1, "Lines@odata.count": 3, Lines: lines }],
  ["lines", { id: 1, "Lines@odata.count": 2, "Lines@odata.nextLink": "Orders(1)/Lines?$skip=2", Lines: lines }],
  ["lines", { id: 1, has_more_lines: true, lines }],
  ["lines", { id: 1, linesPartial: true, lines }],
  ["lines", { id: 1, lines_length: 3, lines }],
  ["lines", { id: 1, lines_complete: false, lines }],
  ["lines", { id: 1, isLinesComplete: "false", lines }],
  ["lines", { id: 1, allLinesIncluded: false, lines }],
  ["lines", { id: 1, linesTruncated: true, lines }],
  ["lines", { id: 1, linesTruncated: 1, lines }],
  ["lines", { id: 1, lines_capped: "Y", lines }],
  ["lines", { id: 1, linesSize: 3, lines }],
  ["notes", { id: 1, total: 30, limit: 2, notes }],
  ["line_items", { id: 1, lineItemsCount: 3, line_items: lines }],
  ["salesorders", { id: 1, salesOrdersCount: 3, salesOrders: lines }],
  ["lines", { id: 1, linesSize: 2, lines_next_url: "/orders/1/lines?page=2", lines }],
  ["lineitems", { id: 1, line_items_count: 3, lineItems: lines }],
  ["notes", { id: 1, remaining_notes: 1, notes }],
  ["notes_data", { id: 1, notes: { data: notes, summary: { total_count: 3 } } }],
  ["thread_items", { id: 1, thread: { label: "x", total: 3, items: notes } }],
  ["lines", { id: 1, linesHasMore: true, lines }],
  ["lines", { id: 1, truncated: true, lines }],
  ["lines", { id: 1, total_count: 3, lines }],
  ["lines", { id: 1, lines_next_url: "/orders/1/lines?page=2", lines }],
  ["line_ids", { id: 1, line_count: 3, line_ids: [1, 2] }],
  ["notes", { id: 1, total_notes: 3, notes }],
  ["notes", { id: 1, notes: { total: 3, items: notes } }],
  ["lines", { id: 1, lines: { count: 3, next: null, results: lines } }],
  ["lines", { id: 1, lines: { data: lines, meta: { total: 3 } } }],
  ["lines", { id: 1, lines: { data: lines, links: { next: "/orders/1/lines?page=2" } } }],
  ["lines", { id: 1, lines: { data: lines, paging: { cursors: { after: "x" }, next: "/1/lines?after=x" } } }],
  ["lines", { id: 1, lines: { nodes: lines, pageInfo: { hasNextPage: true, endCursor: "x" } } }],
  ["lines", { id: 1, lines: { totalSize: 3, done: false, records: lines } }],
  ["lines", { id: 1, lines: { limit: 2, offset: 0, items: lines } }],
  ["lines", { id: 1, lines: { size: 30, values: lines } }],
  ["lines", { id: 1, lines: { items: lines, cursor: "x" } }],
  ["lines_data", { id: 1, lines: { data: lines, has_more: true } }],
  ["lines_taxes", { id: 1, lines: [{ taxes_count: 2, taxes: [{ rate: 5 }] }] }],
])("finds the list %s to be partial in %j", (nestedPath, row) => {
  expect(findNestedListOccurrences(row, nestedPath).filter(({ partialReason }) => partialReason)).toHaveLength(1);
  expect(new ListSignalSearch(nestedPath).mayHaveSignal(Buffer.from(JSON.stringify([row])))).toBe(true);
});

test.each([
  ["lines", { id: 1, total: 30, lines }],
  ["lines", { id: 1, limit: 2, lines }],
  ["lines", { id: 1, limit: 2, total: 30, lines }],
  ["tags", { id: 1, total_count: 40, tags: ["a"] }],
  ["labels", { id: 1, total_count: 40, labels: notes }],
  ["tasks", { id: 1, tasks_complete: false, tasks: notes }],
  ["files", { id: 1, files_size: 4096, files: notes }],
  ["lines", { id: 1, lines_complete: true, linesSize: 2, lines }],
  ["payments", { id: 1, remaining_payments: 10, payments: lines }],
  ["tags", { id: 1, text: "x", truncated: true, tags: ["a"] }],
  ["lines", { total: 36, limit: 500, page: 3, lines }],
  ["notes", { id: 1, total: 30, count: 9, notes }],
  ["lines", { id: 1, lines_total: 30, total_lines: 30, lines }],
  ["taxes", { id: 1, total_taxes: 30, taxes: [{ name: "VAT" }] }],
  ["tax_lines", { id: 1, tax: { total: 30, lines } }],
  ["cart_items", { id: 1, cart: { total: 36, items: lines } }],
  ["items", { id: 1, item_count: 5, items: [{ quantity: 2 }, { quantity: 3 }] }],
  ["lines", { id: 1, line_number: 7, comments_count: 9, discount: 9, lines }],
  ["payments", { id: 1, next_payment: "2026/02/01", partial_payments: true, payments: lines }],
  ["lines", { id: 1, next: "/orders/2", lines }],
  ["lines", { id: 1, lines_count: 2, has_more: false, lines }],
  ["tags", { id: 1, has_more: true, tags: ["a"], lines }],
  ["lines", { id: 1, lines: { data: lines, has_more: false, next_cursor: "x" } }],
  ["lines", { id: 1, lines: { count: 2, next: null, results: lines } }],
])("finds the list %s to be complete in %j", (nestedPath, row) => {
  const occurrences = findNestedListOccurrences(row, nestedPath);
  expect(occurrences.map(({ partialReason, items }) => [partialReason, items.length > 0])).toEqual([[undefined, true]]);
});

test("ListSignalSearch finds no signal among ordinary fields, and finds one in a later chunk", () => {
  const search = new ListSignalSearch("lines");
  const row = { id: 1, total: 30, "größe (m²)": 1, 'a"b': '{"lines_count":3,', customer: { count: 1 }, lines };
  expect(search.mayHaveSignal(Buffer.from(JSON.stringify([row, row])))).toBe(false);
  expect(search.mayHaveSignal(Buffer.from(JSON.stringify([row, { lines: { count: 3, data: lines } }])))).toBe(true);
});
