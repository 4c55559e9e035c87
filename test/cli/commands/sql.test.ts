import { expect, test } from "vitest";
import { formatCsv } from "../../../src/core/formats/csv.ts";

test("CSV output stops a spreadsheet from evaluating text, and leaves numbers unchanged", () => {
  const columns = [
    { name: "=name", type: "VARCHAR" },
    { name: "amount", type: "DECIMAL(38,2)" },
  ];
  const texts = ["=1+1", " @SUM(A1)", "-5", "007", "1234567890123456789", 'a "b"\nc', "x;=1", "", null, ["a"]];
  expect(
    formatCsv(
      columns,
      texts.map((text) => [text, "-1.50"]),
    ).split(/,(?:-1\.50|amount)\r\n/),
  ).toEqual([
    ...[
      "'=name",
      "'=1+1",
      "' @SUM(A1)",
      "'-5",
      "'007",
      "'1234567890123456789",
      '"a ""b""\nc"',
      '"x;=1"',
      '""',
      "",
      '"[""a""]"',
    ],
    "",
  ]);
});
