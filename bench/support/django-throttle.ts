/** Measures a query on a list of 120 pages behind Django REST framework's own throttle of 60 requests a minute. */
import { deepStrictEqual } from "node:assert";
import { join } from "node:path";
import { resolvePackagePath } from "../../src/package.ts";
import { hasPythonModules, PYTHON_PATH, startServerProcess } from "../../test/real-servers/server-process.ts";
import { writeTempJsonFile } from "./process.ts";
import { runQuery } from "./quota-scenario.ts";
import { launchVitrine } from "./servers.ts";
import { printTable, type TableRow } from "./table.ts";

const TOKEN = "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b";
const TOKEN_SCHEME = { type: "apiKey", in: "header", name: "Authorization" };

/** Prints one row for each build in `cliPathsByLabel`. This build takes about two minutes. */
export async function runDjangoThrottleBenchmark(cliPathsByLabel: Record<string, string>): Promise<void> {
  if (!hasPythonModules("rest_framework", "django_filters", "uritemplate"))
    return console.log("\nThe throttle benchmark was skipped, because Django REST framework is not installed.");
  const rows: TableRow[] = [];
  for (const [label, cliPath] of Object.entries(cliPathsByLabel)) rows.push([label, ...(await measureQuery(cliPath))]);
  printTable(
    "120 pages behind Django REST framework's throttle of 60 requests a minute, under default settings",
    ["Build", "Result", "Status 200", "Status 429", "Calls", "Longest call, s", "Total, s"],
    rows,
  );
}

async function measureQuery(cliPath: string): Promise<TableRow> {
  const django = await startServerProcess(({ port, directory }: { port: number; directory: string }) => ({
    program: PYTHON_PATH,
    args: [resolvePackagePath("test/real-servers/django/serve.py"), port, TOKEN, "metrics.json"],
    env: { DATABASE_PATH: join(directory, "billing.sqlite"), THROTTLE_RATE: "60/minute" },
  }));
  try {
    const spec = (await (await fetch(`${django.url}/throttled.json`)).json()) as { components?: object };
    const components = { ...spec.components, securitySchemes: { token: TOKEN_SCHEME } };
    const specPath = writeTempJsonFile({ ...spec, components, security: [{ token: [] }] });
    const vitrine = await launchVitrine({ spec: specPath, upstream: { url: django.url } }, { cliPath });
    const durationsMs: number[] = [];
    const options = { token: `Token ${TOKEN}`, onCall: (durationMs: number) => durationsMs.push(durationMs) };
    const result = await runQuery(vitrine, "SELECT count(*), sum(id) FROM accounts", options).catch(console.error);
    await vitrine.stop();
    if (result) deepStrictEqual(result.rows[0]?.map(Number), [120, 7260]);
    const countResponses = (status: number): number =>
      django.getOutput().match(new RegExp(`"GET /throttled/\\S+ HTTP/1.1" ${status} `, "g"))?.length ?? 0;
    return [
      result ? "right" : "failed",
      countResponses(200),
      countResponses(429),
      durationsMs.length,
      Math.max(...durationsMs) / 1000,
      durationsMs.reduce((sum, durationMs) => sum + durationMs) / 1000,
    ];
  } finally {
    await django.stop();
  }
}
