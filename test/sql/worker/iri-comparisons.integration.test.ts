import { expect, test } from "vitest";
import { buildQueryParameter } from "../../support/api.ts";
import {
  buildHydraListOperation,
  buildHydraPage,
  STRING_SCHEMA,
  startSqlProxy,
  startSqlProxyWithLists,
} from "../../support/sql.ts";
import { expectQueryError, expectRowCounts } from "./assertions.ts";

test("never joins an IRI to the wrong record, and reports a comparison that cannot match", async () => {
  const vitrine = await startSqlProxyWithLists({
    files: { rows: ["/people/1", "/firms/1"].map((owner, id) => ({ id, owner, client: "/clients/a" })) },
    firms: { rows: [{ "@id": "/firms/1", id: 1 }] },
    clients: { rows: [{ id: "a" }] },
    resources: { rows: [{ id: "/clients/a" }] },
  });
  const { runSql, queryRows } = vitrine;
  const ambiguousJoinSql = "FROM files d JOIN firms f ON d.owner = f.id";
  await expectQueryError(vitrine, ambiguousJoinSql, "ambiguousIriJoin", "files.owner", "people and firms", '"@id"');
  expect(await queryRows('SELECT count(*) FROM files JOIN firms ON owner = "@id"')).toEqual([[1]]);

  const iriAndIdJoinSql =
    "FROM files d JOIN resources r ON d.client = r.id JOIN clients c ON d.client = c.id SELECT count(*)";
  const { data } = await runSql(iriAndIdJoinSql);
  expect(data).not.toHaveProperty("notes");
  expect(data.rows).toEqual([[2]]);

  const { notes } = (await runSql("SELECT count(*) FROM files, clients c WHERE lower(client) = c.id")).data;
  expect(notes).toEqual([expect.stringContaining("client_id")]);
  await expectQueryError(vitrine, "SELECT count(*) FROM files WHERE client = 1", "queryFailed", "client_id");
});

test("rewrites a comparison of an IRI with an id to use the IRI's id, or rejects the query", async () => {
  const vitrine = await startSqlProxyWithLists({
    bills: { rows: ["a", "a", "b"].map((clientId, index) => ({ id: `n${index}`, client: `/clients/${clientId}` })) },
    clients: { rows: ["a", "c"].map((id) => ({ "@id": `/clients/${id}`, id })) },
  });
  await expectRowCounts(vitrine, [
    ["bills WHERE client IN (SELECT id FROM clients)", 2],
    ["bills b WHERE b.client NOT IN (SELECT c.id FROM clients c)", 1],
    ["clients WHERE id NOT IN (SELECT client FROM bills)", 1],
    ["bills b JOIN clients c ON b.client <> c.id", 4],
    ["bills JOIN (SELECT id AS key FROM clients) c ON client = c.key", 2],
    ['bills JOIN (SELECT "@id" AS id FROM clients) c ON client = c.id', 2],
    ["(SELECT client_id AS client FROM bills) b JOIN clients c ON b.client = c.id", 2],
    ["(SELECT client_id FROM bills) b(client) JOIN clients c ON b.client = c.id", 2],
    ["bills, clients c WHERE split_part(client, '/', 3) = c.id", 2],
    ["bills WHERE client IN ('/clients/b', '')", 1],
  ]);
  for (const sql of [
    "WITH b AS (SELECT client FROM bills) SELECT count(*) FROM b JOIN clients c ON b.client = c.id",
    "WITH b AS (SELECT client AS payer FROM bills) SELECT count(*) FROM b WHERE payer NOT IN (SELECT id FROM clients)",
    "SELECT count(*) FROM clients c WHERE NOT EXISTS (SELECT 1 FROM (FROM bills) b WHERE b.client = c.id)",
    "SELECT count(*) FROM bills WHERE client = 'a'",
    "SELECT count(*) FROM bills WHERE client IN ('a', 'b')",
  ])
    await expectQueryError(vitrine, sql, "iriComparedWithId", "/clients/a", "client_id");
});

