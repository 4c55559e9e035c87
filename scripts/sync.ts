import { writeFile } from "node:fs/promises";
import { resolvePackagePath } from "../src/package.ts";
import { GENERATOR_BY_PATH } from "./generators.ts";

for (const [path, generate] of Object.entries(GENERATOR_BY_PATH)) {
  await writeFile(resolvePackagePath(path), await generate());
  console.log(`Wrote ${path}`);
}
