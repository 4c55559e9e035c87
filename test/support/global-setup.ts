import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { compileSource } from "./compiled-source.ts";

/** Builds dist/ and compiles src/ once per run. The CLI, the console's assets and the SQL worker are used from dist/. */
export async function setup() {
  const cwd = join(import.meta.dirname, "../..");
  await Promise.all([
    promisify(execFile)(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd }),
    compileSource(),
  ]);
}