function startBillsProxy() {
  const bills = ["a", "a", "b"].map((clientId, index) => {
    const client = `/clients/${clientId}`;
    return { id: `n${index}`, client, seller: index > 0 ? client : "", terms: { payer: client }, copies: [client] };
  });
  const clients = ["a", "c"].map((id) => ({ "@id": `/clients/${id}`, id, name: "Acme", legacy: { client: "a" } }));
  return startSqlProxyWithLists({ bills: { rows: bills }, clients: { rows: clients } });
}

test("traces IRIs through aliases, nested fields, lists and set operations", async () => {
  const vitrine = await startBillsProxy();
  for (const [fromClause, columnName] of [
    ["bills b JOIN clients c ON b.terms.payer = c.id", "terms.payer"],
    ["bills WHERE seller = 'a'", "seller"],
    ["bills b JOIN clients c ON c.id IN b.copies", "copies"],
    ["bills b, unnest(b.copies) u(copy) JOIN clients c ON c.id = copy", "copies"],
    ["bills JOIN (SELECT id AS client FROM clients) USING (client)", "client"],
    ["bills b JOIN clients c ON b.client = c.id::VARCHAR", "client"],
    ['bills b JOIN clients c ON b.client_id = c."@id"', "client_id"],
    ["bills WHERE client_id = '/clients/a'", "client_id"],
    [`clients WHERE "@id" = 'a'`, "@id"],
    ["bills WHERE client IN ['a']", "client"],
    ["bills WHERE client = (SELECT min(id) FROM clients)", "client"],
    ["(SELECT id FROM clients EXCEPT SELECT client FROM bills)", "client"],
    ["(SELECT c.name AS client FROM (FROM bills) b LEFT JOIN clients c ON b.client = c.id)", "client"],
  ])
    await expectQueryError(vitrine, `SELECT count(*) FROM ${fromClause}`, "iriComparedWithId", columnName);
});

test("allows comparisons of values that only share a name with an IRI column, and counts under EXISTS and unnest", async () => {
  const vitrine = await startBillsProxy();
  await expectRowCounts(vitrine, [
    ["(SELECT client FROM bills UNION ALL SELECT 'Total') WHERE client = 'Total'", 1],
    ["bills WHERE coalesce(client, 'none') <> 'none'", 3],
    ["bills WHERE list_filter(['a'], lambda client: client = 'a') = ['a']", 3],
    [`bills b JOIN clients c ON b.client = c."@id" WHERE c.legacy.client = 'a'`, 2],
    ["bills WHERE client = (SELECT id FROM clients ORDER BY id LIMIT 1)", 2],
  ]);
  // DuckDB may compute unreferenced columns in these plans, which must not fail the query.
  await expectRowCounts(vitrine, [
    ["clients c WHERE NOT EXISTS (SELECT 1 FROM bills b WHERE b.client_id = c.id)", 1],
    ['bills b JOIN clients c ON c."@id" = ANY(b.copies)', 2],
    ["bills b, unnest(b.copies)", 3],
  ]);
});

test("does not push down a filter that mixes IRIs and ids, whose empty response would hide the error", async () => {
  const listOperation = buildHydraListOperation(
    { id: STRING_SCHEMA, client: { ...STRING_SCHEMA, format: "iri-reference" } },
    [buildQueryParameter("client"), buildQueryParameter("id")],
  );
  const { runSql } = await startSqlProxy({ "/bills": listOperation }, (request) => {
    const isFiltered = request.query.has("client") || request.query.has("id");
    return buildHydraPage(isFiltered ? [] : [{ id: "n", client: "/clients/a" }], request);
  });
  for (const [columnName, literal] of [
    ["client", "'Acme'"],
    ["id", "'/bills/n'"],
  ])
    expect(await runSql(`FROM bills WHERE ${columnName} = ${literal}`, { fresh: true })).toMatchObject({
      errorCode: "iriComparedWithId",
      text: expect.stringContaining(literal),
    });
});
