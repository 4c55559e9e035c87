import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import {
  buildArraySchema,
  buildHydraListOperation,
  buildHydraPage,
  buildRowsFromColumns,
  DATE_SCHEMA,
  DATE_TIME_SCHEMA,
  expectOutcomes,
  NUMBER_SCHEMA,
  STRING_SCHEMA,
  startSqlProxy,
  startSqlProxyWithLists,
} from "../../support/sql.ts";

test("numbers in strings order and aggregate as numbers, and text keeps its identity", async () => {
  const rows = buildRowsFromColumns({
    price_per_unit: ["9.50", "100.00", "20.00"],
    days_overdue: ["9", "120", ""],
    menge: ["9.5", "100.00", "-3"],
    lot: ["1.1", "1.10", "1.9"],
    grade: ["1.1", "1.10", "10"],
    number: ["9", "10", "100"],
    code: ["007", "10", "9"],
    quota: ["10", "99", "5"],
    revision: ["9.9", "9.10", "10.1"],
    stock: ["9", "120", "unknown"],
    shown: ["1,200.00", "950.00", "12,000.00"],
    scores: [[9, 100, 25], [], [1.5]],
    sizes: [["9", "100"], ["25"], null],
    tag_ids: [[9, 100], [3], []],
  });
  const fields = {
    ...Object.fromEntries(Object.keys(rows[0]).map((name) => [name, STRING_SCHEMA])),
    scores: buildArraySchema(NUMBER_SCHEMA),
    sizes: buildArraySchema(STRING_SCHEMA),
  };
  const vitrine = await startSqlProxyWithLists({ declared: { fields, rows }, bare: { rows } });
  for (const table of ["declared", "bare"])
    await expectOutcomes(vitrine, [
      [`SELECT max(price_per_unit), max(menge), sum(menge) FROM ${table}`, [["100.0000", "100.0000", "106.5000"]]],
      [`SELECT days_overdue FROM ${table} ORDER BY days_overdue DESC`, [["120"], ["9"], [null]]],
      [`SELECT id FROM ${table} WHERE days_overdue > 30`, [[2]]],
      [`SELECT id FROM ${table} WHERE days_overdue > '30'`, [[2]]],
      [`SELECT id FROM ${table} WHERE days_overdue BETWEEN '5' AND '30'`, [[1]]],
      [`WITH t AS (SELECT id, days_overdue d FROM ${table}) SELECT arg_max(id, d) FROM t`, [[2]]],
      [`SELECT count(DISTINCT lot), max(number), max(code) FROM ${table}`, [[3, "100", "9"]]],
      [`SELECT lot, sum(days_overdue) FROM ${table} GROUP BY lot HAVING lot = '1.10'`, [["1.10", "120.0000"]]],
      [`SELECT number FROM ${table} WHERE number LIKE '1%' ORDER BY number`, [["10"], ["100"]]],
      [
        `SELECT list_max(scores), list_max(sizes), list_max(tag_ids) FROM ${table} LIMIT 1`,
        [["100.0000", "100.0000", 100]],
      ],
      [`SELECT id FROM ${table} WHERE days_overdue > quota`, [[2]]],
      [`SELECT a.number FROM ${table} a JOIN ${table} b ON a.quota = b.number ORDER BY a.number, b.number`, [["9"]]],
      [`SELECT max(stock) FROM ${table}`, "ambiguousNumericText", '"unknown" in row 3', "TRY_CAST(stock"],
      [`SELECT max(TRY_CAST(stock AS BIGINT)), max(stock || '') FROM ${table}`, [[120, "unknown"]]],
      [`SELECT id FROM ${table} ORDER BY shown`, "ambiguousNumericText", "columns.shown.type"],
    ]);
  await expectOutcomes(vitrine, [
    ["SELECT count(DISTINCT grade), list(menge) FROM declared", [[3, ["9.5", "100.00", "-3"]]]],
    ["SELECT revision FROM declared ORDER BY 1", "ambiguousNumericText", "declared.revision"],
    ["SELECT sum(grade) FROM declared", [["12.2000"]]],
    ["SELECT grade, sum(grade) FROM declared GROUP BY 1", "ambiguousNumericText", "declared.grade"],
  ]);
});

