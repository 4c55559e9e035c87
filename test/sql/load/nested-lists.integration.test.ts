import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec, sendJson } from "../../support/api.ts";
import {
  addSqlMethods,
  buildArraySchema,
  buildNumberedRows,
  buildObjectSchema,
  STRING_SCHEMA,
  startSqlProxy,
} from "../../support/sql.ts";
import { startProxy } from "../../support/vitrine.ts";

const ARRAY_SCHEMA = buildArraySchema({});
const ITEMS = buildNumberedRows(7, () => ({ amount: 10 }));
const FIRST_ITEMS = ITEMS.slice(0, 2);
const NEXT_LINK = "Lines@odata.nextLink";

/** Builds an operation for each of `paths`, with a parameter for each placeholder. `overrides` are keyed by path. */
function buildOperations(paths, overrides = {}) {
  const buildParameters = (path) =>
    [...path.matchAll(/\{(\w+)}/g)].map(([, name]) => ({ name, in: "path", required: true, schema: STRING_SCHEMA }));
  return Object.fromEntries(paths.map((path) => [path, { parameters: buildParameters(path), ...overrides[path] }]));
}

/** Returns a handler that sends `responses[url]`, or else `responses[path]`, and 404 for any other request. */
function createHandler(responses) {
  return ({ url, path }, response) => responses[url] ?? responses[path] ?? sendJson(response, {}, 404);
}

/** Starts a server whose spec has the paths in `responses` that are collections, and `templates`. */
function startWithResponses(responses, templates = [], overrides = {}, settings = {}) {
  const collections = Object.keys(responses).filter((path) => /^\/\w+$/.test(path));
  return startSqlProxy(buildOperations([...collections, ...templates], overrides), createHandler(responses), settings);
}

test("completes a partial list from the record, and rejects it if there is no get", async () => {
  const partialRows = {
    counted: { total: 7, maxResults: 2, lines: FIRST_ITEMS },
    sibling: { lines_count: 7, lines: FIRST_ITEMS },
    annotated: { "lines@odata.count": 7, lines: FIRST_ITEMS },
    flagged: { has_more: true, lines: FIRST_ITEMS },
    truncated: { lines_truncated: true, lines: FIRST_ITEMS },
    enveloped: { lines: { total: 7, data: FIRST_ITEMS } },
    nulled: { line_count: 7, lines: null },
  };
  const entries = Object.entries(partialRows).flatMap(([name, row]) => [
    [`/${name}`, [{ id: 1, ...row }]],
    [`/${name}/1`, { data: { id: 1, lines: ITEMS } }],
    [`/${name}Only`, [{ id: 1, ...row }]],
  ]);
  const templates = Object.keys(partialRows).map((name) => `/${name}/{id}`);
  const { queryRows, runSql } = await startWithResponses(Object.fromEntries(entries), templates);
  for (const name of Object.keys(partialRows)) {
    expect(await queryRows(`SELECT count(*), sum(amount)::INT FROM ${name}_lines`), name).toEqual([[7, 70]]);
    expect(await runSql(`SELECT count(*) FROM ${name}Only_lines`), name).toMatchObject({
      errorCode: "incompleteTable",
      text: expect.stringContaining('"lines"'),
    });
    expect(await queryRows(`SELECT count(*) FROM ${name}Only`), name).toEqual([[1]]);
  }
});

test("completes a list inside an object from its sub-collection, and a list that is read as a column", async () => {
  const comment = { total: 7, maxResults: 2, startAt: 0, comments: FIRST_ITEMS };
  const { queryRows, runSql, api } = await startWithResponses(
    {
      "/issues": [{ id: 1, fields: { comment }, tags: ["a"], tags_count: 3 }],
      "/issues/1": { id: 1, tags: ["a", "b", "c"], tags_count: 3 },
      "/issues/1/comment": { total: 7, comments: ITEMS },
      "/posts": [{ id: 1, title: "t", links_count: 1, tags: ["a"], tags_count: 3 }],
    },
    ["/issues/{id}", "/issues/{id}/comment"],
  );
  expect(await queryRows("SELECT count(*) FROM issues")).toEqual([[1]]);
  expect(await queryRows("SELECT count(*) FROM issues_fields_comment_comments")).toEqual([[7]]);
  expect(await queryRows("SELECT len(tags) FROM issues")).toEqual([[3]]);
  expect(await queryRows("SELECT unnest(tags) FROM issues")).toEqual([["a"], ["b"], ["c"]]);
  expect(api.requests.filter(({ path }) => path === "/issues/1")).toHaveLength(1);
  expect((await runSql("SELECT len(tags) FROM posts")).errorCode).toBe("incompleteTable");
  expect((await runSql("FROM posts_links_targets")).errorCode).toBe("unknownTable");
  expect((await runSql("FROM posts_links")).errorCode).toBe("incompleteTable");
  expect(await queryRows("SELECT title FROM posts")).toEqual([["t"]]);
});

