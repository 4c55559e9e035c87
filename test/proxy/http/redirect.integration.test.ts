import { describe, expect, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { handleInvoiceRequest, INVOICE_API_SPEC, PDF_BYTES, startInvoiceProxy } from "../../support/invoice-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

const TOKEN = "token-0123456789abcdef";

/** Returns the invoice API handler, with a redirect for each path in `locations`. */
function createRedirectHandler(locations, status = 302) {
  return (request, response) =>
    request.path in locations
      ? response.writeHead(status, { location: locations[request.path] }).end()
      : handleInvoiceRequest(request, response);
}

test.each([301, 302, 303, 307, 308])("follows a %i to an exposed operation, with the credential", async (status) => {
  const { call, api } = await startInvoiceProxy({}, createRedirectHandler({ "/invoices/old": "new" }, status));
  expect((await call("invoices.get", { id: "old" })).data.id).toBe("new");
  expect(api.requests[1].headers.authorization).toBe("Bearer test-token");
});

test("follows three redirects, and rejects a fourth", async () => {
  const handleRequest = createRedirectHandler({
    "/invoices/0": "1",
    "/invoices/1": "2",
    "/invoices/2": "3",
    "/invoices/3": "4",
  });
  const { call, api } = await startInvoiceProxy({}, handleRequest);
  expect((await call("invoices.get", { id: 1 })).data.id).toBe("4");
  expect(await call("invoices.get", { id: 0 })).toMatchObject({
    errorCode: "redirectRejected",
    text: expect.stringMatching(/\b3\b/),
  });
  expect(api.requests).toHaveLength(8);
});

test.each([
  "/tokens",
  "/invoices/7/delete",
  "/login",
  "/invoices/%2e%2e/tokens",
  "/invoices/..%2Ftokens",
  "/invoices/7%2Fdelete",
  "file:///nothing",
  "http://[",
])("does not follow a redirect to %s", async (location) => {
  const { call, api } = await startInvoiceProxy({}, createRedirectHandler({ "/invoices/7": location }));
  expect((await call("invoices.get", { id: 7 })).failed).toBe(true);
  expect(api.requests).toHaveLength(1);
});

test("does not follow a redirect outside the API's base path", async () => {
  const api = await startApi(createRedirectHandler({ "/acme/invoices/7": "/other/invoices/7" }));
  const { call } = await startVitrine({ spec: INVOICE_API_SPEC, upstream: { url: `${api.url}/acme` } });
  expect(await call("invoices.get", { id: 7 })).toMatchObject({
    errorCode: "redirectRejected",
    text: expect.stringContaining("/other/invoices/7"),
  });
  expect(api.requests).toHaveLength(1);
});

test("keeps the query when a redirect only adds a trailing slash", async () => {
  const { call, api } = await startInvoiceProxy({}, createRedirectHandler({ "/invoices": "/invoices/" }));
  await call("invoices.list", { status: "paid" });
  expect([api.requests[1].path, api.requests[1].query.get("status")]).toEqual(["/invoices/", "paid"]);
});

test("masks a credential in the redirect URL in the call event", async () => {
  const { call, service } = await startInvoiceProxy({}, createRedirectHandler({ "/invoices/7": `8?auth=${TOKEN}` }));
  const recordSpy = vi.spyOn(service.recorder, "record");
  await call("invoices.get", { id: 7 }, { token: TOKEN });
  expect(recordSpy.mock.lastCall[0].requests).toMatchObject([
    { target: "/invoices/7", status: 302 },
    { target: "/invoices/8?auth=[masked]", status: 200 },
  ]);
});

describe("a redirect to another origin", () => {
  async function downloadPdf({
    target = "/files/7/pdf?sig=abc",
    handleRequest = handleInvoiceRequest,
    isAllowlisted = true,
    token = TOKEN,
  }) {
    const downloadHost = await startApi(handleRequest);
    const upstream = {
      downloadHosts: isAllowlisted ? [new URL(downloadHost.url).host] : [],
      headers: { "x-tenant": "acme" },
    };
    const { call, api } = await startInvoiceProxy(
      { upstream },
      createRedirectHandler({ "/invoices/7/pdf": downloadHost.url + target }),
    );
    return {
      api,
      downloadHost,
      toolResponse: await call("invoices.pdf", { id: 7 }, { token, headers: { instance: "acme" } }),
    };
  }

  test("is rejected unless the host is in upstream.downloadHosts", async () => {
    const { toolResponse, downloadHost } = await downloadPdf({ isAllowlisted: false });
    expect(toolResponse.errorCode).toBe("redirectRejected");
    expect(toolResponse.text).toContain("upstream.downloadHosts");
    expect(downloadHost.requests).toEqual([]);
  });

  test("sends no credential, tenant header or fixed header to a download host", async () => {
    const { toolResponse, downloadHost } = await downloadPdf({});
    expect(toolResponse.result.content[0].resource.blob).toBe(PDF_BYTES.toString("base64"));
    expect(downloadHost.requests[0].url).toBe("/files/7/pdf?sig=abc");
    expect(Object.keys(downloadHost.requests[0].headers).sort()).toEqual(["accept-encoding", "connection", "host"]);
  });

  test.each([TOKEN, "short-1"])("is rejected when its URL contains the credential %s", async (token) => {
    const { toolResponse, downloadHost } = await downloadPdf({ target: `/files/7/pdf?key=${token}`, token });
    expect(toolResponse.errorCode).toBe("redirectRejected");
    expect(toolResponse.text).toContain("credential");
    expect(downloadHost.requests).toEqual([]);
  });

  test("reports a 401 from the download host as 502, so the caller stays signed in", async () => {
    const { toolResponse } = await downloadPdf({ handleRequest: (_, response) => sendJson(response, {}, 401) });
    expect(toolResponse).toMatchObject({ status: 200, errorCode: "downloadFailed", error: { data: { status: 502 } } });
  });

  test("does not follow a redirect from the download host back to the API", async () => {
    const locations = {};
    const downloadHost = await startApi(createRedirectHandler(locations));
    const upstream = { downloadHosts: [new URL(downloadHost.url).host] };
    const { call, api } = await startInvoiceProxy(
      { upstream },
      createRedirectHandler({ "/invoices/7": `${downloadHost.url}/back` }),
    );
    locations["/back"] = `${api.url}/invoices/8`;
    expect((await call("invoices.get", { id: 7 })).failed).toBe(true);
    expect([api.requests.length, downloadHost.requests.length]).toEqual([1, 1]);
  });
});
