// Runs every benchmark in this directory, or only the named ones: `npm run bench -- proxy sql`.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";

const benchmarkNames = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(".ts") && file !== "run.ts" && file !== "soak.ts")
  .map((file) => file.slice(0, -".ts".length));
// `proxy` runs first because it prints the main results. `baseline` needs a second build to compare with.
const defaultNames = [
  "proxy",
  ...benchmarkNames.filter((name) => name !== "proxy" && name !== "baseline"),
  ...(process.env.BENCH_BASELINE ? ["baseline"] : []),
];
const selectedNames = process.argv.length > 2 ? process.argv.slice(2) : defaultNames;
const unknownName = selectedNames.find((name) => !benchmarkNames.includes(name));
if (unknownName) {
  console.error(`Unknown benchmark "${unknownName}". Use one of: ${benchmarkNames.join(", ")}.`);
  process.exit(2);
}

console.log(
  `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}. The competitor is @ivotoby/openapi-mcp-server.`,
);
for (const name of selectedNames) await (await import(`./${name}.ts`)).runBenchmark();
process.exit();
