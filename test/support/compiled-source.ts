/**
 * Tests run src/ as native ES modules. Vitest's module runner would transform each of its files in the main process,
 * send it to each worker, and turn every use of an import into a call of a getter.
 */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { build as runRolldown } from "rolldown";

const ROOT = join(import.meta.dirname, "../..");
const SOURCE_DIRECTORY = join(ROOT, "src");
/** A sibling of src/, because src/package.ts resolves paths from its own location. */
const OUTPUT_DIRECTORY = join(ROOT, ".compiled-src");

/** The Vitest options that redirect each import of a file in src/ to its compiled module, and leave that to Node. */
export const COMPILED_SOURCE_OPTIONS = {
  alias: [{ find: /^(?:\.\.\/)+src\/(.*)\.ts$/, replacement: `${OUTPUT_DIRECTORY}/$1.js` }],
  server: { deps: { external: [/\/\.compiled-src\//] } },
};

/** Compiles each file of src/ to one module with a source map. */
export function compileSource() {
  const sourcePaths = readdirSync(SOURCE_DIRECTORY, { recursive: true }).filter((path) => /(?<!\.d)\.ts$/.test(path));
  return runRolldown({
    input: Object.fromEntries(sourcePaths.map((path) => [path.slice(0, -".ts".length), join(SOURCE_DIRECTORY, path)])),
    platform: "node",
    external: (id, importer) => importer !== undefined && /^[@\w]/.test(id) && !id.startsWith(ROOT),
    treeshake: false,
    output: { dir: OUTPUT_DIRECTORY, cleanDir: true, preserveModules: true, sourcemap: true, topLevelVar: false },
  });
}
