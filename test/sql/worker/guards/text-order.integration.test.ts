import { expect, test } from "vitest";
import {
  buildNumberedRows,
  buildRowsFromColumns,
  expectOutcomes,
  STRING_SCHEMA,
  startSqlProxyWithLists,
} from "../../../support/sql.ts";

const [NUMERIC, CUTOFF] = ["ambiguousNumericText", "timestampComparedWithDate"];
const PARCELS = buildRowsFromColumns({
  weight: ["9 kg", "10 kg", "2.5 kg"],
  size: ["1 m", "2 m", "3 m"],
  period: ["2026-9", "2026-10", "2026-11"],
  code: ["A-9", "A-10", "A-2"],
  name: ["Box 9", "Box 10", "Box 2"],
  sentAt: ["2026-09-30T08:00:00", "2026-11-30T15:30:00", "2026-12-05T00:00:00"],
  dueDate: ["2026-10-01", "2026-11-30", "2026-12-31"],
});

async function getSuggestedSql({ runSql }, sql) {
  const { text } = await runSql(sql);
  expect(text, sql).toContain("`");
  return text.split("`")[1];
}

test("rejects text whose numbers or times are miscompared, and suggests an expression that is right", async () => {
  const vitrine = await startSqlProxyWithLists({ parcels: { rows: PARCELS } });
  const countWhere = (condition) => `SELECT count(*) FROM parcels WHERE ${condition}`;
  await expectOutcomes(vitrine, [
    ["SELECT max(weight) FROM parcels", NUMERIC, "'10 kg' sorts before '2.5 kg'"],
    [countWhere("size < '10 m'"), NUMERIC],
    [countWhere("period >= '2026-10'"), NUMERIC],
    ["SELECT max(code) FROM parcels", NUMERIC],
    [
      `SELECT count(*) FROM (FROM parcels ORDER BY array_to_string([name], ','), name COLLATE de, name[1:1],
        list_reduce([name, code], lambda a, b: a || b), strftime(sentAt, '%A'), name || now()::VARCHAR)`,
      [[3]],
    ],
    ["SELECT year(sentAt) || '-' || month(sentAt) AS m FROM parcels GROUP BY m ORDER BY m", NUMERIC],
    [countWhere("strftime(sentAt, '%Y-%m') >= '2026-9'"), NUMERIC],
    ["SELECT max(size), max(name), max(weight || '') FROM parcels", [["3 m", "Box 9", "9 kg"]]],
    ["SELECT id FROM parcels WHERE weight >= '0 kg' ORDER BY lower(code), name", [[2], [3], [1]]],
    [
      countWhere("strftime(sentAt, '%Y-%m-%d %H:%M') <= '2026-11-30'"),
      CUTOFF,
      "left(strftime(sentAt, '%Y-%m-%d %H:%M'), 10) <= '2026-11-30'",
    ],
    [countWhere("strftime(sentAt, '%Y-%m-%dT%H:%M:%S') <= '2026-11-30 23:59:59'"), CUTOFF],
    [countWhere("strftime(sentAt, '%Y-%m-%d') BETWEEN '2026-09' AND '2026-11'"), CUTOFF],
    [countWhere("left(sentAt::VARCHAR, 16) > strftime(dueDate, '%Y-%m-%d')"), CUTOFF],
    [countWhere("epoch(sentAt) <= epoch(DATE '2026-11-30')"), CUTOFF],
    ["FROM (SELECT sentAt::VARCHAR AS t FROM parcels) WHERE t = '2026-12-05'", CUTOFF],
    [countWhere("strftime(sentAt, '%Y-%m-%d') <= '2026-11-30' AND strftime(sentAt, '%c') <> '2026-11-29'"), [[2]]],
  ]);
  for (const [key, ids] of [
    ["weight", [3, 1, 2]],
    ["period", [1, 2, 3]],
    ["month(sentAt) || '/' || year(sentAt)", [1, 2, 3]],
    ["'M' || month(sentAt)", [1, 2, 3]],
    ["monthname(sentAt)", [1, 2, 3]],
    ["split_part(code, '-', 2)", [3, 1, 2]],
    ["strftime(sentAt, '%d.%m.%Y')", [1, 2, 3]],
  ]) {
    const correctedKey = await getSuggestedSql(vitrine, `SELECT id FROM parcels ORDER BY ${key}`);
    expect((await vitrine.queryRows(`SELECT id FROM parcels ORDER BY ${correctedKey}`)).flat()).toEqual(ids);
  }
});

test("does not read a thousands separator as a decimal point, and compares enums of integer codes", async () => {
  const vitrine = await startSqlProxyWithLists({
    bills: {
      rows: buildRowsFromColumns({ net: ["1.200", "950"], gross: ["1.428,50", "1.130"], rate: ["1.125", "0.5"] }),
    },
    dinars: { rows: buildRowsFromColumns({ amount: ["1.200", "3.500"], host: ["192.168.100.200", null] }) },
    pruned: { rows: buildNumberedRows(5001, (id) => ({ net: "1.200", total: id > 5000 ? "1.200.000" : "5" })) },
    vouchers: {
      fields: {
        status: { ...STRING_SCHEMA, enum: ["50", "100", "1000"] },
        level: { type: "integer", enum: [1, 2, 10] },
        taxRate: { type: "number", enum: [0, 7, 19] },
        kind: { type: "integer", enum: ["open", "paid"] },
        month: { ...STRING_SCHEMA, enum: ["01", "02"] },
      },
      rows: buildRowsFromColumns({
        status: ["50", "1000"],
        level: [1, 10],
        taxRate: [7, 19],
        kind: [0, 0],
        month: ["01", "01"],
      }),
    },
  });
  const correctedSql = await getSuggestedSql(vitrine, "SELECT sum(gross) FROM bills");
  const countWhere = (condition) => `SELECT count(*) FROM vouchers WHERE ${condition}`;
  await expectOutcomes(vitrine, [
    [`SELECT sum(${correctedSql}) FROM bills`, [["2558.500000"]]],
    ["SELECT sum(net) FROM bills", NUMERIC, 'gross has "1.428,50"'],
    ["SELECT sum(TRY_CAST(net AS DECIMAL)) FROM bills", NUMERIC],
    ["SELECT net, rate FROM bills WHERE id = 1", [["1.200", "1.1250"]]],
    ["SELECT sum(amount) FROM dinars", [["4.7000"]]],
    ["SELECT sum(net) FROM pruned", NUMERIC],
    [countWhere("status = 100"), [[0]]],
    [countWhere("status IN (50, 100) AND level <> '2' AND taxRate = 7"), [[1]]],
    [countWhere("status >= 100 AND status <> 100"), [[1]]],
    [countWhere("status >= '100'"), [[1]]],
    [countWhere("level = '02' OR month = 2 OR month::BIGINT = 2"), [[0]]],
    [countWhere("kind = 1"), [[0]]],
    [countWhere("level IN (1, 2, 3)"), "unknownEnumValue"],
    [countWhere("status = 200"), "unknownEnumValue"],
    [countWhere("taxRate = 16"), "unknownEnumValue"],
  ]);
});
