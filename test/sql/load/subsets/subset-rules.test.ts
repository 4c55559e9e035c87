import { expect, test } from "vitest";
import { coversFetchPlan } from "../../../../src/sql/load/subsets/covering-arguments.ts";
import { toListedRow } from "../../../../src/sql/load/subsets/record-comparison.ts";
import { canSatisfyPredicates } from "../../../../src/sql/load/subsets/row-filter.ts";

test.each([
  ["open", "eq", "text", "paid", false],
  [null, "eq", "text", "paid", false],
  [undefined, "eq", "text", "paid", true],
  ["1.50", "eq", "text", "1.5", true],
  ["007", "eq", "number", "7", true],
  [8, "eq", "number", "7", false],
  [8, "lt", "number", "7", false],
  [8, "gt", "number", "7", true],
  ["10", "lt", "text", "9", true],
  ["true", "eq", "text", "t", true],
  [false, "eq", "boolean", "true", false],
  ["05/01/2026", "eq", "text", "2026-01-05", true],
  ["Jan 5, 2026", "eq", "text", "2026-01-05", true],
  ["/Date(1767571200000)/", "eq", "text", "2026-01-05", true],
  ["20260105", "eq", "text", "2026-01-05", true],
  ["2026-01-04", "gte", "text", "2026-01-05", false],
  ["2026-01-04T23:00:00Z", "gte", "text", "2026-01-05", true],
  ["2026-01-01T23:00:00Z", "gte", "text", "2026-01-05", false],
])("the value %j can be %s the %s %s: %s", (value, operator, kind, text, expected) => {
  const row = value === undefined ? {} : { Field: value };
  expect(canSatisfyPredicates(row, [{ column: "field", operator, values: [{ kind, text }] }])).toBe(expected);
});

test.each([
  [{}, true],
  [{ deleted_at: "2026-01-01" }, false],
  [{ is_public: false }, false],
  [{ tenant: "south" }, false],
  [{ customer: { id: 1 } }, false],
  [{ lines: [{ id: 1 }] }, false],
  [{ archived: true }, false],
  [{ unknown: 1 }, false],
])("a record with %j counts as listed: %s", (changes, isListed) => {
  const buildRow = (id) => ({
    id,
    name: `N${id}`,
    deleted_at: null,
    is_public: true,
    tenant: "north",
    customer: id,
    lines: [],
  });
  const rows = Array.from({ length: 20 }, (_, id) => buildRow(id));
  const reference = { row: rows[0], record: { ...rows[0], archived: false } };
  const record = { ...buildRow(50), archived: false, ...changes };
  expect(toListedRow(record, rows, reference)).toEqual(isListed ? buildRow(50) : undefined);
});

test.each([
  ["Total ge 10M", "Total ge 12.5M and Name eq 'a'", true],
  ["Total ge 10", "Total ge 9.5", false],
  ["Total le 10", "Total ge 10", false],
  ["Total le 10", "(Total eq 3 or Total eq 10)", true],
  ["Day ge datetime'2026-01-01T00:00:00'", "Day ge datetime'2026-02-01T00:00:00'", true],
  ["(Name eq 'a' or Name eq 'b and c')", "Name eq 'b and c'", true],
  ["(Name eq 'a' or City eq 'b')", "Name eq 'b'", false],
  ["Name eq 'a' and Total ge 1", "Name eq 'a'", false],
  ["not (Name eq 'a')", "Name eq 'a'", false],
])("a table with $filter=%s covers %s: %s", (storedFilter, filter, expected) => {
  const source = {
    endpoint: { odata: {}, inputs: [{ name: "filter", wireName: "$filter" }] },
    rowSchema: {},
    columnOverrides: {},
  };
  const fetchPlan = { source, args: {}, pushdownArgs: { filter } };
  expect(coversFetchPlan({ filter: storedFilter }, fetchPlan)).toBe(expected);
  expect(coversFetchPlan({ filter: storedFilter, expand: "Lines" }, fetchPlan)).toBe(false);
});
