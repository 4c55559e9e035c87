import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startVitrine } from "../support/vitrine.ts";
import { hasPythonModules, normalizeDecimals, PYTHON_PATH, startServerProcess } from "./server-process.ts";

const DJANGO_TOKEN = "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b";
const FASTAPI_TOKEN = "expenses-token";
const hasServers = hasPythonModules("rest_framework", "django_filters", "uritemplate", "fastapi", "uvicorn");

async function startServerForTest(buildCommand) {
  const server = await startServerProcess(buildCommand);
  onTestFinished(server.stop);
  return server;
}

test.runIf(hasServers)(
  "one query joins the receipts in Django REST framework with the expenses in FastAPI",
  async () => {
    const [django, fastApi] = await Promise.all([
      startServerForTest(({ port, directory }) => ({
        program: PYTHON_PATH,
        args: [join(import.meta.dirname, "django/serve.py"), port, DJANGO_TOKEN, "metrics.json"],
        env: { DATABASE_PATH: join(directory, "billing.sqlite") },
      })),
      startServerForTest(({ port }) => ({
        program: PYTHON_PATH,
        args: ["-m", "uvicorn", "expenses:app", "--host", "127.0.0.1", "--port", port],
        env: { PYTHONPATH: join(import.meta.dirname, "fastapi"), API_TOKEN: FASTAPI_TOKEN },
      })),
    ]);
    const buildProfile = ({ url }, upstream) => ({ spec: `${url}/openapi.json`, upstream: { url, ...upstream } });
    const profiles = {
      billing: buildProfile(django, { tokenPrefix: "Token", auth: { bearer: DJANGO_TOKEN } }),
      spending: buildProfile(fastApi, { auth: { bearer: FASTAPI_TOKEN } }),
    };
    const { call } = await startVitrine({ timeZone: "Europe/Berlin", profiles }, { trustLocal: true });
    const sql = `
    WITH receipts AS (
      SELECT strftime(received_at, '%Y-%m') AS month, currency, sum(amount) AS total FROM billing.payments GROUP BY ALL
    ), costs AS (
      SELECT strftime(booked_at, '%Y-%m') AS month, amount.currency, sum(amount.value) AS total
      FROM spending.expenses GROUP BY ALL
    )
    SELECT month, currency, r.total - c.total FROM receipts r JOIN costs c USING (month, currency) ORDER BY ALL`;
    const { rows, sources } = (await call("sql.query", { sql }, { token: null })).data;

    const { receiptsByMonth } = JSON.parse(readFileSync(join(django.directory, "metrics.json"), "utf8"));
    const headers = { authorization: `Bearer ${FASTAPI_TOKEN}` };
    const monthlyCosts = await (await fetch(`${fastApi.url}/monthly-totals`, { headers })).json();
    const expectedRows = receiptsByMonth.flatMap(([month, currency, total]) =>
      monthlyCosts
        .filter((cost) => cost.month === month && cost.currency === currency)
        .map((cost) => [month, currency, (total - cost.total).toFixed(2)]),
    );
    expect(expectedRows.length).toBeGreaterThan(1);
    expect(normalizeDecimals(rows)).toEqual(normalizeDecimals(expectedRows));
    expect(sources.map(({ profile, table }) => `${profile}.${table}`)).toEqual([
      "billing.payments",
      "spending.expenses",
    ]);
  },
);