test("reads lists that only get fills, by the spec's examples or by sampled records", async () => {
  const buildResponse = (example) => ({ responses: { 200: { content: { "application/json": { example } } } } });
  const budgetLines = [{ AccountCode: "200", Balances: [{ Amount: "1000.10" }, { Amount: "5" }] }];
  const budgets = buildNumberedRows(12, () => ({ BudgetLines: [] }));
  const responses = { "/budgets": { Budgets: budgets }, "/plans": budgets.slice(0, 3), "/empties": budgets };
  for (const budget of budgets) {
    responses[`/budgets/${budget.id}`] = {
      Status: "OK",
      Budgets: [{ ...budget, BudgetLines: budget.id === 3 ? budgetLines : [] }],
    };
    responses[`/plans/${budget.id}`] = { ...budget, BudgetLines: budget.id === 2 ? budgetLines : [] };
    responses[`/empties/${budget.id}`] = budget;
  }
  Object.assign(responses, { "/receipts": [{ id: 1 }], "/receipts/1": { id: 1, BudgetLines: budgetLines } });
  const { queryRows, api } = await startWithResponses(
    responses,
    ["/budgets/{id}", "/plans/{id}", "/empties/{id}", "/receipts/{id}"],
    {
      "/budgets": buildResponse({ Budgets: [{ id: 1, BudgetLines: [] }] }),
      "/budgets/{id}": buildResponse({ Budgets: { id: 1, BudgetLines: budgetLines } }),
    },
  );
  const countRequests = (prefix) => api.requests.filter(({ path }) => path.startsWith(prefix)).length;
  expect(await queryRows("SELECT _parent, AccountCode FROM budgets_BudgetLines")).toEqual([[3, "200"]]);
  for (const table of ["budgets", "plans", "receipts"]) {
    expect(await queryRows(`SELECT sum(Amount) FROM ${table}_BudgetLines_Balances`), table).toEqual([["1005.1000"]]);
    expect(await queryRows(`SELECT count(*) FROM ${table}_BudgetLines`), table).toEqual([[1]]);
  }
  expect(await queryRows("SELECT count(*) FROM empties_BudgetLines")).toEqual([[0]]);
  expect(["/budgets/", "/plans/", "/empties/"].map(countRequests)).toEqual([12, 3, 8]);
});

