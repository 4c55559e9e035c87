import { expect, onTestFinished, test, vi } from "vitest";
import { INTERNAL_SCHEMA } from "../../../src/sql/worker/internal-names.ts";
import { SqlWorkerProcess } from "../../../src/sql/worker-process.ts";
import { buildQueryParameter } from "../../support/api.ts";
import {
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  INTEGER_SCHEMA,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../support/sql.ts";
import { expectQueryError } from "./assertions.ts";

test("rejects a query that uses a column missing from referencedNames, instead of reading it as NULL", async () => {
  const originalRun = SqlWorkerProcess.prototype.run;
  const runSpy = vi.spyOn(SqlWorkerProcess.prototype, "run").mockImplementation(function (job, options) {
    job.referencedNames?.names.delete("paid");
    return originalRun.call(this, job, options);
  });
  onTestFinished(() => runSpy.mockRestore());
  const vitrine = await startSqlProxyWithLists({ bills: { rows: buildNumberedRows(2, () => ({ paid: "no" })) } });
  for (const sql of [
    "SELECT paid FROM bills",
    "SELECT count(paid) FROM bills",
    "SELECT first(id ORDER BY paid) FROM bills",
    "SELECT count(*) FROM (SELECT DISTINCT paid FROM bills)",
    "SELECT count(*) FROM bills a JOIN bills b USING (paid)",
  ])
    await expectQueryError(vitrine, sql, "columnNotLoaded", "paid");
});

test("ORDER BY ALL selects every column only inside an aggregate", async () => {
  const { queryRows } = await startSqlProxyWithLists({
    bills: { rows: buildNumberedRows(3, (id) => ({ tax: { code: "a", amount: id < 3 ? 1 : "n/a" } })) },
    scores: { rows: buildNumberedRows(2, (id) => ({ rank: -id })) },
  });
  // Reading `tax.amount` would fail with a type mismatch.
  expect(await queryRows("SELECT tax.code, count(*) FROM bills GROUP BY ALL ORDER BY ALL")).toEqual([["a", 3]]);
  expect(await queryRows("SELECT first(id ORDER BY ALL) FROM scores")).toEqual([[1, 2]]);
});

test("does not push down a column that is named like a pagination parameter", async () => {
  const { queryRows } = await startSqlProxyWithLists({
    bookmarks: {
      fields: { id: INTEGER_SCHEMA, page: INTEGER_SCHEMA },
      rows: buildNumberedRows(120, () => ({ page: 2 })),
      filters: [buildQueryParameter("id")],
    },
  });
  expect(await queryRows("SELECT count(*) FROM bookmarks WHERE page = 2")).toEqual([[120]]);
});

test("explains a reserved word and a child table without restarting the worker, and hides physical tables", async () => {
  const killSpy = vi.spyOn(SqlWorkerProcess.prototype, "kill");
  onTestFinished(() => killSpy.mockRestore());
  const arraySchema = buildArraySchema(buildObjectSchema({ rate: NUMBER_SCHEMA }));
  const fields = {
    id: INTEGER_SCHEMA,
    group: STRING_SCHEMA,
    tax: buildObjectSchema({ parts: arraySchema }),
    allocations: arraySchema,
  };
  const vitrine = await startSqlProxyWithLists({
    bills: { fields, rows: [{ id: 1, group: "a", tax: { parts: [] }, allocations: [] }] },
  });
  await expectQueryError(vitrine, "SELECT max(group) FROM bills", "sqlSyntaxError", '"group"');
  await expectQueryError(vitrine, "SELECT tax.parts FROM bills", "queryFailed", "bills_tax_parts");
  expect(await vitrine.queryRows("SELECT tax FROM bills")).toEqual([[{}]]);
  // The word "allocation" in a message must not be mistaken for a failed memory allocation.
  await expectQueryError(vitrine, "SELECT allocations FROM bills", "unknownColumn", "bills_allocations");
  expect(killSpy).not.toHaveBeenCalled();
  await expectQueryError(vitrine, `FROM ${INTERNAL_SCHEMA}.table_0`, "unknownTable", "table_0");
});
