// A real SAP CAP service on sql.js. CAP's default server listens on every interface, so the service is mounted in an
// express app that listens on loopback only.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);
process.env.CDS_CONFIG = JSON.stringify({
  requires: {
    db: {
      kind: "sqlite",
      impl: "@cap-js/sqlite",
      driver: "sql.js",
      credentials: { url: ":memory:" },
      pool: { max: 1 },
    },
    auth: "dummy",
  },
});
const cds = require("@sap/cds");
const model = await cds.load(fileURLToPath(new URL("books.cds", import.meta.url)));
const openapi = require("@cap-js/openapi").compile(structuredClone(model), { service: "Books" });
cds.model = cds.compile.for.nodejs(model);
const db = await cds.connect.to("db");
await cds.deploy(model).to(db);

const customerNames = ["O'Brien", "Müller & Söhne, 50% (Köln)", "A/B Trading", "'Quoted'", "Plain"];
const insertRows = (entity, rows) => db.run(cds.ql.INSERT.into(`Books.${entity}`).entries(rows));
await insertRows(
  "Customers",
  customerNames.map((name, index) => ({ name, city: `City ${index}` })),
);
await insertRows(
  "Orders",
  Array.from({ length: 1234 }, (_, number) => ({
    // Multiplying by a prime makes the key order differ from the insertion order.
    ID: `${((number * 7919) % 10_007).toString(16).padStart(8, "0")}-0000-4000-8000-000000000000`,
    number,
    amount: (((number * 104_729) % 1_000_003) / 100).toFixed(2),
    currency: ["EUR", "PLN", "USD"][number % 3],
    day: `2026-${String(1 + (number % 12)).padStart(2, "0")}-15`,
    customer_name: customerNames[number % customerNames.length],
  })),
);
await insertRows("Rates", [
  { currency: "EUR", day: "2026-01-31", tier: 1, rate: "4.2875" },
  { currency: "EUR", day: "2026-01-31", tier: 2, rate: "4.3125" },
]);
await insertRows("Discounts", [{ percent: "2.5", since: "2026-01-31T10:00:00Z", label: "Early" }]);
await insertRows("Company", [{ ID: 1, name: "Harbour Light", lines: ["Quay 1", "Gdynia"] }]);

const requestUrls = [];
const app = require("express")();
app.use((request, _, next) => {
  requestUrls.push(request.url);
  next();
});
await cds.serve("all").from(cds.model).in(app);
const server = app.listen(0, "127.0.0.1", () => process.send({ port: server.address().port, openapi }));
// A message with `sql` returns the rows of that query. Any other message returns and clears the request log.
process.on("message", async ({ sql }) => process.send(sql ? await db.run(sql) : requestUrls.splice(0)));
process.on("disconnect", () => process.exit());
