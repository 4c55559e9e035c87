import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parseFile } from "../../../src/sql/files/parser/parse-file.ts";
import { createTempDirectory } from "../../support/files.ts";
import { LIBREOFFICE_PATH } from "../../support/prerequisites.ts";
import { summarizeCellTable } from "../../support/workbook.ts";

const STATEMENT_CSV = `Statement of account

Date,Reference,Text,Amount
2026-01-01,,Opening balance,10
2026-01-02,"0012",Żabka,=0.1+0.2
2026-01-13,"0013",Total,-64.99
Total,,,=SUM(D4:D6)
`;

test.runIf(LIBREOFFICE_PATH)("reads a statement with formulas that LibreOffice saved as a workbook", async () => {
  const directory = createTempDirectory({ "statement.csv": STATEMENT_CSV });
  await promisify(execFile)(LIBREOFFICE_PATH, [
    `-env:UserInstallation=${pathToFileURL(join(directory, "profile"))}`,
    // The options select UTF-8, quoted cells as text, and the detection of dates.
    "--infilter=CSV:44,34,76,1,,1033,true,true",
    ...["--headless", "--convert-to", "xlsx", "--outdir", directory, join(directory, "statement.csv")],
  ]);
  const bytes = readFileSync(join(directory, "statement.xlsx"));
  const options = { fileSettings: {}, mask: [], unmask: [], maxExpandedBytes: 2 ** 20 };
  const [{ table }] = await parseFile({ fileName: "statement.xlsx", bytes, ...options });
  expect(summarizeCellTable(table).rows).toEqual([
    ["2026-01-02", "0012", "Żabka", { number: "0.3" }],
    ["2026-01-13", "0013", "Total", { number: "-64.99" }],
  ]);
});
