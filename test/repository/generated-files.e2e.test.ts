import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GENERATOR_BY_PATH } from "../../scripts/generators.ts";
import { resolvePackagePath } from "../../src/package.ts";

test.each(Object.keys(GENERATOR_BY_PATH))(
  "%s matches the output of `npm run sync`",
  { timeout: 60_000 },
  async (path) => {
    expect(readFileSync(resolvePackagePath(path), "utf8")).toBe(await GENERATOR_BY_PATH[path]());
  },
);