test("dates in other formats are dates, and ambiguous ones fail only chronological queries", async () => {
  const datesByField = {
    us: ["12/31/2025", "01/15/2026", "02/01/2026"],
    dots: ["31.12.2025", "15.01.2026", "1.2.2026"],
    short: ["31/12/25", "15/01/26", "01/02/26"],
    named: ["Dec 31, 2025", "15-JAN-26", "1 février 2026"],
    mail: ["Wed, 31 Dec 2025 23:00:00 -0500", "Thu, 15 Jan 2026 10:00:00 GMT", "Sun, 1 Feb 2026 00:30:00 +0100"],
    timed: ["12/31/2025 11:59 PM", "1/15/2026 12:00:01 AM", "2026-02-01 08:00"],
    text_date: ["20251231", "20260115", "20260201"],
    number_date: [20251231, 20260115, 20260201],
    configured: ["25/12/31", "26/01/15", "26/02/01"],
  };
  const rows = buildRowsFromColumns({
    ...datesByField,
    due: ["01/02/2026", "03/04/2026", "01/02/2026"],
    conflicting: ["13/01/2026", "01/13/2026", null],
    year_first: ["25/12/31", "26/01/15", "26/02/01"],
    period: ["20251231", "20260115", "20260201"],
    month: ["Dec 2025", "Jan 2026", "Feb 2026"],
    shipped: ["12/31/2025", "01/15/2026", "TBD"],
    sort_code: ["20-10-15", "30-11-12", "20-10-15"],
  });
  const vitrine = await startSqlProxyWithLists(
    { bills: { fields: { shipped: STRING_SCHEMA }, rows } },
    { namespaces: { bills: { columns: { configured: { dateOrder: "YMD" } } } } },
  );
  await expectOutcomes(vitrine, [
    ...Object.keys(datesByField).map((field) => [
      `SELECT list(${field}::DATE ORDER BY id), count(*) FILTER (${field} >= '2026-01-01') FROM bills`,
      [[["2025-12-31", "2026-01-15", "2026-02-01"], 2]],
    ]),
    ["SELECT max(strptime(us, '%m/%d/%Y'))::DATE, min(sort_code) FROM bills", [["2026-02-01", "20-10-15"]]],
    ["SELECT due, count(*) FROM bills WHERE due = '01/02/2026' GROUP BY due", [["01/02/2026", 2]]],
    ["SELECT max(strptime(due, '%d/%m/%Y'))::DATE FROM bills", [["2026-04-03"]]],
    ...[
      "SELECT count(*) FROM bills WHERE due >= '2026-02-01'",
      "SELECT count(*) FROM bills WHERE due = '2026-02-01'",
      "SELECT count(*) FROM bills WHERE due < DATE '2026-02-01'",
      "SELECT count(*) FROM bills WHERE due LIKE '2026-02%'",
      "SELECT month(due) FROM bills",
      "SELECT TRY_CAST(due AS DATE) FROM bills",
      "FROM bills ORDER BY due",
    ].map((sql) => [sql, "ambiguousDate", "bills.due", "columns.due.dateOrder", "'%d/%m/%Y'"]),
    ["SELECT max(month) FROM bills", "ambiguousDate", "bills.month"],
    ["FROM bills ORDER BY shipped", "ambiguousDate", '"TBD" in row 3'],
    ["SELECT max(conflicting) FROM bills", "ambiguousDate"],
    ["SELECT max(year_first) FROM bills", "ambiguousDate"],
    ["SELECT count(*) FROM bills WHERE period <= '2026-01-31'", "ambiguousDate", "bills.period"],
  ]);
});

