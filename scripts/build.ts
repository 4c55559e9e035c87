// Builds dist/, except for the type declarations, which tsc adds.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import standalone from "ajv/dist/standalone/index.js";
import { build as runEsbuild } from "esbuild";
import { type RolldownOutput, build as runRolldown } from "rolldown";
import { createAjv } from "../src/core/json/schema-validator.ts";
import { APP_DOCUMENT_PATH } from "../src/core/mcp-meta.ts";
import { readSettingsSchema, resolvePackagePath, VERSION } from "../src/package.ts";
import { CONSOLE_SCRIPT_PATH, CONSOLE_STYLE_PATH } from "../src/ui/console/page-config.ts";

/** The modules that every server needs. They are bundled into one chunk together with their static imports. */
const CORE_CHUNK_PATTERN = /[\\/]src[\\/](server|settings[\\/]load)\.ts$/;

/** The dependencies that a server or a SQL worker loads before its first response. */
const BUNDLED_PACKAGES = [
  "@duckdb/node-api",
  "ajv",
  "ajv-formats",
  "commander",
  "env-paths",
  "fastest-levenshtein",
  "http-link-header",
  "lossless-json",
  "lru-cache",
  "undici",
];
/** Selects a native library at run time, so it stays external although a bundled package requires it. */
const NATIVE_PACKAGE = "@duckdb/node-bindings";
/** The modules that load a bundled package with `require`. */
const REQUIRING_MODULE_PATHS = ["src/core/json/schema-validator.ts", "src/sql/worker/duckdb.ts"].map((path) =>
  resolvePackagePath(path),
);
const SETTINGS_VALIDATOR_PATH = "dist/settings-validator.cjs";
/** Replaces src/settings/compiled-validator.ts. The validator is large, and only a settings file needs it. */
const SETTINGS_VALIDATOR_LOADER = `
  import { createRequire } from "node:module";
  import { resolvePackagePath } from "../package.ts";
  export const getSettingsValidator = () => createRequire(import.meta.url)(resolvePackagePath("${SETTINGS_VALIDATOR_PATH}"));`;
/** Matches the directory of the package to which a module path belongs. */
const PACKAGE_DIRECTORY_PATTERN = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/**
 * Bundles the entry points in `input`, because Node takes longer to resolve and link hundreds of small modules than to
 * run them. Other dependencies stay external, and dynamic imports stay in separate chunks. This uses rolldown because esbuild
 * turns each top-level `const` into a `var`, which slows the JSON scanner's loops.
 */
function bundleProgram(input: Record<string, string>): Promise<RolldownOutput> {
  return runRolldown({
    cwd: resolvePackagePath(""),
    input,
    platform: "node",
    external: isExternalImport,
    plugins: [
      {
        name: "settings",
        load: (id) =>
          id === resolvePackagePath("src/settings/compiled-validator.ts") ? SETTINGS_VALIDATOR_LOADER : null,
      },
      {
        // rolldown bundles the target of a `require` call, and still loads it lazily, only if `require` is the global.
        name: "require",
        transform: (code, id) =>
          REQUIRING_MODULE_PATHS.includes(id)
            ? code.replace("const require = createRequire(import.meta.url);", "")
            : null,
      },
    ],
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: "dist",
      chunkFileNames: "[name]-[hash].js",
      topLevelVar: false,
      // Less text to parse at start-up. Names and lines stay, for stack traces.
      comments: false,
      codeSplitting: { groups: [{ name: "core", test: CORE_CHUNK_PATTERN }] },
    },
  });
}

function isExternalImport(id: string, importer: string | undefined): boolean {
  if (importer === undefined || id.startsWith(".") || isAbsolute(id)) return false;
  if (PACKAGE_DIRECTORY_PATTERN.test(importer)) return id === NATIVE_PACKAGE;
  return !BUNDLED_PACKAGES.some((name) => id === name || id.startsWith(`${name}/`));
}

/** Compiles the settings schema ahead of time, so that start-up does not load Ajv. */
function generateSettingsValidator(): string {
  const ajv = createAjv({ code: { source: true }, inlineRefs: false });
  return standalone.default(ajv, ajv.compile(readSettingsSchema()));
}

/** Bundles the script or stylesheet `entry` of src/ui, and returns its text. */
async function bundleBrowserAsset(entry: string): Promise<string> {
  const { outputFiles } = await runEsbuild({
    entryPoints: [resolvePackagePath(`src/ui/${entry}`)],
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox121", "safari17.5"],
  });
  return outputFiles.map(({ text }) => text).join("");
}

/** Builds the MCP App as one document. Its own policy blocks the network even in a host that sets none. */
async function buildAppDocument(): Promise<string> {
  const [script, style] = await Promise.all(["app/main.ts", "app/app.css"].map(bundleBrowserAsset));
  const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; form-action 'none'";
  return `<!doctype html>
<html lang="en" data-version="${VERSION}"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>Query result</title><style>${style}</style></head>
<body><script type="module">${script}</script></body></html>`;
}

async function writePackageFile(relativePath: string, text: string): Promise<void> {
  const path = resolvePackagePath(relativePath);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, text);
}

/** Writes the license of each package that has a module in `bundles`. */
async function writeBundledLicenses(bundles: RolldownOutput[]): Promise<void> {
  const modulePaths = bundles.flatMap(({ output }) =>
    output.flatMap((file) => (file.type === "chunk" ? file.moduleIds : [])),
  );
  const directories = new Set(modulePaths.flatMap((path) => PACKAGE_DIRECTORY_PATTERN.exec(path)?.[0] ?? []));
  const sections = await Promise.all(
    [...directories].sort().map(async (directory) => {
      const fileName = (await readdir(directory)).find((entry) => /^licen[cs]e/i.test(entry)) ?? "LICENSE";
      return `# ${basename(directory)}\n\n${await readFile(join(directory, fileName), "utf8")}`;
    }),
  );
  await writeFile(resolvePackagePath("dist/bundled-licenses.txt"), sections.join("\n\n"));
}

await rm(resolvePackagePath("dist"), { recursive: true, force: true });
const [programBundle, workerBundle] = await Promise.all([
  bundleProgram({ cli: "src/cli.ts", index: "src/index.ts" }),
  // src/sql/worker-process.ts spawns dist/worker/main.js.
  bundleProgram({ "worker/main": "src/sql/worker/main.ts" }),
  // src/sql/files/parser-process.ts spawns dist/worker/file-parser.js.
  bundleProgram({ "worker/file-parser": "src/sql/files/parser/main.ts" }),
  // src/storage/lmdb-process.ts spawns dist/worker/store.js.
  bundleProgram({ "worker/store": "src/storage/lmdb-worker/main.ts" }),
  writePackageFile(SETTINGS_VALIDATOR_PATH, generateSettingsValidator()),
  // src/transports/routes/console.ts inlines these two in the page.
  bundleBrowserAsset("console/main.ts").then((script) => writePackageFile(CONSOLE_SCRIPT_PATH, script)),
  bundleBrowserAsset("console/styles/page.css").then((style) => writePackageFile(CONSOLE_STYLE_PATH, style)),
  buildAppDocument().then((html) => writePackageFile(APP_DOCUMENT_PATH, html)),
]);
await writeBundledLicenses([programBundle, workerBundle]);
