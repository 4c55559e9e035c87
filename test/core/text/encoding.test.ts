import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { loadSettings } from "../../../src/settings/load.ts";
import { loadSqlViews } from "../../../src/sql/views.ts";

const directory = mkdtempSync(join(tmpdir(), "vitrine-encoding-"));
afterAll(() => rmSync(directory, { recursive: true }));

describe.each([
  [
    "a settings file",
    "# Comment\nspec: api.yaml\nupstream:\n  url: https://api.example.com\ntools:\n  mask: [Café Müller]\n",
    async (path) => (await loadSettings({ config: path }, {})).tools.mask[0],
  ],
  [
    "a views file",
    "-- Comment\nCREATE VIEW cafes AS SELECT 'Café Müller';\n",
    async (path) => loadSqlViews({ views: [path] }).get("cafes").selectStatement,
  ],
])("%s", (_, text, readValue) => {
  function loadBytes(bytes) {
    const path = join(directory, "file");
    writeFileSync(path, bytes);
    return readValue(path);
  }

  test.each([
    ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${text}`)],
    ["UTF-16LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["CR line ends", Buffer.from(text.replaceAll("\n", "\r"))],
  ])("is read in %s", async (_, bytes) => expect(await loadBytes(bytes)).toContain("Café Müller"));

  test("is rejected in Windows-1252", () =>
    expect(loadBytes(Buffer.from(text, "latin1"))).rejects.toMatchObject({ code: "invalidEncoding" }));
});
