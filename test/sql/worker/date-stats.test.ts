import { expect, test } from "vitest";
import { DateStats } from "../../../src/sql/worker/date-stats.ts";

/** Records `texts` in a new `DateStats`, and returns it with the staged form of each text. */
function recordDates(texts, declaredSchema = {}) {
  const stats = new DateStats("due_date", { kind: "unknown", ...declaredSchema });
  const stagedTexts = texts.map((text) => {
    const row = { cells: [], allocateColumnIndex: () => 0, formatLabel: () => "row 1" };
    stats.recordNonIsoDate(text, row, /^\d+$/.test(text));
    return row.cells[0];
  });
  return { stats, stagedTexts };
}

test.each([
  ["2026/1/5", "2026-01-05"],
  ["2026.01.15 9:05", "2026-01-15T09:05:00"],
  ["2026-01-15t10:00:00z", "2026-01-15T10:00:00Z"],
  ["2026-01-15T10:00:00+01:00[Europe/Paris]", "2026-01-15T10:00:00+01:00"],
  ["20260115T103000Z", "2026-01-15T10:30:00Z"],
  ["20260115103000", "2026-01-15T10:30:00"],
  ["31122025", "?2025-31-12"],
  ["15. 1. 2026", "?2026-15-01"],
  ["1/15/99 12:30 am", "?1999-01-15T00:30:00"],
  ["15JAN2026", "2026-01-15"],
  ["15. März 2026", "2026-03-15"],
  ["Thursday, January 15th, 2026 at 12:30 PM", "2026-01-15T12:30:00"],
  ["Sept. 5, 2026", "2026-09-05"],
  ["Thu, 15 Jan 2026 10:00:00 EST", "2026-01-15T10:00:00-05:00"],
  ["Thu Jan  1 10:00:00 +0000 2026", "2026-01-01T10:00:00+0000"],
  ["Thu Jan 15 2026 10:00:00 GMT+0100 (Central European Standard Time)", "2026-01-15T10:00:00+0100"],
  ["15/Jan/2026:10:00:00 +0200", "2026-01-15T10:00:00+0200"],
  ["01/01/0001", ""],
  ["00.00.0000", ""],
  ["00000000", ""],
  ["30/02/2026", undefined],
  ["13/13/2026", undefined],
  ["1.2.10", undefined],
  ["15 Main 2026", undefined],
  ["15 Jan 2026 25:00", undefined],
  ["15 Jan 2026 10:00 IST", undefined],
  ["260115", undefined],
])("stages %s as %s", (text, expected) => {
  expect(recordDates([text]).stagedTexts).toEqual([expected]);
});

test.each([
  [["01/02/2026", "13/02/2026"], {}, "DMY"],
  [["01/02/2026", "02/13/2026"], {}, "MDY"],
  [["01/02/2026", "03/04/2026"], {}, undefined],
  [["13/02/2026", "02/13/2026"], {}, undefined],
  [["25/12/31", "26/01/15", "26/02/01"], {}, undefined],
  [["01/02/2026"], { description: "The due date, as dd/mm/yyyy." }, "DMY"],
  [["02/13/2026"], { description: "DD/MM/YYYY" }, "MDY"],
])("finds the order of %j with the schema %j", (texts, declaredSchema, expected) => {
  expect(recordDates(texts, declaredSchema).stats.getDateOrder()).toBe(expected);
});

test("applies a configured order, and rejects a value that contradicts it", () => {
  expect(recordDates(["01/02/03", "010203", "02/13/2026"], { dateOrder: "DMY" }).stagedTexts).toEqual([
    "2003-02-01",
    "2003-02-01",
    undefined,
  ]);
});
