import { parseXml } from "@rgrove/parse-xml";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeTextCell, getColumnLetters } from "../../../../src/core/formats/xlsx/cells.ts";
import { createSheetEncoder } from "../../../../src/core/formats/xlsx/result-sheet.ts";

const LIMIT_ERROR = expect.objectContaining({ code: "sheetLimitExceeded" });

test.each([
  ["DECIMAL(38,4)", "-1234567890123.4500", "number"],
  ["DECIMAL(38,4)", "12345678901234.5600", "text"],
  ["DECIMAL(38,20)", "0.00000123456789012345", "number"],
  ["BIGINT", 999_999_999_999_999, "number"],
  ["BIGINT", 1_000_000_000_000_001, "text"],
  ["VARCHAR", "007", "text"],
  ["DATE", "1900-03-01", "61"],
  ["DATE", "1900-02-28", "text"],
  ["DATE", "0044-03-15 (BC)", "text"],
  ["DATE", "2044-03-15 (BC)", "text"],
  ["DATE", "10000-01-01", "text"],
  ["DATE", "infinity", "text"],
  ["TIMESTAMP", "2026-01-01 18:00:00", "46023.75"],
  ["TIME", "06:00:00", "0.25"],
])("writes the %s %s as %s", (type, value, expected) => {
  const encoder = createSheetEncoder([{ name: "value", type }]);
  const xml = encoder.encodeRow([value]);
  expect(xml).toContain(expected === "text" ? `<t>${value}</t>` : `<v>${expected === "number" ? value : expected}</v>`);
  expect(encoder.getNotes()).toHaveLength(expected === "text" && type !== "VARCHAR" ? 1 : 0);
});

test("any text survives an XML parser and the decoding of _xHHHH_", () => {
  const fragments = [
    "_",
    "_x0041",
    "_x005F_",
    "\0",
    "\r",
    "\n",
    " ",
    "\ud800",
    "\uffff",
    "🚢",
    "<",
    "&",
    "]]>",
    "=",
    "é",
  ];
  const property = fc.property(fc.array(fc.constantFrom(...fragments)), (parts) => {
    const text = parts.join("");
    const { root } = parseXml(Buffer.from(encodeTextCell("A1", text, 0)).toString());
    expect(root.text.replace(/_x([\dA-F]{4})_/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("accepts a sheet at each limit, and rejects one beyond it", () => {
  const buildColumns = (length) => Array.from({ length }, () => ({ name: "text", type: "VARCHAR" }));
  expect(createSheetEncoder(buildColumns(16_384)).encodeHeader([])).toContain('r="XFD1"');
  expect(() => createSheetEncoder(buildColumns(16_385))).toThrow(LIMIT_ERROR);
  expect([25, 26, 701, 702].map(getColumnLetters)).toEqual(["Z", "AA", "ZZ", "AAA"]);

  const cellEncoder = createSheetEncoder(buildColumns(1));
  expect(cellEncoder.encodeRow(["x".repeat(32_767)])).toContain("x".repeat(32_767));
  expect(() => cellEncoder.encodeRow(["x".repeat(32_768)])).toThrow(LIMIT_ERROR);

  const rowEncoder = createSheetEncoder([]);
  for (let rowCount = 1; rowCount < 1_048_575; rowCount++) rowEncoder.encodeRow([]);
  expect(rowEncoder.encodeRow([])).toContain('r="1048576"');
  expect(() => rowEncoder.encodeRow([])).toThrow(LIMIT_ERROR);
});
