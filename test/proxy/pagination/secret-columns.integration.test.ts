import { expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { startProxy } from "../../support/vitrine.ts";

const spec = buildSpec({ "/users": {} });
const COLUMNS = ["id", "api_key", "name"];
const FIRST_ROWS = [
  [1, "hunter1", "Ann"],
  [2, { token: "hunter2", hint: "hunter3" }, { password: "hunter4" }],
];
const LAST_ROWS = [
  [3, "hunter5", "Cy"],
  [4, null, "Di"],
];
const EXPECTED_ROWS = [
  [1, "[masked]", "Ann"],
  [2, "[masked]", { password: "[masked]" }],
  [3, "[masked]", "Cy"],
  [4, null, "Di"],
];

test.each([
  ["a header row", { data: [COLUMNS, ...FIRST_ROWS] }],
  ["a columns field", { columns: COLUMNS, data: FIRST_ROWS }],
])("masks a secret column that %s names on the first page only", async (_, firstPage) => {
  const { call } = await startProxy(spec, (request) =>
    request.query.has("o") ? { data: LAST_ROWS, next: null } : { ...firstPage, next: "/users?o=2" },
  );
  expect((await call("users.list", { _rows: 9 })).data.items).toEqual(EXPECTED_ROWS);

  const resumedRows = [];
  let _cursor;
  do {
    const { data } = await call("users.list", { _rows: 1, _cursor });
    resumedRows.push(...data.items);
    _cursor = data.next;
  } while (_cursor);
  expect(resumedRows).toEqual(EXPECTED_ROWS);

  const { data } = await call("sql.query", { sql: "SELECT * FROM users ORDER BY id" });
  expect(data.rows).toHaveLength(4);
  expect(JSON.stringify(data)).not.toContain("hunter");
});

test("masks a later page that the caller selects with the API's own argument", async () => {
  const pagedSpec = buildSpec({
    "/users": { parameters: [{ name: "page", in: "query", schema: { type: "integer" } }] },
  });
  const pages = [[COLUMNS, ...FIRST_ROWS], LAST_ROWS];
  const { call } = await startProxy(pagedSpec, (request) => pages[Number(request.query.get("page") ?? 1) - 1] ?? []);
  expect((await call("users.list", { page: 2 })).data.items).toEqual(EXPECTED_ROWS.slice(2));
});
