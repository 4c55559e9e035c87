import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ReloadableService } from "../../../src/service/reloadable-service.ts";
import { buildSpec } from "../../support/api.ts";
import { createTempDirectory } from "../../support/files.ts";
import { buildHydraListOperation, NUMBER_SCHEMA, startSqlProxy } from "../../support/sql.ts";

const LIST_OPERATION = buildHydraListOperation({ total: NUMBER_SCHEMA });

test("leads a large overview with the terms and the described tables, and lists the others by pattern", async () => {
  const directory = createTempDirectory({ "terms.md": "Revenue excludes VAT.\n".repeat(270) });
  const paths = Array.from({ length: 300 }, (_, index) => `/area${index % 10}/long-resource-name${index}-entries`);
  const { call } = await startSqlProxy(
    Object.fromEntries([...paths, "/invoices", "/salaries", "/reports/payroll"].map((path) => [path, LIST_OPERATION])),
    ({ path }) =>
      path === "/me" ? { id: 1, roles: ["clerk"] } : { "hydra:member": [{ total: 5 }], "hydra:totalItems": 1 },
    {
      identity: { path: "/me" },
      roles: { clerk: ["invoices.*", "area*", "sql.*"] },
      sql: { instructions: join(directory, "terms.md") },
      namespaces: {
        invoices: { description: "Bills too.", columns: { total: { description: "Gross.", unit: "minor" } } },
        salaries: { description: "Confidential bonus plan." },
      },
    },
  );
  const { text, data } = await call("sql.schema");
  expect(text.length).toBeLessThanOrEqual(12_000);
  expect(text).toMatch(
    /^{"instructions":"Revenue excludes VAT.*"views":\[],"tables":\[{"name":"invoices","description":"Bills too."/,
  );
  expect(text).not.toContain("Confidential");
  expect((await call("sql.schema", { table: "sal*" })).errorCode).toBe("unknownTable");
  expect((await call("sql.query", { sql: "FROM reports_payroll" })).error.code).toBe(-32003);
  const names = new Set(data.tables.map(({ name }) => name));
  expect(names.size).toBeLessThan(301);
  for (const table of Object.keys(data.moreTables))
    for (const { name } of (await call("sql.schema", { table })).data.tables) names.add(name);
  expect(names.size).toBe(301);
  const [invoices] = (await call("sql.schema", { table: "invoices" })).data.tables;
  expect(invoices).toMatchObject({ description: "Bills too.", about: { total: "Gross. In minor units." } });
});

test("reloads each profile's instructions when their file changes, and rejects a file that is too long", async () => {
  const upstream = { url: "http://127.0.0.1:1" };
  const directory = createTempDirectory({
    "api.json": buildSpec({ "/invoices": LIST_OPERATION }),
    "group.md": "Group terms.",
    "south.md": "South terms.",
    "vitrine.json": {
      spec: "api.json",
      logLevel: "silent",
      sql: { instructions: "group.md", store: "memory" },
      profiles: { north: { upstream }, south: { upstream, sql: { instructions: "south.md" } } },
    },
  });
  const reloadable = await ReloadableService.open({ config: join(directory, "vitrine.json") });
  onTestFinished(() => reloadable.close());
  async function readInstructions() {
    await new Promise(setImmediate);
    return reloadable.withService(({ profiles }) =>
      Promise.all(profiles.all.map(async (profile) => (await profile.open()).settings.instructions)),
    );
  }
  expect(await readInstructions()).toEqual(["Group terms.", "South terms."]);
  writeFileSync(join(directory, "south.md"), "New terms.");
  expect(await readInstructions()).toEqual(["Group terms.", "New terms."]);
  writeFileSync(join(directory, "south.md"), "x".repeat(6001));
  expect(await readInstructions()).toEqual(["Group terms.", "New terms."]);
});
