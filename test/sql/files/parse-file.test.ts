import { describe, expect, test } from "vitest";
import { parseFile } from "../../../src/sql/files/parser/parse-file.ts";
import { buildWorkbook, DATE_STYLE, PADDED_STYLE, summarizeCellTable, TIME_STYLE } from "../../support/workbook.ts";

const parseBytes = (fileName, bytes, options = {}) =>
  parseFile({ fileName, bytes, fileSettings: {}, mask: [], unmask: [], maxExpandedBytes: 2 ** 20, ...options });
const readFirstTable = async (...args) => summarizeCellTable((await parseBytes(...args))[0].table);
const buildStyledCell = (style, value) => ({ attributes: `s="${style}"`, xml: `<v>${value}</v>` });

describe("encodings", () => {
  const text = "Empfänger;Betrag\nBäckerei Groß;1,50\n";
  test.each([
    ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${text}`)],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["UTF-16LE without a byte order mark", Buffer.from(text, "utf16le")],
    ["Windows-1252", Buffer.from(text, "latin1")],
  ])("%s", async (_, bytes) => {
    const expected = { names: ["Empfänger", "Betrag"], rows: [["Bäckerei Groß", { number: "1.50" }]] };
    expect(await readFirstTable("a.csv", bytes)).toMatchObject(expected);
  });

  test("Windows-1250 is detected and reported, and a setting overrides the detector", async () => {
    const bytes = Buffer.from("Tytu\xb3;Kwota\nOp\xb3ata za us\xb3ug\xea, \x8cl\xb9sk;1,50\n", "latin1");
    const { rows, notes } = await readFirstTable("a.csv", bytes);
    expect([rows[0][0], notes]).toEqual(["Opłata za usługę, Śląsk", ["The encoding was detected as windows-1250."]]);
    const readWith = (encoding) => parseBytes("A 1.csv", bytes, { fileSettings: { "a_*": { encoding } } });
    expect(summarizeCellTable((await readWith("windows-1252"))[0].table).names[0]).toBe("Tytu³");
    expect((await readWith("nonsense"))[0].failure.code).toBe("unreadableFile");
  });

  test("rejects only the columns that plausible encodings read differently, until a setting decides", async () => {
    const bytes = Buffer.from("Date;Name;Type;Amount\n13.01.2026;Kova\xe8 doo;Rent;1,50\n", "latin1");
    expect((await readFirstTable("a.csv", bytes)).rejections).toEqual({
      Name: expect.stringMatching(/^a\.csv, row 2.*windows-1250.*sql\.fileSettings\.a\.encoding/),
    });
    const { rows } = await readFirstTable("a.csv", bytes, { fileSettings: { a: { encoding: "windows-1250" } } });
    expect(rows[0][1]).toBe("Kovač doo");
  });

  test.each([
    "Date,Description,Amount\n13/01/2026,TESCO STORES £5 cashback,£12.50\n",
    "Datum;Empfänger;Betrag\n13.01.2026;Müller Miete Café Crème;1,50\n",
  ])("reads %j in Windows-1252", async (csv) => {
    const { rows, rejections } = await readFirstTable("a.csv", Buffer.from(csv, "latin1"));
    expect(rejections).toEqual({});
    expect(csv).toContain(rows[0][1]);
  });
});

describe("workbooks", () => {
  test.each([
    ["", 46_053],
    ['date1904="1"', 44_591],
    ['date1904="true"', 44_591],
  ])("reads dates, times, padded numbers, formulas and merged cells with %j", async (attributes, serialNumber) => {
    const rows = [
      ["Budget"],
      ["team", "account", "at", "start", "amount"],
      [
        "Sales",
        buildStyledCell(PADDED_STYLE, 12),
        buildStyledCell(DATE_STYLE, serialNumber),
        buildStyledCell(TIME_STYLE, 0.4375),
        1.234,
      ],
      [
        "",
        4000,
        buildStyledCell(DATE_STYLE, serialNumber + 1 / 3),
        "",
        { xml: "<f>0.1+0.2</f><v>0.30000000000000004</v>" },
      ],
      ["IT", { xml: "<v>4100.0</v>" }, "", "", { xml: "<v>9.9999999947613105E-3</v>" }],
      ["HR", 4200, "", "", { xml: "<v>12345678901234567.89</v>" }],
    ];
    const bytes = buildWorkbook([{ name: "A", rows, mergedRanges: ["A1:E1", "A3:A4"] }], attributes);
    expect((await readFirstTable("a.xlsx", bytes)).rows).toEqual([
      ["Sales", "0012", "2026-01-31", "10:30:00", { number: "1.234" }],
      ["Sales", "4000", "2026-01-31T08:00:00", null, { number: "0.3" }],
      ["IT", "4100", null, null, { number: "0.01" }],
      ["HR", "4200", null, null, { number: "12345678901234567.89" }],
    ]);
  });

  test("an error or a formula without a result is not an empty cell", async () => {
    const errorCell = { attributes: 't="e"', xml: "<f>1/0</f><v>#DIV/0!</v>" };
    const emptyResult = { attributes: 't="str"', xml: '<f>""</f><v></v>' };
    const rows = [
      ["name", "net", "tax", "fee"],
      ["A", 1, 1, 1],
      ["B", 1, 1, 1],
      ["C", errorCell, { xml: "<f>B2</f><v/>" }, emptyResult],
    ];
    expect((await readFirstTable("a.xlsx", buildWorkbook([{ name: "Q1", rows }]))).rejections).toEqual({
      net: expect.stringContaining('a.xlsx, sheet "Q1", row 4, column "net": "#DIV/0!"'),
      tax: expect.stringContaining("#FORMULA_WITHOUT_RESULT"),
    });
  });

  test("names the sheets that are visible and have cells, the first table first", async () => {
    const rows = [
      ["name", "amount"],
      ["A", 1],
    ];
    const bytes = buildWorkbook([
      { name: "Old", state: "hidden", rows },
      { name: "Notes", rows: [["Prepared in May"]] },
      { name: "Empty", rows: [] },
      { name: "Plan", rows },
      { name: "Q1 (draft)", rows },
    ]);
    const sheets = await parseBytes("Budget 2026.XLSX", bytes);
    expect(sheets.map(({ tableNames }) => tableNames)).toEqual([
      ["budget_2026", "budget_2026_plan"],
      ["budget_2026_notes"],
      ["budget_2026_q1_draft"],
    ]);
    expect(sheets[0].table.notes).toEqual(['The hidden sheet "Old" is not read.']);
  });

  test("rejects a zip bomb, one that understates its size, an oversized sheet and a truncated file", async () => {
    const getFailureCode = async (bytes) => (await parseBytes("a.xlsx", bytes))[0].failure?.code;
    const bomb = buildWorkbook([{ name: "A", rows: [["x".repeat(2 ** 21)]] }]);
    expect(await getFailureCode(bomb)).toBe("fileTooLarge");
    // The uncompressed size is at offset 24 of the last header in the central directory.
    bomb.writeUInt32LE(1000, bomb.lastIndexOf("PK\x01\x02") + 24);
    expect(await getFailureCode(bomb)).toBe("unreadableFile");
    const oversizedSheet = buildWorkbook([{ name: "A", rows: [[{ address: "XFD1048576", xml: "<v>1</v>" }]] }]);
    expect(await getFailureCode(oversizedSheet)).toBe("fileTooLarge");
    expect(await getFailureCode(oversizedSheet.subarray(0, -30))).toBe("unreadableFile");
  });
});