test("follows a next link beside a list, whether it continues the list or repeats it", async () => {
  const { queryRows, runSql, api } = await startWithResponses(
    {
      "/Orders": {
        value: [
          { id: 1, Lines: FIRST_ITEMS, [NEXT_LINK]: "Orders(1)/Lines?$skiptoken=2" },
          { id: 2, Lines: FIRST_ITEMS, [NEXT_LINK]: "http://api.invalid/Orders(2)/Lines" },
          { id: 3, Lines: ITEMS, [NEXT_LINK]: "/Orders(3)/Lines?$skip=7" },
          { id: 4, Lines: { results: FIRST_ITEMS, __next: "/Orders(4)/Lines?$skiptoken=2" } },
        ],
      },
      "/Orders(1)/Lines?$skiptoken=2": { value: ITEMS.slice(2, 4), "@odata.nextLink": "Orders(1)/Lines?$skiptoken=4" },
      "/Orders(1)/Lines?$skiptoken=4": { value: ITEMS.slice(4) },
      "/Orders(2)/Lines": { value: ITEMS },
      "/Orders(3)/Lines": { value: [] },
      "/Orders(4)/Lines": { d: { results: ITEMS.slice(2) } },
      "/Quotes": [{ id: 1, Lines: FIRST_ITEMS, [NEXT_LINK]: "/Salaries?$skip=2" }],
      "/Drafts": [{ id: 1, Lines: FIRST_ITEMS, [NEXT_LINK]: "/Drafts/1/Lines?$skip=2" }],
    },
    ["/Drafts/{id}/Lines"],
    {},
    { tools: { exclude: ["drafts.lines"] } },
  );
  expect(
    await queryRows("SELECT _parent, count(*), count(DISTINCT id) FROM Orders_Lines GROUP BY ALL ORDER BY ALL"),
  ).toEqual([1, 2, 3, 4].map((id) => [id, 7, 7]));
  for (const table of ["Quotes_Lines", "Drafts_Lines"])
    expect((await runSql(`FROM ${table}`)).errorCode, table).toBe("incompleteTable");
  expect(api.requests.filter(({ path }) => /Salaries|Drafts\//.test(path))).toEqual([]);
});

test("reads a list that the rows omit through the sub-collection of that name", async () => {
  const buildListSchema = (items) =>
    buildObjectSchema({ data: buildArraySchema(items), has_more: { type: "boolean" } });
  const refundsSchema = buildListSchema(buildObjectSchema({ amount: { type: "integer" } }));
  const { queryRows, call, api } = await startWithResponses(
    {
      "/charges": {
        data: [{ id: "ch_1" }, { id: "ch_2" }, { id: "ch_3", refunds: { data: FIRST_ITEMS, has_more: false } }],
        has_more: false,
      },
      "/charges/ch_1/refunds": { data: ITEMS, has_more: false },
      "/charges/ch_2/refunds": { data: [], has_more: false },
    },
    ["/charges/{charge}/refunds"],
    {
      "/charges": { schema: buildListSchema(buildObjectSchema({ id: STRING_SCHEMA, refunds: refundsSchema })) },
      "/charges/{charge}/refunds": { schema: refundsSchema },
    },
  );
  expect(await queryRows("SELECT _parent, count(*) FROM charges_refunds GROUP BY ALL ORDER BY ALL")).toEqual([
    ["ch_1", 7],
    ["ch_3", 2],
  ]);
  expect(api.requests).toHaveLength(3);
  const { tables } = (await call("sql.schema", { table: "charges_refunds" }, { token: "other-token" })).data;
  expect(tables[0]).toMatchObject({ name: "charges_refunds", columns: { amount: expect.any(String) } });
});

test("authorizes the requests for nested lists, and serves no cached item to a caller without that tool", async () => {
  const { queryRows, runSql } = await startWithResponses(
    { "/bills": [{ id: 1, tags: ["a"], tags_count: 2 }], "/bills/1": { id: 1, tags: ["a", "b"] } },
    ["/bills/{id}"],
    {},
    { agents: { bot: { tools: ["bills.list"] } } },
  );
  const bot = { headers: { "x-agent-id": "bot" } };
  expect(await queryRows("SELECT tags FROM bills")).toEqual([[["a", "b"]]]);
  expect(await runSql("SELECT tags FROM bills", {}, bot)).toMatchObject({
    errorCode: "toolNotAllowed",
    text: expect.stringContaining("bills.get"),
  });
  expect(await queryRows("SELECT count(*) FROM bills", {}, bot)).toEqual([[1]]);
});

test("applies the request limit to the requests for nested lists", async () => {
  const rows = buildNumberedRows(9, () => ({ lines: [], lines_count: 1 }));
  const { runSql, api } = await startWithResponses(
    { "/bills": rows },
    ["/bills/{id}"],
    {},
    { limits: { requestsPerCall: 5 } },
  );
  expect(await runSql("FROM bills_lines")).toMatchObject({
    errorCode: "incompleteTable",
    text: expect.stringContaining("limits.requestsPerCall"),
  });
  expect(api.requests.filter(({ path }) => path !== "/bills")).toEqual([]);
});

test("reads a sub-collection with several path parameters for every parent", async () => {
  const templates = [
    "/repos/{owner}/{repo}/times",
    "/repos/{owner}/{repo}/issues",
    "/repos/{owner}/{repo}/issues/{index}/comments",
  ];
  const { queryRows, call } = await startWithResponses(
    {
      "/repos/search": {
        ok: true,
        data: [
          { id: 1, name: "app", owner: { id: 5, login: "ann" } },
          { id: 2, name: "App", full_name: "bob/app" },
        ],
      },
      "/repos/ann/app/times": [{ id: 1, seconds: 60 }],
      "/repos/bob/app/times": [
        { id: 2, seconds: 30 },
        { id: 3, seconds: 5 },
      ],
      "/repos/ann/app/issues": [{ id: 41, number: 1 }],
      "/repos/bob/app/issues": [{ id: 42, number: 1 }],
      "/repos/ann/app/issues/1/comments": FIRST_ITEMS,
      "/repos/bob/app/issues/1/comments": ITEMS,
    },
    ["/repos/search", ...templates],
    Object.fromEntries(templates.map((path) => [path, { schema: ARRAY_SCHEMA }])),
  );
  const { tables } = (await call("sql.schema")).data;
  const findTable = (suffix) => tables.find(({ name }) => name.toLowerCase().endsWith(suffix));
  const [times, comments] = [findTable("times"), findTable("comments")];
  expect(times.required).toBeUndefined();
  const sql = `SELECT _parent, sum(seconds)::INT FROM ${times.name} GROUP BY ALL ORDER BY ALL`;
  expect(await queryRows(sql)).toEqual([
    [1, 60],
    [2, 35],
  ]);
  expect(await queryRows(sql, { arguments: { [times.name]: { owner: "bob" } } })).toEqual([[2, 35]]);
  expect(await queryRows(`SELECT _parent, count(*) FROM ${comments.name} GROUP BY ALL ORDER BY ALL`)).toEqual([
    [41, 2],
    [42, 7],
  ]);
});

test("reads the shapes that XML converters and PHP give to lists of none or one", async () => {
  const line = { amount: 10, taxes: { rate: 5 } };
  const linePair = [
    { amount: 10, taxes: [{ rate: 5 }] },
    { amount: 10, taxes: "" },
  ];
  const listsByTable = {
    plain: [line, {}, "", null, false, linePair],
    wrapped: [{ item: line }, "", { item: null }, { item: linePair }],
    named: [{ line_item: line }, {}, { line_item: linePair }],
    indexed: [{ 3: line }, [], linePair],
    keyed: [{ 0: line }, { 0: linePair[0], 2: linePair[1] }],
  };
  const responses = Object.entries(listsByTable).map(([name, lists]) => [
    `/${name}`,
    lists.map((list, index) => ({ id: index + 1, line_items: list })),
  ]);
  const { queryRows, runSql } = await startWithResponses({
    ...Object.fromEntries(responses),
    "/singles": [{ id: 1, lines: { amount: 10 }, customer: { name: "Ann" } }],
    "/tagged": ["a", "", {}, { tag: ["a", "b"] }, ["a", "b", "c"]].map((tags, index) => ({ id: index + 1, tags })),
  });
  for (const table of Object.keys(listsByTable)) {
    const sql = `SELECT count(*), count(t.rate), count(DISTINCT l._parent) FROM ${table}_line_items l
      LEFT JOIN ${table}_line_items_taxes t ON t._parent = l._row`;
    expect(await queryRows(sql), table).toEqual([[3, 2, 2]]);
    expect((await runSql(`SELECT len(line_items) FROM ${table}`)).text, table).toContain(`${table}_line_items`);
  }
  expect(await queryRows("SELECT count(*) FROM wrapped_line_items_item")).toEqual([[3]]);
  expect(await queryRows("SELECT count(*) FROM singles_lines")).toEqual([[1]]);
  expect((await runSql("FROM singles_customer")).errorCode).toBe("unknownTable");
  expect(await queryRows("SELECT list(len(tags) ORDER BY id) FROM tagged")).toEqual([[[1, 0, 0, 2, 3]]]);
});

test("reads maps, header rows and tuples as tables, and keeps the API's bytes in the list tool", async () => {
  const byDay =
    '{"data":{"2026-01-01":{"amount":10.50,"lines":[{"n":1}]},"2026-01-02":{"amount":12345678901234567.89}}}';
  const { queryRows, call } = await startWithResponses(
    {
      "/days": byDay,
      "/declared": byDay,
      "/rates": { base: "EUR", series: { "2026-01": 1.1, "2026-02": 1.2 } },
      "/accounts": { 17: { key: "a" }, 19: { key: "b" } },
      "/orders": { orders: { order: { id: 1, lines: [{ n: 1 }, { n: 2 }] } } },
      "/nothing": { data: {} },
      "/months": [
        ["month", "amount", "api_key"],
        ["2026-01", "10", "s3cret"],
        ["2026-02", "5.5", "s3cret"],
      ],
      "/cities": { headers: ["city", "size"], rows: [["Oslo", 7]] },
      "/register": [
        [{ tindex: 1 }, false, [{ quantity: 5 }]],
        [{ tindex: 2 }, true, [{ quantity: 6 }]],
      ],
      "/pages": { data: { 7: { amount: 1 } }, next: "/pages?page=2" },
      "/pages?page=2": { data: { 9: { amount: 2 } }, next: null },
    },
    [],
    {
      "/declared": {
        schema: buildObjectSchema({
          data: { additionalProperties: buildObjectSchema({ amount: { type: "number" } }) },
        }),
      },
      "/pages": { parameters: [buildQueryParameter("page", "integer")] },
    },
  );
  const expectedRowsBySql = {
    "SELECT key, amount FROM days": [
      ["2026-01-01", "10.5000"],
      ["2026-01-02", "12345678901234567.8900"],
    ],
    "SELECT count(*) FROM declared WHERE key >= '2026-01-02'": [[1]],
    "SELECT key, value FROM rates": [
      ["2026-01", "1.1000"],
      ["2026-02", "1.2000"],
    ],
    "SELECT _key, key FROM accounts": [
      ["17", "a"],
      ["19", "b"],
    ],
    "SELECT count(*) FROM orders": [[1]],
    'SELECT count(*) FROM "nothing"': [[0]],
    "SELECT count(*), sum(amount) FROM months": [[2, "15.5000"]],
    "SELECT api_key FROM months LIMIT 1": [["[masked]"]],
    "SELECT city, size FROM cities": [["Oslo", 7]],
    "SELECT column1.tindex, column2 FROM register": [
      [1, false],
      [2, true],
    ],
    "SELECT sum(quantity)::INT FROM register_column3": [[11]],
    "SELECT key, amount::INT FROM pages": [
      ["7", 1],
      ["9", 2],
    ],
  };
  for (const [sql, rows] of Object.entries(expectedRowsBySql)) expect(await queryRows(sql), sql).toEqual(rows);
  expect((await call("days.list")).text).toBe(byDay);
  expect((await call("pages.list")).data).toMatchObject({ complete: false, items: [{ key: "7", amount: 1 }] });
  expect((await call("months.list")).data).toMatchObject({
    complete: true,
    meta: { columns: ["month", "amount", "api_key"] },
    items: [
      ["2026-01", "10", expect.any(String)],
      ["2026-02", "5.5", expect.any(String)],
    ],
  });
});

test("runs the joins that sql.schema suggests for hyperlinked relations", async () => {
  const uriSchema = { type: "string", format: "uri" };
  const buildUrl = (collection, id, query = "") => `http://api.invalid/${collection}/${id}/${query}`;
  const buildListOperation = (fields) => ({ schema: buildArraySchema(buildObjectSchema(fields)) });
  const idSchema = { type: "integer" };
  const spec = buildSpec({
    "/invoices/": buildListOperation({ id: idSchema, customer: uriSchema, project: uriSchema, team: uriSchema }),
    "/customers/": buildListOperation({ id: idSchema, name: STRING_SCHEMA }),
    "/projects/": buildListOperation({ url: uriSchema, name: STRING_SCHEMA }),
    "/teams/": buildListOperation({ id: idSchema, url: uriSchema, name: STRING_SCHEMA }),
  });
  const responses = {
    "/invoices/": [
      {
        id: 1,
        customer: buildUrl("customers", 17, "?format=json"),
        project: buildUrl("projects", 17),
        team: buildUrl("teams", 17),
      },
    ],
    "/customers/": [7, 17].map((id) => ({ id, name: `n${id}` })),
    "/projects/": [7, 17].map((id) => ({ url: buildUrl("projects", id), name: `n${id}` })),
    "/teams/": [7, 17].map((id) => ({ id, url: buildUrl("teams", id), name: `n${id}` })),
  };
  const { queryRows, call } = addSqlMethods(await startProxy(spec, createHandler(responses)));
  const { joins } = (await call("sql.schema", { table: "invoices" })).data.tables[0];
  expect(joins).toHaveLength(3);
  for (const join of [...joins, "invoices.team = teams.url", "invoices.customer_id = customers.id"]) {
    const [, target] = /= (\w+)\./.exec(join);
    expect(await queryRows(`SELECT name FROM invoices JOIN ${target} ON ${join}`), join).toEqual([["n17"]]);
  }
});
