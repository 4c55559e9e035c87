import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolvePackagePath } from "../../src/package.ts";
import { startServer } from "../../src/server.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { savePin } from "../../src/settings/tls-pins.ts";
import { startApi } from "../support/api.ts";
import { OPENSSL_PATH } from "../support/certificates.ts";
import { createTempDirectory } from "../support/files.ts";
import { findSharedPath } from "../support/prerequisites.ts";
import { PASSWORD, startServiceLayer } from "../support/service-layer.ts";
import { createBusinessCentralMockApi } from "../support/vendors/business-central.ts";
import { generateInvoices } from "../support/vendors/invoices.ts";
import { createMcpClient } from "../support/vitrine.ts";

const SPECS_DIRECTORY = findSharedPath("specs");

/** Serves the example `name`. `flags`, `environment` and `adjustSettings` point its URLs at a mock API. */
async function serveExample(name, flags, environment, adjustSettings = () => {}) {
  const config = resolvePackagePath(`examples/${name}.yaml`);
  const settings = await loadSettings(
    { config, port: "0", trustLocal: true, ...flags },
    { VITRINE_STATE_DIR: createTempDirectory(), ...environment },
  );
  adjustSettings(settings);
  const server = await startServer(settings);
  onTestFinished(() => server.close());
  const client = createMcpClient(server.url);
  return (tool, args, options) => client.call(tool, args, { token: null, ...options });
}

test("every example has a test in this file", () => {
  expect(readdirSync(resolvePackagePath("examples"))).toEqual([
    "business-central.yaml",
    "business-one.yaml",
    "flowtly.yaml",
    "stripe.yaml",
    "xero.yaml",
  ]);
});

test("the Flowtly example forwards the caller's key and instance header", async () => {
  const api = await startApi(() => ({ "hydra:member": [{ id: 1 }], "hydra:totalItems": 1 }));
  const call = await serveExample("flowtly", {}, { FLOWTLY_API_URL: api.url });
  const { data } = await call("invoices.list", {}, { token: "key", headers: { instance: "acme" } });
  expect(data).toMatchObject({ complete: true, items: [{ id: 1 }] });
  expect(api.requests[0]).toMatchObject({
    path: "/invoices",
    headers: { authorization: "Bearer key", instance: "acme" },
  });
});

test.skipIf(!OPENSSL_PATH)("the Business One example reads each company's user-defined fields", async () => {
  const serviceLayer = await startServiceLayer();
  const stateDirectory = createTempDirectory();
  savePin(serviceLayer.origin, serviceLayer.certificate.fingerprint, stateDirectory);
  const passwords = { B1_NORTH_PASSWORD: PASSWORD, B1_SOUTH_PASSWORD: PASSWORD };
  const call = await serveExample(
    "business-one",
    {},
    { VITRINE_STATE_DIR: stateDirectory, B1_URL: `${serviceLayer.origin}/b1s/v2`, B1_USER: "manager", ...passwords },
  );
  const listOrders = (_profile) =>
    call("vitrine.call", { _profile, name: "orders.list", arguments: { _fields: ["U_SOUTH"], _rows: 1 } });
  expect((await listOrders("south")).data.items).toEqual([{ U_SOUTH: "user-defined field" }]);
  expect((await listOrders("north")).failed).toBe(true);
});

test.skipIf(!SPECS_DIRECTORY)(
  "the Xero example requests archived records, and paginates journals by number",
  async () => {
    const journals = Array.from({ length: 230 }, (_, index) => ({
      JournalID: `j${index}`,
      JournalNumber: 1000 + index * 2,
    }));
    const api = await startApi(({ path, query }) => {
      if (path === "/token") return { access_token: "xero-token" };
      if (!path.endsWith("/Journals")) return { Contacts: [], Invoices: [] };
      return {
        Journals: journals.filter(({ JournalNumber }) => JournalNumber > Number(query.get("offset"))).slice(0, 100),
      };
    });
    const call = await serveExample(
      "xero",
      { spec: join(SPECS_DIRECTORY, "xero-accounting.yaml"), upstream: api.url },
      { XERO_CLIENT_ID: "id", XERO_CLIENT_SECRET: "secret", XERO_TENANT_ID: "tenant" },
      ({ upstream }) => Object.assign(upstream.auth.clientCredentials, { tokenUrl: `${api.url}/token` }),
    );
    await call("invoices.list");
    expect(api.requests[1].headers).toMatchObject({ authorization: "Bearer xero-token", "xero-tenant-id": "tenant" });
    expect(Object.fromEntries(api.requests[1].query)).toMatchObject({ includeArchived: "true", unitdp: "4" });
    await call("contacts.list");
    expect(api.requests.at(-1).query.get("includeArchived")).toBe("true");
    expect((await call("journals.list", { _rows: 1000 })).data).toMatchObject({ complete: true, items: journals });
  },
);

test.skipIf(!SPECS_DIRECTORY)("the Stripe example includes canceled subscriptions", async () => {
  const api = await startApi(() => ({ object: "list", data: [], has_more: false }));
  const call = await serveExample(
    "stripe",
    { spec: join(SPECS_DIRECTORY, "stripe.yaml"), upstream: api.url },
    { STRIPE_KEY: "rk_test" },
  );
  expect((await call("subscriptions.list", { customer: "cus_1" })).data.complete).toBe(true);
  expect(api.requests[0].headers.authorization).toBe("Bearer rk_test");
  expect(Object.fromEntries(api.requests[0].query)).toMatchObject({ status: "all", customer: "cus_1" });
});

test("the Business Central example signs in, reads $metadata, and lists one company's invoices", async () => {
  const mockApi = createBusinessCentralMockApi(generateInvoices(5));
  const api = await startApi((request, response) =>
    request.path === "/token" ? { access_token: "entra-token" } : mockApi.handle(request, response),
  );
  const call = await serveExample(
    "business-central",
    {},
    {
      BC_URL: `${api.url}/api/v2.0`,
      BC_COMPANY_ID: "c1",
      BC_TENANT_ID: "t",
      BC_CLIENT_ID: "id",
      BC_CLIENT_SECRET: "secret",
    },
    ({ upstream }) => Object.assign(upstream.auth.clientCredentials, { tokenUrl: `${api.url}/token` }),
  );
  expect((await call("salesInvoices.list")).data.complete).toBe(true);
  expect(api.requests.at(-1)).toMatchObject({
    path: "/api/v2.0/companies(c1)/salesInvoices",
    headers: { authorization: "Bearer entra-token" },
  });
});
