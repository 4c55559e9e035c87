import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openOutputFile } from "../../src/cli/output-file.ts";
import { createTempDirectory } from "../support/files.ts";

test("replaces a file only on publish, through a symbolic link, with its mode and the last writer's bytes", async () => {
  const directory = createTempDirectory({ "result.csv": "old" });
  const [path, linkPath] = [join(directory, "result.csv"), join(directory, "link.csv")];
  chmodSync(path, 0o640);
  symlinkSync(path, linkPath);
  const outputFile = await openOutputFile(linkPath);
  await (await outputFile.openWriter()).write(Buffer.from("first attempt"));
  await (await outputFile.openWriter()).write(Buffer.from("new"));
  expect(readFileSync(path, "utf8")).toBe("old");
  await outputFile.publish();
  await outputFile.close();
  expect(readFileSync(path, "utf8")).toBe("new");
  expect(statSync(path).mode & 0o777).toBe(0o640);
  expect(lstatSync(linkPath).isSymbolicLink()).toBe(true);
  expect(readdirSync(directory)).toEqual(["link.csv", "result.csv"]);
});

test.each([".", "missing/result.csv"])("rejects the path %s at once", async (name) => {
  await expect(openOutputFile(join(createTempDirectory(), name))).rejects.toMatchObject({ code: "unwritableFile" });
});