test("empty markers are NULL, keys that differ in case are one column, and JSON keeps every digit", async () => {
  const vitrine = await startSqlProxyWithLists({
    moves: {
      fields: { memo: STRING_SCHEMA, closed: DATE_SCHEMA },
      rows: buildRowsFromColumns({
        ref: ["B", false, "A"],
        memo: [false, false, false],
        due: ["2026-01-31", false, "0001-01-01"],
        closed: ["0001-01-01", "0000-00-00", "0001-01-01T00:00:00Z"],
        sent: ["/Date(-62135596800000)/", "1/1/0001 12:00:00 AM", "2026-01-31T10:00:00Z"],
        paid_at: [0, 1767261600, false],
        amount: ["1.50", "", false],
        partner: [[7, "Acme"], false, false],
        address: [{ city: "Oslo" }, false, false],
        active: [true, false, false],
        archived: [false, false, false],
      }),
    },
    notes: {
      rows: [
        { body: '{"amount":12345678901234567.89}', meta: { n: 9, tag: "b" } },
        { meta: { n: 100, tag: "a" } },
        { meta: 1 },
      ],
    },
    cased: {
      rows: [
        { Amount: 5, Fee: 1 },
        { amount: 7, fee: 2 },
        { AMOUNT: 1, amount: 1, Fee: 3, fee: 4 },
      ],
    },
    documents: { rows: ['{"meta":{"amount":12345678901234567.89,"rate":0.1,"n":"1.00000000000000001"}}', { meta: 1 }] },
  });
  await expectOutcomes(vitrine, [
    [
      "SELECT count(COLUMNS(* EXCLUDE id)) FROM moves",
      // memo, closed, ref, due, sent, paid_at, amount, partner, address, active, archived
      [[0, 0, 2, 1, 1, 1, 1, 1, 1, 3, 3]],
    ],
    ["SELECT min(due), sum(amount), count_if(NOT active), max(ref) FROM moves", [["2026-01-31", "1.5000", 2, "B"]]],
    ["FROM moves WHERE due = '0001-01-01'", "emptyMarkerCompared", "due IS NULL"],
    ["SELECT body->>'amount' FROM notes", "implicitRounding", "notes.body"],
    ["SELECT max(meta->>'n') FROM notes", "ambiguousNumericText", "notes.meta"],
    ["FROM notes ORDER BY meta.n", "ambiguousNumericText", "notes.meta"],
    ["SELECT max((meta->>'n')::INT), max(meta->>'tag') FROM notes", [[100, "b"]]],
    ["SELECT sum(amount) FROM cased", [["13.0000"]]],
    ["SELECT sum(fee) FROM cased", "columnTypeMismatch", '"fee" and "Fee" in row 3'],
    [
      "SELECT (meta->>'amount')::DECIMAL(38,2), meta->'rate', meta->>'n' FROM documents LIMIT 1",
      [["12345678901234567.89", "0.1", "1.00000000000000001"]],
    ],
  ]);
});

test("a masked column can be selected, and is never computed on", async () => {
  const rows = buildRowsFromColumns({
    user_token: ["a", "b", null],
    salary: [10, 20, 30],
    owner: [{ name: "A", password: "x" }, { name: "B", password: "y" }, null],
    meta: [{ plan: "p", auth: { secret: "s" } }, { plan: "q", auth: { secret: "t" } }, 1],
    setting: ["red", "[masked]", "red"],
  });
  const vitrine = await startSqlProxyWithLists({ users: { rows } }, { tools: { mask: ["salary"] } });
  await expectOutcomes(vitrine, [
    [
      "SELECT user_token, salary, owner.password FROM (FROM users) WHERE id = 1",
      [["[masked]", "[masked]", "[masked]"]],
    ],
    ["SELECT count(user_token), count(*) FILTER (user_token IS NULL), count(owner) FROM users", [[2, 1, 2]]],
    ["SELECT count(DISTINCT owner.name), count(DISTINCT meta->>'plan') FROM users", [[2, 2]]],
    ["SELECT meta->>'$.auth.secret' FROM users WHERE id = 1", [["[masked]"]]],
    ["SELECT setting, count(*) FROM users WHERE id <> 2 GROUP BY ALL", [["red", 2]]],
    ...[
      "SELECT count(DISTINCT user_token) FROM users",
      "SELECT user_token, count(*) FROM users GROUP BY ALL",
      "SELECT DISTINCT coalesce(user_token, '') FROM users",
      "SELECT count(*) FROM users a JOIN users b USING (user_token)",
      "SELECT id FROM users WHERE user_token = 'a'",
      "SELECT id FROM users WHERE user_token IN (SELECT 'a')",
      "SELECT id FROM users WHERE user_token LIKE 'a%'",
      "WITH t AS (SELECT id, user_token k FROM users) SELECT id FROM t ORDER BY k",
      "SELECT row_number() OVER (PARTITION BY user_token) FROM users",
      "SELECT count(DISTINCT user_token) OVER () FROM users",
      "SELECT length(user_token) FROM users",
      "SELECT user_token FROM users UNION SELECT 'a'",
      "SELECT sum(salary) FROM users",
      "SELECT max(salary) FROM users",
      "SELECT count(DISTINCT owner) FROM users",
      "SELECT count(DISTINCT owner.password) FROM users",
      "SELECT count(DISTINCT meta->'auth'->>'secret') FROM users",
      "SELECT count(DISTINCT meta.auth.secret) FROM users",
      "SELECT count(DISTINCT setting) FROM users",
    ].map((sql) => [sql, "maskedColumn", "users.", "tools.unmask"]),
  ]);
});

