import { getResponse, HttpResponse, http } from "msw";
import { expect, test } from "vitest";
import { sendJson } from "../../support/api.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC, startInvoiceProxy } from "../../support/invoice-api.ts";
import { startProxy } from "../../support/vitrine.ts";

const TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/** msw cannot intercept undici, so its handlers are served on a real port. */
function createMswAdapter(...handlers) {
  return async ({ url, headers }, response) => {
    const mockResponse = await getResponse(handlers, new Request(`http://${headers.host}${url}`, { headers }));
    response.writeHead(mockResponse.status, Object.fromEntries(mockResponse.headers)).end(await mockResponse.text());
  };
}

const buildSpecWithApiKey = (location, name) => ({
  ...INVOICE_API_SPEC,
  security: [{ key: [] }],
  components: { securitySchemes: { key: { type: "apiKey", in: location, name } } },
});

test("forwards the caller's token and instance header to the API", async () => {
  const invoiceHandler = http.get("*/invoices/:id", ({ request: { headers }, params }) =>
    headers.get("authorization") === "Bearer valid"
      ? HttpResponse.json({ id: params.id, company: headers.get("instance") })
      : HttpResponse.json({ message: "Expired" }, { status: 401 }),
  );
  const { call } = await startInvoiceProxy({}, createMswAdapter(invoiceHandler));
  const getInvoice = (options) => call("invoices.get", { id: 7 }, options);
  expect((await getInvoice({ token: "valid", headers: { instance: "acme" } })).data).toEqual({
    id: "7",
    company: "acme",
  });
  expect((await getInvoice({ token: null, headers: { "x-api-key": "valid" } })).data).toEqual({
    id: "7",
    company: null,
  });
  expect(await getInvoice({ token: "expired" })).toMatchObject({
    status: 401,
    text: expect.stringContaining("Expired"),
  });
});

test.each([
  ["header", "X-Auth-Token", { headers: { "x-auth-token": "a+b" } }],
  ["query", "api_key", { url: "/invoices/7?api_key=a%2Bb" }],
  ["cookie", "session", { headers: { cookie: "session=a+b" } }],
])("sends the token only in the %s that the security scheme names", async (location, name, expectedRequest) => {
  const { call, api } = await startProxy(buildSpecWithApiKey(location, name), handleInvoiceRequest);
  await call("invoices.get", { id: 7 }, { token: "a+b" });
  const [{ url, headers }] = api.requests;
  expect({ url, headers }).toMatchObject(expectedRequest);
  expect(headers.authorization).toBeUndefined();
});

test("fixed headers override the caller's, and only upstream.forwardHeaders are forwarded", async () => {
  const upstream = { headers: { "X-Tenant": "acme" }, forwardHeaders: ["x-tenant", "Accept-Language"] };
  const { call, api } = await startInvoiceProxy({ upstream });
  const headers = {
    "x-tenant": "other",
    "accept-language": "pl",
    instance: "i",
    cookie: "a=b",
    "x-http-method-override": "DELETE",
  };
  await call("invoices.get", { id: 7 }, { headers });
  expect({ ...api.requests[0].headers }).toEqual({
    host: new URL(api.url).host,
    connection: "keep-alive",
    accept: "application/json",
    "accept-encoding": "gzip, br",
    "accept-language": "pl",
    authorization: "Bearer test-token",
    "user-agent": expect.stringMatching(/^vitrine\//),
    "x-tenant": "acme",
  });
});

test("forwards a valid traceparent from _meta or the header", async () => {
  const { rpc, api } = await startInvoiceProxy();
  const otherTraceparent = TRACEPARENT.replace("b7", "c8");
  const callWithTraceparent = (metaValue, headerValue) =>
    rpc(
      "tools/call",
      { name: "invoices.get", arguments: { id: 7 }, _meta: { traceparent: metaValue } },
      { headers: { traceparent: headerValue } },
    );
  await callWithTraceparent(undefined, TRACEPARENT);
  await callWithTraceparent(otherTraceparent, TRACEPARENT);
  await callWithTraceparent(`${TRACEPARENT}\r\nx: y`, "");
  await callWithTraceparent(undefined, `00-${"0".repeat(32)}-b7ad6b7169203331-01`);
  expect(api.requests.map(({ headers }) => headers.traceparent)).toEqual([
    TRACEPARENT,
    otherTraceparent,
    undefined,
    undefined,
  ]);
});

test("does not send the API's cookies back, even on a reused connection", async () => {
  const { call, api } = await startInvoiceProxy({}, (_, response) =>
    sendJson(response, {}, 200, { "set-cookie": "s=1" }),
  );
  for (let index = 0; index < 10; index++) await call("invoices.get", { id: index }, { token: `token-${index}` });
  expect(api.requests.filter(({ headers }) => headers.cookie)).toEqual([]);
  expect(api.requests).toHaveLength(10);
  expect(new Set(api.requests.map(({ socket }) => socket)).size).toBe(1);
});
