import fc from "fast-check";
import { expect, test } from "vitest";
import { ColumnPruner } from "../../../src/sql/worker/column-pruner.ts";

const isFieldRequired = (name) => name === "BB" || name.length % 2 === 1;
const pruneJson = (json) => new ColumnPruner(isFieldRequired).pruneRows(Buffer.from(json)).toString();

test("retains every required field of every row, and every field name at least once", () => {
  // "Aa" and "BB" have the same hash.
  const nameArbitrary = fc.oneof(fc.constantFrom("Aa", "BB", "id", 'q"\\', "ż", ""), fc.string());
  const rowArbitrary = fc.oneof(
    fc.dictionary(nameArbitrary, fc.jsonValue({ maxDepth: 3 })),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const isObject = (row) => row !== null && typeof row === "object" && !Array.isArray(row);
  const getRequiredFields = (row) =>
    isObject(row) ? Object.entries(row).filter(([name]) => isFieldRequired(name)) : row;
  const getFieldNames = (rows) => new Set(rows.filter(isObject).flatMap(Object.keys));
  fc.assert(
    fc.property(fc.array(rowArbitrary, { minLength: 1 }), (rows) => {
      const json = JSON.stringify(rows);
      const inputRows = JSON.parse(json);
      const prunedRows = JSON.parse(pruneJson(json));
      expect(prunedRows.map(getRequiredFields)).toEqual(inputRows.map(getRequiredFields));
      expect(getFieldNames(prunedRows)).toEqual(getFieldNames(inputRows));
    }),
    { seed: 4, numRuns: 500 },
  );
});

test("removes a field that is not required after its first occurrence", () => {
  expect(pruneJson('[{"id":1,"a":2},{"id":3,"a":4}]')).toBe('[{"id":1,"a":2},{"a":4}]');
});