test("durations and order use instants, and days use local times", async () => {
  const rows = buildRowsFromColumns({
    opened: ["2026-01-15T09:00:00-05:00", "2026-01-15T12:00:00+01:00"],
    closed: ["2026-01-15T15:00:00Z", "2026-01-15T12:30:00+01:00"],
    sent: ["2026-03-31T23:30:00+00:00", "2026-01-31T23:30:00.000000+00:00"],
    read: ["2026-03-31T23:45:00Z", "2026-01-31T23:40:00Z"],
  });
  const vitrine = await startSqlProxyWithLists({ tickets: { rows } }, { timeZone: "Europe/Berlin" });
  await expectOutcomes(vitrine, [
    ["SELECT date_diff('minute', opened, closed) FROM tickets", [[60], [30]]],
    ["SELECT (epoch(closed) - epoch(opened))::INT, closed - opened FROM tickets LIMIT 1", [[3600, "01:00:00"]]],
    ["SELECT id FROM tickets ORDER BY opened", [[2], [1]]],
    ["SELECT opened, closed - opened FROM tickets", "mixedOffsets", "opened_utc and closed_utc"],
    ["SELECT id FROM tickets WHERE opened >= '2026-01-15T13:00:00Z'", "mixedOffsets", "opened_utc"],
    ["SELECT id FROM tickets WHERE opened >= TIMESTAMPTZ '2026-01-15T13:00:00Z'", "mixedOffsets", "opened_utc"],
    ["SELECT id FROM tickets WHERE opened_utc >= timezone('UTC', TIMESTAMPTZ '2026-01-15T13:00:00Z')", [[1]]],
    ["SELECT count(*) FROM tickets WHERE opened >= '2026-01-01T00:00:00Z'", [[2]]],
    ["SELECT max(opened) FROM tickets", "mixedOffsets", "opened_utc"],
    ["SELECT opened, closed_utc - opened_utc FROM tickets LIMIT 1", [["2026-01-15 09:00:00", "01:00:00"]]],
    [
      "SELECT opened::DATE, date_diff('day', opened, closed) FROM tickets WHERE opened < closed LIMIT 1",
      [["2026-01-15", 0]],
    ],
    [
      "SELECT sent, date_diff('minute', sent, read) FROM tickets ORDER BY sent",
      [
        ["2026-02-01 00:30:00", 10],
        ["2026-04-01 01:30:00", 15],
      ],
    ],
  ]);
});

test("a column has the same meaning with and without pushdown", async () => {
  const midnight = Date.parse("2026-02-01") / 1000;
  const rows = buildRowsFromColumns({
    team: ["A", "A", "B"],
    hours: ["9", "10", "7.5"],
    due: ["01/02/2026", "03/02/2026", "25/02/2026"],
    settled: ["2026-02-01T00:00:00Z", "2026-02-01T00:00:00Z", "2026-02-01T15:00:00Z"],
    arrival_date: [midnight, midnight, midnight + 3600],
    created: [midnight, midnight, midnight],
    ref: [false, false, "X"],
  });
  const fields = { team: STRING_SCHEMA, hours: STRING_SCHEMA, settled: DATE_TIME_SCHEMA };
  const vitrine = await startSqlProxy(
    { "/shifts": buildHydraListOperation(fields, [buildQueryParameter("team")]) },
    (request) =>
      buildHydraPage(
        rows.filter(({ team }) => team === (request.query.get("team") ?? team)),
        request,
      ),
    { timeZone: "America/New_York" },
  );
  for (const [expression, expected] of [
    ["max(hours)", "10.0000"],
    ["max(due)", "2026-02-03"],
    ["max(settled)", "2026-01-31 19:00:00"],
    ["max(arrival_date)::DATE", "2026-02-01"],
    ["max(created)::DATE", "2026-01-31"],
    ["count(ref)", 0],
  ]) {
    for (const condition of ["team = 'A'", "team || '' = 'A'"]) {
      const sql = `SELECT ${expression} FROM shifts WHERE ${condition}`;
      const { data, text } = await vitrine.runSql(sql, { fresh: true });
      expect.soft(data.rows, `${sql}: ${text}`).toEqual([[expected]]);
    }
  }
  expect(await vitrine.queryRows("SELECT sum(hours) FROM shifts WHERE team = 'C'", { fresh: true })).toEqual([[null]]);
  const { data } = await vitrine.runSql("SELECT max(hours) FROM shifts WHERE team = 'A'", { fresh: true });
  expect(data.sources[0].rows, "a column whose type is certain keeps the pushdown").toBe(2);
});
