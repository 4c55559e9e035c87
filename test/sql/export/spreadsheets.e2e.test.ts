import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { parse as parseCsv } from "csv-parse/sync";
import { expect, test } from "vitest";
import { BROWSER_PATH, openPage } from "../../support/browser.ts";
import { createTempDirectory } from "../../support/files.ts";
import { LIBREOFFICE_PATH, OPENPYXL_PYTHON_PATH } from "../../support/prerequisites.ts";
import { buildNumberedRows, startSqlProxyWithLists } from "../../support/sql.ts";

const execFileAsync = promisify(execFile);

const MEMO = " a<b & _x0041_\x01 Żółć 🚢";
const INVOICES = buildNumberedRows(1000, (id) => ({ amount: (id * 7919 - 2_000_000) / 100, name: "=1+1", memo: MEMO }));
const SQL = `SELECT id, amount, name, DATE '2026-03-01' AS issued, TIMESTAMP '2026-03-01 12:30:15' AS paid,
  12345678901234567.89 AS long, DATE '1899-12-31' AS old, id = 1 AS first, NULL AS none, memo FROM invoices ORDER BY id`;

test.runIf(BROWSER_PATH && LIBREOFFICE_PATH && OPENPYXL_PYTHON_PATH)(
  "a browser downloads a workbook, LibreOffice and openpyxl open it, and its sums equal the query's",
  { timeout: 120_000 },
  async () => {
    const vitrine = await startSqlProxyWithLists({ invoices: { rows: INVOICES } });
    const [[expectedTotal]] = await vitrine.queryRows("SELECT sum(amount) FROM invoices");
    const { data } = await vitrine.call("sql.export", { sql: SQL, format: "xlsx" });
    expect(data.notes).toEqual([expect.stringMatching(/long.*15 significant/), expect.stringMatching(/old.*1900/)]);

    const directory = createTempDirectory();
    const path = join(directory, "export.xlsx");
    const { page } = await openPage();
    await page.setContent(`<a href="${data.url}">Download</a>`);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("a")]);
    await download.saveAs(path);

    // The filter's options select UTF-8, and each cell as it is displayed.
    const conversionArgs = [
      "--headless",
      "--convert-to",
      "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,true,true,true",
    ];
    const profileArg = `-env:UserInstallation=${pathToFileURL(join(directory, "profile"))}`;
    const [{ stdout }] = await Promise.all([
      execFileAsync(OPENPYXL_PYTHON_PATH, ["-B", join(import.meta.dirname, "read-workbook.py"), path]),
      execFileAsync(LIBREOFFICE_PATH, [profileArg, ...conversionArgs, "--outdir", directory, path]),
    ]);

    const report = JSON.parse(stdout);
    expect(report).toMatchObject({ frozenAt: "A2", rowCount: 1000, total: expectedTotal });
    expect(report.widths[9]).toBeGreaterThan(MEMO.length);
    expect(report.firstRow.slice(0, 9)).toEqual([
      ["n", 1],
      ["n", -19_920.81],
      ["s", "=1+1"],
      ["d", "2026-03-01 00:00:00"],
      ["d", "2026-03-01 12:30:15"],
      ["s", "12345678901234567.89"],
      ["s", "1899-12-31"],
      ["b", true],
      ["n", null],
    ]);
    expect(report.queryRows[0].slice(0, 2)).toEqual(["SQL", SQL]);
    expect(report.queryRows.at(-1).slice(0, 3)).toEqual(["invoices", data.sources[0].fetchedAt, 1000]);

    const [, ...records] = parseCsv(readFileSync(join(directory, "export.csv")));
    const totalCents = records.reduce((sum, [, amount]) => sum + Number(amount.replace(/[,.]/g, "")), 0);
    expect((totalCents / 100).toFixed(4)).toBe(expectedTotal);
    expect(records[0]).toEqual([
      ...["1", "-19,920.81", "=1+1", "2026-03-01", "2026-03-01 12:30:15"],
      ...["12345678901234567.89", "1899-12-31", "TRUE", "", MEMO],
    ]);
  },
);
